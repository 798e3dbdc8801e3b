package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/tool/probe"
)

func (a *app) ablateCommand() *cobra.Command {
	var f trialFlags
	var q plan.Question
	var logs []string
	cmd := &cobra.Command{
		Use:   "ablate [PATH...]",
		Short: "Give a verdict on one rule, or on all of them (paid)",
		Long: `With --unit, asks whether one unit or one whole file earns its tokens, on the cases that
guard it, with everything else kept. If a rule grader guards it, the cases with no guards run
too. That takes about a dozen trials a case. Repeat --unit to ask about several as one set, so
that two rules which say the same are not both cut.

Without it, searches for the smallest set that does as well as the full one, and gives every
unit a verdict. That takes hundreds. Either way it prints the plan and asks before it spends.`,
		Example: `  keepcut ablate --unit 'CLAUDE.md#testing'
  keepcut ablate --unit security.md
  keepcut ablate --list                  # the likely trials and cost of the whole search
  keepcut ablate --budget 400 -j 4`,
		RunE: func(cmd *cobra.Command, paths []string) error { return a.search(cmd, paths, &f, &q, logs) },
	}
	flags := cmd.Flags()
	flags.Var(repeated{&q.Units}, "unit", "ask only about the unit or file `ID`; repeat it to ask about a set")
	a.completeSelectors(cmd, "unit", &f.Options)
	flags.BoolVar(&q.CutUntested, "cut-untested", false, "also cut units that no case or rule grader tests")
	flags.StringArrayVar(&logs, "logs", nil, "plan with the conversations in `PATH`, and not your own (repeatable)")
	ForgetOnResume(flags, "logs")
	searchFlags(cmd, &f, &q)
	return cmd
}

// searchFlags declares the flags that ablate and certify share.
func searchFlags(cmd *cobra.Command, f *trialFlags, q *plan.Question) {
	flags := cmd.Flags()
	splitFlag(flags, &f.Options)
	flags.Float64Var(&q.Margin, "margin", ablate.DefaultMargin,
		"the `share` of a pass rate whose loss must be ruled out; if given, it replaces every grader's own")
	flags.Var(list{&f.Arms}, "arm", "take the settings of this configured `arm`")
	f.register(cmd)
}

// search serves ablate and certify.
func (a *app) search(cmd *cobra.Command, paths []string, f *trialFlags, q *plan.Question, logs []string) error {
	if err := f.complete(cmd, paths); err != nil {
		return err
	}
	switch {
	case !(q.Margin > 0 && q.Margin < 1): // also true for NaN
		return errors.New("--margin is a share of the pass rate; give a number between 0 and 1, such as 0.2")
	case slices.Contains(q.Units, ""):
		return errors.New("--unit is empty; give a unit's id, or leave the flag out to ask about all")
	case q.Edit && f.Against == "":
		return errors.New("--against is empty; give a branch, a tag or a commit")
	}
	q.MarginForAll = cmd.Flags().Changed("margin")
	return a.ablate(cmd.Context(), *f, *q, logs)
}

func (a *app) ablate(ctx context.Context, f trialFlags, q plan.Question, logs []string) error {
	// Keep probe --ablate from moving a file aside while trials are planned and run.
	release, err := probe.Hold(ctx, f.Dir, a.say)
	if err != nil {
		return err
	}
	defer release()
	loaded, err := a.load(f.Options)
	if err != nil {
		return err
	}
	return conduct.Ablate(ctx, a.console(), loaded, q, logs, a.runOptions(f))
}
