package ablate

import (
	"cmp"
	"fmt"
)

// mostLost is the number of lost trials at which a case may be given up.
const mostLost = 8

// lossy reports whether a case loses too many trials to be certified: each
// counts as a failure, so a share of them as large as the margin uses it up.
// The share is held under a half, so that a test whose one arm is always lost ends.
func (s *Search) lossy(c *track) bool {
	return c.all.Lost >= mostLost && float64(c.all.Lost) >= min(1-c.rho, 0.3)*float64(c.all.total())
}

// handleLosses sets a lossy case aside, unless the full set loses next to none.
// Then the losses may come of what is missing, and ignoring them would favour the cut.
func (s *Search) handleLosses(c *track) {
	switch {
	case c.full.Lost*10 > max(c.full.total(), 10) || !c.differs(c.base, s.full):
		c.setAside(lostReason(c))
	case c.full.total() < 6:
		s.one(c, Screen, s.full, func(result) { s.handleLosses(c) })
	default:
		c.all = Tally{}
		s.restoreHalf(c, lostTrials)
	}
}

func (c *track) setAside(reason string) { c.aside, c.searching = reason, false }

func lowReason() string {
	return fmt.Sprintf("it passes under %.0f%% of the time with both sets", 100*usable)
}

func lostReason(c *track) string {
	return fmt.Sprintf("%d of %d trials were soft or errors", c.all.Lost, c.all.total())
}

// oftenLimited reports whether over a third of the full set's trials ran out of time or turns, while
// the candidate passes more often. The candidate then looks good only because the limit is short.
func (c *track) oftenLimited() bool {
	return 3*c.limited > c.full.graded() && c.small.rate(0.5, 1) > c.full.rate(0.5, 1)
}

// mostLimited is the number of such trials at which a case is set aside.
const mostLimited = 4

func limitedReason(c *track) string {
	return fmt.Sprintf("%d of %d trials with the full set ran out of time or turns", c.limited, c.full.graded())
}

// deadAfter is the number of failures, with no pass, that show a case to have no pass rate to lose.
const deadAfter = 12

// dead reports whether the case never passes with the full set, for all that it has the time.
func (c *track) dead() bool { return c.full.Pass == 0 && c.full.Fail-c.limited >= deadAfter }

// blocker returns a case whose being set aside keeps unit u in, or nil. Such a case has no
// certificate, so it may need any unit that it reads. A dead case needs none, and keeps in
// only the units that it guards and those that no other case reads.
func (s *Search) blocker(u int) *track {
	var alive, dead *track
	covered := false
	for _, c := range s.tracks {
		switch {
		case !c.reads.has(u):
		case c.aside == "":
			covered = true
		case c.guards.has(u) || s.problem.Focused:
			return c
		case c.dead():
			dead = cmp.Or(dead, c)
		default:
			alive = cmp.Or(alive, c)
		}
	}
	if covered {
		return alive
	}
	return cmp.Or(alive, dead)
}

// A bad spell at the provider is enough to set a sound case aside. So each is
// tried again on the full set at two later moments.
const (
	beforeRound = iota + 1
	beforeCertificate
)

// revisit starts the look that is due at a moment, and reports whether any case needed it.
func (s *Search) revisit(moment int) bool {
	started := false
	for _, c := range s.tracks {
		if c.aside != "" && c.revisited < moment {
			c.revisited = moment
			c.searching = true
			started = true
			s.look(c, Tally{})
		}
	}
	return started
}

// look takes a case back if the full set now passes it, and then forgets what
// the case did before.
func (s *Search) look(c *track, seen Tally) {
	lead := seen.Pass - 2*seen.Fail
	mayBeDead := c.full.Pass == 0 && c.full.Fail > 0 && c.limited == 0 && !c.dead()
	switch {
	case lead >= 4:
		s.takeBack(c, seen)
	case seen.total() >= 20, mayBeDead && seen.Lost > c.full.Fail+3, !mayBeDead && (lead <= -3 || seen.Lost > seen.Pass):
		c.searching = false
	default:
		s.one(c, Screen, s.full, func(r result) {
			seen.Add(r.Outcome)
			s.look(c, seen)
		})
	}
}

// takeBack screens a case again, knowing only the latest trials of the full set.
func (s *Search) takeBack(c *track, seen Tally) {
	c.aside = ""
	c.misses = 0
	c.wasted = 0
	c.limited = 0
	c.full, c.all = seen, seen
	for _, g := range c.strict {
		g.full = Tally{}
	}
	c.forgetCandidate()
	c.setTop(c.top)
	if s.round != nil {
		s.round.stale = true
		c.adopt(s.round.set)
	}
	if c.top == s.full {
		c.large = seen
	}
	s.screen(c)
}
