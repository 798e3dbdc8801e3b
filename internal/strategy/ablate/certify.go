package ablate

import (
	"math"
	"slices"
)

// A round is an attempt to certify one set. The round pauses while any case is searching. If the search leaves the set
// unchanged, the round continues with the evidence that it has.
type round struct {
	set     set
	tracks  []*track
	dropped int // cases that took part and were set aside
	// stale means that a case went back to the search, so the set or the cases may have changed.
	stale bool
}

// alpha returns the error rate at which every case of the round must pass.
func (s *Search) alpha() float64 { return roundAlpha(s.rounds, s.round.dropped) }

// drop removes from the round the cases that have been set aside.
func (r *round) drop() {
	r.tracks = slices.DeleteFunc(r.tracks, func(c *track) bool {
		if c.aside != "" {
			c.leaveRound()
			r.dropped++
		}
		return c.aside != ""
	})
}

// enter makes cases the round's cases. A case that is new to the round gets blank certificates.
func (r *round) enter(cases []*track) {
	for _, c := range cases {
		if c.certificate == nil {
			c.startCertificates()
		}
	}
	r.tracks = cases
	r.stale = false
}

// leaveRound discards the case's state in the current round.
func (c *track) leaveRound() {
	c.certificate = nil
	c.doubtful = false
	c.unreviewed = false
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

// proved reports whether all of the case's certificates are proved. Because every one must pass, they need no
// correction for multiple tests.
func (c *track) proved(alpha float64) bool {
	unproved := func(g *strictGrader) bool { return !g.certificate.proves(alpha) }
	return c.certificate.proves(alpha) && !slices.ContainsFunc(c.strict, unproved)
}

// bets returns the next bet for each of the case's certificates. paired reports whether an unproved certificate needs
// a trial of the full set too.
func (c *track) bets(alpha float64) (bets []bet, paired bool) {
	bets = []bet{c.bet()}
	paired = bets[0].paired && !c.certificate.proves(alpha)
	for _, g := range c.strict {
		b := g.bet()
		bets = append(bets, b)
		// Without enough trials of the full set, a grader that fails as often with both sets looks like a grader that got
		// worse.
		unmatched := g.looksWorse() && g.onFull.graded() < g.onCandidate.graded()/2+10
		if !g.certificate.proves(alpha) && (b.paired || unmatched) {
			paired = true
		}
	}
	return bets, paired
}

// settleBets scores one step in each of the case's certificates. If the full set ran, its failure counts in all of
// them.
func (c *track) settleBets(bets []bet, candidate, full result) {
	for i, t := range c.certificates() {
		b := bets[i]
		b.paired = full.id != 0
		t.add(b, candidate, full)
	}
}

// advanceRounds opens, runs and ends rounds. It reports whether the caller should call it again at once.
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
	if s.steer() {
		return true
	}
	if !s.screening {
		s.startScreening()
		return true
	}
	if s.round != nil {
		s.round.drop()
		s.dropWatches()
	}
	if s.revisit(beforeRound) {
		return false
	}
	if s.supported == nil {
		s.fixSupport()
		return true
	}
	target := s.target()
	var covered []*track
	for _, c := range s.tracks {
		if c.aside == "" && !c.pooled && c.differs(target, s.full) {
			covered = append(covered, c)
		}
	}
	testable := len(covered) > 0 || slices.ContainsFunc(s.watches, func(w *watch) bool { return w.needsCertificate(target) })
	switch {
	case testable && s.round != nil && s.round.set == target:
		s.round.enter(covered)
		s.enterWatches()
		return true
	case !testable && s.revisit(beforeCertificate):
		return false
	case !testable || s.rounds == maxRounds:
		s.finished = true
		return false
	}
	// A round that fails still spends its share of alpha, so screen any doubtful case on the target first.
	doubts := false
	for _, c := range covered {
		harmed := c.adopt(target)
		if c.checked != target && (harmed || c.belief().worse > 0.1) {
			c.checked = target
			doubts = true
			s.screen(c)
		}
	}
	if doubts {
		return true
	}

	s.rounds++
	s.round = &round{set: target}
	for _, c := range s.tracks {
		c.leaveRound()
	}
	for _, w := range s.watches {
		w.certificate = nil
	}
	s.round.enter(covered)
	s.enterWatches()
	return true
}

// runRound starts a step for each case that is not yet proved, and ends the search when all are proved.
func (s *Search) runRound() {
	if s.runSharedRound() {
		return
	}
	alpha := s.alpha()
	var open []*track
	doubts := false
	for _, c := range s.round.tracks {
		if !c.proved(alpha) {
			open = append(open, c)
			doubts = doubts || c.doubtful
		}
	}
	if len(open) == 0 && len(s.awaiting) == 0 {
		rechecking := s.revisit(beforeCertificate)
		if !rechecking {
			s.finished = true
			s.certified = true
		}
	}
	// While one case looks likely to fail the round, trials of the other cases would be wasted.
	for _, c := range open {
		if !c.busy && (c.doubtful || !doubts) {
			s.certifyStep(c)
		}
	}
}

