package ablate

import (
	"cmp"
	"fmt"
)

// lostTrialLimit is the number of lost trials from which a case may be set aside.
const lostTrialLimit = 8

// losesTooMany reports whether a case loses too many trials to be certified. A lost trial counts as a failure, so a
// share of lost trials as large as the margin uses up the margin. The tolerated share is capped below one half, so
// that a test still ends when every trial of one arm is lost.
func (s *Search) losesTooMany(c *track) bool {
	toleratedShare := min(1-c.rho, 0.3)
	return c.all.Lost >= lostTrialLimit && float64(c.all.Lost) >= toleratedShare*float64(c.all.total())
}

// handleLosses deals with a case that loses too many trials. The case is set aside, unless the full set loses almost
// none. In that event the missing units may cause the losses, and ignoring the losses would favour the cut, so units
// are restored.
func (s *Search) handleLosses(c *track) {
	fullSetLosesToo := c.onFull.Lost*10 > max(c.onFull.total(), 10)
	switch {
	case fullSetLosesToo || !c.differs(c.candidate, s.full):
		c.setAside(lostReason(c))
	case c.onFull.total() < 6:
		s.runOne(c, Screen, s.full, func(result) { s.handleLosses(c) })
	default:
		c.all = Tally{}
		s.restoreHalf(c, lostTrials)
	}
}

func (c *track) setAside(reason string) {
	c.aside = reason
	c.searching = false
}

func lowReason() string {
	return fmt.Sprintf("it passes under %.0f%% of the time with both sets", 100*usable)
}

func lostReason(c *track) string {
	return fmt.Sprintf("%d of %d trials were soft or errors", c.all.Lost, c.all.total())
}

// oftenLimited reports whether over a third of the full set's trials ran out of time or turns, while
// the candidate passes more often. The candidate then looks good only because the limit is short.
func (c *track) oftenLimited() bool {
	return 3*c.limited > c.onFull.graded() && c.onCandidate.rate(0.5, 1) > c.onFull.rate(0.5, 1)
}

// limitedTrialLimit is the number of the full set's trials that must run out of time or turns before a case is set
// aside.
const limitedTrialLimit = 4

func limitedReason(c *track) string {
	return fmt.Sprintf("%d of %d trials with the full set ran out of time or turns", c.limited, c.onFull.graded())
}

// deadAfter is the number of failures, with no pass, that show a case to have no pass rate to lose.
const deadAfter = 12

// dead reports whether the case never passes with the full set. Trials that ran out of time or turns do not count.
func (c *track) dead() bool { return c.onFull.Pass == 0 && c.onFull.Fail-c.limited >= deadAfter }

// blocker returns a set-aside case that prevents the removal of unit u, or nil. A set-aside case has no certificate,
// so it may need any unit that it reads. A dead case has no pass rate to lose: it blocks only the units that it covers
// and the units that no other case reads.
func (s *Search) blocker(u int) *track {
	var alive, dead *track
	readByActiveCase := false
	for _, c := range s.tracks {
		switch {
		case !c.reads.has(u):
		case c.aside == "":
			readByActiveCase = true
		case c.covers.has(u) || s.problem.Focused:
			return c
		case c.dead():
			dead = cmp.Or(dead, c)
		default:
			alive = cmp.Or(alive, c)
		}
	}
	if readByActiveCase {
		return alive
	}
	return cmp.Or(alive, dead)
}

// A short outage at the provider is enough to set a sound case aside. Each set-aside case is therefore tried again on
// the full set at these two later moments.
const (
	beforeRound = iota + 1
	beforeCertificate
)

// revisit rechecks the set-aside cases that have not been rechecked at this moment, and reports whether there were
// any.
func (s *Search) revisit(moment int) bool {
	started := false
	for _, c := range s.tracks {
		if c.aside != "" && c.revisited < moment {
			c.revisited = moment
			c.searching = true
			started = true
			s.recheck(c, Tally{})
		}
	}
	return started
}

// recheck runs the full set on a set-aside case until the case clearly passes, and is taken back, or is given up. seen
// counts the trials of this recheck.
func (s *Search) recheck(c *track, seen Tally) {
	lead := seen.Pass - 2*seen.Fail
	mayBeDead := c.onFull.Pass == 0 && c.onFull.Fail > 0 && c.limited == 0 && !c.dead()
	giveUp := lead <= -3 || seen.Lost > seen.Pass
	if mayBeDead {
		// Failures go on until they show that the case is dead. Only lost trials end the recheck early.
		giveUp = seen.Lost > c.onFull.Fail+3
	}
	switch {
	case lead >= 4:
		s.takeBack(c, seen)
	case giveUp || seen.total() >= 20:
		c.searching = false
	default:
		s.runOne(c, Screen, s.full, func(r result) {
			seen.Add(r.Outcome)
			s.recheck(c, seen)
		})
	}
}

// takeBack screens a set-aside case again. It forgets every trial of the case except seen, the latest trials of the
// full set.
func (s *Search) takeBack(c *track, seen Tally) {
	c.aside = ""
	c.misses = 0
	c.wasted = 0
	c.limited = 0
	c.onFull = seen
	c.all = seen
	for _, g := range c.strict {
		g.onFull = Tally{}
	}
	c.forgetCandidate()
	c.setReference(c.reference)
	if s.round != nil {
		s.round.stale = true
		c.adopt(s.round.set)
	}
	if c.reference == s.full {
		c.onReference = seen
	}
	s.screen(c)
}
