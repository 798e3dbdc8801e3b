package ablate

import "slices"

// A pursuit is a hunt for one unit that a rule grader needs, among all the units that the candidate lacks.
type pursuit struct {
	watch     *watch
	tasks     []*track
	units     []int
	bisection *bisection
	trials    int
}

// repairSome repairs the first of some watches. Every change of the set costs a round, so it also puts back the own units of each
// other watch whose certificate has been given up.
func (s *Search) repairSome(watches []*watch) {
	s.repair(watches[0])
	if s.family != nil || s.pursuit != nil {
		return
	}
	for _, w := range watches[1:] {
		own := w.ownMissing(s.candidate)
		if w.short && len(own) > 0 {
			s.restoreFor(w, own, fellShort)
		}
	}
}

// repair takes the next step towards a candidate on which a watch does as well as on the full set: a test of the watch's own
// units, a hunt, or, when those have failed, putting units back without proof.
func (s *Search) repair(w *watch) {
	const wideGap, maxMisses = 0.2, 3
	candidate, full := w.sums()
	own := w.ownMissing(s.candidate)
	missing := w.missing(s.candidate)
	gap := full.rate(0.5, 1) - candidate.rate(0.5, 1)
	what := fellShort
	if appliesLess(candidate, full) {
		what = "applied far less often"
	} else if candidate.oftenLost() {
		what = lostTrials
	}
	provable := what == fellShort && gap >= wideGap
	switch {
	case w.pool:
		s.setWatchAside(w, retired)
	case provable && w.tries == 0 && 0 < len(own) && len(own) <= maxOwnSuspects:
		s.testOwnUnits([]*watch{w}, nil)
	case provable && w.misses < maxMisses:
		s.pursuit = &pursuit{watch: w, tasks: w.tasks(), units: missing, bisection: newBisection(w.prior(missing), true)}
		s.pursuit.bisection.add(0, candidate)
		s.pursuit.bisection.add(len(missing), full)
	case len(own) > 0:
		s.restoreFor(w, own, what)
	default:
		s.restoreFor(w, missing[:(len(missing)+1)/2], what)
	}
}

// prior spreads a weight of 1 over some units. The watch's own units count for more.
func (w *watch) prior(units []int) []float64 {
	own := slices.DeleteFunc(slices.Clone(units), func(u int) bool { return !w.covers.has(u) })
	ownShare := min(float64(len(own)), 0.3)
	weights := make([]float64, len(units))
	for i, u := range units {
		weights[i] = (1 - ownShare) / float64(len(units))
		if w.covers.has(u) {
			weights[i] += ownShare / float64(len(own))
		}
	}
	return weights
}

// advancePursuit orders the bisection's next trial, or ends the pursuit.
func (s *Search) advancePursuit() {
	const sure, maxTrials = 0.9, 100
	h := s.pursuit
	w := h.watch
	place, p, probe := h.bisection.read()
	chance := h.trials >= 3 && h.bisection.noEffect() > 0.75
	if !chance && p < sure && h.trials < maxTrials {
		h.trials++
		c := drawCase(s.rng, h.tasks)
		units := s.candidate.with(h.units[:probe]...)
		s.sharing = Locate
		s.runOne(c, Locate, units, func(r result) {
			var seen Tally
			seen.Add(w.outcome(r))
			h.bisection.add(probe, seen)
		})
		return
	}

	s.pursuit = nil
	if place < 1 || place > len(h.units) || p < 0.5 {
		w.misses++
		w.forgetCandidate()
		return
	}
	test := newCoinTest(w, claim{h.units[place-1], Keep})
	s.startFamily([]*coinTest{test}, s.candidate.with(h.units[:place-1]...))
	s.family.hunted = true
}

// restoreFor puts units back, unproven, for the sake of a watch.
func (s *Search) restoreFor(w *watch, units []int, what string) {
	for _, u := range units {
		s.restored[u] = &restoration{watch: w, what: what}
	}
	w.forgetCandidate()
}
