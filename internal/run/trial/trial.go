// Package trial runs one trial, from its specification to its record.
package trial

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/harness/startup"
	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Runner holds what a Spec leaves to the machine that runs it.
// It is safe for concurrent use, with a slot for each trial.
type Runner struct {
	Harnesses map[string]*harness.Harness
	// Dir is what the commands of MCP servers are relative to.
	Dir string
	// Host is where logins and passed variables come from.
	Host workspace.Env
	// Bases are the folders that a Spec's Base stands for.
	Bases    map[spec.Digest]string
	Redactor *redact.Redactor
	// Packages are those that are installed for the plugins that trials may have.
	Packages []Packages
	// Store receives traces, changes and workspaces. If it is nil they are dropped.
	Store Store
	// Spare returns a further slot, for a judge that goes through a harness; the
	// Runner closes it. JudgeAgent starts that harness, alike for every arm and case.
	Spare      func() (*workspace.Slot, error)
	JudgeAgent spec.Agent

	grader grade.Grader
	logins logins.Manager
	// markers holds a mutex for each cleanup's marker.
	markers sync.Map
}

// A Store holds what a trial leaves behind.
type Store interface {
	Put(data []byte) (spec.Digest, error)
	// Workspace returns an empty place for a trial's files, and its name in a Record.
	Workspace(id int) (dir, name string, err error)
	// Owe records a cleanup before its trial starts, and Settled that it has succeeded.
	Owe(spec.Debt) error
	Settled(id int) error
}

// Run makes one attempt at a trial. Whatever goes wrong with the workspace or
// the agent is in the record. An error means that the evidence could not be
// stored; the record is good apart from that.
func (r *Runner) Run(ctx context.Context, slot *workspace.Slot, s spec.Spec) (spec.Record, error) {
	return r.Observe(ctx, slot, s, nil)
}

// Observe is Run, with a function that sees each request of a rehearsal.
func (r *Runner) Observe(ctx context.Context, slot *workspace.Slot, s spec.Spec, observe func(scripted.Request)) (spec.Record, error) {
	a := &attempt{Runner: r, slot: slot, spec: s, harness: r.Harnesses[s.Harness], observe: observe}
	var debt *spec.Debt
	var cleanupErr error
	err := a.build(ctx)
	if err == nil && s.Cleanup != nil {
		defer r.exclude(s.Cleanup.Marker)()
		debt, cleanupErr = a.claim(ctx)
	}
	if err = cmp.Or(err, cleanupErr); err != nil {
		a.trace.End = trace.NoWorkspace
		a.trace.Message = err.Error()
	} else {
		a.ended(a.run(ctx))
	}
	if a.root != nil {
		defer a.root.Close()
	}
	record := a.grade(ctx)
	if debt != nil {
		cleanupErr = r.Settle(ctx, slot, *s.Cleanup, *debt)
	}
	// The stored trace keeps the agent's own ending, which graders need once the cleanup has been redone.
	err = a.store(&record)
	if debt != nil && cleanupErr != nil {
		record = record.WithFailedCleanup(a.Message(cleanupErr.Error()))
	}
	if s.Bounded == nil {
		return record, err
	}
	record = bounded.Record(record)
	if cleanupErr != nil {
		record.Attempts[0].Message = "a command of the cleanup failed, or listed resources without its id_key, state_key or marker_key; run them by hand"
	}
	return record, errors.Join(err, slot.Wipe())
}

// ended corrects how the agent ended, by the error of running it and by what it left behind.
func (a *attempt) ended(err error) {
	if err != nil {
		a.trace.End = trace.Crashed
		a.trace.Message = err.Error()
		if !a.started {
			a.trace.End = trace.NoStart
		}
	}
	// An agent that printed nothing has still been at work if it changed a file.
	worked := len(a.changes) > 0
	switch t := &a.trace; {
	case worked && t.End == trace.NoStart:
		t.End = trace.Crashed
		harness.CountCutReply(t, true)
	case worked && t.End == trace.Silent:
		t.End = trace.Timeout
	case !worked && t.End == trace.Completed && a.harness.Play == nil:
		t.Mute = !t.Answered() && t.Reply == ""
	}
}

