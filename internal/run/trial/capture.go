package trial

import (
	"context"
	"errors"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Capture rehearses a trial only to show its requests to observe: nothing is graded or stored.
// The workspace holds the files of source, with the Spec's own files on top.
func (r *Runner) Capture(
	ctx context.Context, slot *workspace.Slot, s spec.Spec, source workspace.Base, observe func(scripted.Request),
) (trace.Trace, error) {
	s.Rehearsed = true
	a := r.newAttempt(slot, s)
	a.observe = observe
	a.env = slot.Env(r.Host).With(r.Host.Pick(s.Agent.PassEnv...), s.Agent.Env)
	layout := workspace.Layout{Source: source, Files: s.Files, Git: a.harness.NeedsGit, Env: a.env}
	if err := slot.Build(ctx, layout); err != nil {
		return trace.Trace{}, err
	}
	root, err := slot.Open()
	if err != nil {
		return trace.Trace{}, err
	}
	runErr := a.runStages(ctx, root)
	closeErr := root.Close()
	return a.trace, errors.Join(runErr, closeErr)
}
