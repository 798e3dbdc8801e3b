package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// usualCostVariance is the variance of the logarithm of a trial's cost, until trials show otherwise.
const usualCostVariance = 0.25

// leastPriced is the number of trials of the larger set that a cut's cost is compared with.
// It doubles once there is a doubt.
const leastPriced = 4

// How much dearer the candidate must look, in standard errors, for each step of the search.
const (
	blocksCut    = 1.2 // no cut is certified
	stopsScreen  = 1.6 // the case is not let through to a certificate
	startsSearch = 3   // the search looks for the unit that saves the money
)

// costs holds what a case's trials have cost, as logarithms. It steers the search and supports no claim.
type costs struct {
	// measure is Dollars if the case's first trial with any usage had a price, or Tokens, or "" until then.
	measure      string
	small, large stats.Sample // trials of the candidate, and of the larger set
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

// chooseMeasure settles the measure, if this is the first trial to show one.
func (c *costs) chooseMeasure(r result) {
	switch {
	case c.measure != "" || !isGraded(r.Outcome):
	case r.Dollars > 0:
		c.measure = Dollars
	case r.Tokens > 0:
		c.measure = Tokens
	}
}

// excess returns how much dearer the candidate's trials were than the larger set's, in standard errors.
func (c *costs) excess() float64 {
	// A difference under 5% is no reason to wait, however steady the costs are.
	const negligible, priorWeight = 0.05, 8
	difference := c.small.Mean - c.large.Mean
	if c.small.N == 0 || c.large.N == 0 || difference < negligible {
		return 0
	}
	small := float64(c.small.N)
	large := float64(c.large.N)
	squares := priorWeight*usualCostVariance + c.small.Squares() + c.large.Squares()
	variance := squares / (priorWeight + small + large - 2)
	return difference / math.Sqrt(variance*(1/small+1/large))
}

// lacksPrices reports whether the larger set has had too few trials for a comparison of costs.
func (c *track) lacksPrices() bool {
	least := leastPriced
	if c.costDoubted {
		least *= 2
	}
	return c.costs.measure != "" && c.large.graded() < least
}

// looksDearer reports whether the trials so far point to the candidate costing more:
// weakly if by a quarter or more, and otherwise clearly.
func (c *track) looksDearer() bool {
	excess := c.costs.excess()
	return excess > blocksCut && c.costs.small.Mean-c.costs.large.Mean > math.Log(1.25) || excess > startsSearch
}

// screenCost ends the screening of a case whose candidate passes often enough, unless the candidate seems to cost more.
func (s *Search) screenCost(c *track) {
	const mostTrials = 180
	again := func(result) { s.screen(c) }
	excess := c.costs.excess()
	switch {
	case c.lacksPrices():
		s.one(c, Screen, c.top, again)
	case !c.looksDearer(), excess <= stopsScreen && !c.costDoubted:
		c.searching = false
		c.costDoubted = false
	case excess >= startsSearch+float64(c.misses) && c.mayHunt():
		s.huntCost(c)
	case c.costTrials >= mostTrials:
		s.restoreHalf(c, costlier)
	case c.costs.small.N < c.costs.large.N:
		c.costTrials++
		s.one(c, Screen, c.base, again)
	default:
		c.costTrials++
		s.one(c, Screen, c.top, again)
	}
}

// huntCost looks for the unit that makes trials cheaper. To the bisection, a trial passes if it is cheap.
func (s *Search) huntCost(c *track) {
	measure := c.costs.measure
	midpoint := (c.costs.small.Mean + c.costs.large.Mean) / 2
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
	s.startHunt(h, c.top, Tally{Pass: 1, Fail: 4}, Tally{Pass: 4, Fail: 1})
}
