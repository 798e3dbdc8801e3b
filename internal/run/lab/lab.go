// Package lab sets this machine up to run trials: the slots, their sandbox, and the work that is done once before the trials.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/needs"
	"github.com/keepcut/keepcut/internal/run/trial"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Lab is this machine, set up to run trials and to ask judges.
type Lab struct {
	Runner *trial.Runner
	// Warnings are those that setting up the sandbox gave.
	Warnings []string

	needs   needs.List
	project *project.Project
	// root is the folder that holds the slots.
	root string
	// policy is nil if there is no sandbox.
	policy *sandbox.Policy
	// forScaffolds is added to policy while a scaffold runs.
	forScaffolds sandbox.Policy
	tools        *workspace.Tools
	// slots has a slot for each worker, which is acquired when first needed. One more, the last, holds the repository's files.
	slots []*workspace.Slot
	// rooms holds the slots of the trials that start at a commit, by their base.
	rooms map[spec.Digest]*commitRoom
	// prepared names the harnesses whose Prepare has run.
	prepared []string
	// questions counts the calls of Ask, so that each call of a scripted judge gets its own seed.
	questions atomic.Uint64
}

// Open returns a lab that can run the given number of trials at once. It starts nothing yet.
func Open(list needs.List, workers int) (*Lab, error) {
	p := list.Project
	root, err := workspace.Root(p.Options.Host["HOME"], p.Config.Dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{needs: list, project: p, root: root, slots: make([]*workspace.Slot, workers+1)}
	l.rooms = map[spec.Digest]*commitRoom{}
	l.Runner = l.newRunner()
	if l.policy, err = l.newPolicy(); err != nil {
		return nil, err
	}
	if l.forScaffolds, err = scaffoldAccess(p); err != nil {
		return nil, err
	}
	l.tools = workspace.NewTools(p.Options.Host, list.Repo)
	l.grantTools()
	return l, nil
}

// OpenFor opens a lab for the trials of a plan, and adds the lab's warnings to the plan's.
func OpenFor(p *plan.Plan, workers int) (*Lab, error) {
	l, err := Open(needs.Of(p), workers)
	if err != nil {
		return nil, err
	}
	p.Warn(l.Warnings...)
	return l, nil
}

func (l *Lab) newRunner() *trial.Runner {
	p := l.project
	runner := &trial.Runner{
		Harnesses:  map[string]*harness.Harness{},
		Dir:        p.Config.Dir,
		Host:       p.Options.Host,
		Redactor:   p.Redactor(),
		Spare:      l.spare,
		JudgeAgent: spec.Agent{Env: p.Config.Env, PassEnv: p.Config.PassEnv, NoHooks: true},
	}
	for _, h := range p.AllHarnesses() {
		runner.Harnesses[h.Name] = h
	}
	for _, packages := range l.needs.Packages {
		runner.Packages = append(runner.Packages, trial.Packages{Plugin: packages.Plugin, Arm: packages.Arm, Links: packages.Links})
	}
	return runner
}

// Workers returns how many trials the lab can run at once.
func (l *Lab) Workers() int { return len(l.slots) - 1 }

func (l *Lab) spare() (*workspace.Slot, error) {
	slot, err := workspace.Acquire(l.root)
	if err != nil {
		return nil, err
	}
	if err := l.confine(slot); err != nil {
		return nil, errors.Join(err, slot.Close())
	}
	return slot, nil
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
	// The output of the prepare command may refer to the folder in which it was made.
	if base := l.Runner.Bases[l.needs.Base]; base != "" {
		policy.Readable = append(slices.Clone(policy.Readable), base)
	}
	slot.Confine(policy)
	slot.AllowScaffolds(l.forScaffolds)
	return nil
}

// Prepare does the work that comes once before a run's trials: it prepares the harnesses, the judges and the base.
func (l *Lab) Prepare(ctx context.Context) error {
	for _, h := range l.project.InUse {
		if err := l.prepare(ctx, h); err != nil {
			return err
		}
	}
	if err := l.PrepareJudges(ctx, l.needs.Judges...); err != nil {
		return err
	}
	return l.PrepareBase(ctx)
}

// PrepareBase builds, once, the files that the cases with "workspace: repo" start from.
func (l *Lab) PrepareBase(ctx context.Context) error {
	if l.needs.Base == "" || l.Runner.Bases != nil {
		return nil
	}
	slot, err := l.slot(len(l.slots) - 1)
	if err != nil {
		return err
	}
	l.Runner.Bases = map[spec.Digest]string{l.needs.Base: slot.Work}
	err = slot.BuildBase(ctx, l.needs.Repo, l.withConfigured(slot.Env(l.project.Options.Host)))
	if err == nil {
		err = l.prepareCommits(ctx)
	}
	if err != nil {
		l.Runner.Bases = nil
		return errors.New(l.Runner.Message(err.Error()))
	}
	// The slots that are already in use must now be able to read the base.
	for _, taken := range l.slots[:len(l.slots)-1] {
		if taken != nil {
			err = errors.Join(err, l.confine(taken))
		}
	}
	return err
}

// withConfigured adds the variables of pass_env and env in keepcut.yaml to an environment.
func (l *Lab) withConfigured(env workspace.Env) workspace.Env {
	cfg := l.project.Config
	return env.With(l.project.Options.Host.Pick(cfg.PassEnv...), cfg.Env)
}

// Run makes one attempt at a trial. Calls for different workers may overlap.
func (l *Lab) Run(ctx context.Context, worker int, s spec.Spec) (spec.Record, error) {
	slot, err := l.slotFor(worker, s)
	if err != nil {
		return spec.Record{}, err
	}
	if err := l.warmUp(ctx, slot, s); err != nil && ctx.Err() == nil {
		return spec.Record{}, fmt.Errorf("warm the build caches: %w", err)
	}
	return l.Runner.Run(ctx, slot, s)
}

// Close wipes and frees the slots. If a slot cannot be wiped, its next user wipes it.
func (l *Lab) Close() {
	slots := slices.Clone(l.slots)
	for _, room := range l.rooms {
		slots = append(slots, room.base)
		slots = append(slots, room.slots...)
	}
	for _, slot := range slots {
		if slot != nil {
			_ = slot.Close()
		}
	}
}
