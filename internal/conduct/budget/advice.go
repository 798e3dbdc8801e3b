package budget

import (
	"cmp"
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// fitPercentile is the share of its simulations, in percent, that a search must finish within the caps to fit them.
const fitPercentile = 80

// Caps are the limits of a run. Each is 0 if there is none.
type Caps struct {
	Dollars float64
	Trials  int
}

// Advice says which questions about single units are worth their trials.
type Advice struct {
	// Questions are ranked by what they could save for what they cost.
	Questions []Question
	// Unranked counts the further units that could be cut. They would save less.
	Unranked int
	// Choice is nil unless Choose has found a smaller search.
	Choice *Choice
}

// A Choice is a search on some of the units.
type Choice struct {
	Units    []string
	Forecast simulate.Forecast
	// Each is the likely cost of one of its trials.
	Each float64
	// Caps are those that the search fits. They are the user's own, unless Raised is set.
	Caps   Caps
	Raised bool
}

// Allowed returns the number of trials that the choice's caps allow.
func (c Choice) Allowed() int {
	allowed := cmp.Or(c.Caps.Trials, math.MaxInt)
	if c.Caps.Dollars > 0 && c.Each > 0 {
		allowed = min(allowed, int(min(c.Caps.Dollars/c.Each, math.MaxInt32)))
	}
	return allowed
}

// needed returns the number of trials that the search must be allowed, to fit.
func (c Choice) needed() int { return simulate.Percentile(c.Forecast.Samples, fitPercentile) }

// Finished counts the simulations of a forecast that ended within a number of trials.
func Finished(f simulate.Forecast, trials int) int {
	count, _ := slices.BinarySearch(f.Samples, trials+1)
	return count
}

// An Adviser weighs the smaller searches that an ablation could be narrowed to.
type Adviser struct {
	Whole *plan.Ablation
	Past  Past
	Logs  Logs

	// alone holds the search on each ranked unit, by its id.
	alone map[string]Choice
}

// Rank returns a question for each of the units that could save the most.
func (a *Adviser) Rank() Advice {
	all := candidates(a.Whole, a.Logs)
	a.alone = map[string]Choice{}
	var ranked []Question
	for _, q := range all[:min(len(all), maxQuestions)] {
		search, ok := a.narrow([]string{q.Unit})
		if !ok {
			continue
		}
		a.alone[q.Unit] = search
		q.setCost(search.Forecast.Median, search.Each)
		ranked = append(ranked, q)
	}
	slices.SortStableFunc(ranked, bySavingForCost)
	return Advice{Questions: ranked, Unranked: len(all) - len(ranked)}
}

// Choose goes down the questions that Rank returned, and takes each one that fits the caps together with those before it.
// If none fits, it returns the cheapest question, with the caps that it needs. It returns nil if there are no questions.
func (a *Adviser) Choose(ranked []Question, caps Caps) *Choice {
	var chosen *Choice
	for _, q := range ranked {
		search := a.alone[q.Unit]
		search.Caps = caps
		if search.needed() > search.Allowed() {
			continue
		}
		if chosen == nil {
			chosen = &search
			continue
		}
		// Units share trials, so a set is forecast as one search, and not as a sum.
		together, ok := a.narrow(append(slices.Clone(chosen.Units), q.Unit))
		together.Caps = caps
		if ok && together.needed() <= together.Allowed() {
			chosen = &together
		}
	}
	if chosen != nil || len(ranked) == 0 {
		return chosen
	}
	cheapest := slices.MinFunc(ranked, func(x, y Question) int { return cmp.Compare(x.Cost, y.Cost) })
	return raised(a.alone[cheapest.Unit], caps)
}

// raised returns a search with the lowest caps, from the user's own upwards, that it fits.
func raised(search Choice, caps Caps) *Choice {
	if caps.Dollars > 0 {
		caps.Dollars = max(caps.Dollars, math.Floor(float64(search.needed())*search.Each)+1)
	}
	if caps.Trials > 0 {
		caps.Trials = max(caps.Trials, search.needed())
	}
	search.Caps = caps
	search.Raised = true
	return &search
}

// narrow plans and forecasts the search that --unit would start. It returns false if keepcut would refuse those units.
func (a *Adviser) narrow(units []string) (Choice, bool) {
	narrowed, err := a.Whole.Narrowed(units)
	if err != nil {
		return Choice{}, false
	}
	return Choice{Units: units, Forecast: simulate.Predict(narrowed.Problem), Each: PriceOf(narrowed.Plan, a.Past, a.Logs).Mean}, true
}
