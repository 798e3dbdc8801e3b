package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// usualCostVariance is the variance of the logarithm of a trial's cost, until trials show otherwise.
const usualCostVariance = 0.25

// minPricedTrials is the number of trials of the reference set that a candidate's cost is compared with. The number
// doubles once the cost is in doubt.
const minPricedTrials = 4

// How much more the candidate must seem to cost, in standard errors, to have each of these effects.
const (
	blocksCut    = 1.2 // no cut is certified
	stopsScreen  = 1.6 // the case stays in screening
	startsSearch = 3   // the search looks for the unit that saves the money
)

// costs holds the logarithms of what a case's trials have cost. It only steers the search: no verdict rests on it.
type costs struct {
	// measure is Dollars if the case's first trial with any usage had a price, and otherwise Tokens. It is "" before that
	// trial.
	measure                  string
	onCandidate, onReference stats.Sample // trials of the candidate, and of the reference set
}

// logCost returns the logarithm of what a graded trial cost, and false if that is not known.
func logCost(r result, measure string) (float64, bool) {
	cost := r.Dollars
	if measure == Tokens {
		cost = float64(r.Tokens)
	}
	if cost <= 0 || !isGraded(r.Outcome) {
		return 0, false
	}
	return math.Log(cost), true
}

// chooseMeasure sets the measure, if r is the first graded trial that reports a cost or tokens.
func (c *costs) chooseMeasure(r result) {
	switch {
	case c.measure != "" || !isGraded(r.Outcome):
	case r.Dollars > 0:
		c.measure = Dollars
	case r.Tokens > 0:
		c.measure = Tokens
	}
}

// excess returns how much more the candidate's trials cost than the reference set's, in standard errors.
func (c *costs) excess() float64 {
	// A difference under 5% is no reason to wait, however steady the costs are.
	const negligible = 0.05
	difference := c.onCandidate.Mean - c.onReference.Mean
	if c.onCandidate.N == 0 || c.onReference.N == 0 || difference < negligible {
		return 0
	}
	return difference / c.standardError()
}

// standardError returns that of the difference between the two means.
func (c *costs) standardError() float64 {
	const priorWeight = 8
	candidateN := float64(c.onCandidate.N)
	referenceN := float64(c.onReference.N)
	squares := priorWeight*usualCostVariance + c.onCandidate.Squares() + c.onReference.Squares()
	variance := squares / (priorWeight + candidateN + referenceN - 2)
	return math.Sqrt(variance * (1/candidateN + 1/referenceN))
}

// mayDouble reports whether the trials leave it plausible that the candidate costs twice as much as the reference set.
func (c *costs) mayDouble() bool {
	const errors = 1.9
	if c.onCandidate.N == 0 || c.onReference.N == 0 {
		return false
	}
	difference := c.onCandidate.Mean - c.onReference.Mean
	return c.excess() > 0 && difference+errors*c.standardError() > math.Ln2
}

// lacksPrices reports whether the reference set has had too few trials for a comparison of costs.
func (c *track) lacksPrices() bool {
	least := minPricedTrials
	if c.costDoubted {
		least *= 2
	}
	return c.costs.measure != "" && c.onReference.graded() < least
}

// looksCostlier reports whether the candidate seems to cost more. Weak evidence is enough for a difference of a
// quarter or more; a smaller difference needs clear evidence.
func (c *track) looksCostlier() bool {
	excess := c.costs.excess()
	overAQuarter := c.costs.onCandidate.Mean-c.costs.onReference.Mean > math.Log(1.25)
	return excess > startsSearch || (overAQuarter && excess > blocksCut)
}

// screenCost ends the screening of a case whose candidate passes often enough, unless the candidate seems to cost more.
func (s *Search) screenCost(c *track) {
	const maxTrials = 180
	again := func(result) { s.screen(c) }
	excess := c.costs.excess()
	switch {
	case c.lacksPrices():
		s.runOne(c, Screen, c.reference, again)
	case !c.looksCostlier(), excess <= stopsScreen && !c.costDoubted:
		c.searching = false
		c.costDoubted = false
	case excess >= startsSearch+float64(c.misses) && c.mayHunt():
		s.huntCost(c)
	case c.costTrials >= maxTrials:
		s.restoreHalf(c, costlier)
	case c.costs.onCandidate.N < c.costs.onReference.N:
		c.costTrials++
		s.runOne(c, Screen, c.candidate, again)
	default:
		c.costTrials++
		s.runOne(c, Screen, c.reference, again)
	}
}

// huntCost looks for the unit that makes trials cheaper. The bisection counts a cheap trial as a pass.
func (s *Search) huntCost(c *track) {
	measure := c.costs.measure
	midpoint := (c.costs.onCandidate.Mean + c.costs.onReference.Mean) / 2
	cheap := func(r result) spec.Outcome {
		cost, known := logCost(r, measure)
		if known && cost < midpoint {
			return spec.Pass
		}
		if isGraded(r.Outcome) {
			return spec.Fail
		}
		return r.Outcome
	}
	h := &hunt{track: c, verdict: Keep, forCost: true, outcome: cheap}
	// The costs that began the hunt weigh as much as a few trials at each end.
	s.startHunt(h, c.reference, Tally{Pass: 1, Fail: 4}, Tally{Pass: 4, Fail: 1})
}
