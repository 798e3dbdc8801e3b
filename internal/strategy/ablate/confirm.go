package ablate

// A claim says that a unit deserves the verdict Keep or Harmful.
type claim struct {
	unit    int
	verdict Verdict
}

// confirm tests the unit that a hunt located at place, by adding it to the set
// without. The trials that singled the unit out set the first bet and are no
// part of the evidence, so having been selected gives it no advantage.
func (s *Search) confirm(h *hunt, place int, without set) {
	cl := claim{h.units[place-1], h.verdict}
	if _, ok := s.claims[cl]; ok {
		s.act(h, cl, Tally{})
		return
	}
	if waiting, ok := s.confirming[cl]; ok {
		s.confirming[cl] = append(waiting, func() { s.confirm(h, place, without) })
		return
	}
	s.confirming[cl] = nil

	// Leave a stake for each case that may soon want one, and for later.
	parts := 3
	for _, c := range s.tracks {
		if c != h.track && c.searching && c.stage == Locate {
			parts++
		}
	}
	t := &confirmation{hunt: h, claim: cl, without: without, with: without.with(cl.unit), alpha: s.purse.stake(parts)}
	if h.forCost {
		t.test = &costTest{measure: h.costs.measure}
	} else {
		high, low := h.bisection.ratesAt(place)
		t.test = &contrast{verdict: h.verdict, grader: h.grader, high: high, low: low}
	}
	s.confirmStep(t)
}

type confirmation struct {
	hunt          *hunt
	claim         claim
	with, without set
	alpha         float64
	test          pairTest
}

func (s *Search) confirmStep(t *confirmation) {
	h := t.hunt
	h.trials += 2
	s.pair(h.track, Confirm, t.with, t.without, func(with, without result) {
		t.test.add(with, without)
		log, promising := t.test.state()
		proved := log >= threshold(t.alpha)
		if !proved && promising && !s.lossy(h.track) {
			s.confirmStep(t)
			return
		}

		waiting := s.confirming[t.claim]
		delete(s.confirming, t.claim)
		if proved {
			s.purse.refund(t.alpha)
			e := t.test.evidence(h.track)
			s.claims[t.claim] = e
			var seen Tally
			if t.without == h.base && h.grader == "" {
				seen = e.With
			}
			s.act(h, t.claim, seen)
		} else {
			s.miss(h)
		}
		for _, resume := range waiting {
			resume()
		}
	})
}

// act applies a confirmed claim to the case that was hunting for it. seen
// counts trials of its candidate with the unit.
func (s *Search) act(h *hunt, cl claim, seen Tally) {
	if cl.verdict == Keep {
		h.grow(seen, cl.unit)
	} else {
		h.setTop(h.top.without(cl.unit))
	}
	s.screen(h.track)
}

func (s *Search) confirmed(u int, v Verdict) bool {
	_, ok := s.claims[claim{u, v}]
	return ok
}