func (a *attempt) grade(ctx context.Context) spec.Record {
	r := a.Runner
	s := a.spec
	slot := a.slot
	record := spec.Record{Schema: spec.Schema, Order: s.Order, Key: s.Key(), Outcome: spec.Error, Measures: a.measure(ctx)}
	if a.trace.End.Graded() {
		record.Findings = r.grader.Grade(ctx, s.Graders, grade.Evidence{
			Trace: &a.trace, Measures: record.Measures, Seconds: a.seconds, Changes: a.changes, Files: a.root.FS(), Hide: r.Redactor.String,
			Ask: a.ask, Judge: s.Judge, Rehearsed: s.Rehearsed,
			Shell: func(ctx context.Context, script string, limit time.Duration) (workspace.ShellResult, error) {
				return slot.Shell(ctx, script, a.env, limit)
			},
		})
		record.Outcome = grade.Outcome(a.trace.End, record.Findings)
	}
	// With no room to write, an agent fails through no fault of its own.
	if record.Outcome != spec.Pass && slot.Full() {
		record.Outcome = spec.Error
		record.Findings = nil
		a.trace.End = trace.DiskFull
		a.trace.Message = "no space is left in " + slot.Dir
	}
	if ctx.Err() != nil && (record.Outcome == spec.Error || a.trace.End == trace.Timeout) {
		record.Outcome = spec.Error
		record.Findings = nil
		a.trace.End = trace.Interrupted
		a.trace.Message = "interrupted"
	}
	return record
}

// Build only makes a trial's workspace.
func (r *Runner) Build(ctx context.Context, slot *workspace.Slot, s spec.Spec) error {
	a := &attempt{Runner: r, slot: slot, spec: s, harness: r.Harnesses[s.Harness]}
	if err := a.build(ctx); err != nil {
		return errors.New(r.Message(err.Error()))
	}
	return nil
}

type attempt struct {
	*Runner
	slot    *workspace.Slot
	spec    spec.Spec
	harness *harness.Harness
	observe func(scripted.Request)
	// route is how the CLI reaches its provider. It is empty in a rehearsal.
	route harness.Route
	// env is for fixtures and graders, and so has no login.
	env workspace.Env
	// loginCopy is the stored login of the stage that is running, if it uses one.
	loginCopy *logins.Copy

	started bool
	begun   time.Time
	seconds float64
	root    *os.Root
	before  workspace.Snapshot
	printed harness.Meter // over all stages
	trace   trace.Trace
	changes []spec.Change
	asked   tab
	// starts holds what has been seen of each of the Spec's Programs, over all stages.
	starts map[spec.Program]startup.Report
}

func (a *attempt) build(ctx context.Context) error {
	s := a.spec
	a.env = a.slot.Env(a.Host)
	if s.Base != "" {
		a.env = a.slot.RepoEnv(a.Host)
	}
	a.env = a.env.With(a.Host.Pick(s.Agent.PassEnv...), s.Agent.Env)
	return a.slot.Build(
		ctx,
		workspace.Layout{Base: a.Bases[s.Base], Files: s.Files, Fixture: s.Fixture, Git: a.harness.NeedsGit, Project: a.Dir, Env: a.env},
	)
}

func (a *attempt) run(ctx context.Context) error {
	root, err := a.slot.Open()
	if err != nil {
		return err
	}
	a.before = workspace.Take(root, a.Bases[a.spec.Base])
	a.begun = time.Now()
	err = a.runStages(ctx, root)
	a.seconds = time.Since(a.begun).Round(time.Millisecond).Seconds()
	if err = errors.Join(err, root.Close()); err != nil {
		return err
	}
	if a.root, err = a.slot.Open(); err != nil {
		return err
	}
	a.changes = a.before.Changes(a.root)
	return nil
}
