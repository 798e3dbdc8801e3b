package ablate

import "github.com/keepcut/keepcut/internal/spec"

// A hunt is a bisection for one unit that makes a case better (Keep) or worse (Harmful). It adds units cumulatively.
// Of two units that can replace each other it therefore finds the first. Of two that are needed together it finds the
// last, and the next hunt finds the other.
type hunt struct {
	*track
	verdict Verdict
	// The hunt is about one grader if grader is set, about the cost if forCost is, and otherwise about the case's outcome.
	grader  string
	forCost bool
	// outcome says whether a trial counts as a pass for this hunt.
	outcome func(result) spec.Outcome

	units     []int
	bisection *bisection
	trials    int
}

// hunt starts a hunt among the units that upper has and the candidate lacks. seen counts the trials of upper.
func (s *Search) hunt(c *track, verdict Verdict, upper set, seen Tally) {
	s.startHunt(&hunt{track: c, verdict: verdict, outcome: caseOutcome}, upper, c.onCandidate, seen)
}

// startHunt starts h among the units that upper has and the candidate lacks. The tallies count the trials of those two
// sets so far.
func (s *Search) startHunt(h *hunt, upper set, candidateSeen, upperSeen Tally) {
	h.units = h.between(h.candidate, upper)
	h.bisection = newBisection(h.prior(), h.verdict == Keep)
	h.bisection.add(0, candidateSeen)
	h.bisection.add(len(h.units), upperSeen)
	s.locate(h)
}

// prior spreads a weight of 1 over the hunt's units. One part goes to all units, so that a wrong entry in the case's
// `guards` key costs only a few trials. The rest goes to the units that the case covers or names.
func (h *hunt) prior() []float64 {
	weights := make([]float64, len(h.units))
	sum := 0.0
	spread := func(weight float64, over set) {
		n := 0
		for _, u := range h.units {
			n += int(over[u])
		}
		for i, u := range h.units {
			if over.has(u) {
				weights[i] += weight / float64(n)
				sum += weight / float64(n)
			}
		}
	}
	trust := 2.0
	if h.verdict == Harmful { // a case covers the units that it needs, not the units that spoil it
		trust = 0.2
	}
	spread(1, h.reads)
	spread(trust, h.covers)
	spread(trust, h.names)
	for i := range weights {
		weights[i] /= sum
	}
	return weights
}

// prefix returns the candidate with the hunt's first j units.
func (h *hunt) prefix(j int) set { return h.candidate.with(h.units[:j]...) }

// locate runs the bisection until a unit is likely enough to confirm, or the hunt has failed.
func (s *Search) locate(h *hunt) {
	const sure, maxTrials = 0.9, 150
	place, p, probe := h.bisection.read()
	found := 1 <= place && place <= len(h.units)
	switch {
	case h.trials >= 3 && h.bisection.noEffect() > 0.75:
		s.endFailedHunt(h)
	case p < sure && h.trials < maxTrials:
		h.trials++
		s.runUntilGraded(h.track, Locate, h.prefix(probe), h.outcome, func(pass bool) {
			h.bisection.add(probe, tallyOf(pass))
			s.locate(h)
		})
	case found && p >= 0.5:
		s.narrow(h, place, 0)
	default:
		s.endFailedHunt(h)
	}
}

// narrow picks the set against which to confirm the unit at place. The candidate is the cheapest set, and is picked if
// the unit has its effect there twice in a row; acted counts those times. Otherwise narrow picks the set in which the
// unit was located.
func (s *Search) narrow(h *hunt, place, acted int) {
	u := h.units[place-1]
	_, known := s.claims[claim{u, h.verdict}]
	if known || place == 1 || acted == 2 {
		s.confirm(h, place, h.candidate)
		return
	}
	h.trials++
	s.runUntilGraded(h.track, Locate, h.candidate.with(u), h.outcome, func(pass bool) {
		if pass == (h.verdict == Keep) {
			s.narrow(h, place, acted+1)
		} else {
			s.confirm(h, place, h.prefix(place-1))
		}
	})
}

// endFailedHunt ends a hunt that confirmed nothing.
func (s *Search) endFailedHunt(h *hunt) {
	h.misses++
	h.wasted += h.trials
	if h.verdict == Keep {
		if h.suspicion == nil {
			h.suspicion = make([]float64, len(s.full))
		}
		place, p, _ := h.bisection.read()
		for i, u := range h.units {
			h.suspicion[u] += p * h.bisection.mass[i+1] / h.bisection.mass[place]
		}
	}
	s.screen(h.track)
}
