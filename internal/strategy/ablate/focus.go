package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// A focused search has one unit, and so two arms that are known from the start. No trial is used to select a unit, so
// every trial is evidence. One pair feeds the tests for keep, for harmful, for the cost and for the certificate at
// once; each test is valid by itself.
//
// The claims split their alpha over the cases. The certificate has a whole alpha of its own, because there is one
// round and setting a case aside ends that round.

// focusTests are one case's tests of the unit in a focused search.
type focusTests struct {
	keep, harm signTest
	cost       costTest
}

// How the claims share their alpha. A case with strict graders gives those graders half of keepShare.
const (
	keepShare = 0.74
	costShare = 0.14
	harmShare = 0.12
)

// focusHandicap multiplies a certificate's e-value at the candidate's first failure. A cut with no failure takes no
// longer, and a unit worth exactly the margin is cut in about 4% of runs instead of almost 5%.
const focusHandicap = 0.5

// maxStrictPairs is the most pairs that are spent on proving that a strict grader needs the unit.
const maxStrictPairs = 100

func (s *Search) startFocus() {
	s.round = &round{set: s.fixed}
	s.rounds = 1
	for _, c := range s.tracks {
		if len(c.order) == 0 {
			continue
		}
		c.focusTests = &focusTests{
			keep: signTest{verdict: Keep, high: 0.9, low: 0.15},
			harm: signTest{verdict: Harmful, high: 0.9, low: 0.15},
		}
		for _, g := range c.strict {
			g.keep = signTest{verdict: Keep, grader: g.name, high: 0.99, low: 0.7}
		}
		c.startCertificates()
		c.certificate.firstFailure = math.Log(focusHandicap)
		s.round.tracks = append(s.round.tracks, c)
	}
}

func (s *Search) advanceFocus() {
	s.fixSupport()
	removable := !s.target().has(0)
	if !s.confirmed(0, Keep) {
		for _, c := range s.round.tracks {
			if !c.busy && c.aside == "" {
				s.focusStep(c, removable)
			}
		}
	}
	if len(s.awaiting) == 0 {
		s.finished = true
		s.certified = removable && !slices.ContainsFunc(s.round.tracks, func(c *track) bool { return !c.proved(stats.Alpha) })
	}
}

// focusStep starts a case's next step, if the case has anything left to show. removable says whether a certificate
// would remove the unit.
func (s *Search) focusStep(c *track, removable bool) {
	b := c.belief()
	open := removable && !c.proved(stats.Alpha)
	bets, paired := c.bets(stats.Alpha)
	stage := Confirm
	// A case of this switch that does not return goes on to run a pair.
	switch {
	case c.onFull.graded() == 0, c.oftenLimited(), s.suspectsEffect(c, removable), s.suspectsCost(c, removable):
	case !removable && s.supported[0] == nil && s.awaitsDelivery(c):
	case !removable && b.low > 0.1 && !c.focusTests.keep.exhausted() && s.blocker(0) == nil:
	case open && paired:
		stage = Certify
	case open, !removable && b.worse > 0.02 && c.onCandidate.graded() < maxScreenTrials:
		s.runOne(c, Certify, c.candidate, func(without result) {
			c.settleBets(bets, without, result{})
			s.reviewFocus(c)
		})
		return
	default:
		return
	}
	s.runPair(c, stage, s.full, c.candidate, func(with, without result) {
		c.settleBets(bets, without, with)
		s.scoreFocusPair(c, with, without)
		s.reviewFocus(c)
	})
}

// suspectsEffect reports whether another pair may prove that the unit changes the pass rate of the case or of a strict grader.
func (s *Search) suspectsEffect(c *track, removable bool) bool {
	for _, g := range c.strict {
		if !g.certificate.proves(stats.Alpha) && g.looksWorse() && g.keep.better.total() < maxStrictPairs {
			return true
		}
	}
	// Once the case is certified, only a strong belief that it needs the unit is worth more pairs.
	b := c.belief()
	doubt := 0.25
	if removable && c.certificate.proves(stats.Alpha) {
		doubt = 0.9
	}
	mayBeNeeded := b.worse > doubt
	mayBeHarmful := b.better > 0.15 && !s.confirmed(0, Harmful)
	return !c.focusTests.keep.exhausted() && (mayBeNeeded || mayBeHarmful)
}

// suspectsCost reports whether the cost test needs another pair: either the full set has too few priced trials to
// compare with, or the trials without the unit seem to cost more.
func (s *Search) suspectsCost(c *track, removable bool) bool {
	switch {
	case s.confirmed(0, Harmful), c.focusTests.cost.exhausted():
		return false
	case removable && c.lacksPrices():
		return true
	case removable && c.proved(stats.Alpha):
		return c.looksCostlier()
	}
	return c.costs.excess() > stopsScreen
}

// scoreFocusPair feeds a pair to each of the case's tests, and records the claims that it proves.
func (s *Search) scoreFocusPair(c *track, with, without result) {
	score := func(v Verdict, test pairTest, share float64) {
		test.add(with, without)
		log, _ := test.state()
		alpha := stats.Alpha * share / float64(len(s.round.tracks))
		if !s.confirmed(0, v) && log >= threshold(alpha) {
			s.claims[claim{0, v}] = test.evidence(c)
		}
	}
	caseShare := keepShare
	if len(c.strict) > 0 {
		caseShare /= 2
	}
	for _, g := range c.strict {
		score(Keep, &g.keep, (keepShare-caseShare)/float64(len(c.strict)))
	}
	score(Keep, &c.focusTests.keep, caseShare)
	score(Harmful, &c.focusTests.harm, harmShare)
	c.focusTests.cost.measure = c.costs.measure
	score(Keep, &c.focusTests.cost, costShare)
}

// reviewFocus sets the case aside, or restores the unit, if the case's latest step calls for that.
func (s *Search) reviewFocus(c *track) {
	// After a failure or a sign of higher cost, a closer look at the cost is worth its trials.
	if c.proved(stats.Alpha) && (c.looksCostlier() || c.onCandidate.Fail > 0) {
		c.costDoubted = true
	}
	open := !c.certificate.proves(stats.Alpha)
	shortfall := c.hopelessGrader(stats.Alpha)
	switch {
	case s.confirmed(0, Keep):
	case s.losesTooMany(c):
		c.setAside(lostReason(c))
	case c.oftenLimited() && c.limited >= limitedTrialLimit:
		c.setAside(limitedReason(c))
	case open && c.belief().low >= sureLow:
		c.setAside(lowReason())
	case shortfall != nil:
		s.restored[0] = &restoration{track: c, what: graderFellShort(shortfall)}
	case open && c.hopeless(stats.Alpha):
		s.restored[0] = &restoration{track: c, what: fellShort}
	case c.focusTests.cost.exhausted() && c.proved(stats.Alpha) && c.looksCostlier() && !s.confirmed(0, Harmful):
		s.restored[0] = &restoration{track: c, what: costlier}
	}
}
