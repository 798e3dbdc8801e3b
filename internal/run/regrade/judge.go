package regrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// An asker puts a question about one trial to a judge.
type asker func(context.Context, spec.Judge, spec.Question) (spec.Answer, error)

// A graderKey identifies one grader of one case.
type graderKey struct {
	name string // of the grader; name is the case's
	hash spec.Digest
}

// A Survey estimates what grading a run again would take. Making a Survey asks no judge.
type Survey struct {
	// Calls counts the questions for each judge.
	Calls map[spec.Judge]int

	from       *store.Run
	ungradable map[graderKey]bool // the graders that lack stored evidence for at least one trial
}

// Survey grades a run's trials with the graders that cost nothing, and counts the questions that judges would be
// asked.
func (g *Regrader) Survey(ctx context.Context, from *store.Run) (*Survey, error) {
	s := &Survey{Calls: map[spec.Judge]int{}, from: from, ungradable: map[graderKey]bool{}}
	calls := map[graderKey]map[spec.Judge]int{}
	err := g.eachTrial(ctx, from, func(r spec.Record, c *spec.Case) (err error) {
		if c == nil {
			return nil
		}
		r, err = g.apply(ctx, from, r, *c, func(grader spec.Digest) asker {
			return func(_ context.Context, j spec.Judge, _ spec.Question) (spec.Answer, error) {
				key := graderKey{c.Name, grader}
				if calls[key] == nil {
					calls[key] = map[spec.Judge]int{}
				}
				calls[key][j]++
				return spec.Answer{Text: "PASS"}, nil // the finding is thrown away
			}
		})
		for _, f := range slices.Concat(r.Findings, r.Rules) {
			if f.Unstored {
				s.ungradable[graderKey{r.Case, f.Hash}] = true
			}
		}
		return err
	})
	for key, byJudge := range calls {
		for j, n := range byJudge {
			if !s.ungradable[key] {
				s.Calls[j] += n
			}
		}
	}
	return s, err
}

// ErrBudget means that some judges were not asked. Their findings are errors, and the run is otherwise complete.
var ErrBudget = errors.New("the budget does not cover another call of a judge")

// A meteredJudge asks judges within a budget, and notes each call in a run's journal.
type meteredJudge struct {
	*Regrader
	to       *store.Writer
	budget   float64 // 0 means no limit
	spent    float64
	peakCost float64 // the highest cost of one call
	refused  bool    // a call was refused for lack of budget
	err      error   // the first failure to write the journal
	// lasting holds, by judge, a failure that every further call would meet.
	lasting map[spec.Judge]error
}

func (m *meteredJudge) ask(ctx context.Context, id int, j spec.Judge, q spec.Question) (spec.Answer, error) {
	if err := m.lasting[j]; err != nil {
		return spec.Answer{}, err
	}
	if m.budget > 0 && m.spent+m.peakCost > m.budget {
		m.refused = true
		return spec.Answer{}, ErrBudget
	}
	if m.err == nil {
		m.err = m.to.Note(store.Entry{Schema: spec.Schema, ID: id})
	}
	if m.err != nil {
		return spec.Answer{}, fmt.Errorf("record the spend: %w", m.err)
	}
	answer, err := m.Lab.Ask(ctx, 0, j, m.to.Plan.Rehearsed, q)
	ended := spec.Attempt{Summary: trace.Summary{End: trace.Completed, Model: answer.Model, Usage: answer.Usage, Cost: answer.Cost}}
	ended.Estimated = answer.Estimated
	ended.AssumedCost = answer.AssumedCost
	if err != nil {
		ended.End = trace.APIError
		ended.Message = err.Error()
	}
	if answer.End.Lasting() {
		if m.lasting == nil {
			m.lasting = map[spec.Judge]error{}
		}
		m.lasting[j] = err
	}
	if answer.Cost != nil {
		ended.JudgeCost = *answer.Cost
	}
	m.spent += answer.Charge()
	m.peakCost = max(m.peakCost, answer.Charge())
	m.err = m.to.Note(store.Entry{Schema: spec.Schema, ID: id, Ended: &ended})
	return answer, err
}

// findingStands reports whether a stored finding is still valid for a grader and a judge. A finding on which the judge
// gave no verdict is not, so that the judge is asked again.
func (g *Regrader) findingStands(f spec.Finding, grader spec.Digest, j spec.Judge) bool {
	if f.Hash != grader || f.Unstored {
		return false
	}
	if len(f.Votes) == 0 { // no judge was involved
		return true
	}
	// A rule grader whose judge failed is soft, and not an error.
	judgeFailed := f.Outcome == spec.Error ||
		f.Outcome == spec.Soft && slices.ContainsFunc(f.Votes, func(v spec.Vote) bool { return v.Outcome == spec.Error })
	return !judgeFailed && (g.AnyJudge || f.Judge == j)
}
