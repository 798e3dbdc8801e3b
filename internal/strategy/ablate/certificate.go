package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/spec"
)

// A certificate is a non-inferiority test with the margin 1 − ρ. It tests the claim that a case's pass rate with the
// candidate is more than ρ times its rate with the full set, by betting (Waudby-Smith and Ramdas, 2024).
//
// A step multiplies the e-value by 1 + λ(x − ρy), where x and y are 1 if the candidate and the full set pass, and 0 ≤
// λ < 1/ρ. If the claim is false while the step runs, that factor has mean at most 1 whatever the rates are. Taking y
// as 1 without running the full set only lowers the factor.
//
// A rule grader may not apply. Then x is ρ and y is 1, so that neither trial wins or loses anything. With a the chance that the
// grader applies and v the chance that it is broken, the claim is (1 − ρ)·a − v on the candidate, plus ρ·v on the full set, > 0.
// That is the same claim if the grader applies as often to both sets, and it never conditions on something that a set can change.
//
// A certificate knows nothing of units or of the search, and can compare any two sets of instructions.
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
type scoredStep struct {
	lambda, candidate, full float64
	applied                 bool // to the candidate
}

// A bet is fixed before the step that it applies to.
type bet struct {
	lambda float64
	paired bool    // whether the full set's outcome counts
	growth float64 // the log evidence that the step is expected to add
}

// add scores a step. full is the zero result if the full set was not run.
func (t *certificate) add(b bet, candidate, full result) {
	w := scoredStep{lambda: b.lambda, full: 1, applied: candidate.Of(t.grader) != spec.DidNotApply}
	if !w.applied {
		w.candidate = t.rho
	}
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

// loss returns the figures of a proved certificate. full counts the trials of the full set.
func (t *certificate) loss(full Tally, alpha float64) Loss {
	loss := Loss{Grader: t.grader, Margin: math.Round(1e6*(1-t.rho)) / 1e6}
	// A bound is rounded up, to whole percent.
	loss.Possible = min(math.Ceil(100*t.possibleLoss(alpha))/100, loss.Margin)
	if full.Pass > 0 && t.candidate.graded() > 0 {
		loss.Seen = math.Round(100*max(1-t.candidate.rate(0, 0)/full.rate(0, 0), 0)) / 100
	}
	return loss
}

// possibleLoss returns the largest loss that a proved certificate has not ruled out.
//
// For any r from ρ to 1, the factors 1 + λρ(x/r − y) test the ratio r as the
// certificate tests ρ. They fall as r grows, so the largest r that they prove
// is above the true ratio with chance at most α.
func (t *certificate) possibleLoss(alpha float64) float64 {
	proves := func(r float64) bool {
		log := 0.0
		for _, w := range t.steps {
			scaled := 1.0
			if w.applied {
				scaled = w.candidate / r
			}
			log += math.Log1p(w.lambda * t.rho * (scaled - w.full))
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
