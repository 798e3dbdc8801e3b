package ablate

import (
	"math"
	"slices"
)

// A round is an attempt to certify one set. It pauses while any case is
// searching, and goes on with its evidence intact if that leaves the set as it was.
type round struct {
	set     set
	tracks  []*track
	dropped int // cases that took part and were set aside
	// stale means that a case went back to the search, so the set or the cases may have changed.
	stale bool
}

// alpha returns the error rate at which every case of the round must pass.
func (s *Search) alpha() float64 { return roundAlpha(s.rounds, s.round.dropped) }

// drop takes out the cases that have been set aside.
func (r *round) drop() {
	r.tracks = slices.DeleteFunc(r.tracks, func(c *track) bool {
		if c.aside != "" {
			c.certificate, c.doubtful = nil, false
			r.dropped++
		}
		return c.aside != ""
	})
}

// enter makes cases the round's, giving a blank certificate to each that is new to it.
func (r *round) enter(cases []*track) {
	for _, c := range cases {
		if c.certificate == nil {
			c.startCertificates()
		}
	}
	r.tracks, r.stale = cases, false
}

// startCertificates gives the case and each of its strict graders a blank certificate.
func (c *track) startCertificates() {
	c.certificate = &certificate{rho: c.rho}
	for _, g := range c.strict {
		g.certificate = &certificate{grader: g.name, rho: g.rho, log: math.Log(strictHandicap)}
	}
}

// certificates returns the case's own certificate, and then those of its strict graders.
func (c *track) certificates() []*certificate {
	all := []*certificate{c.certificate}
	for _, g := range c.strict {
		all = append(all, g.certificate)
	}
	return all
}

// proved reports whether all of the case's certificates are proved. Since all must be, they need no correction.
func (c *track) proved(alpha float64) bool {
	unproved := func(g *strictGrader) bool { return !g.certificate.proves(alpha) }
	return c.certificate.proves(alpha) && !slices.ContainsFunc(c.strict, unproved)
}

// bets returns the next bet for each of the case's certificates, and whether an unproved one wants the full set run.
func (c *track) bets(alpha float64) (bets []bet, paired bool) {
	bets = []bet{c.bet()}
	paired = bets[0].paired && !c.certificate.proves(alpha)
	for _, g := range c.strict {
		b := g.bet()
		bets = append(bets, b)
		// Until the full set has run, a grader that it fails as often cannot be told from one that has got worse.
		unmatched := g.looksWorse() && g.full.graded() < g.small.graded()/2+10
		if !g.certificate.proves(alpha) && (b.paired || unmatched) {
			paired = true
		}
	}
	return bets, paired
}

// settleBets scores a step. If the full set ran, its failures count for every certificate.
func (c *track) settleBets(bets []bet, candidate, full result) {
	for i, t := range c.certificates() {
		b := bets[i]
		b.paired = full.id != 0
		t.add(b, candidate, full)
	}
}

// advanceRounds opens, runs and ends rounds. It reports whether to call it again at once.
func (s *Search) advanceRounds() bool {
	if slices.ContainsFunc(s.tracks, func(c *track) bool { return c.searching }) {
		return false
	}
	if s.round != nil && !s.round.stale {
		s.runRound()
		return s.round.stale
	}
	if len(s.awaiting) > 0 {
		return false
	}
	if s.round != nil {
		s.round.drop()
	}
	if s.revisit(beforeRound) {
		return false
	}
	if s.supported == nil {
		s.fixSupport()
	}
	target := s.target()
	var covered []*track
	for _, c := range s.tracks {
		if c.aside == "" && c.differs(target, s.full) {
			covered = append(covered, c)
		}
	}
	switch {
	case len(covered) > 0 && s.round != nil && s.round.set == target:
		s.round.enter(covered)
		return true
	case len(covered) == 0 && s.revisit(beforeCertificate):
		return false
	case len(covered) == 0 || s.rounds == maxRounds:
		s.finished = true
		return false
	}
	// A round that fails spends its share, so settle any doubt first.
	doubts := false
	for _, c := range covered {
		if harmed := c.adopt(target); c.checked != target && (harmed || c.belief().worse > 0.1) {
			c.checked, doubts = target, true
			s.screen(c)
		}
	}
	if doubts {
		return true
	}

	s.rounds++
	s.round = &round{set: target}
	for _, c := range s.tracks {
		c.certificate, c.doubtful = nil, false
	}
	s.round.enter(covered)
	return true
}

// runRound gives a step to each case that needs one, and ends the search when none does.
func (s *Search) runRound() {
	alpha := s.alpha()
	var open []*track
	doubts := false
	for _, c := range s.round.tracks {
		if !c.proved(alpha) {
			open = append(open, c)
			doubts = doubts || c.doubtful
		}
	}
	if len(open) == 0 && len(s.awaiting) == 0 && !s.revisit(beforeCertificate) {
		s.finished, s.certified = true, true
	}
	// While a case looks likely to sink the round, trials of the others would be wasted.
	for _, c := range open {
		if !c.busy && (c.doubtful || !doubts) {
			s.certifyStep(c)
		}
	}
}

