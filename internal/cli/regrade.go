package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

func (a *app) regradeCommand() *cobra.Command {
	var f trialFlags
	cmd := &cobra.Command{
		Use:   "regrade [RUN]",
		Short: "Apply today's graders to a stored run",
		Long: `Grades a stored run's trials again, into a new run, and starts no agent. A grader that has not
changed keeps its finding. One that has, and needs what was not stored, is soft on every trial.
A model grader that has changed, or got no verdict, is asked again after a plan and a yes.
The new run has the gates of the old one, and ends with the same files and exit codes as run.`,
		Example: "  keepcut regrade\n  keepcut regrade 20260105-101500-k3xq --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := findRun(args, "")
			if err != nil {
				return err
			}
			if err := locate(&f.Options); err != nil {
				return err
			}
			return a.regrade(cmd.Context(), f, run)
		},
	}
	cmd.Flags().StringVar(&f.Out, "out", "", "store the new run under `DIR` (default .keepcut/runs)")
	cmd.Flags().StringVar(&f.aggregateDir, "output-dir", "", "also write aggregate-result.json to `DIR`")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON document on stdout")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before judges are called")
	cmd.Flags().StringVar(&f.JudgeModel, "judge-model", "", "the `model` for model graders")
	cmd.Flags().Var(dollars{&f.Budget}, "budget", "spend at most this many `USD` on judges (default: budget_usd)")
	return cmd
}

func (a *app) regrade(ctx context.Context, f trialFlags, from *store.Run) error {
	was := from.Plan
	if was.Command != "run" {
		return fmt.Errorf(
			"the run %s is an ablation, whose trials were chosen by the old graders' outcomes, so no verdict can come of grading them again; run keepcut ablate",
			was.Run,
		)
	}
	f.CasesOptional = true
	for _, c := range was.Cases {
		if _, err := os.Stat(filepath.Join(f.Dir, c.Path)); err == nil {
			f.Paths = append(f.Paths, filepath.Join(f.Dir, c.Path))
		}
	}
	project, err := a.load(f.Options)
	if err != nil {
		return err
	}
	today, err := project.Plan("run", nil)
	if err != nil {
		return err
	}
	stored, found := regraded(was, today)
	stored.Contracts = was.Contracts || today.Stored.Contracts
	if !found {
		return fmt.Errorf("none of the cases of the run %s is in %s; run keepcut regrade in its project", was.Run, f.Dir)
	}
	lab, err := today.OpenLab(1)
	if err != nil {
		return err
	}
	defer lab.Close()
	g := &regrade.Regrader{Plan: today, Lab: lab, AnyJudge: f.JudgeModel == "" && today.Config.Judge == spec.Judge{}}
	survey, err := g.Survey(ctx, from)
	if err != nil {
		return err
	}
	paid := len(survey.Calls) > 0 && !was.Rehearsed
	if paid {
		f.Budget, err = judgeBudget(today.Project, f.Budget, false, slices.Collect(maps.Keys(survey.Calls))...)
		if err != nil {
			return err
		}
	}
	if err := a.agreeToJudges(ctx, f, today, survey.Calls, was.Rehearsed); err != nil {
		return err
	}
	if err := lab.PrepareJudges(ctx, slices.Collect(maps.Keys(survey.Calls))...); err != nil {
		return err
	}
	to, err := store.Create(f.Out, stored, nil, a.redactor)
	if err != nil {
		return err
	}
	stopped := g.Run(ctx, survey, to, f.Budget)
	failed := to.Close()
	if errors.Is(stopped, regrade.ErrBudget) {
		stopped = fmt.Errorf(
			"the budget of %s did not cover every judge; keepcut regrade %s asks the rest",
			term.Dollars(f.Budget),
			to.Plan.Run,
		)
	} else {
		failed = errors.Join(stopped, failed)
	}
	if failed != nil && paid {
		return exitError{exitIncomplete, fmt.Errorf("%w; the unfinished run %s records what was spent", failed, to.Plan.Run)}
	} else if failed != nil {
		return errors.Join(failed, os.RemoveAll(to.Dir)) // it cost nothing, and half of it would mislead
	}
	show := func(doc *result.Document) error {
		return errors.Join(term.Warnings(a.stderr, a.log, today.Warnings), a.print(a.stdout, doc, f.format()))
	}
	return a.endRun(ending{run: &to.Run, show: show, writer: to, flags: f, stopped: stopped})
}

// agreeToJudges checks that the judges can be asked, shows what they will take, and asks if that is money.
func (a *app) agreeToJudges(ctx context.Context, f trialFlags, p *plan.Plan, calls map[spec.Judge]int, rehearsed bool) error {
	var lines []string
	for j, n := range calls {
		if err := p.FindJudge(j, rehearsed); err != nil {
			return err
		}
		lines = append(lines, fmt.Sprintf("  judge     %s to %s\n", term.Count(n, "call"), p.DescribeJudge(j, rehearsed)))
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	fmt.Fprint(a.stderr, "Plan: ask model graders about stored trials\n", strings.Join(lines, ""))
	if rehearsed {
		return nil
	}
	if f.Budget > 0 {
		fmt.Fprintf(a.stderr, "  budget    %s\n", term.Dollars(f.Budget))
	}
	if f.yes {
		return nil
	}
	return a.confirm(ctx, "Ask them?")
}

// regraded returns an earlier plan with today's graders, and whether any of its cases is still there.
func regraded(was spec.Plan, today *plan.Plan) (stored spec.Plan, found bool) {
	stored = was
	stored.Keepcut, stored.Created, stored.Regraded, stored.Cases = version(), time.Now().UTC(), was.Run, slices.Clone(was.Cases)
	if was.Shell != today.Stored.Shell {
		today.Warnf(
			"the shell or the guard has changed; violations and refusals stay as they were counted then, so start a new run to measure today's",
		)
	}
	for i, c := range stored.Cases {
		j := slices.IndexFunc(today.Stored.Cases, func(now spec.PlannedCase) bool { return now.Name == c.Name })
		if j < 0 {
			today.Warnf("the case %s is gone, so its trials keep their findings", c.Name)
			continue
		}
		if was.Teaching && today.Stored.Teaching {
			stored.Cases[i].Roles = today.Stored.Cases[j].Roles
		}
		found = true
		stored.Cases[i].Graders = today.Stored.Cases[j].Graders
		if now := today.Stored.Cases[j].Imported; c.Imported != nil && now != nil {
			imported := *c.Imported // its limits stay those that the trials had
			imported.Graders = now.Graders
			stored.Cases[i].Imported = &imported
		}
		if c.Prompt != today.Stored.Cases[j].Prompt {
			today.Warnf("the prompt of %s has changed; its stored trials answered the old one", c.Name)
		}
	}
	return stored, found
}
