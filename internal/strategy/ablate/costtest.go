package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A costTest tests the claim that trials cost more without a unit.
//
// Let d be the logarithm of a pair's cost without the unit over its cost with it.
// If the unit has no effect, the coin that ordered the pair makes d and −d
// equally likely. So 1 + 0.98·tanh(k·d) has mean 1, for any k fixed beforehand.
type costTest struct {
	measure       string
	with, without side
	// ratios holds each d, and withCost the logarithms of the costs with the unit.
	ratios, withCost stats.Sample
	log              float64 // the logarithm of the e-value
}

func (t *costTest) add(with, without result) {
	t.with.count(with.id, with.Outcome)
	t.without.count(without.id, without.Outcome)
	withCost, withKnown := logCost(with, t.measure)
	withoutCost, withoutKnown := logCost(without, t.measure)
	if !withKnown || !withoutKnown {
		return
	}
	d := withoutCost - withCost
	// A unit does not save money by leaving the job undone. Such a pair can only count against the claim.
	if d > 0 && with.Outcome == spec.Fail && without.Outcome == spec.Pass {
		return
	}

	// The best k is the mean of d over its variance. The prior is that the cost doubles without the unit.
	n := float64(t.ratios.N)
	mean := (math.Ln2 + n*t.ratios.Mean) / (1 + n)
	variance := (2*usualCostVariance + t.ratios.Squares()) / max(n, 1)
	k := max(mean/variance, 0.2)
	t.log += math.Log1p(0.98 * math.Tanh(k*d))
	t.ratios.Add(d)
	t.withCost.Add(withCost)
}

// exhausted reports whether the test has used the most pairs that one claim may have.
func (t *costTest) exhausted() bool { return t.with.total() >= 50 }

func (t *costTest) state() (float64, bool) { return t.log, t.log > -2 && !t.exhausted() }

func (t *costTest) evidence(c *track) Evidence {
	e := c.evidence("", t.with, t.without)
	e.Dearer = &Dearer{
		Measure: t.measure,
		With:    math.Exp(t.withCost.Mean),
		Without: math.Exp(t.withCost.Mean + t.ratios.Mean),
		Pairs:   t.ratios.N,
	}
	return e
}
