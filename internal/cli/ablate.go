package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

func (a *app) ablateCommand() *cobra.Command {
	var f trialFlags
	var q plan.Question
	cmd := &cobra.Command{
		Use:   "ablate [PATH...]",
		Short: "Give a verdict on one rule, or on all of them",
		Long: `With --unit, asks whether one unit or one whole file earns its tokens, on the cases that
guard it, with everything else kept. That takes about a dozen trials a case. Repeat --unit
to ask about several as one set, so that two rules which say the same are not both cut.

Without it, searches for the smallest set that does as well as the full one, and gives every
unit a verdict. That takes hundreds. Either way it prints the plan and asks before it spends.`,
		Example: `  keepcut ablate --unit 'CLAUDE.md#testing'
  keepcut ablate --unit security.md
  keepcut ablate --list                  # the likely trials and cost of the whole search
  keepcut ablate --budget 400 -j 4`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := f.complete(cmd, paths); err != nil {
				return err
			}
			if !(q.Margin > 0 && q.Margin < 1) {
				return errors.New("--margin is a share of the pass rate; give a number between 0 and 1, such as 0.2")
			}
			if slices.Contains(q.Units, "") {
				return errors.New("--unit is empty; give a unit's id, or leave the flag out to ask about all")
			}
			q.MarginForAll = cmd.Flags().Changed("margin")
			return a.ablate(cmd.Context(), f, q)
		},
	}
	flags := cmd.Flags()
	flags.Var(repeated{&q.Units}, "unit", "ask only about the unit or file `ID`; repeat it to ask about a set")
	splitFlag(flags, &f.Options)
	flags.Float64Var(
		&q.Margin,
		"margin",
		ablate.DefaultMargin,
		"the `share` of a pass rate whose loss must be ruled out; if given, it replaces every grader's own",
	)
	flags.BoolVar(&q.CutUntested, "cut-untested", false, "also cut units that no case names in its guards")
	flags.Var(list{&f.Arms}, "arm", "take the settings of this configured `arm`")
	f.register(cmd)
	return cmd
}

func (a *app) ablate(ctx context.Context, f trialFlags, q plan.Question) error {
	release, err := a.holdFiles(ctx, f.Dir)
	if err != nil {
		return err
	}
	defer release()
	project, err := a.load(f.Options)
	if err != nil {
		return err
	}
	ablation, err := project.Search(q)
	if err != nil {
		return err
	}
	return a.conduct(ctx, f, job{plan: ablation.Plan, search: ablation})
}

// completeSearch finds the cases that an idle agent passes, which takes a lab, and then makes the search.
func (s *session) completeSearch(ctx context.Context) error {
	ablation := s.search
	if err := s.markIdle(ctx); err != nil {
		return err
	}
	search := ablate.New(ablation.Problem)
	offer := report.Search{Problem: ablation.Problem, Forecast: simulate.Predict(ablation.Problem), Suggest: ablation.LargestCovered()}
	documents := map[string]any{result.SearchFile: result.Search{Schema: spec.Schema, Version: ablate.Version, Problem: ablation.Problem}}
	if !slices.ContainsFunc(ablation.Stored.Cases, func(c spec.PlannedCase) bool { return c.Bounded }) {
		documents[page.InstructionsFile] = page.NewInstructions(ablation.Units)
	}
	s.job = job{
		plan:      ablation.Plan,
		search:    ablation,
		strategy:  search,
		trials:    offer.Forecast.Median,
		status:    search.Status,
		spec:      func(o spec.Order) spec.Spec { return ablation.Spec(o, search.Kept(o.Arm)) },
		show:      func(w io.Writer, t term.Terminal, o report.Offer) error { return report.SearchPlan(w, t, o, offer) },
		documents: documents,
		changes:   func(run *store.Run) ([]string, error) { return s.searchChanges(run, ablation.Problem) },
		end:       func(run *store.Writer) error { return saveVerdicts(run, ablation, search.Conclusion()) },
	}
	return nil
}

// markIdle tries the cases of a new run on an idle agent. A resumed run keeps what was found when it began.
func (s *session) markIdle(ctx context.Context) error {
	if run := s.flags.resumed; run != nil {
		var stored result.Search
		if err := run.Load(result.SearchFile, &stored); err != nil {
			return err
		}
		s.search.MarkIdle(plan.IdleCases(stored.Problem))
		return nil
	}
	if s.flags.list { // a list runs none of the cases' commands
		return nil
	}
	return s.search.FindIdle(ctx, s.lab)
}

// searchChanges names what would make a stored search decide differently now.
func (a *app) searchChanges(run *store.Run, problem ablate.Problem) (changes []string, err error) {
	var stored result.Search
	now, err := asStored(a, problem)
	if err = errors.Join(err, run.Load(result.SearchFile, &stored)); err != nil {
		return nil, err
	}
	if stored.Version != ablate.Version {
		return nil, fmt.Errorf("the run %s cannot be resumed, since keepcut %s started it, whose search differs; "+
			"start a new run, and with --reuse it takes the trials that still hold", run.Plan.Run, run.Plan.Keepcut)
	}
	was := stored.Problem
	sameGraders := slices.EqualFunc(was.Cases, now.Cases, func(a, b ablate.Case) bool { return slices.Equal(a.Graders, b.Graders) })
	sameCovers := slices.EqualFunc(was.Cases, now.Cases, func(a, b ablate.Case) bool {
		a.Graders, b.Graders = nil, nil
		return spec.HashOf(a) == spec.HashOf(b)
	})
	for _, c := range []struct {
		differs bool
		what    string
	}{
		{was.Margin != now.Margin, fmt.Sprintf("the margin was %g", was.Margin)},
		{!sameGraders, "the graders' names or margins changed: see --margin and margin"},
		{was.CutUntested != now.CutUntested, fmt.Sprintf("--cut-untested was %t", was.CutUntested)},
		{was.Focused != now.Focused || !slices.Equal(was.Units, now.Units), "the units changed: see --unit, split, pin, and the guards of cases outside the run"},
		{!sameCovers, "the units that the cases guard changed"},
	} {
		if c.differs {
			changes = append(changes, c.what)
		}
	}
	return changes, nil
}

func saveVerdicts(run *store.Writer, a *plan.Ablation, c ablate.Conclusion) error {
	trials := 0
	err := run.Records(func(spec.Record) { trials++ })
	v, patchErr := a.Verdicts(c, trials)
	return errors.Join(err, patchErr, run.Save(result.VerdictsFile, v))
}
