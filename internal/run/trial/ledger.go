package trial

import (
	"fmt"
	"sync"

	"github.com/keepcut/keepcut/internal/spec"
)

// A tab adds up an attempt's questions to its judge. It is safe for concurrent use.
type tab struct {
	mu        sync.Mutex
	questions uint64
	// costs holds the answers so far, without their texts.
	costs []spec.Answer
}

// next numbers a question. It refuses one that would pass limit, in US
// dollars, if it cost as much as the dearest so far. A limit of 0 is none.
func (t *tab) next(limit float64) (uint64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var spent, dearest float64
	for _, answer := range t.costs {
		spent += answer.Charge()
		dearest = max(dearest, answer.Charge())
	}
	const rounding = 1e-5
	if limit > 0 && spent+dearest > limit+rounding {
		return 0, fmt.Errorf("the judge has used $%.2f of the $%.2f that this trial has for it; raise --budget or trial_budget_usd", spent, limit)
	}
	t.questions++
	return t.questions, nil
}

func (t *tab) add(answer spec.Answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	answer.Text = ""
	t.costs = append(t.costs, answer)
}

// charge adds the answers' costs to an attempt's.
func (t *tab) charge(a *spec.Attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, answer := range t.costs {
		a.AddAnswer(answer)
	}
}
