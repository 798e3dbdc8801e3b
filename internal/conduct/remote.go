package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// A Remote runs the trials of run and ablate on other machines. keepcut itself has none, and links none.
type Remote interface {
	// Staff gives a plan its CLIs' versions, those of the resumed run if there is one, and limits its jobs.
	Staff(ctx context.Context, p *plan.Plan, resumed *store.Run, l *experiment.Limits) error
	// Collect completes the folder of a run that is to be resumed.
	Collect(context.Context, *store.Writer) error
	// Pack gathers what the other machines need. search is nil unless the plan is its.
	Pack(ctx context.Context, p *plan.Plan, search *plan.Ablation) error
	// Submit starts what was packed. It reports whether the user wants to follow it.
	// The unjudged trials are not run again, though they are in error.
	Submit(ctx context.Context, run *store.Writer, problem *ablate.Problem, documents []string, unjudged []spec.Record,
		l experiment.Limits) (follow bool, err error)
	// Follow fills the folder until the run ends, and returns why it stopped early, if it did.
	Follow(context.Context, *store.Writer, *report.Progress) (stopped, err error)
}

// A Front is what another program is built on: keepcut's terminal, and its commands that run trials.
type Front struct{ a *app }

// MainOf is Main for such a program.
func MainOf(root func(Front) *cobra.Command) int {
	return execute(func(a *app) *cobra.Command { return a.prepare(root(Front{a})) })
}

// CommandsOf is Commands for such a program.
func CommandsOf(root func(Front) *cobra.Command) *cobra.Command {
	a := &app{}
	return a.prepare(root(Front{a}))
}

// TrialCommands returns run and ablate, with their trials on r.
func (f Front) TrialCommands(r Remote) (run, ablate *cobra.Command) {
	f.a.remote = r
	return f.a.runCommand(), f.a.ablateCommand()
}

// Redactor makes the terminal hide all that looks like a secret in the environment, and returns its redactor.
func (f Front) Redactor() *redact.Redactor {
	f.a.redactor = redact.New(redact.Likely(f.a.host)...)
	return f.a.redactor
}

// Runs returns the folder that holds runs: out or, if that is "", the project's.
func (Front) Runs(out string) (string, error) {
	o := plan.Options{Out: out}
	err := locate(&o)
	return o.Out, err
}

// Attach follows a run on r into its folder, and ends as run or ablate would have.
func (f Front) Attach(ctx context.Context, r Remote, run *store.Writer, json bool) error {
	f.a.remote = r
	s := &session{app: f.a, run: run, flags: trialFlags{json: json}}
	if err := locate(&s.flags.Options); err != nil {
		return err
	}
	return s.follow(ctx)
}

// awayFile is in a run's folder for as long as the folder may lack what other machines have done.
const awayFile = "on-the-fleet"

// here refuses to go on, on this machine, with a run that may be going on others.
func here(run *store.Run) error {
	if _, err := os.Stat(filepath.Join(run.Dir, awayFile)); err == nil {
		return fmt.Errorf(
			"the run %s was handed to a fleet, and trials would be paid for twice; first run keepcut-fleet attach %[1]s",
			run.Plan.Run,
		)
	}
	return nil
}

// submit hands the run to the remote, and follows it there.
func (s *session) submit(ctx context.Context) error {
	// The workers cannot see earlier runs, so what is reused goes with the plan.
	for all := matrix.New(s.plan.Stored); s.pool != nil; {
		o, more := all.Next()
		if !more {
			break
		}
		record, ok, err := s.pool.Take(s.spec(o), s.run)
		if ok && err == nil {
			err = s.run.Add(record)
		}
		if err != nil {
			return err
		}
	}
	var problem *ablate.Problem
	if s.search != nil {
		problem = &s.search.Problem
	}
	if err := s.run.SaveText(awayFile, nil); err != nil {
		return err
	}
	documents := slices.Collect(maps.Keys(s.documents))
	switch follow, err := s.remote.Submit(ctx, s.run, problem, documents, s.unjudged, s.flags.Limits); {
	case err != nil:
		return fmt.Errorf("%w\n%s tries again", err, s.resumeCommand())
	case follow:
		return s.follow(ctx)
	case s.flags.json:
		return term.JSON(s.stdout, struct {
			Schema int    `json:"schema"`
			Run    string `json:"run"`
			Dir    string `json:"dir"`
		}{s.run.Plan.Schema, s.run.Plan.Run, s.run.Dir})
	}
	fmt.Fprintln(s.stderr, "\n"+s.goesOn())
	_, err := fmt.Fprintln(s.stdout, s.run.Plan.Run)
	return err
}

func (s *session) goesOn() string {
	return fmt.Sprintf(
		"The run goes on without this command. keepcut-fleet attach %[1]s follows it, and keepcut-fleet cancel %[1]s ends it.",
		shell.Quote(s.run.Plan.Run),
	)
}

func (s *session) follow(ctx context.Context) error {
	fmt.Fprintf(s.stderr, "\nFollowing %s. Ctrl-C leaves it running.\n", term.Plain(s.run.Plan.Run))
	if err := s.run.SaveText(awayFile, nil); err != nil {
		return err
	}
	progress := report.NewProgress(s.stderr, s.log, s.run.Plan)
	stopped, err := s.remote.Follow(ctx, s.run, progress)
	progress.Close()
	if err != nil {
		fmt.Fprintln(s.stderr, term.Plain(s.goesOn()))
		return exitError{exitIncomplete, err}
	}
	return s.conclude(errors.Join(stopped, os.Remove(filepath.Join(s.run.Dir, awayFile))))
}
