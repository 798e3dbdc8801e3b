package lab

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Observe rehearses a trial, and passes each request that the model gets to see. The calls of see may overlap.
func (l *Lab) Observe(ctx context.Context, worker int, s spec.Spec, see func(scripted.Request)) (spec.Record, error) {
	slot, err := l.slotFor(worker, s)
	if err != nil {
		return spec.Record{}, err
	}
	return l.Runner.Observe(ctx, slot, s, see)
}

// FirstRequest rehearses a trial among the files of source, and returns the request that carried its prompt.
func (l *Lab) FirstRequest(ctx context.Context, worker int, s spec.Spec, source workspace.Base) (scripted.Request, error) {
	slot, err := l.slot(worker)
	if err != nil {
		return scripted.Request{}, err
	}
	var mu sync.Mutex
	var first scripted.Request
	seen, err := l.Runner.Capture(ctx, slot, s, source, func(r scripted.Request) {
		mu.Lock()
		defer mu.Unlock()
		// A side request, as for a title, offers no tools.
		if first.Body == nil || first.ToolText == "" && r.ToolText != "" {
			first = r
		}
	})
	mu.Lock()
	defer mu.Unlock()
	if first.Body != nil {
		return first, nil
	}
	reason := cmp.Or(seen.Message, string(seen.End))
	if err != nil {
		reason = err.Error()
	}
	return first, fmt.Errorf("%s sent no request: %s", s.Harness, l.Runner.Message(reason))
}
