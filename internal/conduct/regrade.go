package conduct

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/base/version"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// Regrade grades a stored run's trials with the project's current graders, into a new run.
func Regrade(ctx context.Context, c Console, loaded *project.Project, from *store.Run, o Options) error {
	today, err := plan.New(loaded, "run", nil)
	if err != nil {
		return err
	}
	stored, anyCaseLeft := regradedPlan(from.Plan, today.Stored, today.Warnf)
	if !anyCaseLeft {
		return fmt.Errorf("none of the cases of the run %s is in %s; run keepcut regrade in its project", from.Plan.Run, o.ProjectDir)
	}
	lab, err := lab.OpenFor(today, 1)
	if err != nil {
		return err
	}
	defer lab.Close()
	judgeChosen := loaded.Options.JudgeModel != "" || loaded.Config.Judge != spec.Judge{}
	regrader := &regrade.Regrader{Plan: today, Lab: lab, AnyJudge: !judgeChosen}
	survey, err := regrader.Survey(ctx, from)
	if err != nil {
		return err
	}

	judges := slices.Collect(maps.Keys(survey.Calls))
	costsMoney := len(judges) > 0 && !from.Plan.Rehearsed
	if costsMoney {
		o.Limits.Budget, err = JudgeBudget(loaded, o.Limits.Budget, false, judges...)
		if err != nil {
			return err
		}
	}
	if err := askConsentToJudges(ctx, c, o, today, survey.Calls, from.Plan.Rehearsed); err != nil {
		return err
	}
	if err := lab.PrepareJudges(ctx, judges...); err != nil {
		return err
	}

	to, err := store.Create(o.RunsDir, stored, nil, c.Redactor)
	if err != nil {
		return err
	}
	err = regrader.Run(ctx, survey, to, o.Limits.Budget)
	var stopped error
	if errors.Is(err, regrade.ErrBudget) {
		budget := term.Dollars(o.Limits.Budget)
		stopped = fmt.Errorf("the budget of %s did not cover every judge; keepcut regrade %s asks the rest", budget, to.Plan.Run)
		err = nil
	}
	err = errors.Join(err, to.Close())
	if err != nil && costsMoney {
		return IncompleteError{fmt.Errorf("%w; the unfinished run %s records what was spent", err, to.Plan.Run)}
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(to.Dir)) // the new run cost nothing, and half of it would mislead
	}
	show := func(doc *result.Document) error {
		warnErr := c.warn(today.Warnings)
		return errors.Join(warnErr, c.printResult(doc, o.JSON))
	}
	return Finish(c, Ending{Run: &to.Run, Show: show, Writer: to, Options: o, stopped: stopped})
}

// askConsentToJudges checks that the judges can be reached, and shows the calls to each. It asks the user if they cost money.
func askConsentToJudges(ctx context.Context, c Console, o Options, p *plan.Plan, calls map[spec.Judge]int, rehearsed bool) error {
	var lines []string
	for judge, n := range calls {
		if err := p.Project.FindJudge(judge, rehearsed); err != nil {
			return err
		}
		lines = append(lines, fmt.Sprintf("  judge     %s to %s\n", term.Count(n, "call"), p.Project.DescribeJudge(judge, rehearsed)))
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	fmt.Fprint(c.Stderr, "Plan: ask model graders about stored trials\n", strings.Join(lines, ""))
	if rehearsed {
		return nil
	}
	if o.Limits.Budget > 0 {
		fmt.Fprintf(c.Stderr, "  budget    %s\n", term.Dollars(o.Limits.Budget))
	}
	if o.Yes {
		return nil
	}
	return c.Confirm(ctx, "Ask them?")
}

// regradedPlan returns an earlier plan with today's graders, and whether any of its cases still exists.
// It warns of the changes that grading again cannot take into account.
func regradedPlan(was, today spec.Plan, warnf func(string, ...any)) (stored spec.Plan, anyCaseLeft bool) {
	stored = was
	stored.Keepcut = version.String()
	stored.Created = time.Now().UTC()
	stored.Regraded = was.Run
	stored.Contracts = was.Contracts || today.Contracts
	stored.Cases = slices.Clone(was.Cases)
	stored.Rules = today.Rules
	if was.Shell != today.Shell {
		warnf("the shell or the guard has changed; violations and refusals stay as they were counted then, " +
			"so start a new run to measure today's")
	}
	for i := range stored.Cases {
		c := &stored.Cases[i]
		j := slices.IndexFunc(today.Cases, func(now spec.PlannedCase) bool { return now.Name == c.Name })
		if j < 0 {
			warnf("the case %s is gone, so its trials keep their findings", c.Name)
			continue
		}
		anyCaseLeft = true
		now := today.Cases[j]
		c.Graders = now.Graders
		if was.Teaching && today.Teaching {
			c.Roles = now.Roles
		}
		if c.Imported != nil && now.Imported != nil {
			imported := *c.Imported // keep the time and turn limits that the trials had
			imported.Graders = now.Imported.Graders
			c.Imported = &imported
		}
		if c.Prompt != now.Prompt {
			warnf("the prompt of %s has changed; its stored trials answered the old one", c.Name)
		}
	}
	return stored, anyCaseLeft
}
