package ablate

import (
	"fmt"

	"github.com/keepcut/keepcut/internal/spec"
)

// mostLost is the number of lost trials at which a case may be given up.
const mostLost = 8

// lossy reports whether a case loses too many trials to be certified: each
// counts as a failure, so a share of them as large as the margin uses it up.
// The share is held under a half, so that a test whose one arm is always lost ends.
func (s *Search) lossy(c *track) bool {
	return c.all.Lost >= mostLost && float64(c.all.Lost) >= min(s.problem.Margin, 0.3)*float64(c.all.total())
}

// handleLosses sets a lossy case aside, unless the full set loses next to none.
// Then the losses may come of what is missing, and ignoring them would favour the cut.
func (s *Search) handleLosses(c *track) {
	switch {
	case c.full.Lost*10 > max(c.full.total(), 10) || !c.differs(c.base, s.full):
		c.setAside(lostReason(c))
	case c.full.total() < 6:
		s.one(c, Screen, s.full, func(spec.Outcome) { s.handleLosses(c) })
	default:
		c.all = Tally{}
		s.restoreHalf(c)
	}
}

func (c *track) setAside(reason string) { c.aside, c.searching = reason, false }

func lowReason() string {
	return fmt.Sprintf("it passes under %.0f%% of the time with both sets", 100*usable)
}

func lostReason(c *track) string {
	return fmt.Sprintf("%d of %d trials were soft or errors", c.all.Lost, c.all.total())
}

// A case that is set aside protects nothing that it does not guard, and a bad
// spell at the provider is enough to set a sound one aside. So each is tried
// again on the full set at two later moments.
const (
	beforeRound = iota + 1
	beforeCertificate
)

// revisit starts the look that is due at a moment, and reports whether any case needed it.
func (s *Search) revisit(moment int) bool {
	started := false
	for _, c := range s.tracks {
		if c.aside != "" && c.revisited < moment {
			c.revisited, c.searching, started = moment, true, true
			s.look(c, Tally{})
		}
	}
	return started
}

// look takes a case back if the full set now passes it, and then forgets what
// the case did before.
func (s *Search) look(c *track, seen Tally) {
	switch lead := seen.Pass - 2*seen.Fail; {
	case lead >= 4:
		c.aside, c.condemned, c.misses, c.wasted = "", false, 0, 0
		c.small, c.large, c.full, c.all = Tally{}, Tally{}, seen, seen
		if s.round != nil {
			s.round.stale = true
			c.adopt(s.round.set)
		}
		if c.top == s.full {
			c.large = seen
		}
		s.screen(c)
	case lead <= -3 || seen.Lost > seen.Pass || seen.total() >= 16:
		c.searching = false
	default:
		s.one(c, Screen, s.full, func(o spec.Outcome) {
			seen.Add(o)
			s.look(c, seen)
		})
	}
}
