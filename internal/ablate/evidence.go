package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/stats"
)

// Both tests here are e-processes: products of non-negative factors, each
// chosen before its trials and each with mean at most 1 if the claim is false.
// By Ville's inequality (1939) such a product ever reaches 1/α with chance at
// most α. That holds however the factors were chosen, so heuristics may set the
// bets, and however often the test is looked at, paused or abandoned.
//
// A trial without an outcome is scored as whichever outcome gives the smaller
// factor, so no pattern of losses can help a claim.

// A contrast tests the claim that a better arm passes more often than a worse
// one (Turner, Ly and Grünwald, arXiv 2106.02693).
//
// For guessed rates a ≥ b with mean m, a pair multiplies the evidence by the
// likelihood ratio of (a, b) to (m, m). If both of its trials pass with chance
// θ, that has mean 1 − k²(θ − m)² ≤ 1, where k = (a − b) / 2m(1 − m). θ may
// differ from each pair to the next.
type contrast struct {
	high, low     float64 // the rates expected at the start
	better, worse Tally
	log           float64 // the evidence
	// hope is the same product over the pairs with no lost trial. It decides
	// when to give up, and never supports the claim.
	hope  float64
	pairs int // with no lost trial
}

func (t *contrast) add(better, worse spec.Outcome) {
	const weight = 8
	a, b := t.better.rate(t.high, weight), t.worse.rate(t.low, weight)
	m := (a + b) / 2
	// Betting on a gap of at least 0.2 lets hope run out when there is none.
	if a-b < 0.2 {
		m = min(max(m, 0.11), 0.89)
		a, b = m+0.1, m-0.1
	}
	x, y := better == spec.Pass, worse != spec.Fail
	f := math.Log(chance(a, x) * chance(b, y) / (chance(m, x) * chance(m, y)))
	t.log += f
	if isGraded(better) && isGraded(worse) {
		t.hope += f
		t.pairs++
	}
	t.better.Add(better)
	t.worse.Add(worse)
}

func (t *contrast) proves(alpha float64) bool { return t.log >= -math.Log(alpha) }

func chance(rate float64, pass bool) float64 {
	if pass {
		return rate
	}
	return 1 - rate
}

// A purse holds the error rate that keep and harmful claims share. A test takes
// its stake before its first trial, and returns it only if its claim is
// confirmed: the fallback procedure (Wiens, 2003), online (Tian and Ramdas, 2021).
//
// Until the first false claim is confirmed, no stake on a false claim has come
// back, so those stakes add up to at most stats.Alpha. Each bounds the chance
// that its own test errs, given all that came before it, so their sum bounds
// the chance of there being a first false claim.
type purse struct{ left float64 }

func newPurse() purse { return purse{stats.Alpha} }

// stake takes one of parts equal parts of what is left.
func (p *purse) stake(parts int) float64 {
	alpha := p.left / float64(parts)
	p.left -= alpha
	return alpha
}

func (p *purse) refund(alpha float64) { p.left += alpha }

// A certificate tests the claim that a case's pass rate with the candidate is
// more than ρ times its rate with the full set, by betting (Waudby-Smith and
// Ramdas, 2024). A step multiplies the evidence by 1 + λ(x − ρy), where x and y
// are 1 if the candidate and the full set pass, and 0 ≤ λ < 1/ρ. If the claim
// is false while the step runs, that has mean at most 1 whatever the rates are.
// Taking y as 1 without running the full set only lowers the factor.
type certificate struct {
	candidate, full Tally
	log             float64 // the evidence
}

// A bet is fixed before the step that it applies to.
type bet struct {
	lambda float64
	paired bool    // whether the full set's outcome counts
	growth float64 // the log evidence that the step is expected to add
}

// add scores a step. full is "" if the full set was not run.
func (t *certificate) add(b bet, rho float64, candidate, full spec.Outcome) {
	gain := -rho
	if b.paired && full == spec.Fail {
		gain = 0
	}
	if candidate == spec.Pass {
		gain++
	}
	t.log += math.Log1p(b.lambda * gain)
	t.candidate.Add(candidate)
	if full != "" {
		t.full.Add(full)
	}
}

func (t *certificate) proves(alpha float64) bool { return t.log >= -math.Log(alpha) }

// bestBet returns the bet for a candidate that is expected to pass at rate x and
// a full set at rate y. It runs the full set only if x is in the lower half of
// the margin or below, and a pair would earn more than two single trials.
func bestBet(rho, x, y float64) bet {
	alone := kelly(rho, x, 1)
	if x >= (1+rho)/2 {
		return alone
	}
	if paired := kelly(rho, x, y); alone.growth <= 0 || paired.growth > 2*alone.growth {
		paired.paired = true
		return paired
	}
	return alone
}

// kelly returns the bet with the fastest growth at those rates (Kelly, 1956).
func kelly(rho, x, y float64) (b bet) {
	both, only, loss := x*y, x*(1-y), (1-x)*y
	// The floor keeps the evidence moving when the estimates are unlucky, and
	// the ceiling lets it recover from one failure.
	lo, hi := (1-rho)/6, 0.95/rho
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

// roundAlpha returns the error rate at which every covered case must pass in
// the given round, from 1, after dropped of its cases were set aside part-way.
//
// A round fixes its set before its first trial, and a case enters it with no
// evidence. Number the bad cases, those that have lost the margin, as they
// enter. All cases must pass, so a false certificate needs the first bad case to
// pass, and they need no correction among themselves (intersection-union;
// Berger, 1982). Setting a case aside on seeing its trials would break that, by
// giving the next bad case a turn. But the i-th gets its turn only after i − 1
// or more were dropped, and then faces the rate for that many drops or a smaller
// one. The chance of error is thus at most the sum of the rates over all rounds
// and numbers of drops, which is stats.Alpha, and the evidence need not restart.
func roundAlpha(round, dropped int) float64 {
	alpha := stats.Alpha * [maxRounds]float64{0.8, 0.12, 0.04, 0.02, 0.01, 0.01}[round-1]
	if dropped == 0 {
		return alpha * 0.9
	}
	return alpha * 0.1 / float64(dropped*(dropped+1))
}
