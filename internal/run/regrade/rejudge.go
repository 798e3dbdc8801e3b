package regrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// Unjudged returns the trials of a run that lack only a judge's verdict, and that stored everything which the judge
// needs to see. It asks no judge.
func (g *Regrader) Unjudged(ctx context.Context, run *store.Run) ([]spec.Record, error) {
	var agree asker = func(context.Context, spec.Judge, spec.Question) (spec.Answer, error) {
		return spec.Answer{Text: "PASS"}, nil // the finding is thrown away
	}
	var unjudged []spec.Record
	err := g.eachTrial(ctx, run, func(r spec.Record, c *spec.Case) error {
		if c == nil || !r.JudgeFailed() {
			return nil
		}
		trial, err := g.apply(ctx, run, r, *c, func(spec.Digest) asker { return agree })
		if err == nil && !slices.ContainsFunc(trial.Findings, func(f spec.Finding) bool { return f.Unstored }) {
			unjudged = append(unjudged, r)
		}
		return err
	})
	return unjudged, err
}

// Rejudge asks the judge again about trials that Unjudged returned, and adds their new records to the same run. budget
// is for the whole run, with 0 for no limit, and spent is what the run has already spent.
func (g *Regrader) Rejudge(ctx context.Context, run *store.Writer, unjudged []spec.Record, budget, spent float64) error {
	m := &meteredJudge{Regrader: g, to: run, budget: budget, spent: spent}
	tested := map[spec.Judge]bool{}
	for _, r := range unjudged {
		j := g.Plan.Project.Judge(r.Harness)
		if !tested[j] && !run.Plan.Rehearsed {
			if _, err := m.ask(ctx, r.ID, j, lab.JudgeTest()); err != nil {
				return fmt.Errorf("the judge did not answer a test question: %w", err)
			}
			tested[j] = true
		}
		// The run has the earlier attempts already.
		r.Attempts = []spec.Attempt{r.Last()}
		ask := func(ctx context.Context, j spec.Judge, q spec.Question) (spec.Answer, error) {
			answer, err := m.ask(ctx, r.ID, j, q)
			r.Attempts[0].AddAnswer(answer)
			return answer, err
		}
		judged, err := g.apply(ctx, &run.Run, r, g.Plan.Project.Case(r.Case), func(spec.Digest) asker { return ask })
		err = cmp.Or(err, m.err, ctx.Err())
		if err != nil {
			return err
		}
		judged.Attempts = r.Attempts
		if err := run.Add(judged); err != nil {
			return err
		}
		if m.refused {
			return ErrBudget
		}
	}
	return nil
}
