package conduct

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/base/version"
	"github.com/keepcut/keepcut/internal/conduct/budget"
	"github.com/keepcut/keepcut/internal/conduct/facts"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/run/preflight"
	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/check"
)

// quickChecks is how long the checks before a run may take. keepcut check has no such limit.
const quickChecks = 5 * time.Second

// A session is one command's work on a run.
type session struct {
	Console
	options Options
	plan    *plan.Plan
	// search is set only when the run is an ablation.
	search *search

	strategy spec.Strategy
	// specOf turns one of the strategy's orders into a trial.
	specOf func(spec.Order) spec.Spec

	lab   *lab.Lab
	offer offer
	// history holds what a resumed run has done and spent.
	history *experiment.History
	// reusable holds the trials of earlier runs. It is nil without --reuse.
	reusable *regrade.Pool
	// unjudged lists a resumed run's trials that lack only a judge's verdict.
	unjudged []spec.Record
	// run is nil until the run is created or resumed.
	run *store.Writer
}

// conduct shows the plan, asks for consent, runs the trials and prints the result.
func (s *session) conduct(ctx context.Context) (err error) {
	s.plan.Stored.Keepcut = version.String()
	s.plan.Stored.Request = s.options.Request
	if s.search != nil && s.plan.Past != nil && len(s.plan.Stored.Rows) == 0 {
		return s.certifyWithoutTrials()
	}
	if err := s.setLimits(); err != nil {
		return err
	}
	if err := s.checkRunnable(ctx); err != nil {
		return err
	}
	s.lab, err = lab.OpenFor(s.plan, s.options.Limits.Jobs)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.makeOffer(ctx); err != nil {
		return err
	}
	if s.options.preview() {
		return s.preview(ctx)
	}
	if err := s.askConsent(ctx); err != nil {
		return err
	}
	if s.options.Remote == nil { // on a fleet, each worker prepares its own lab
		if err := s.prepareLab(ctx); err != nil {
			return err
		}
	}
	if err := s.storeRun(); err != nil {
		return err
	}
	if s.options.Remote != nil {
		return s.submit(ctx)
	}
	stopped := s.execute(ctx)
	return s.finish(stopped)
}

// checkRunnable checks that the plan can be run, and finds the agent CLIs or the workers that will run it.
func (s *session) checkRunnable(ctx context.Context) error {
	if err := preflight.Guardable(s.plan); err != nil {
		return err
	}
	if err := plan.CheckScaffolds(s.plan.Project); err != nil {
		if !s.options.preview() {
			return err
		}
		s.plan.Warnf("%v", err)
	}
	if !s.needsPrograms() {
		return nil
	}
	if err := s.plan.FindPrograms(ctx); err != nil {
		return err
	}
	if s.options.Remote == nil {
		return nil
	}
	if s.options.Reuse && s.search != nil {
		return errors.New("--reuse: a search chooses its trials as it goes, and workers cannot see this machine's runs; leave it out")
	}
	return s.options.Remote.FindWorkers(ctx, s.plan, s.options.Resumed, &s.options.Limits)
}

// needsPrograms reports whether the agent CLIs must be found. A preview needs them
// only to resume or reuse, because their versions decide which earlier trials still hold.
func (s *session) needsPrograms() bool {
	return !s.options.preview() || s.options.Reuse || s.options.Resumed != nil
}

// makeOffer works out what the run will do and cost, less the trials that are already done.
func (s *session) makeOffer(ctx context.Context) error {
	past := budget.ReadPast(s.plan.Project.Options.Out)
	var logs budget.Logs
	var ablation *plan.Ablation
	if s.search != nil {
		ablation = s.search.ablation
		if err := s.startSearch(ctx, past); err != nil {
			return err
		}
		logs = s.search.logs
	}
	if s.options.Remote != nil && s.needsPrograms() {
		if err := s.options.Remote.Pack(ctx, s.plan, ablation); err != nil {
			return err
		}
	}
	described, cautions := facts.Of(s.plan)
	s.plan.Warn(cautions...)
	s.offer = offer{
		Plan:      s.plan.Stored,
		Price:     budget.PriceOf(s.plan, past, logs),
		Free:      s.plan.Free(),
		Limits:    s.options.Limits,
		ListCases: s.options.List,
		Facts:     described,
	}
	s.history = experiment.NewHistory()
	if s.options.Resumed != nil {
		if err := s.resume(ctx); err != nil {
			return err
		}
	}
	if s.search != nil && !ablation.Question.Edit {
		s.adviseOnBudget(past)
	}
	if s.options.Reuse {
		return s.findReusable(ctx)
	}
	return nil
}

