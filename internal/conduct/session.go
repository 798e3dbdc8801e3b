package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
	"github.com/keepcut/keepcut/internal/tool/check"
)

// quickChecks is how long the checks before a plan may take. keepcut check has no limit.
const quickChecks = 5 * time.Second

// A job is a strategy over a plan: all that run and ablate do differently.
type job struct {
	plan     *plan.Plan
	strategy spec.Strategy
	spec     func(spec.Order) spec.Spec
	// trials is the number that the strategy is likely to ask for.
	trials int
	show   func(io.Writer, term.Terminal, report.Offer) error

	// The rest is for a search. documents are stored beside the plan, and changes
	// compares them with a stored run's. status says how far it has come, and end
	// stores what it has concluded. A search starts with only plan and search set; see completeSearch.
	search    *plan.Ablation
	documents map[string]any
	changes   func(*store.Run) ([]string, error)
	status    func() string
	end       func(*store.Writer) error
}

func (j job) adaptive() bool { return j.search != nil }

// load reads the project, and learns its secrets before anything of it is printed.
func (a *app) load(o plan.Options) (*plan.Project, error) {
	o.Host = a.host
	o.Remote = a.remote != nil
	p, err := plan.Load(o)
	if err == nil {
		a.redactor = p.Redactor()
	}
	return p, err
}

// A session is one command's work on a job.
type session struct {
	*app
	job
	flags   trialFlags
	offer   report.Offer
	lab     *plan.Lab
	history *experiment.History
	pool    *regrade.Pool
	// unjudged lists a resumed run's trials that lack only a judge's verdict.
	unjudged []spec.Record
	// run is nil until there is one to write to.
	run *store.Writer
}

// conduct shows a job's plan, asks, runs it and prints the result.
func (a *app) conduct(ctx context.Context, f trialFlags, j job) (err error) {
	p := j.plan
	p.Stored.Keepcut = version()
	p.Stored.Request = f.request
	preview := f.list || f.dryRun
	if err := setBudget(p, &f.Limits, preview); err != nil {
		return err
	}
	f.AllowOverage = f.AllowOverage || p.Config.AllowOverage
	if err := shareCaps(p, &f.Limits); err != nil {
		return err
	}
	s := &session{app: a, job: j, flags: f, history: experiment.NewHistory()}
	if err := s.equip(ctx, preview); err != nil {
		return err
	}
	if s.lab, err = p.OpenLab(f.Jobs); err != nil {
		return err
	}
	defer s.close()
	if s.adaptive() {
		if err := s.completeSearch(ctx); err != nil {
			return err
		}
	}
	if a.remote != nil && s.needsPrograms(preview) {
		if err := a.remote.Pack(ctx, p, s.search); err != nil {
			return err
		}
	}
	s.offer = report.Offer{Plan: p.Stored, Price: p.Price(), Free: p.Free(), Limits: s.flags.Limits, Cases: f.list, Facts: p.Facts()}
	if err := s.recall(ctx); err != nil {
		return err
	}
	if preview {
		return s.preview(ctx)
	}
	if err := s.agree(ctx); err != nil {
		return err
	}
	if a.remote == nil { // else each worker does so
		if err := s.ready(ctx); err != nil {
			return err
		}
	}
	if s.run == nil {
		s.run, err = store.Create(f.Out, p.Stored, s.documents, a.redactor)
	} else {
		err = s.run.Amend(f.request)
	}
	switch {
	case err != nil:
		return err
	case a.remote != nil:
		return s.submit(ctx)
	}
	return s.conclude(s.execute(ctx))
}

// ready prepares the lab, and proves for free that the trials will measure what they claim to.
func (s *session) ready(ctx context.Context) error {
	if err := s.lab.Prepare(ctx); err != nil {
		return err
	}
	if err := s.lab.RefuseTwinModels(ctx); err != nil {
		return err
	}
	if err := s.lab.ProveGuard(ctx); err != nil {
		return err
	}
	warnings, err := fidelity.Prove(ctx, s.plan, s.lab)
	return errors.Join(err, term.Warnings(s.stderr, s.log, warnings))
}

// equip checks that the plan can be run, and finds what will run it.
func (s *session) equip(ctx context.Context, preview bool) error {
	p, f := s.plan, &s.flags
	if err := p.Guardable(); err != nil {
		return err
	}
	if err := p.Unstaged(); err != nil && !preview {
		return err
	} else if err != nil {
		p.Warnf("%v", err)
	}
	if !s.needsPrograms(preview) {
		return nil
	}
	if err := p.FindPrograms(ctx); err != nil || s.remote == nil {
		return err
	}
	if f.reuse && s.adaptive() {
		return errors.New("--reuse: a search chooses its trials as it goes, and workers cannot see this machine's runs; leave it out")
	}
	return s.remote.Staff(ctx, p, f.resumed, &f.Limits)
}