// certifyStep runs the round's set once on a case, with the full set if the bets need it, and scores the step.
func (s *Search) certifyStep(c *track) {
	bets, paired := c.bets(s.alpha())
	then := func(candidate, full result) {
		c.settleBets(bets, candidate, full)
		s.review(c)
	}
	if paired {
		s.runPair(c, Certify, s.round.set, s.full, then)
	} else {
		s.runOne(c, Certify, s.round.set, func(r result) { then(r, result{}) })
	}
}

// review sends a case back to the search if its latest step calls for that.
func (s *Search) review(c *track) {
	alpha := s.alpha()
	c.doubtful = false
	// If the candidate lacks only harmful units, it equals the reference set and there is nothing to search. The full set
	// is still there to compare with.
	searchable := c.differs(c.candidate, c.reference)
	if c.proved(alpha) {
		if searchable && (c.looksCostlier() || c.lacksPrices()) {
			c.costDoubted = c.looksCostlier()
			s.screen(c)
			s.round.stale = true
		}
		return
	}
	b := c.belief()
	open := !c.certificate.proves(alpha)
	hopeless := open && c.hopeless(alpha)
	shortfall := c.hopelessGrader(alpha)
	bothRatesLow := max(c.onCandidate.rate(0.5, 1), c.onFull.rate(0.5, 1)) < usable
	worthHunting := b.worse >= 0.95 && c.mayHunt()
	switch {
	case s.losesTooMany(c):
		s.screen(c)
	case hopeless && bothRatesLow,
		open && !searchable && believe(c.onCandidate, c.onFull).low >= sureLow:
		c.setAside(lowReason())
	case hopeless:
		c.mustGrow = true
		s.screen(c)
	case shortfall != nil:
		c.shortfall = shortfall
		s.screen(c)
	case open && searchable && (worthHunting || b.low >= sureLow):
		s.screen(c)
	default:
		looksWorseEarly := b.worse > 0.25 && c.certificate.candidate.total() < 40
		c.doubtful = looksWorseEarly || c.graderLooksWorse(alpha)
		return
	}
	s.round.stale = true
}

// hopeless reports whether a case's certificate is not worth more trials. That is so when the trials put the candidate
// clearly in the lower half of the margin. It is also so when the certificate has had over twice the steps that a case
// with the lowest usable pass rate should need, plus an allowance for lost trials.
func (c *track) hopeless(alpha float64) bool {
	t := c.certificate
	steps := 20 - 2.5*math.Log(alpha)/kelly(c.rho, usable, usable).growth
	if float64(t.candidate.total()) > min(steps+10*float64(t.candidate.Lost), 3*steps) {
		return true
	}
	if t.candidate.graded() < 10 || c.onFull.graded() < 10 {
		return false
	}
	candidate := t.candidate.Tally
	if candidate.Lost >= lostTrialLimit { // too many to be accidents, so they will go on counting as failures
		candidate.Fail += candidate.Lost
	}
	x := candidate.rate(0.5, 1)
	y := c.onFull.rate(0.5, 1)
	mid := (1 + c.rho) / 2
	variance := x*(1-x)/float64(candidate.graded()) + mid*mid*y*(1-y)/float64(c.onFull.graded())
	return x+2.5*math.Sqrt(variance) < mid*y
}

// bet chooses a case's next bet from all of its trials so far. The estimates of the two rates are shrunk towards each
// other, since a set worth certifying does about as well as the full set. Trials are expected to be lost at the same
// rate as before.
func (c *track) bet() bet {
	pooled := c.onCandidate.Plus(c.onReference).rate(0.92, 16)
	lost := float64(c.all.Lost) / float64(c.all.total()+20)
	x := c.onCandidate.rate(pooled, 20)
	y := c.onFull.rate(pooled, 20)
	return bestBet(c.rho, x*(1-lost), y*(1-lost)+lost)
}

// fixSupport records which cases can support the cut of each unit, and which hooks and servers have never started.
func (s *Search) fixSupport() {
	s.supported = make([][]*track, len(s.full))
	s.watched = make([][]*watch, len(s.full))
	for _, w := range s.watches {
		for _, u := range w.own {
			if w.supports(u, s.problem.Units[u]) {
				s.watched[u] = append(s.watched[u], w)
			}
		}
	}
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
		holder := s.holder(u)
		switch {
		case s.fixed.has(u), s.confirmed(u, Keep), s.restored[u] != nil, s.blocker(u) != nil:
			return true
		case s.problem.Units[u].UnrunCover != "", holder != nil && holder.aside == oftenLost:
			return true
		case s.confirmed(u, Harmful):
			return false
		case s.unstarted.has(u), holder != nil:
			return true
		}
		return !s.problem.CutUntested && !s.isSupported(u)
	})
}
