package trial

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/harness/startup"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// An attempt is the state of one try at a trial.
type attempt struct {
	*Runner
	slot    *workspace.Slot
	spec    spec.Spec
	harness *harness.Harness
	// observe, if set, sees each request of a rehearsal.
	observe func(scripted.Request)
	// route is how the CLI reaches its provider. It is empty in a rehearsal.
	route harness.Route
	// env is the environment of fixtures and graders. It holds no login.
	env workspace.Env
	// loginCopy is the stored login that the current stage uses, or nil.
	loginCopy *logins.Copy

	// started means that the agent was started.
	started bool
	// begun is when the agent's time started, and seconds is how long the agent ran.
	begun   time.Time
	seconds float64
	// root is the workspace, opened after the agent has ended.
	root *os.Root
	// before is the workspace as the agent found it, and changes are the agent's changes to it.
	before  workspace.Snapshot
	changes []spec.Change
	// printed counts the agent's output over all stages.
	printed harness.Meter
	trace   trace.Trace
	// judgeCosts adds up the questions that graders and mocks put to the judge.
	judgeCosts ledger
	// starts records whether each of the Spec's Programs started, over all stages.
	starts map[spec.Program]startup.Report
}

func (r *Runner) newAttempt(slot *workspace.Slot, s spec.Spec) *attempt {
	return &attempt{Runner: r, slot: slot, spec: s, harness: r.Harnesses[s.Harness]}
}

// build makes the workspace, and sets a.env.
func (a *attempt) build(ctx context.Context) error {
	s := a.spec
	a.env = a.slot.Env(a.Host)
	if s.Base != "" {
		a.env = a.slot.RepoEnv(a.Host)
	}
	a.env = a.env.With(a.Host.Pick(s.Agent.PassEnv...), s.Agent.Env)
	return a.slot.Build(ctx, workspace.Layout{
		Base:    a.Bases[s.Base],
		Files:   s.Files,
		Fixture: s.Fixture,
		Git:     a.harness.NeedsGit,
		Project: a.Dir,
		Env:     a.env,
	})
}

// run runs the agent, and records its time and its changes to the workspace.
func (a *attempt) run(ctx context.Context) error {
	root, err := a.slot.Open()
	if err != nil {
		return err
	}
	a.before = workspace.Take(root, a.Bases[a.spec.Base])
	a.begun = time.Now()
	runErr := a.runStages(ctx, root)
	a.seconds = time.Since(a.begun).Round(time.Millisecond).Seconds()
	closeErr := root.Close()
	if runErr != nil || closeErr != nil {
		return errors.Join(runErr, closeErr)
	}
	a.root, err = a.slot.Open()
	if err != nil {
		return err
	}
	a.changes = a.before.Changes(a.root)
	return nil
}

// discountWait takes the time since start out of the agent's time.
func (a *attempt) discountWait(start time.Time) {
	a.begun = a.begun.Add(time.Since(start))
}

// setEnd replaces the trace's ending.
func (a *attempt) setEnd(end trace.End, message string) {
	a.trace.End = end
	a.trace.Message = message
}

// correctEnd adjusts the trace's ending for what the agent's output could not show: the error from run, and changed files.
func (a *attempt) correctEnd(runErr error) {
	switch {
	case runErr != nil && a.started:
		a.setEnd(trace.Crashed, runErr.Error())
	case runErr != nil:
		a.setEnd(trace.NoStart, runErr.Error())
	}
	// An agent that printed nothing has still been at work if it changed a file.
	worked := len(a.changes) > 0
	t := &a.trace
	switch {
	case worked && t.End == trace.NoStart:
		t.End = trace.Crashed
		harness.CountCutReply(t, true)
	case worked && t.End == trace.Silent:
		t.End = trace.Timeout
	case !worked && t.End == trace.Completed && a.harness.Play == nil:
		t.Mute = !t.Answered() && t.Reply == ""
	}
}

// grade returns the attempt's record, with its measures, findings and outcome.
func (a *attempt) grade(ctx context.Context) spec.Record {
	s := a.spec
	record := spec.Record{Schema: spec.Schema, Order: s.Order, Key: s.Key(), Outcome: spec.Error, Measures: a.measure(ctx)}
	if a.trace.End.Graded() {
		record.Findings, record.Rules = a.grader.GradeWithRules(ctx, s.Graders, s.Rules, a.evidence(record.Measures))
		record.Outcome = grade.Outcome(a.trace.End, record.Findings)
	}
	discard := func(end trace.End, message string) {
		record.Outcome = spec.Error
		record.Findings = nil
		record.Rules = nil
		a.setEnd(end, message)
	}
	// With no room to write, an agent fails through no fault of its own.
	if record.Outcome != spec.Pass && a.slot.Full() {
		discard(trace.DiskFull, "no space is left in "+a.slot.Dir)
	}
	if ctx.Err() != nil && (record.Outcome == spec.Error || a.trace.End == trace.Timeout) {
		discard(trace.Interrupted, "interrupted")
	}
	return record
}

// evidence returns what the graders may look at and call.
func (a *attempt) evidence(measures spec.Measures) grade.Evidence {
	return grade.Evidence{
		Trace:     &a.trace,
		Measures:  measures,
		Seconds:   a.seconds,
		Changes:   a.changes,
		Files:     a.root.FS(),
		Hide:      a.Redactor.String,
		Ask:       a.ask,
		Judge:     a.spec.Judge,
		Rehearsed: a.spec.Rehearsed,
		Write:     func(path string, file spec.File) error { return workspace.WriteFile(a.root, path, file) },
		Shell: func(ctx context.Context, script string, limit time.Duration) (workspace.ShellResult, error) {
			return a.slot.Shell(ctx, script, a.env, limit)
		},
	}
}
