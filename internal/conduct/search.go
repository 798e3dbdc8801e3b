package conduct

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/conduct/budget"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/preflight"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// Ablate searches for the units of a project's instructions that can be cut or, if the question says so, certifies an edit.
// logs are the paths of saved conversations for the plan to read. If there are none, the plan looks for the user's own.
func Ablate(ctx context.Context, c Console, loaded *project.Project, q plan.Question, logs []string, o Options) error {
	ablation, err := plan.Search(loaded, q)
	if err != nil {
		return err
	}
	s := &session{Console: c, options: o, plan: ablation.Plan, search: &search{ablation: ablation, logPaths: logs}}
	return s.conduct(ctx)
}

// A search is the part of a session that only an ablation has.
type search struct {
	ablation *plan.Ablation
	logPaths []string

	// startSearch sets the fields below, once a lab is open.
	strategy *ablate.Search
	offer    searchOffer
	logs     budget.Logs
	// documents are stored beside the plan, by file name.
	documents map[string]any
}

// startSearch creates the ablation's strategy. It first finds the cases and rule graders that cannot support a cut.
func (s *session) startSearch(ctx context.Context, past budget.Past) error {
	if err := s.markUnsound(ctx); err != nil {
		return err
	}
	if err := s.giveHints(ctx, past); err != nil {
		return err
	}
	ablation := s.search.ablation
	problem := ablation.Problem
	strategy := ablate.New(problem)
	s.strategy = strategy
	s.specOf = func(o spec.Order) spec.Spec { return ablation.Spec(o, strategy.Kept(o.Arm)) }

	s.search.strategy = strategy
	s.search.offer = searchOffer{Problem: problem, Forecast: simulate.Predict(problem)}
	s.search.documents = map[string]any{
		result.SearchFile: result.Search{Schema: spec.Schema, Version: ablate.Version, Problem: problem},
	}
	// A run with bounded traces stores no text, and so not the instructions either.
	hasBounded := slices.ContainsFunc(ablation.Stored.Cases, func(c spec.PlannedCase) bool { return c.Bounded })
	if !hasBounded && problem.Edit == nil {
		s.search.documents[page.InstructionsFile] = page.NewInstructions(ablation.Project, ablation.Units)
	}
	return nil
}

// markUnsound tries the cases of a new run on an idle agent, which does nothing, and the rule graders on their examples.
// A resumed run keeps what was found when it began.
func (s *session) markUnsound(ctx context.Context) error {
	ablation := s.search.ablation
	if run := s.options.Resumed; run != nil {
		var stored result.Search
		if err := run.Load(result.SearchFile, &stored); err != nil {
			return err
		}
		ablation.MarkIdle(plan.IdleCases(stored.Problem))
		ablation.MarkUnproven(plan.UnprovenRules(stored.Problem))
		return nil
	}
	if s.options.List { // --list runs none of the cases' commands
		return nil
	}
	if err := preflight.FindIdle(ctx, ablation, s.lab); err != nil {
		return err
	}
	return preflight.FindFaultyRules(ctx, ablation, s.lab)
}

// changesSince lists what would make a stored search decide differently now.
func (s *search) changesSince(run *store.Run, redactor *redact.Redactor) ([]string, error) {
	var stored result.Search
	if err := run.Load(result.SearchFile, &stored); err != nil {
		return nil, err
	}
	if stored.Version != ablate.Version {
		return nil, fmt.Errorf("the run %s cannot be resumed, since keepcut %s started it, whose search differs; "+
			"start a new run, and with --reuse it takes the trials that still hold", run.Plan.Run, run.Plan.Keepcut)
	}
	now, err := asStored(redactor, s.ablation.Problem)
	if err != nil {
		return nil, err
	}
	return problemChanges(stored.Problem, now), nil
}

func problemChanges(was, now ablate.Problem) []string {
	sameGraders := func(a, b ablate.Case) bool { return slices.Equal(a.Graders, b.Graders) }
	sameApartFromGraders := func(a, b ablate.Case) bool {
		a.Graders, b.Graders = nil, nil
		return spec.HashOf(a) == spec.HashOf(b)
	}
	var changes []string
	if was.Margin != now.Margin {
		changes = append(changes, fmt.Sprintf("the margin was %g", was.Margin))
	}
	if !slices.EqualFunc(was.Cases, now.Cases, sameGraders) {
		changes = append(changes, "the graders' names or margins changed: see --margin and margin")
	}
	sameRule := func(a, b ablate.Rule) bool { return spec.HashOf(a) == spec.HashOf(b) }
	if !slices.EqualFunc(was.Rules, now.Rules, sameRule) {
		changes = append(changes, "the rule graders' guards, margins or examples changed: see --margin and "+spec.RulesFile)
	}
	if spec.HashOf(was.Edit) != spec.HashOf(now.Edit) {
		changes = append(changes, "the changed units, or their guards, are not the same")
	}
	if was.CutUntested != now.CutUntested {
		changes = append(changes, fmt.Sprintf("--cut-untested was %t", was.CutUntested))
	}
	if was.Focused != now.Focused || !slices.Equal(was.Units, now.Units) {
		changes = append(changes, "the units changed: see --unit, split, pin, and the guards of cases outside the run")
	}
	if !slices.EqualFunc(was.Cases, now.Cases, sameApartFromGraders) {
		changes = append(changes, "the units that the cases guard changed")
	}
	return changes
}

// saveVerdicts stores what the search has concluded so far. The verdicts are stored even if their patch cannot be made.
func (s *search) saveVerdicts(run *store.Writer) error {
	trials := 0
	countErr := run.Records(func(spec.Record) { trials++ })
	verdicts, patchErr := result.VerdictsOf(s.ablation, s.strategy.Conclusion(), trials)
	saveErr := run.Save(result.VerdictsFile, verdicts)
	return errors.Join(countErr, patchErr, saveErr)
}
