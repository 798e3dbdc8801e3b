package ablate

import (
	"math"
	"slices"
)

const (
	leastSmall = 3  // graded trials of the candidate before a case is let through
	leastLarge = 2  // and of the larger set: one would miss a harmful unit too often
	mostScreen = 80 // graded trials of both, after which the likeliest reading is taken
	mostReach  = 4  // trials of the full set spent waiting for an on-demand unit to arrive

	sureLow = 0.97 // belief at which a case is taken to fail both ways
)

// screen takes a case's next step in stages 1 to 3, until its candidate does as
// well as the larger set or it is set aside.
func (s *Search) screen(c *track) {
	c.searching = true
	again := func(result) { s.screen(c) }
	switch {
	case s.lossy(c):
		s.handleLosses(c)
		return
	case c.oftenLimited() && c.limited >= mostLimited:
		c.setAside(limitedReason(c))
		return
	case c.oftenLimited():
		s.one(c, Screen, s.full, again)
		return
	case c.shortfall != nil:
		s.repairGrader(c)
		return
	case c.condemned && c.mayHunt() && c.differs(c.base, c.top):
		s.hunt(c, Keep, c.top, c.large)
		return
	case c.condemned:
		s.restoreHalf(c, fellShort)
		return
	case !c.differs(c.base, c.top):
		c.searching = false
		return
	case c.small.graded() < 2 && c.large.graded() < leastLarge:
		s.pair(c, Screen, c.base, c.top, func(_, _ result) { s.screen(c) })
		return
	}

	b := c.belief()
	forced := c.small.graded()+c.large.graded() >= mostScreen
	likeliest := func(p float64) bool { return forced && p == max(b.fine, b.low, b.worse, b.better) }
	switch {
	case b.worse >= 0.9 || likeliest(b.worse):
		switch {
		case c.mayHunt():
			s.hunt(c, Keep, c.top, c.large)
		case b.small < b.large*(1+c.rho)/2:
			s.restoreHalf(c, fellShort)
		default: // well within a wide margin
			s.screenCost(c)
		}
	case (b.better >= 0.9 || likeliest(b.better)) && c.mayHunt():
		s.hunt(c, Harmful, c.top, c.large)
	case b.low >= sureLow || likeliest(b.low):
		s.rescue(c)
	case c.small.graded() < leastSmall:
		s.one(c, Screen, c.base, again)
	case c.large.graded() < leastLarge:
		s.one(c, Screen, c.top, again)
	case !forced && (b.worse > 0.02 || b.low > 0.03 || b.better > 0.05 && c.mayHunt()):
		if preferSmall(c.small, c.large) {
			s.one(c, Screen, c.base, again)
		} else {
			s.one(c, Screen, c.top, again)
		}
	case s.supported == nil && s.awaitsDelivery(c):
		s.one(c, Screen, s.full, again)
	default:
		s.screenCost(c)
	}
}

// awaitsDelivery reports whether another trial of the full set might let the
// case support a cut, by showing that a unit which it names arrives.
func (s *Search) awaitsDelivery(c *track) bool {
	return !s.problem.CutUntested && !c.Idle && c.full.graded() < mostReach && slices.ContainsFunc(c.order, func(u int) bool {
		return c.names.has(u) && !c.base.has(u) && !c.supports(u, s.problem.Units[u])
	})
}

// rescue deals with a case that fails both ways. A harmful unit may be hiding a
// needed one, and then a quarter of all subsets pass.
func (s *Search) rescue(c *track) {
	rate := c.small.Plus(c.large).rate(0.2, 2)
	switch {
	case c.witness != "" && c.mayHunt() && c.differs(c.base, c.witness):
		s.hunt(c, Keep, c.witness, c.witnessed)
	case !c.explored && rate < 0.42 && len(c.between(c.base, c.top)) > 1:
		c.explored = true
		s.explore(c, s.subsets(c), rate, Tally{})
	default:
		c.setAside(lowReason())
	}
}

// subsets returns up to twelve sets between the candidate and the larger set:
// the guarded units alone, then random halves. Each half is followed by the
// other, so any two units that it parts are tried both ways round.
func (s *Search) subsets(c *track) []set {
	missing := c.between(c.base, c.top)
	var sets []set
	add := func(units []int) {
		if sub := c.base.with(units...); len(units) > 0 && len(units) < len(missing) && !slices.Contains(sets, sub) {
			sets = append(sets, sub)
		}
	}
	add(slices.DeleteFunc(slices.Clone(missing), func(u int) bool { return !c.guards.has(u) }))
	for draws := 0; len(sets) < 12 && draws < 40; draws++ {
		var halves [2][]int
		for _, u := range missing {
			side := c.rng.Uint64() & 1
			halves[side] = append(halves[side], u)
		}
		add(halves[0])
		add(halves[1])
	}
	return sets
}

// explore looks among sets for one that passes far more often than rate, by a
// sequential probability ratio test on each (Wald, 1945). seen counts the trials of the first.
func (s *Search) explore(c *track, sets []set, rate float64, seen Tally) {
	const good = 0.9
	ratio := float64(seen.Pass)*math.Log(good/rate) + float64(seen.Fail)*math.Log((1-good)/(1-rate))
	if ratio >= math.Log(200) {
		c.witness, c.witnessed = sets[0], seen
		s.screen(c)
		return
	}
	if ratio < -1 || seen.graded() >= 16 {
		sets, seen = sets[1:], Tally{}
	}
	if len(sets) == 0 {
		s.screen(c)
		return
	}
	s.try(c, Screen, sets[0], caseOutcome, func(pass bool) { s.explore(c, sets, rate, seen.Plus(tallyOf(pass))) })
}
