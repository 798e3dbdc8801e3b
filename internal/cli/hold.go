package cli

import (
	"context"
	"fmt"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/tool/probe"
)

// holdFiles keeps probe --ablate from having one of the project's files away while trials are planned and run.
func (a *app) holdFiles(ctx context.Context, project string) (release func(), err error) {
	return probe.Hold(ctx, project, func(text string) { fmt.Fprintln(a.stderr, term.Plain(text)) })
}
