package ablate

import (
	"math"
	"slices"
)

const (
	minCandidateTrials = 3  // graded trials of the candidate before a case leaves screening
	minReferenceTrials = 2  // the same for the reference set: one trial would miss a harmful unit too often
	maxScreenTrials    = 80 // graded trials of both sets, after which the likeliest hypothesis is taken
	maxDeliveryTrials  = 4  // trials of the full set spent waiting for an on-demand unit to arrive

	sureLow = 0.97 // the belief at which a case is taken to fail with both sets
)

// screen takes a case's next step of screening, locating or confirming. The steps go on until the candidate does as
// well as the reference set, or the case is set aside.
func (s *Search) screen(c *track) {
	c.searching = true
	again := func(result) { s.screen(c) }
	switch {
	case s.losesTooMany(c):
		s.handleLosses(c)
		return
	case c.oftenLimited() && c.limited >= limitedTrialLimit:
		c.setAside(limitedReason(c))
		return
	case c.oftenLimited():
		s.runOne(c, Screen, s.full, again)
		return
	case c.shortfall != nil:
		s.repairGrader(c)
		return
	case c.mustGrow && c.mayHunt() && c.differs(c.candidate, c.reference):
		s.hunt(c, Keep, c.reference, c.onReference)
		return
	case c.mustGrow:
		s.restoreHalf(c, fellShort)
		return
	case !c.differs(c.candidate, c.reference):
		c.searching = false
		return
	case c.onCandidate.graded() < 2 && c.onReference.graded() < minReferenceTrials:
		s.runPair(c, Screen, c.candidate, c.reference, func(_, _ result) { s.screen(c) })
		return
	}

	b := c.belief()
	forced := c.onCandidate.graded()+c.onReference.graded() >= maxScreenTrials
	likeliest := func(p float64) bool { return forced && p == max(b.fine, b.low, b.worse, b.better) }
	inDoubt := b.worse > 0.02 || b.low > 0.03 || (b.better > 0.05 && c.mayHunt())
	switch {
	case b.worse >= 0.9 || likeliest(b.worse):
		switch {
		case c.mayHunt():
			s.hunt(c, Keep, c.reference, c.onReference)
		case b.onCandidate < b.onReference*(1+c.rho)/2:
			s.restoreHalf(c, fellShort)
		default: // well within a wide margin
			s.screenCost(c)
		}
	case (b.better >= 0.9 || likeliest(b.better)) && c.mayHunt():
		s.hunt(c, Harmful, c.reference, c.onReference)
	case b.low >= sureLow || likeliest(b.low):
		s.rescue(c)
	case c.onCandidate.graded() < minCandidateTrials:
		s.runOne(c, Screen, c.candidate, again)
	case c.onReference.graded() < minReferenceTrials:
		s.runOne(c, Screen, c.reference, again)
	case inDoubt && !forced:
		if preferCandidate(c.onCandidate, c.onReference) {
			s.runOne(c, Screen, c.candidate, again)
		} else {
			s.runOne(c, Screen, c.reference, again)
		}
	case s.supported == nil && s.awaitsDelivery(c):
		s.runOne(c, Screen, s.full, again)
	default:
		s.screenCost(c)
	}
}

// awaitsDelivery reports whether another trial of the full set might let the case support a cut, by showing that a
// unit which the case names reaches the model.
func (s *Search) awaitsDelivery(c *track) bool {
	if s.problem.CutUntested || c.Idle || c.onFull.graded() >= maxDeliveryTrials {
		return false
	}
	return slices.ContainsFunc(c.order, func(u int) bool {
		return c.names.has(u) && !c.candidate.has(u) && !c.supports(u, s.problem.Units[u])
	})
}

// rescue deals with a case that fails with both sets. A harmful unit may be hiding a needed unit. A quarter of all
// subsets would then pass, so rescue looks for a passing subset before it sets the case aside.
func (s *Search) rescue(c *track) {
	rate := c.onCandidate.Plus(c.onReference).rate(0.2, 2)
	switch {
	case c.passingSubset != "" && c.mayHunt() && c.differs(c.candidate, c.passingSubset):
		s.hunt(c, Keep, c.passingSubset, c.onPassingSubset)
	case !c.explored && rate < 0.42 && len(c.between(c.candidate, c.reference)) > 1:
		c.explored = true
		s.explore(c, s.subsets(c), rate, Tally{})
	default:
		c.setAside(lowReason())
	}
}

// subsets returns up to twelve sets between the candidate and the reference set: first the covered units alone, then
// random halves. Each half is followed by its complement, so two units in different halves are each tried without the
// other.
func (s *Search) subsets(c *track) []set {
	missing := c.between(c.candidate, c.reference)
	var sets []set
	add := func(units []int) {
		subset := c.candidate.with(units...)
		proper := len(units) > 0 && len(units) < len(missing)
		if proper && !slices.Contains(sets, subset) {
			sets = append(sets, subset)
		}
	}
	add(slices.DeleteFunc(slices.Clone(missing), func(u int) bool { return !c.covers.has(u) }))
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

// explore looks among sets for one that passes far more often than rate, by a sequential probability ratio test on
// each set (Wald, 1945). seen counts the trials of sets[0].
func (s *Search) explore(c *track, sets []set, rate float64, seen Tally) {
	const good = 0.9
	ratio := float64(seen.Pass)*math.Log(good/rate) + float64(seen.Fail)*math.Log((1-good)/(1-rate))
	if ratio >= math.Log(200) {
		c.passingSubset = sets[0]
		c.onPassingSubset = seen
		s.screen(c)
		return
	}
	if ratio < -1 || seen.graded() >= 16 {
		sets = sets[1:]
		seen = Tally{}
	}
	if len(sets) == 0 {
		s.screen(c)
		return
	}
	s.runUntilGraded(c, Screen, sets[0], caseOutcome, func(pass bool) { s.explore(c, sets, rate, seen.Plus(tallyOf(pass))) })
}

// startScreening screens each case that is not pooled, starting from the units that the watches need.
func (s *Search) startScreening() {
	s.screening = true
	for _, c := range s.tracks {
		if c.pooled {
			continue
		}
		c.follow(s.candidate)
		s.screen(c)
	}
}
