package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/spec"
)

// A signTest tests the claim that a unit makes a case, or one of its graders,
// pass more often (Keep) or less often (Harmful). It is a sequential sign test.
//
// A coin decides which arm of a pair starts first. If the unit has no effect,
// then the coin cannot change what happens to the first and the second trial,
// even if they compete for a port or the provider changes between them. So when
// just one of them passes, it is each arm's with chance one half. A bet of q on
// the better arm pays 2q or 2(1 − q), which has mean 1. Pairs that agree pay 1.
type signTest struct {
	verdict       Verdict
	grader        string  // "" for the case's outcome
	high, low     float64 // the rates expected at the start
	better, worse side
	log           float64 // the logarithm of the e-value
	// logLikelihoodRatio is taken over the pairs with no lost trial. Unlike the e-value, it falls while the arms agree. It
	// only decides when to stop for futility, and never supports the claim.
	logLikelihoodRatio float64
	pairs              int // the number of pairs with no lost trial
}

func (t *signTest) add(with, without result) {
	better, worse := with, without
	if t.verdict == Harmful {
		better, worse = without, with
	}
	betterOutcome := better.Of(t.grader)
	worseOutcome := worse.Of(t.grader)
	// A unit that makes the agent thorough is not harmful because the case's limit is short.
	if t.verdict == Harmful && worse.Limited {
		worseOutcome = spec.Error
	}
	t.score(betterOutcome, worseOutcome)
	t.better.count(better.id, betterOutcome)
	t.worse.count(worse.id, worseOutcome)
}

func (t *signTest) score(better, worse spec.Outcome) {
	const weight = 8
	a := t.better.rate(t.high, weight)
	b := t.worse.rate(t.low, weight)
	q := min(max(a*(1-b)/(a*(1-b)+b*(1-a)), 0.6), 0.99)
	x := better == spec.Pass
	y := worse != spec.Fail
	if x != y {
		t.log += math.Log(2 * chance(q, x))
	}
	if !isGraded(better) || !isGraded(worse) {
		return
	}

	// Assuming a gap of at least 0.2 makes the likelihood ratio fall when the arms are alike.
	m := (a + b) / 2
	if a-b < 0.2 {
		m = min(max(m, 0.11), 0.89)
		a, b = m+0.1, m-0.1
	}
	t.logLikelihoodRatio += math.Log(chance(a, x) * chance(b, y) / (chance(m, x) * chance(m, y)))
	t.pairs++
}

// exhausted reports whether the test has used the most pairs that one claim may have.
func (t *signTest) exhausted() bool {
	const most = 60
	return t.pairs >= most || t.better.total() >= 2*most
}

func (t *signTest) state() (float64, bool) { return t.log, t.logLikelihoodRatio > -3 && !t.exhausted() }

func (t *signTest) evidence(c *track) Evidence {
	if t.verdict == Harmful {
		return c.evidence(t.grader, t.worse, t.better)
	}
	return c.evidence(t.grader, t.better, t.worse)
}

// chance returns the probability of a pass or of a failure at the given pass rate.
func chance(rate float64, pass bool) float64 {
	if pass {
		return rate
	}
	return 1 - rate
}
