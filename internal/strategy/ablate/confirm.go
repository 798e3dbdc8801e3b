package ablate

// A claim says that a unit deserves the verdict Keep or Harmful.
type claim struct {
	unit    int
	verdict Verdict
}

// confirm tests the unit that a hunt located at place. It compares the set named without against the same set plus the
// unit. The trials that located the unit only set the first bet and are not evidence, so there is no selection bias.
func (s *Search) confirm(h *hunt, place int, without set) {
	cl := claim{h.units[place-1], h.verdict}
	if _, ok := s.claims[cl]; ok {
		s.applyClaim(h, cl, Tally{})
		return
	}
	if waiting, ok := s.confirming[cl]; ok {
		s.confirming[cl] = append(waiting, func() { s.confirm(h, place, without) })
		return
	}
	s.confirming[cl] = nil

	// Leave a part of the alpha budget for each case that may soon confirm a unit, and two parts for later.
	parts := 3
	for _, c := range s.tracks {
		if c != h.track && c.searching && c.stage == Locate {
			parts++
		}
	}
	t := &confirmation{
		hunt:    h,
		claim:   cl,
		without: without,
		with:    without.with(cl.unit),
		alpha:   s.alphaBudget.allocate(parts),
	}
	if h.forCost {
		t.test = &costTest{measure: h.costs.measure}
	} else {
		high, low := h.bisection.ratesAt(place)
		t.test = &signTest{verdict: h.verdict, grader: h.grader, high: high, low: low}
	}
	s.confirmStep(t)
}

// A confirmation is the running test of one claim.
type confirmation struct {
	hunt          *hunt
	claim         claim
	with, without set
	alpha         float64
	test          pairTest
}

// confirmStep runs pairs of trials until the claim is proved or abandoned, and then resumes the cases that waited for
// the result.
func (s *Search) confirmStep(t *confirmation) {
	h := t.hunt
	h.trials += 2
	s.runPair(h.track, Confirm, t.with, t.without, func(with, without result) {
		t.test.add(with, without)
		log, promising := t.test.state()
		proved := log >= threshold(t.alpha)
		if !proved && promising && !s.losesTooMany(h.track) {
			s.confirmStep(t)
			return
		}

		waiting := s.confirming[t.claim]
		delete(s.confirming, t.claim)
		if proved {
			s.alphaBudget.refund(t.alpha)
			e := t.test.evidence(h.track)
			s.claims[t.claim] = e
			var seen Tally
			if t.without == h.candidate && h.grader == "" {
				seen = e.With
			}
			s.applyClaim(h, t.claim, seen)
		} else {
			s.endFailedHunt(h)
		}
		for _, resume := range waiting {
			resume()
		}
	})
}

// applyClaim updates the case whose hunt led to a confirmed claim, and screens the case again. seen counts trials of
// the case's candidate plus the unit.
func (s *Search) applyClaim(h *hunt, cl claim, seen Tally) {
	if cl.verdict == Keep {
		h.grow(seen, cl.unit)
	} else {
		h.setReference(h.reference.without(cl.unit))
	}
	s.screen(h.track)
}

func (s *Search) confirmed(u int, v Verdict) bool {
	_, ok := s.claims[claim{u, v}]
	return ok
}
