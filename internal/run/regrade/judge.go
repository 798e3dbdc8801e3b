package regrade

import (
	"context"
	"errors"
	"fmt"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// An asker puts a question about one trial to a judge.
type asker func(context.Context, spec.Judge, spec.Question) (spec.Answer, error)

// A blindness is a case's grader that lacks something for at least one trial.
type blindness struct {
	name string
	hash spec.Digest
}

// A Survey is what grading a run again would take. Making one asks no judge.
type Survey struct {
	// Calls counts the questions for each judge.
	Calls map[spec.Judge]int

	from  *store.Run
	blind map[blindness]bool
}

// Survey grades a run's trials with every grader that is free.
func (g *Regrader) Survey(ctx context.Context, from *store.Run) (*Survey, error) {
	s := &Survey{Calls: map[spec.Judge]int{}, from: from, blind: map[blindness]bool{}}
	calls := map[blindness]map[spec.Judge]int{}
	err := g.each(ctx, from, func(r spec.Record, c *spec.Case) (err error) {
		if c == nil {
			return nil
		}
		r, err = g.apply(ctx, from, r, *c, func(grader spec.Digest) asker {
			return func(_ context.Context, j spec.Judge, _ spec.Question) (spec.Answer, error) {
				key := blindness{c.Name, grader}
				if calls[key] == nil {
					calls[key] = map[spec.Judge]int{}
				}
				calls[key][j]++
				return spec.Answer{Text: "PASS"}, nil // the finding is thrown away
			}
		})
		for _, f := range r.Findings {
			if f.Unstored {
				s.blind[blindness{r.Case, f.Hash}] = true
			}
		}
		return err
	})
	for key, byJudge := range calls {
		for j, n := range byJudge {
			if !s.blind[key] {
				s.Calls[j] += n
			}
		}
	}
	return s, err
}

// ErrBudget means that some judges were not asked. Their findings are errors, and the run is complete otherwise.
var ErrBudget = errors.New("the budget does not cover another call of a judge")

// A till asks judges within a budget, and notes each call in a run's journal.
type till struct {
	*Regrader
	to *store.Writer
	// budget is 0 for none.
	budget, spent, dearest float64
	refused                bool
	err                    error
	// lasting holds, by judge, a failure that every further call would meet.
	lasting map[spec.Judge]error
}

func (t *till) ask(ctx context.Context, id int, j spec.Judge, q spec.Question) (spec.Answer, error) {
	if err := t.lasting[j]; err != nil {
		return spec.Answer{}, err
	}
	if t.budget > 0 && t.spent+t.dearest > t.budget {
		t.refused = true
		return spec.Answer{}, ErrBudget
	}
	if t.err == nil {
		t.err = t.to.Note(store.Entry{Schema: spec.Schema, ID: id})
	}
	if t.err != nil {
		return spec.Answer{}, fmt.Errorf("record the spend: %w", t.err)
	}
	answer, err := t.Lab.Ask(ctx, 0, j, t.to.Plan.Rehearsed, q)
	ended := spec.Attempt{Summary: trace.Summary{End: trace.Completed, Model: answer.Model, Usage: answer.Usage, Cost: answer.Cost}}
	ended.Estimated = answer.Estimated
	ended.AssumedCost = answer.AssumedCost
	if err != nil {
		ended.End = trace.APIError
		ended.Message = err.Error()
	}
	if answer.End.Lasting() {
		if t.lasting == nil {
			t.lasting = map[spec.Judge]error{}
		}
		t.lasting[j] = err
	}
	if answer.Cost != nil {
		ended.JudgeCost = *answer.Cost
	}
	t.spent += answer.Charge()
	t.dearest = max(t.dearest, answer.Charge())
	t.err = t.to.Note(store.Entry{Schema: spec.Schema, ID: id, Ended: &ended})
	return answer, err
}

// holds reports whether an earlier finding stands for a grader under a judge.
// One on which the judge gave no verdict is worth asking for again.
func (g *Regrader) holds(f spec.Finding, grader spec.Digest, j spec.Judge) bool {
	return f.Hash == grader && !f.Unstored && (len(f.Votes) == 0 || f.Outcome != spec.Error && (g.AnyJudge || f.Judge == j))
}
