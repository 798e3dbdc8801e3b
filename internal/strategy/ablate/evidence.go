package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// All tests here are e-processes. The evidence, or e-value, is a product of non-negative factors. Each factor is
// chosen before its trials, and has mean at most 1 if the claim is false. By Ville's inequality (1939) such a product
// ever reaches 1/α with chance at most α. That holds however the factors were chosen, so heuristics may set the bets.
// It also holds however often the test is looked at, paused or abandoned.
//
// A trial without an outcome is scored as whichever outcome gives the smaller factor, so no pattern of losses can help
// a claim.

// A pairTest tests a claim about a unit on pairs of trials, with and without the unit.
type pairTest interface {
	add(with, without result)
	// state returns the logarithm of the e-value, and whether more pairs are worth their price.
	state() (log float64, promising bool)
	evidence(c *track) Evidence
}

// threshold returns the logarithm of the e-value that proves a claim at the error rate alpha.
func threshold(alpha float64) float64 { return -math.Log(alpha) }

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

// An alphaBudget holds the error rate that keep and harmful claims share. A test is allocated its alpha before its
// first trial, and the alpha is refunded only if the claim is confirmed. This is the fallback procedure (Wiens, 2003),
// in its online form (Tian and Ramdas, 2021).
//
// Until the first false claim is confirmed, no alpha allocated to a false claim has been refunded, so those
// allocations add up to at most stats.Alpha. Each allocation bounds the chance that its own test errs, given all that
// came before. Their sum therefore bounds the chance that any false claim is confirmed.
type alphaBudget struct{ left float64 }

func newAlphaBudget() alphaBudget { return alphaBudget{stats.Alpha} }

// allocate divides the remaining budget into equal parts, and takes one part.
func (b *alphaBudget) allocate(parts int) float64 {
	alpha := b.left / float64(parts)
	b.left -= alpha
	return alpha
}

func (b *alphaBudget) refund(alpha float64) { b.left += alpha }

// A certificate is a non-inferiority test with the margin 1 − ρ. It tests the claim that a case's pass rate with the
// candidate is more than ρ times its rate with the full set, by betting (Waudby-Smith and Ramdas, 2024).
//
// A step multiplies the e-value by 1 + λ(x − ρy), where x and y are 1 if the candidate and the full set pass, and 0 ≤
// λ < 1/ρ. If the claim is false while the step runs, that factor has mean at most 1 whatever the rates are. Taking y
// as 1 without running the full set only lowers the factor.
type certificate struct {
	grader          string // "" for the case's outcome
	rho             float64
	candidate, full side
	steps           []scoredStep
	// log is the logarithm of the e-value, and peak is its highest value so far. Ville's inequality bounds the peak, so
	// this certificate stays proved while the case runs on for its other certificates.
	log, peak float64
	// firstFailure is added to log when the candidate first fails. It is never above 0, so it cannot help the claim.
	firstFailure float64
}

// A scoredStep holds λ, x and y of one step of a certificate.
type scoredStep struct{ lambda, candidate, full float64 }

// A bet is fixed before the step that it applies to.
type bet struct {
	lambda float64
	paired bool    // whether the full set's outcome counts
	growth float64 // the log evidence that the step is expected to add
}

// add scores a step. full is the zero result if the full set was not run.
func (t *certificate) add(b bet, candidate, full result) {
	w := scoredStep{lambda: b.lambda, full: 1}
	if candidate.Of(t.grader) == spec.Pass {
		w.candidate = 1
	}
	if b.paired && full.Of(t.grader) == spec.Fail {
		w.full = 0
	}
	t.steps = append(t.steps, w)
	t.log += math.Log1p(w.lambda * (w.candidate - t.rho*w.full))
	if w.candidate == 0 {
		t.log += t.firstFailure
		t.firstFailure = 0
	}
	t.peak = max(t.peak, t.log)

	t.candidate.count(candidate.id, candidate.Of(t.grader))
	if full.id != 0 {
		t.full.count(full.id, full.Of(t.grader))
	}
}

func (t *certificate) proves(alpha float64) bool { return t.peak >= threshold(alpha) }

// possibleLoss returns the largest loss that a proved certificate has not ruled out.
//
// For any r from ρ to 1, the factors 1 + λρ(x/r − y) test the ratio r as the
// certificate tests ρ. They fall as r grows, so the largest r that they prove
// is above the true ratio with chance at most α.
func (t *certificate) possibleLoss(alpha float64) float64 {
	proves := func(r float64) bool {
		log := 0.0
		for _, w := range t.steps {
			log += math.Log1p(w.lambda * t.rho * (w.candidate/r - w.full))
			if log >= threshold(alpha) {
				return true
			}
		}
		return false
	}
	proved := t.rho
	unproved := 1.0
	for range 12 {
		middle := (proved + unproved) / 2
		if proves(middle) {
			proved = middle
		} else {
			unproved = middle
		}
	}
	return 1 - proved
}

// bestBet returns the bet for a candidate that is expected to pass at rate x and
// a full set at rate y. It runs the full set only if x is in the lower half of
// the margin or below, and a pair would earn more than two single trials.
func bestBet(rho, x, y float64) bet {
	alone := kelly(rho, x, 1)
	if x >= (1+rho)/2 {
		return alone
	}
	paired := kelly(rho, x, y)
	if alone.growth <= 0 || paired.growth > 2*alone.growth {
		paired.paired = true
		return paired
	}
	return alone
}

// kelly returns the bet whose e-value grows fastest if the candidate passes at rate x and the full set at rate y
// (Kelly, 1956).
func kelly(rho, x, y float64) (b bet) {
	both := x * y
	only := x * (1 - y)
	loss := (1 - x) * y
	// Bisect for the λ at which the growth has slope 0. The floor keeps the e-value moving when the estimates are unlucky,
	// and the ceiling lets the e-value recover from one failure.
	lo := (1 - rho) / 6
	hi := 0.95 / rho
	for range 16 {
		l := (lo + hi) / 2
		if both*(1-rho)/(1+l*(1-rho))+only/(1+l) > loss*rho/(1-l*rho) {
			lo = l
		} else {
			hi = l
		}
	}
	b.lambda = lo
	b.growth = both*math.Log1p(lo*(1-rho)) + only*math.Log1p(lo) + loss*math.Log1p(-lo*rho)
	return b
}

// maxRounds is the most sets that a search tries to certify.
const maxRounds = 6

// roundAlpha returns the error rate at which every covered case must pass. round counts from 1, and dropped is the
// number of the round's cases that were set aside part-way.
//
// A round fixes its set before its first trial, and a case enters the round with no evidence. Call a case bad if it
// has lost the margin, and number the bad cases as they enter. All cases must pass, so a false certificate needs the
// first bad case to pass. The cases therefore need no correction among themselves (intersection-union test; Berger,
// 1982).
//
// Setting a case aside after seeing its trials would break that argument, by giving the next bad case a turn. But the
// i-th bad case gets its turn only after i − 1 or more cases were dropped, and then faces the rate for that many drops
// or a smaller rate. The chance of error is thus at most the sum of the rates over all rounds and numbers of drops,
// which is stats.Alpha. The evidence need not restart after a drop.
func roundAlpha(round, dropped int) float64 {
	alpha := stats.Alpha * [maxRounds]float64{0.8, 0.12, 0.04, 0.02, 0.01, 0.01}[round-1]
	if dropped == 0 {
		return alpha * 0.9
	}
	return alpha * 0.1 / float64(dropped*(dropped+1))
}
