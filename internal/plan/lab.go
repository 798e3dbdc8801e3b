package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync/atomic"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/run/trial"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Lab is this machine, set up to run a plan's trials.
type Lab struct {
	Runner *trial.Runner

	plan *Plan
	root string
	// policy is nil if there is no sandbox.
	policy *sandbox.Policy
	// forScaffolds is added to policy while a scaffold runs.
	forScaffolds sandbox.Policy
	tools        *workspace.Tools
	// slots are by worker, each taken when first needed. The last holds the repository's files.
	slots []*workspace.Slot
	// prepared names the harnesses whose Prepare has run.
	prepared []string
	// questions counts the calls of Ask, so that a script's chances differ between them.
	questions atomic.Uint64
}

// OpenLab returns a lab for so many workers. It starts nothing yet.
func (p *Plan) OpenLab(workers int) (*Lab, error) {
	root, err := workspace.Root(p.Host["HOME"], p.Config.Dir)
	if err != nil {
		return nil, err
	}
	runner := &trial.Runner{Harnesses: map[string]*harness.Harness{}, Dir: p.Config.Dir, Host: p.Host, Redactor: p.Redactor()}
	runner.Packages = p.pluginPackages()
	for _, h := range p.known() {
		runner.Harnesses[h.Name] = h
	}
	policy, err := p.policy()
	if err != nil {
		return nil, err
	}
	forScaffolds, err := p.scaffoldAccess()
	if err != nil {
		return nil, err
	}
	l := &Lab{Runner: runner, plan: p, root: root, policy: policy, forScaffolds: forScaffolds, slots: make([]*workspace.Slot, workers+1)}
	l.tools = workspace.NewTools(p.Host, p.Repo)
	l.grantTools()
	runner.Spare = l.spare
	runner.JudgeAgent = spec.Agent{Env: p.Config.Env, PassEnv: p.Config.PassEnv, NoHooks: true}
	return l, nil
}

func (l *Lab) slot(worker int) (slot *workspace.Slot, err error) {
	slot = l.slots[worker]
	if slot != nil {
		return slot, nil
	}
	if slot, err = workspace.Acquire(l.root); err != nil {
		return nil, err
	}
	l.slots[worker] = slot
	slot.Equip(l.tools)
	return slot, l.confine(slot)
}

func (l *Lab) confine(slot *workspace.Slot) error {
	if l.policy == nil {
		return nil
	}
	for _, dir := range l.policy.Writable {
		// The sandbox can grant only what exists.
		if _, err := os.Stat(dir); err != nil {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return fmt.Errorf("writable: %w", err)
			}
		}
	}
	policy := *l.policy
	// What prepare made may refer to the place where it was made.
	policy.Readable = slices.AppendSeq(slices.Clone(policy.Readable), maps.Values(l.Runner.Bases))
	slot.Confine(policy)
	slot.AllowScaffolds(l.forScaffolds)
	return nil
}

// Prepare does what is done once a run, before its trials.
func (l *Lab) Prepare(ctx context.Context) error {
	for _, h := range l.plan.InUse {
		if err := l.prepare(ctx, h); err != nil {
			return err
		}
	}
	if err := l.PrepareJudges(ctx, l.plan.judges()...); err != nil {
		return err
	}
	return l.prepareBase(ctx)
}

// prepareBase builds what the cases with "workspace: repo" start from, once.
func (l *Lab) prepareBase(ctx context.Context) error {
	if l.plan.Stored.Base == "" || l.Runner.Bases != nil {
		return nil
	}
	slot, err := l.slot(len(l.slots) - 1)
	if err != nil {
		return err
	}
	l.Runner.Bases = map[spec.Digest]string{l.plan.Stored.Base: slot.Work}
	p := l.plan
	if err := slot.BuildBase(ctx, p.Repo, slot.Env(p.Host).With(p.Host.Pick(p.Config.PassEnv...), p.Config.Env)); err != nil {
		l.Runner.Bases = nil
		return errors.New(l.Runner.Message(err.Error()))
	}
	for _, taken := range l.slots[:len(l.slots)-1] {
		if taken != nil {
			err = errors.Join(err, l.confine(taken))
		}
	}
	return err
}

// Run makes one attempt at a trial. Calls for different workers may overlap.
func (l *Lab) Run(ctx context.Context, worker int, s spec.Spec) (spec.Record, error) {
	slot, err := l.slot(worker)
	if err != nil {
		return spec.Record{}, err
	}
	if err := l.warmUp(ctx, slot, s); err != nil && ctx.Err() == nil {
		return spec.Record{}, fmt.Errorf("warm the build caches: %w", err)
	}
	return l.Runner.Run(ctx, slot, s)
}

// Build makes a trial's workspace, and copies it to dir.
func (l *Lab) Build(ctx context.Context, s spec.Spec, dir string) error {
	slot, err := l.build(ctx, s)
	if err != nil {
		return err
	}
	if err := workspace.Clone(slot.Work, dir); err != nil {
		return err
	}
	return workspace.Scrub(dir, l.Runner.Redactor.Exact().Bytes)
}

func (l *Lab) build(ctx context.Context, s spec.Spec) (*workspace.Slot, error) {
	slot, err := l.slot(0)
	if err != nil {
		return nil, err
	}
	return slot, l.Runner.Build(ctx, slot, s)
}

// Visit makes a trial's workspace, and lets look at it.
func (l *Lab) Visit(ctx context.Context, s spec.Spec, look func(fs.FS)) error {
	slot, err := l.build(ctx, s)
	if err != nil {
		return err
	}
	root, err := slot.Open()
	if err != nil {
		return err
	}
	look(root.FS())
	return root.Close()
}

// Inspect makes a trial's workspace, and returns what a script prints there.
func (l *Lab) Inspect(ctx context.Context, s spec.Spec, script string) (string, error) {
	slot, err := l.build(ctx, s)
	if err != nil {
		return "", err
	}
	ran, err := slot.Shell(ctx, script, slot.Env(l.plan.Host), workspace.StepTimeout)
	return ran.Output, err
}

// Close wipes and frees the slots. What it cannot wipe, their next user does.
func (l *Lab) Close() {
	for _, slot := range l.slots {
		if slot != nil {
			_ = slot.Close()
		}
	}
}

// Free reports whether the plan cannot cost anything. A user's own command may
// call a provider even in a rehearsal.
func (p *Plan) Free() bool {
	return p.Stored.Rehearsed && !slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Play == nil && h.Install == "" })
}