// addFact adds a labelled line to the plan that the user is shown.
func (s *session) addFact(label, text string) {
	s.offer.Facts = append(s.offer.Facts, plan.Fact{Label: label, Text: text})
}

func (s *session) showOffer(w io.Writer, t term.Terminal) error {
	if s.search != nil && s.search.ablation.Question.Edit {
		return printEditOffer(w, t, s.offer, s.search.offer)
	}
	if s.search != nil {
		return printSearchOffer(w, t, s.offer, s.search.offer)
	}
	return printOffer(w, t, s.offer)
}

// askConsent shows the plan and its warnings. It asks the user if the run can cost money, or runs a command outside the sandbox.
func (s *session) askConsent(ctx context.Context) error {
	if s.options.Resumed == nil {
		quick, cancel := context.WithTimeout(ctx, quickChecks)
		defer cancel()
		for _, fault := range check.Quick(quick, s.plan, s.lab) {
			s.plan.Warnf("%s", fault)
		}
	}
	if err := s.showOffer(s.Stderr, s.Log); err != nil {
		return err
	}
	if err := s.warn(s.plan.Warnings); err != nil {
		return err
	}
	harmless := s.plan.Free() && !s.plan.LeavesSandbox()
	if harmless || s.options.Yes {
		return nil
	}
	return s.Confirm(ctx, "Run it?")
}

// prepareLab prepares the lab, and checks at no cost that the trials will measure what they claim to.
func (s *session) prepareLab(ctx context.Context) error {
	warnings, err := preflight.Run(ctx, s.plan, s.lab)
	return errors.Join(err, s.warn(warnings))
}

// storeRun creates the run's folder or, for a resumed run, stores this command's flags.
func (s *session) storeRun() (err error) {
	if s.run != nil {
		return s.run.Amend(s.options.Request)
	}
	s.run, err = store.Create(s.options.RunsDir, s.plan.Stored, s.documents(), s.Redactor)
	return err
}

// documents returns what is stored beside the plan, by file name.
func (s *session) documents() map[string]any {
	if s.search == nil {
		return nil
	}
	return s.search.documents
}

// execute runs the strategy. It returns the reason for stopping early, or nil.
func (s *session) execute(ctx context.Context) error {
	fmt.Fprintln(s.Stderr)
	log := s.Stderr
	if s.options.Quiet && s.Log.Width == 0 {
		log = io.Discard
	}
	progress := NewProgress(log, s.Log, s.run.Plan)
	defer progress.Close()
	s.lab.Runner.Store = s.run

	// Cleanups come first: whatever an earlier trial left behind could be mistaken for a new trial's work.
	if err := s.redoCleanups(ctx); err != nil {
		return err
	}
	if err := s.rejudge(ctx); err != nil {
		return err
	}
	e := experiment.Experiment{
		Strategy: s.strategy,
		Adaptive: s.search != nil,
		Limits:   s.options.Limits,
		Journal:  s.run,
		History:  s.history,
		Spec:     s.specOf,
		Attempt:  lab.NewJudgeGate(s.lab).Run,
		Progress: progress.Trial,
		Say:      progress.Say,
		Capped:   func(harness string) bool { return s.plan.Project.Harness(harness).Capped },
	}
	if s.reusable != nil {
		e.Reuse = func(t spec.Spec) (spec.Record, bool, error) { return s.reusable.Take(t, s.run) }
	}
	if s.search == nil {
		return e.Run(ctx)
	}
	e.Progress = func(status experiment.Status) {
		progress.Trial(status)
		progress.Stage(s.search.strategy.Status())
	}
	stopped := e.Run(ctx)
	return errors.Join(stopped, s.search.saveVerdicts(s.run))
}

// finish ends the run. stopped is the reason why its trials stopped early, or nil.
func (s *session) finish(stopped error) error {
	return Finish(s.Console, Ending{
		Run:           &s.run.Run,
		Show:          func(doc *result.Document) error { return s.printResult(doc, s.options.JSON) },
		Writer:        s.run,
		Options:       s.options,
		stopped:       stopped,
		resumeCommand: resumeCommand(&s.run.Run, s.options),
	})
}

func (s *session) close() {
	s.lab.Close()
	if s.run != nil {
		_ = s.run.Close() // every record was synced when it was added
	}
}