func (s *Search) certifyStep(c *track) {
	bets, paired := c.bets(s.alpha())
	then := func(candidate, full result) {
		c.settleBets(bets, candidate, full)
		s.review(c)
	}
	if paired {
		s.pair(c, Certify, s.round.set, s.full, then)
	} else {
		s.one(c, Certify, s.round.set, func(r result) { then(r, result{}) })
	}
}

// review sends a case back to the search if its latest step calls for that.
func (s *Search) review(c *track) {
	alpha := s.alpha()
	c.doubtful = false
	// With only harmful units missing there is no larger set to search, but the full one to compare with.
	searchable := c.differs(c.base, c.top)
	if c.proved(alpha) {
		if searchable && (c.looksDearer() || c.lacksPrices()) {
			c.costDoubted = c.looksDearer()
			s.screen(c)
			s.round.stale = true
		}
		return
	}
	b := c.belief()
	open := !c.certificate.proves(alpha)
	hopeless := open && c.hopeless(alpha)
	shortfall := c.hopelessGrader(alpha)
	switch {
	case s.lossy(c):
		s.screen(c)
	case hopeless && max(c.small.rate(0.5, 1), c.full.rate(0.5, 1)) < usable,
		open && !searchable && believe(c.small, c.full).low >= sureLow:
		c.setAside(lowReason())
	case hopeless:
		c.condemned = true
		s.screen(c)
	case shortfall != nil:
		c.shortfall = shortfall
		s.screen(c)
	case open && searchable && (b.worse >= 0.95 && c.mayHunt() || b.low >= sureLow):
		s.screen(c)
	default:
		c.doubtful = b.worse > 0.25 && c.certificate.candidate.total() < 40 || c.graderLooksWorse(alpha)
		return
	}
	s.round.stale = true
}

// hopeless reports whether a case's certificate is not worth more trials: the
// trials put the candidate clearly in the lower half of the margin, or
// it has had over twice the steps that the least usable case should need,
// and more to make up for lost trials.
func (c *track) hopeless(alpha float64) bool {
	t := c.certificate
	steps := 20 - 2.5*math.Log(alpha)/kelly(c.rho, usable, usable).growth
	if float64(t.candidate.total()) > min(steps+10*float64(t.candidate.Lost), 3*steps) {
		return true
	}
	if t.candidate.graded() < 10 || c.full.graded() < 10 {
		return false
	}
	candidate := t.candidate.Tally
	if candidate.Lost >= mostLost { // too many to be accidents, so they will go on counting as failures
		candidate.Fail += candidate.Lost
	}
	x := candidate.rate(0.5, 1)
	y := c.full.rate(0.5, 1)
	mid := (1 + c.rho) / 2
	variance := x*(1-x)/float64(candidate.graded()) + mid*mid*y*(1-y)/float64(c.full.graded())
	return x+2.5*math.Sqrt(variance) < mid*y
}

// bet chooses a case's next bet from all that has been seen of it. The arms'
// rates are drawn towards each other, since a set worth certifying does about as
// well as the full one, and lost trials are expected to go on as they have.
func (c *track) bet() bet {
	pooled := c.small.Plus(c.large).rate(0.92, 16)
	lost := float64(c.all.Lost) / float64(c.all.total()+20)
	x := c.small.rate(pooled, 20)
	y := c.full.rate(pooled, 20)
	return bestBet(c.rho, x*(1-lost), y*(1-lost)+lost)
}

func (s *Search) fixSupport() {
	s.supported = make([][]*track, len(s.full))
	s.unstarted = setOf(len(s.full), func(u int) bool {
		unit := s.problem.Units[u]
		return unit.Program && !slices.ContainsFunc(s.tracks, func(c *track) bool { return c.reached[unit.Path] })
	})
	for _, c := range s.tracks {
		for _, u := range c.order {
			if c.supports(u, s.problem.Units[u]) {
				s.supported[u] = append(s.supported[u], c)
			}
		}
	}
}

// target returns the set that prune would write if it were certified.
func (s *Search) target() set {
	return setOf(len(s.full), func(u int) bool {
		switch {
		case s.fixed.has(u), s.confirmed(u, Keep), s.restored[u] != nil, s.blocker(u) != nil:
			return true
		case s.problem.Units[u].UnrunCover != "":
			return true
		case s.confirmed(u, Harmful):
			return false
		case s.unstarted.has(u):
			return true
		}
		return !s.problem.CutUntested && len(s.supported[u]) == 0
	})
}
