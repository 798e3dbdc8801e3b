package experiment

import (
	"errors"
	"fmt"
	"math"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// An agent is a harness with a model, such as Claude Code with Sonnet. The budget tracks each agent's costs separately.
type agent struct{ harness, model string }

func agentOf(c spec.Cell) agent { return agent{c.Harness, c.Model} }

// costs holds the highest cost of one attempt by an agent, and the highest cost of judging one attempt.
type costs struct{ agent, judges float64 }

func (c costs) total() float64 { return c.agent + c.judges }

// A budgetKeeper enforces the budget: a trial starts only after money has been reserved for it.
type budgetKeeper struct {
	Limits
	ledger *store.Ledger
	// peakCosts has an entry for each agent that has answered at least once. A cost that is never reported is 0.
	peakCosts map[agent]costs
	running   map[agent]int // the number of running trials of each agent
	reserved  float64       // the dollars reserved for running trials
}

func newBudgetKeeper(l Limits, h *History) budgetKeeper {
	return budgetKeeper{Limits: l, ledger: h.Ledger, peakCosts: h.peakCosts, running: map[agent]int{}}
}

// LeastTrialCap is the cap on one trial until costlier trials have been seen, in US dollars.
const LeastTrialCap = 5

// trialCap returns the most that one trial may cost: $5, $10, $20 and so on, and at least twice the costliest trial so far.
// The steps are large because Claude Code tells the model its cap. A cap that followed the remaining budget would give
// every trial a different prompt.
func (k *budgetKeeper) trialCap(peakCost float64) float64 {
	if k.TrialBudget > 0 {
		return k.TrialBudget
	}
	limit := float64(LeastTrialCap)
	for limit < 2*peakCost {
		limit *= 2
	}
	return limit
}

// judgeShare is the part of a capped trial's money that is reserved for its judges. The share is fixed, so that the
// cap which the model is told does not vary with the judges' costs.
const judgeShare = 0.2

// maxUncounted is the number of trials that may report neither a cost nor tokens before the budget is declared
// unenforceable.
const maxUncounted = 3

var errUncounted = errors.New("the agent reports neither a cost nor tokens, so the budget cannot stop this run; " +
	"limit the run with --max-trials or --max-time")

// admit reserves money for a task. capped says whether the task's CLI can stop at a cost cap. admit returns false if
// the task has to wait for a running task, and an error if the budget will never cover the task.
func (k *budgetKeeper) admit(t *task, capped bool) (store.Entry, bool, error) {
	a := agentOf(t.spec.Cell)
	peak, known := k.peakCosts[a]
	entry := store.Entry{ID: t.spec.ID}
	if peak.agent > 0 {
		entry.Reserved = new(peak.total())
	}
	if k.Budget == 0 {
		k.running[a]++
		return entry, true, nil
	}
	// A CLI that can be capped reserves its whole cap, and so cannot break the budget. Any other CLI reserves twice its
	// highest cost so far.
	// needed is the least money with which the trial may start, and wanted is the amount to reserve if the budget has room.
	trialCap := k.trialCap(peak.total())
	needed := peak.total()
	wanted := 2 * needed
	if capped {
		// The highest agent cost and the highest judge cost may come from different trials, and together exceed the cap.
		needed = max(peak.agent, min(needed, trialCap))
		wanted = trialCap
	}
	left := k.Budget - k.ledger.Spent() - k.reserved + rounding
	nothingRunning := len(k.running) == 0
	spent := left <= 2*rounding
	unenforceable := k.OnlyBudget && !capped && k.ledger.Largest == 0 && k.ledger.Uncounted >= maxUncounted
	// Until an agent's cost is known, only one of its trials runs at a time.
	awaitsFirstCost := !known && k.running[a] > 0
	tooLittleLeft := left < max(wanted, needed) || spent
	switch {
	case unenforceable:
		return entry, false, errUncounted
	case awaitsFirstCost, tooLittleLeft && !nothingRunning: // a running trial may cost less than was reserved for it
		return entry, false, nil
	case spent:
		return entry, false, fmt.Errorf("the budget of $%.2f is spent", k.Budget)
	case left < needed:
		return entry, false, fmt.Errorf("the budget of $%.2f has $%.2f left, and a trial can cost $%.2f", k.Budget, left, needed)
	}
	// Reserve the money, and divide it between the agent (CostCap) and the judges (JudgeCap).
	t.reserved = min(wanted, wholeMicros(left))
	switch {
	case capped && k.Judged:
		t.spec.JudgeCap = judgeShare * t.reserved
		if known && t.reserved < trialCap { // the budget's last trials still leave the agent its highest cost so far
			t.spec.JudgeCap = min(t.spec.JudgeCap, max(t.reserved-peak.agent, micro))
		}
		t.spec.CostCap = max(wholeMicros(t.reserved-t.spec.JudgeCap+rounding), micro)
	case capped:
		t.spec.CostCap = t.reserved
	case k.Judged:
		t.spec.JudgeCap = max(min(trialCap, left-peak.agent), micro)
	}
	if capped && !known {
		entry.Cap = t.reserved
	}
	k.reserved += t.reserved
	k.running[a]++
	return entry, true, nil
}

// rounding is the tolerance, in US dollars, for floating-point error in sums of money.
const rounding = 1e-9

// micro is the smallest cap, in US dollars. A cap of 0 would mean "no cap".
const micro = 1e-6

// wholeMicros rounds an amount down to six decimal places.
func wholeMicros(dollars float64) float64 { return math.Floor(dollars*1e6) / 1e6 }

// release frees the money reserved for a task whose attempt has ended, and learns from the attempt's cost.
func (k *budgetKeeper) release(t *task, last spec.Attempt) {
	a := agentOf(t.spec.Cell)
	k.running[a]--
	if k.running[a] == 0 {
		delete(k.running, a)
	}
	k.reserved -= t.reserved
	if len(k.running) == 0 {
		k.reserved = 0 // discard accumulated rounding error
	}
	updatePeakCosts(k.peakCosts, a, last)
}

// updatePeakCosts raises an agent's peak costs to those of an attempt. An attempt that met an outage says nothing
// about costs.
func updatePeakCosts(peakCosts map[agent]costs, a agent, attempt spec.Attempt) {
	charge, counted := attempt.AgentCharge()
	informative := charge > 0 || (counted && attempt.End.Graded()) || attempt.End == trace.Completed
	if informative {
		peak := peakCosts[a]
		peakCosts[a] = costs{agent: max(peak.agent, charge), judges: max(peak.judges, attempt.JudgeCharge())}
	}
}
