package brief

import (
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/edit"
)

// untestedChanges returns a row for each change since HEAD that no guard tests. Removed text is in no unit of today,
// so the list of units cannot show it. The result is "" if there is no such change, or no commit.
func untestedChanges(p *project.Project) string {
	const shown = 10
	var rows []string
	for _, change := range edit.SinceHead(p) {
		if change.Untested != "" && len(rows) < shown {
			rows = append(rows, term.Plain(fmt.Sprintf("%s  %s: %s", change.ID, change.Kind, change.Untested))+"\n")
		}
	}
	return strings.Join(rows, "")
}
