package budget

import (
	"cmp"
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// maxQuestions limits the units that are ranked, since each takes a plan and a forecast.
const maxQuestions = 12

// NeverMonths is the time beyond which a cut is said never to pay. Few rules, models or prices last that long.
const NeverMonths = 36

// A Question is whether one unit can be cut, with what the answer could save and would cost.
type Question struct {
	Unit   string `json:"unit"`
	Tokens int    `json:"tokens"`
	// OnDemand means that the tokens are not in every request.
	OnDemand bool `json:"on_demand"`
	// Trials and Cost are the likely size of a search on this unit alone.
	Trials int     `json:"trials"`
	Cost   float64 `json:"cost_usd"`
	// USDPerMonth is what the unit costs in saved conversations. It is nil without a week of them.
	USDPerMonth *float64 `json:"usd_per_month"`
	// PaybackMonths is how long a cut would take to save Cost. It is nil if USDPerMonth is, or if NeverPays is set.
	PaybackMonths *float64 `json:"payback_months"`
	NeverPays     bool     `json:"never_pays"`
}

// saving returns what a cut would save: dollars a month if they are known, and else tokens.
func (q Question) saving() float64 {
	if q.USDPerMonth != nil {
		return *q.USDPerMonth
	}
	return float64(q.Tokens)
}

// unknownUse is 1 for a unit that loads on demand, if no log shows how often. Such a unit ranks after all others.
func (q Question) unknownUse() int {
	if q.OnDemand && q.USDPerMonth == nil {
		return 1
	}
	return 0
}

func bySaving(a, b Question) int {
	return cmp.Or(a.unknownUse()-b.unknownUse(), cmp.Compare(b.saving(), a.saving()))
}

func bySavingForCost(a, b Question) int {
	return cmp.Or(a.unknownUse()-b.unknownUse(), cmp.Compare(b.saving()*a.Cost, a.saving()*b.Cost), bySaving(a, b))
}

// setCost sets the size of the question's search, and the time that a cut would take to pay for it.
func (q *Question) setCost(trials int, each float64) {
	q.Trials = trials
	q.Cost = float64(trials) * each
	if q.USDPerMonth == nil {
		return
	}
	q.NeverPays = *q.USDPerMonth == 0 || q.Cost > NeverMonths**q.USDPerMonth
	if !q.NeverPays {
		q.PaybackMonths = new(q.Cost / *q.USDPerMonth)
	}
}

// candidates returns a question, as yet with no cost, for each unit that a search could cut. The largest saving is first.
func candidates(a *plan.Ablation, logs Logs) []Question {
	var questions []Question
	for i, u := range a.Problem.Units {
		if !mayBeCut(a.Problem, i) {
			continue
		}
		_, reach := a.Project.BestReach(a.Units[i])
		q := Question{Unit: u.ID, Tokens: u.Tokens, OnDemand: reach.Delivery == instruction.OnDemand}
		if logs.USDPerMonth != nil {
			q.USDPerMonth = new(monthlyCost(a.Project.Instructions, a.Units[i], logs))
		}
		questions = append(questions, q)
	}
	slices.SortStableFunc(questions, bySaving)
	return questions
}

// mayBeCut reports whether a search could end in the cut of a unit.
func mayBeCut(problem ablate.Problem, unit int) bool {
	u := problem.Units[unit]
	return !u.Pinned && u.Undelivered == "" && u.UnrunCover == "" && IsNamed(problem, unit)
}

// IsNamed reports whether a case or a rule grader that can support a cut names a unit.
func IsNamed(problem ablate.Problem, unit int) bool {
	byRule := slices.ContainsFunc(problem.Rules, func(r ablate.Rule) bool { return !r.LacksExamples && slices.Contains(r.Names, unit) })
	return slices.ContainsFunc(problem.Cases, func(c ablate.Case) bool { return !c.Idle && (byRule || slices.Contains(c.Names, unit)) })
}

// monthlyCost returns a unit's dollars a month. A unit that --unit names may be larger or smaller than those that the logs price.
func monthlyCost(set *instruction.Set, u instruction.Unit, logs Logs) float64 {
	asked := set.None()
	asked.Mark(u, true)
	var usd float64
	var size int
	for _, priced := range set.Units {
		if asked.Touches(priced) {
			usd += logs.USDPerMonth[priced.ID]
			size += len(priced.Text())
		}
	}
	return usd * min(float64(len(u.Text()))/float64(max(size, 1)), 1)
}
