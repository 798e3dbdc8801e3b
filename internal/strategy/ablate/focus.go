package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// A focused search has one unit and so two arms, both known from the start.
// Every trial is therefore fresh, and one pair can feed the tests for keep, for
// harmful, for the cost and for the certificate at once, each being valid by itself.
//
// The claims split their error rate over the cases. The certificate has all
// of its own: there is one round, and a case that is set aside ends it.

// A duel is one case's tests of the unit.
type duel struct {
	keep, harm contrast
	cost       costTest
}

// How the claims share their error rate. A case with strict graders gives them half of keepShare.
const (
	keepShare = 0.74
	costShare = 0.14
	harmShare = 0.12
)

// focusHandicap multiplies a certificate's evidence at the candidate's first failure. A clean
// cut takes no longer, and a unit worth just the margin is cut in about 4% of runs, not almost 5%.
const focusHandicap = 0.5

// mostStrictPairs is the number of pairs that showing a rare mistake is worth.
const mostStrictPairs = 100

func (s *Search) startFocus() {
	s.round = &round{set: s.fixed}
	s.rounds = 1
	for _, c := range s.tracks {
		if len(c.order) == 0 {
			continue
		}
		c.duel = &duel{
			keep: contrast{verdict: Keep, high: 0.9, low: 0.15},
			harm: contrast{verdict: Harmful, high: 0.9, low: 0.15},
		}
		for _, g := range c.strict {
			g.keep = contrast{verdict: Keep, grader: g.name, high: 0.99, low: 0.7}
		}
		c.startCertificates()
		c.certificate.firstFailure = math.Log(focusHandicap)
		s.round.tracks = append(s.round.tracks, c)
	}
}

func (s *Search) advanceFocus() {
	s.fixSupport()
	wanted := !s.target().has(0)
	if !s.confirmed(0, Keep) {
		for _, c := range s.round.tracks {
			if !c.busy && c.aside == "" {
				s.focusStep(c, wanted)
			}
		}
	}
	if len(s.awaiting) == 0 {
		s.finished = true
		s.certified = wanted && !slices.ContainsFunc(s.round.tracks, func(c *track) bool { return !c.proved(stats.Alpha) })
	}
}

// focusStep starts a case's next step, if it has anything left to show. wanted
// says whether a certificate would remove the unit.
func (s *Search) focusStep(c *track, wanted bool) {
	b := c.belief()
	open := wanted && !c.proved(stats.Alpha)
	bets, paired := c.bets(stats.Alpha)
	stage := Confirm
	switch {
	case c.full.graded() == 0, c.oftenLimited(), s.suspectsEffect(c, wanted), s.suspectsCost(c, wanted):
	case !wanted && s.supported[0] == nil && s.awaitsDelivery(c):
	case !wanted && b.low > 0.1 && !c.duel.keep.spent() && s.blocker(0) == nil:
	case open && paired:
		stage = Certify
	case open, !wanted && b.worse > 0.02 && c.small.graded() < mostScreen:
		s.one(c, Certify, c.base, func(without result) {
			c.settleBets(bets, without, result{})
			s.reviewFocus(c)
		})
		return
	default:
		return
	}
	s.pair(c, stage, s.full, c.base, func(with, without result) {
		c.settleBets(bets, without, with)
		s.scoreDuel(c, with, without)
		s.reviewFocus(c)
	})
}

// suspectsEffect reports whether another pair may prove that the unit changes the pass rate of the case or of a strict grader.
func (s *Search) suspectsEffect(c *track, wanted bool) bool {
	for _, g := range c.strict {
		if !g.certificate.proves(stats.Alpha) && g.looksWorse() && g.keep.better.total() < mostStrictPairs {
			return true
		}
	}
	// A certificate ends the doubt that the case needs the unit, unless that is strong.
	b, doubt := c.belief(), 0.25
	if wanted && c.certificate.proves(stats.Alpha) {
		doubt = 0.9
	}
	return !c.duel.keep.spent() && (b.worse > doubt || b.better > 0.15 && !s.confirmed(0, Harmful))
}

// suspectsCost reports whether the cost needs another pair: to have something to compare a cut with, or because trials look dearer.
func (s *Search) suspectsCost(c *track, wanted bool) bool {
	switch {
	case s.confirmed(0, Harmful), c.duel.cost.spent():
		return false
	case wanted && c.lacksPrices():
		return true
	case wanted && c.proved(stats.Alpha):
		return c.looksDearer()
	}
	return c.costs.excess() > stopsScreen
}

// scoreDuel feeds a pair to each of the case's tests, and records the claims that it proves.
func (s *Search) scoreDuel(c *track, with, without result) {
	score := func(v Verdict, test pairTest, share float64) {
		test.add(with, without)
		log, _ := test.state()
		if !s.confirmed(0, v) && log >= threshold(stats.Alpha*share/float64(len(s.round.tracks))) {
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
	score(Keep, &c.duel.keep, caseShare)
	score(Harmful, &c.duel.harm, harmShare)
	c.duel.cost.measure = c.costs.measure
	score(Keep, &c.duel.cost, costShare)
}

func (s *Search) reviewFocus(c *track) {
	// A question that is not clear-cut can afford a closer look at the cost.
	if c.proved(stats.Alpha) && (c.looksDearer() || c.small.Fail > 0) {
		c.costDoubted = true
	}
	open := !c.certificate.proves(stats.Alpha)
	shortfall := c.hopelessGrader(stats.Alpha)
	switch {
	case s.confirmed(0, Keep):
	case s.lossy(c):
		c.setAside(lostReason(c))
	case c.oftenLimited() && c.limited >= mostLimited:
		c.setAside(limitedReason(c))
	case open && c.belief().low >= sureLow:
		c.setAside(lowReason())
	case shortfall != nil:
		s.restored[0] = &restoral{c, graderFellShort(shortfall)}
	case open && c.hopeless(stats.Alpha):
		s.restored[0] = &restoral{c, fellShort}
	case c.duel.cost.spent() && c.proved(stats.Alpha) && c.looksDearer() && !s.confirmed(0, Harmful):
		s.restored[0] = &restoral{c, costlier}
	}
}