// needsPrograms is false for a plain preview. A list needs no CLI, but only its version can tell which earlier trials hold.
func (s *session) needsPrograms(preview bool) bool {
	return !preview || s.flags.reuse || s.flags.resumed != nil
}

func (s *session) close() {
	s.lab.Close()
	if s.run != nil {
		_ = s.run.Close() // every record was synced when it was added
	}
}

// recall finds the trials that need not be run: those of the resumed run, and those to reuse.
func (s *session) recall(ctx context.Context) (err error) {
	self := ""
	if run := s.flags.resumed; run != nil {
		if s.run, err = store.Continue(run, s.redactor); err != nil {
			return err
		}
		err = here(run)
		if s.remote != nil {
			err = s.remote.Collect(ctx, s.run)
		}
		if err != nil {
			return err
		}
		if err := s.unchanged(run, s.job); err != nil {
			return err
		}
		if s.history, err = experiment.ReadHistory(run, s.adaptive()); err != nil {
			return err
		}
		if err := s.keepUnjudged(ctx, run); err != nil {
			return err
		}
		self, s.offer.Done, s.offer.Spent = run.Plan.Run, s.history.Done(), s.history.Ledger.Spent()
		s.offer.Facts = append(s.offer.Facts, [2]string{"resumes", fmt.Sprintf("%s, with %s done and %s counted against the budget",
			self, term.Count(s.offer.Done, "trial"), term.Dollars(s.offer.Spent))})
	}
	if !s.flags.reuse {
		return nil
	}
	if s.pool, err = regrade.NewPool(&regrade.Regrader{Plan: s.plan, Lab: s.lab}, s.flags.Out, self, s.history.Origins); err != nil {
		return err
	}
	lines := s.pool.Offer()
	if !s.adaptive() {
		var n int
		n, lines, err = s.pool.Choose(ctx, func(yield func(spec.Spec) bool) {
			all := matrix.New(s.plan.Stored)
			for o, ok := all.Next(); ok && (s.history.Has(o.ID) || yield(s.spec(o))); o, ok = all.Next() {
			}
		})
		s.offer.Done += n
	}
	for i, line := range lines {
		s.offer.Facts = append(s.offer.Facts, [2]string{map[int]string{0: "reuse"}[i], line})
	}
	return err
}

// agree shows the plan with its warnings, and asks if it can cost anything or runs a command outside the sandbox.
func (s *session) agree(ctx context.Context) error {
	if s.run == nil {
		quick, cancel := context.WithTimeout(ctx, quickChecks)
		defer cancel()
		for _, fault := range check.Quick(quick, s.plan, s.lab) {
			s.plan.Warnf("%s", fault)
		}
	}
	err := errors.Join(s.show(s.stderr, s.log, s.offer), term.Warnings(s.stderr, s.log, s.plan.Warnings))
	if err != nil || s.flags.yes || s.plan.Free() && !s.plan.LeavesSandbox() {
		return err
	}
	return s.confirm(ctx, "Run it?")
}

// execute runs the strategy, and returns why it stopped early, if it did.
func (s *session) execute(ctx context.Context) error {
	fmt.Fprintln(s.stderr)
	log := s.stderr
	if s.flags.quiet && s.log.Width == 0 {
		log = io.Discard
	}
	progress := report.NewProgress(log, s.log, s.run.Plan)
	defer progress.Close()
	s.lab.Runner.Store = s.run
	// A trial that ran beside what an earlier one left open could not be told from it.
	err := s.redoCleanups(ctx)
	if err == nil {
		err = s.rejudge(ctx)
	}
	if err != nil {
		return err
	}
	e := experiment.Experiment{
		Strategy: s.strategy, Adaptive: s.adaptive(), Limits: s.flags.Limits, Journal: s.run, History: s.history,
		Spec: s.spec, Attempt: plan.NewJudgeGate(s.lab).Run, Progress: progress.Trial, Say: progress.Say,
		Capped: func(harness string) bool { return s.plan.Harness(harness).Capped },
	}
	if s.pool != nil {
		e.Reuse = func(t spec.Spec) (spec.Record, bool, error) { return s.pool.Take(t, s.run) }
	}
	if !s.adaptive() {
		return e.Run(ctx)
	}
	e.Progress = func(status experiment.Status) {
		progress.Trial(status)
		progress.Stage(s.status())
	}
	return errors.Join(e.Run(ctx), s.end(s.run))
}
