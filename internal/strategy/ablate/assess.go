package ablate

import (
	"math"
	"slices"
)

// A need is what a watch wants next. Assessing only steers the search: a keep, a harmful or a cut never rests on it.
type need int

const (
	nothing         need = iota
	candidateTrials      // more trials of the candidate
	fullTrials           // more trials of the full set
	helpTest             // a test of whether its own units help
	harmTest             // a test of whether its own units do harm
	repair               // a larger candidate
	reassessment         // nothing, but it has changed what stays
)

// The log odds at which a watch is taken to do well on the candidate, or badly.
const (
	sureFine = 3
	sureBad  = -4
)

const (
	maxOwnSuspects   = 3  // the most units of one grader that are tested without a hunt
	maxCompareTrials = 30 // graded trials of each set, after which the two are taken to be alike
	maxIgnoredTrials = 50 // graded trials of the full set, after which a rule is ignored if its plain rate says so
	hintWeight       = 6  // the most trials that a hint counts as
)

// assess returns what a watch needs. It sets the watch aside, or restores its units, if the trials call for that.
func (s *Search) assess(w *watch) need {
	candidate, full := w.sums()
	rho := w.rho(s.problem, s.candidate)
	odds := w.odds(candidate)
	own := len(w.ownMissing(s.candidate))
	testable := 0 < own && own <= maxOwnSuspects
	switch {
	case !slices.ContainsFunc(w.tallies, caseTallies.applies):
		return s.setWatchAside(w, seldomApplies)
	case candidate.oftenLost() && full.total() < lostTrialLimit:
		return fullTrials
	case full.oftenLost(), candidate.oftenLost() && 10*full.Lost > full.total():
		return s.setWatchAside(w, oftenLost)
	case w.short, candidate.oftenLost(), appliesLess(candidate, full):
		return repair
	case candidate.total() >= 2*maxSurveyTrials && candidate.applied() < seldom && full.total() < maxCompareTrials:
		return fullTrials
	case testable && w.tries == 0 && odds <= sureBad:
		return helpTest
	case fallsShort(candidate, full, rho):
		return repair
	case testable && !w.accused && !w.LacksExamples && looksHarmed(candidate, full):
		return harmTest
	case odds >= sureFine && w.parent != nil:
		return s.setWatchAside(w, retired)
	case odds >= sureFine, w.helped && candidate.rate(0.5, 1) > 1.5*seldom:
		return nothing
	case odds > sureBad && candidate.graded() < 12 && candidate.total() < 2*maxCompareTrials:
		return candidateTrials
	case odds >= 0:
		return nothing
	case testable && w.tries == 0:
		return helpTest
	}
	return s.assessLow(w, candidate, full, rho)
}

// assessLow returns the need of a watch that does badly on the candidate. The full set shows whether the watch can do better.
// Only the full set's trials can set the watch aside: a watch that fell short on the candidate is the one that must stay covered.
func (s *Search) assessLow(w *watch, candidate, full Tally, rho float64) need {
	x, xError := candidate.estimate()
	y, yError := full.estimate()
	fullDone := full.graded() >= maxCompareTrials || full.total() >= 5*maxCompareTrials
	candidateDone := candidate.graded() >= maxCompareTrials || candidate.total() >= 5*maxCompareTrials
	followed := y-yError > seldom || w.whenDone.graded() >= maxIgnoredTrials || full.total() >= 3*maxIgnoredTrials
	alike := full.graded() >= 10 && x-rho*y > math.Hypot(xError, rho*yError)
	switch {
	case w.isIgnored():
		return s.setWatchAside(w, seldomFollowed)
	case !followed:
		return fullTrials
	case alike, fullDone && candidateDone:
	case !fullDone && (candidateDone || full.graded() <= candidate.graded()):
		return fullTrials
	default:
		return candidateTrials
	}

	// At so low a rate, ruling out the narrower margin would take many hundreds of trials.
	own := w.ownMissing(s.candidate)
	tooLow := candidate.Plus(full).rate(0.5, 1) < 0.45 && w.parent == nil && w.certificate == nil
	switch {
	case !alike && x < (1+rho)/2*y && w.parent != nil:
		return repair
	case tooLow && w.pool:
		return s.setWatchAside(w, retired)
	case tooLow && len(own) > 0:
		s.restoreFor(w, own, "was followed too seldom to tell what happens")
		return reassessment
	}
	return nothing
}

// isIgnored reports whether the full set's trials put the rule at under one time in five.
func (w *watch) isIgnored() bool {
	rate, standardError := w.whenDone.estimate()
	trials := w.whenDone.graded()
	return trials >= 12 && rate+2*standardError < seldom || trials >= maxIgnoredTrials && rate < seldom
}

// setWatchAside ends the testing of a watch. A pool's tasks are then tested one by one.
func (s *Search) setWatchAside(w *watch, reason asideReason) need {
	w.aside = reason
	if w.pool {
		w.aside = retired
		s.promote(w.cases...)
	}
	return reassessment
}

// odds returns the log odds that the watch passes about 88% of the time on the candidate, and not 25%.
// A hint can save trials, but is never enough by itself.
func (w *watch) odds(candidate Tally) float64 {
	logRatio := func(t Tally) float64 { return 1.26*float64(t.Pass) - 1.83*float64(t.Fail) }
	hint := w.Hint.Without
	if w.helped {
		hint = w.Hint.With
	}
	return logRatio(candidate) + min(max(logRatio(hint), -1.5), 1.5)
}

// hinted returns a prior pass rate, moved towards the rate in a hint.
func hinted(prior float64, hint Tally) float64 {
	weight := min(float64(hint.graded()), hintWeight)
	return (2*prior + weight*hint.rate(prior, 1)) / (2 + weight)
}

// fallsShort reports whether the trials put one set clearly in the lower half of the margin under another set, or below.
func fallsShort(lower, upper Tally, rho float64) bool {
	if lower.Fail < 3 || upper.graded() < 10 {
		return false
	}
	x, xError := lower.estimate()
	y, yError := upper.estimate()
	middle := (1 + rho) / 2
	// A narrow margin leaves little room, and waiting until the loss is clear would take many trials.
	errors := 2.6
	if rho > 0.85 {
		errors = 1.3
	}
	return x+errors*math.Hypot(xError, middle*yError) < middle*y
}

// looksHarmed reports whether a rule grader clearly does better on the candidate than on the full set.
func looksHarmed(candidate, full Tally) bool {
	x, xError := candidate.estimate()
	y, yError := full.estimate()
	return full.Fail >= 3 && y+2.3*math.Hypot(xError, yError) < 0.85*x
}

// appliesLess reports whether a rule grader clearly applies under half as often on the candidate as on the full set.
// The missing units may be what makes the agent do the work that the grader looks at.
func appliesLess(candidate, full Tally) bool {
	if candidate.DidNotApply < 6 {
		return false
	}
	x, xError := Tally{Pass: candidate.graded(), Fail: candidate.DidNotApply}.estimate()
	y, yError := Tally{Pass: full.graded(), Fail: full.DidNotApply}.estimate()
	return x+1.5*math.Hypot(xError, yError/2) < y/2
}
