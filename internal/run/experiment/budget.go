package experiment

import (
	"errors"
	"fmt"
	"math"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// An agent is a harness with a model. Costs are learnt for each.
type agent struct{ harness, model string }

func agentOf(c spec.Cell) agent { return agent{c.Harness, c.Model} }

// costs are the most that an agent has cost in one attempt, and the most that its judges have.
type costs struct{ agent, judges float64 }

func (c costs) total() float64 { return c.agent + c.judges }

// A purse keeps the budget: a trial starts only if there is money set aside for it.
type purse struct {
	Limits
	ledger *store.Ledger
	// dearest has an entry for each agent that has been seen to answer. A cost that is never reported is 0.
	dearest map[agent]costs
	running map[agent]int
	held    float64
}

func newPurse(l Limits, h *History) purse {
	return purse{Limits: l, ledger: h.Ledger, dearest: h.dearest, running: map[agent]int{}}
}

// LeastTrialCap is the cap on one trial until dearer ones have been seen, in US dollars.
const LeastTrialCap = 5

// trialCap returns the most that one trial may cost. Claude Code tells the model
// its cap, so the cap moves in few, large steps: one that followed the remaining
// budget would give every trial a different prompt.
func (p *purse) trialCap(dearest float64) float64 {
	if p.TrialBudget > 0 {
		return p.TrialBudget
	}
	limit := float64(LeastTrialCap)
	for limit < 2*dearest {
		limit *= 2
	}
	return limit
}

// judgeShare is the part of a capped trial's money that is kept from the agent, for its judges.
// It is fixed, so that the cap that the model is told does not follow the judges' costs.
const judgeShare = 0.2

// mostUncounted is how many trials may report neither a cost nor tokens, before a budget is seen not to bind.
const mostUncounted = 3

var errUncounted = errors.New("the agent reports neither a cost nor tokens, so the budget cannot stop this run; " +
	"limit the run with --max-trials or --max-time")

// admit sets money aside for a task. It returns false if the task has to wait
// for a running one, and an error if the budget will never cover it.
func (p *purse) admit(t *task, capped bool) (store.Entry, bool, error) {
	a := agentOf(t.spec.Cell)
	dearest, known := p.dearest[a]
	entry := store.Entry{ID: t.spec.ID}
	if dearest.agent > 0 {
		entry.Reserved = new(dearest.total())
	}
	if p.Budget == 0 {
		p.running[a]++
		return entry, true, nil
	}
	// A CLI that can be capped holds its whole cap, and then cannot break the
	// budget. Any other holds twice the most that it has cost.
	trialCap := p.trialCap(dearest.total())
	needed := dearest.total()
	wanted := 2 * needed
	if capped {
		// The dearest agent and the dearest judging may be of different trials, and together pass the cap.
		needed = max(dearest.agent, min(needed, trialCap))
		wanted = trialCap
	}
	const rounding = 1e-9
	left := p.Budget - p.ledger.Spent() - p.held + rounding
	alone := len(p.running) == 0
	switch {
	case p.OnlyBudget && !capped && p.ledger.Largest == 0 && p.ledger.Uncounted >= mostUncounted:
		return entry, false, errUncounted
	case !known && p.running[a] > 0, !alone && (left < max(wanted, needed) || left <= 2*rounding):
		return entry, false, nil
	case left <= 2*rounding:
		return entry, false, fmt.Errorf("the budget of $%.2f is spent", p.Budget)
	case left < needed:
		return entry, false, fmt.Errorf("the budget of $%.2f has $%.2f left, and a trial can cost $%.2f", p.Budget, left, needed)
	}
	t.held = min(wanted, wholeMicros(left))
	switch {
	case capped && p.Judged:
		t.spec.JudgeCap = judgeShare * t.held
		if known && t.held < trialCap { // the budget's last trials still leave the agent as much as it has needed
			t.spec.JudgeCap = min(t.spec.JudgeCap, max(t.held-dearest.agent, micro))
		}
		t.spec.CostCap = max(wholeMicros(t.held-t.spec.JudgeCap+rounding), micro)
	case capped:
		t.spec.CostCap = t.held
	case p.Judged:
		t.spec.JudgeCap = max(min(trialCap, left-dearest.agent), micro)
	}
	if capped && !known {
		entry.Cap = t.held
	}
	p.held += t.held
	p.running[a]++
	return entry, true, nil
}

// micro is the smallest cap, in US dollars, since 0 would mean none.
const micro = 1e-6

// wholeMicros rounds an amount down to six decimal places.
func wholeMicros(dollars float64) float64 { return math.Floor(dollars*1e6) / 1e6 }

func (p *purse) release(t *task, last spec.Attempt) {
	a := agentOf(t.spec.Cell)
	p.running[a]--
	if p.running[a] == 0 {
		delete(p.running, a)
	}
	p.held -= t.held
	if len(p.running) == 0 {
		p.held = 0 // exactly, whatever rounding has left
	}
	learn(p.dearest, a, last)
}

// learn notes what an attempt shows of an agent's cost. An outage shows nothing.
func learn(dearest map[agent]costs, a agent, attempt spec.Attempt) {
	charge, counted := attempt.AgentCharge()
	if charge > 0 || counted && attempt.End.Graded() || attempt.End == trace.Completed {
		dearest[a] = costs{agent: max(dearest[a].agent, charge), judges: max(dearest[a].judges, attempt.JudgeCharge())}
	}
}
