package trial

import (
	"fmt"
	"sync"

	"github.com/keepcut/keepcut/internal/spec"
)

// A ledger adds up the cost of an attempt's questions to its judge. It is safe for concurrent use.
type ledger struct {
	mu        sync.Mutex
	questions uint64
	// costs holds the answers so far, without their texts.
	costs []spec.Answer
}

// next returns the number of a new question. It refuses the question if the total would pass limit, assuming
// that the question costs as much as the most expensive one so far. limit is in US dollars; 0 means no limit.
func (l *ledger) next(limit float64) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var spent, highest float64
	for _, answer := range l.costs {
		spent += answer.Charge()
		highest = max(highest, answer.Charge())
	}
	const rounding = 1e-5
	if limit > 0 && spent+highest > limit+rounding {
		return 0, fmt.Errorf("the judge has used $%.2f of the $%.2f that this trial has for it; raise --budget or trial_budget_usd", spent, limit)
	}
	l.questions++
	return l.questions, nil
}

func (l *ledger) add(answer spec.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	answer.Text = ""
	l.costs = append(l.costs, answer)
}

// charge adds the answers' costs to an attempt's.
func (l *ledger) charge(a *spec.Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, answer := range l.costs {
		a.AddAnswer(answer)
	}
}
