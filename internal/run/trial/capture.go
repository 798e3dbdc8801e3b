package trial

import (
	"context"
	"errors"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Glimpse rehearses a trial for its requests alone: nothing is graded or stored.
// The workspace holds the files of source, and the Spec's own on top of them.
func (r *Runner) Glimpse(
	ctx context.Context, slot *workspace.Slot, s spec.Spec, source workspace.Base, observe func(scripted.Request),
) (trace.Trace, error) {
	s.Rehearsed = true
	a := &attempt{Runner: r, slot: slot, spec: s, harness: r.Harnesses[s.Harness], observe: observe}
	a.env = slot.Env(r.Host).With(r.Host.Pick(s.Agent.PassEnv...), s.Agent.Env)
	layout := workspace.Layout{Source: source, Files: s.Files, Git: a.harness.NeedsGit, Env: a.env}
	if err := slot.Build(ctx, layout); err != nil {
		return trace.Trace{}, err
	}
	root, err := slot.Open()
	if err != nil {
		return trace.Trace{}, err
	}
	err = a.runStages(ctx, root)
	return a.trace, errors.Join(err, root.Close())
}
