package ablate

import (
	"math"
	"slices"
)

// A shared trial is run for the watches, and each of them reads it. Shared trials go out in batches, and the search
// decides nothing while a batch is in flight.

// maxBatch is the most steps in a batch. A larger batch would keep more jobs busy, and run further past an answer.
const maxBatch = 8

// batchSize returns the number of steps in a batch that serves so many open questions.
func batchSize(open int) int { return min(2*open, maxBatch) }

// maxSurveyTrials is the number of trials of each case that are spent on waiting for a rule grader to apply.
const maxSurveyTrials = 8

// share orders one shared trial of the candidate or of the full set.
func (s *Search) share(c *track, units set) {
	s.sharing = Screen
	s.runOne(c, Screen, units, func(r result) { s.spread(c, units, r) })
}

// spread gives every watch a trial of case c.
func (s *Search) spread(c *track, units set, r result) {
	as := otherSet
	switch units {
	case s.full:
		as = fullSet
	case s.candidate:
		as = candidateSet
	}
	for _, w := range s.watches {
		w.observe(c, r, as)
	}
}

// steer takes the next step of screening, locating or confirming for the watches. It reports false if every watch is
// content with the candidate. No trial may be in flight.
func (s *Search) steer() bool {
	switch {
	case len(s.watches) == 0:
		return false
	case s.family != nil:
		s.advanceFamily()
		return true
	case s.pursuit != nil:
		s.advancePursuit()
		return true
	}
	s.updateCandidate()
	return s.survey() || s.triage() || s.screenPool()
}

// updateCandidate makes the watches' candidate hold every unit that is known to stay.
func (s *Search) updateCandidate() {
	candidate := setOf(len(s.full), func(u int) bool { return s.fixed.has(u) || s.confirmed(u, Keep) || s.restored[u] != nil })
	if s.supported != nil {
		candidate = s.target()
	}
	if candidate == s.candidate {
		return
	}
	s.candidate = candidate
	// The new units may have mended whatever looked bad. What looked good is kept as an estimate.
	for _, w := range s.watches {
		w.short = false
		carried := w.carried
		onCandidate, _ := w.sums()
		if w.odds(onCandidate) < sureFine {
			w.forgetCandidate()
			w.carried = carried
		}
		for i, t := range w.tallies {
			if t.candidate.Fail > t.candidate.Pass {
				w.tallies[i].candidate = Tally{}
			}
		}
	}
	for _, c := range s.tracks {
		if c.pooled {
			c.follow(candidate)
		}
	}
}

// survey runs each case with both sets, to learn which rule graders it exercises. It reports whether it ordered a trial.
func (s *Search) survey() bool {
	if s.surveyed {
		return false
	}
	for _, cases := range byAgent(s.tracks) {
		unseen := slices.ContainsFunc(s.watches, func(w *watch) bool { return w.cases[0] == cases[0] && len(w.tasks()) == 0 })
		undelivered := s.awaitsRuleDelivery(cases)
		for _, c := range cases {
			switch {
			case c.all.Lost >= lostTrialLimit:
			case c.onFull.graded() == 0, unseen && c.all.graded() < maxSurveyTrials:
				s.share(c, s.candidate)
				s.share(c, s.full)
			case undelivered && c.onFull.graded() < maxDeliveryTrials:
				s.share(c, s.full)
			}
		}
	}
	s.surveyed = len(s.awaiting) == 0
	return !s.surveyed
}

// awaitsRuleDelivery reports whether a rule grader names a unit that loads on demand, and has not yet been seen to.
func (s *Search) awaitsRuleDelivery(cases []*track) bool {
	for _, w := range s.watches {
		if w.cases[0] != cases[0] || w.LacksExamples {
			continue
		}
		for _, u := range w.ownMissing(s.candidate) {
			if w.names.has(u) && !w.supports(u, s.problem.Units[u]) {
				return true
			}
		}
	}
	return false
}

// triage does what the watches need most: more trials, then tests of their own units, then a repair.
// It reports whether it did anything.
func (s *Search) triage() bool {
	s.findSpots()
	needs := map[need][]*watch{}
	for _, w := range s.watches {
		// A grader may begin to apply once a unit is back, or once a bad spell is over.
		if w.aside == seldomApplies && s.supported == nil && len(w.tasks()) > 0 {
			w.aside = ""
		}
		if w.isActive(s.candidate) {
			n := s.assess(w)
			needs[n] = append(needs[n], w)
		}
	}
	switch {
	case len(needs[candidateTrials]) > 0:
		s.sample(needs[candidateTrials], s.candidate)
	case len(needs[helpTest])+len(needs[harmTest]) > 0:
		s.testOwnUnits(needs[helpTest], needs[harmTest])
	case len(needs[fullTrials]) > 0:
		s.sample(needs[fullTrials], s.full)
	case len(needs[repair]) > 0:
		s.repairSome(needs[repair])
	default:
		return len(needs[reassessment]) > 0
	}
	return true
}

// sample orders a batch of trials of one set, on the cases that exercise the watches and have had the fewest such trials.
func (s *Search) sample(watches []*watch, units set) {
	ordered := map[*track]int{}
	for step := range batchSize(len(watches)) {
		w := watches[step*len(watches)/batchSize(len(watches))]
		var best *track
		fewest := math.MaxInt
		for i, c := range w.cases {
			trials := w.tallies[i].candidate.total()
			if units == s.full {
				trials = w.tallies[i].full.total()
			}
			if w.tallies[i].applies() && trials+ordered[c] < fewest {
				best = c
				fewest = trials + ordered[c]
			}
		}
		ordered[best]++
		s.share(best, units)
	}
}

// findSpots gives a case a watch of its own if a rule grader's violations gather on it. A certificate is given on the
// average of a grader's cases, in which the other cases would hide a unit that just one of them needs.
func (s *Search) findSpots() {
	for _, w := range s.watches {
		if w.pool || w.parent != nil || w.aside != "" {
			continue
		}
		onCandidate, _ := w.sums()
		for i := range w.tallies {
			t := &w.tallies[i]
			if t.candidate.Fail < 2 || !gathers(t.candidate, onCandidate, t.spots) {
				continue
			}
			c := w.cases[i]
			isSpot := func(other *watch) bool { return other.parent == w && other.cases[0] == c && other.aside == "" }
			if slices.ContainsFunc(s.watches, isSpot) {
				continue
			}
			t.spots++
			// The trials that drew attention to the case were picked for being bad, so the spot starts without them.
			spot := newWatch(len(s.full), w.Rule, []*track{c})
			spot.parent = w
			spot.Hint = Hint{}
			spot.tallies = []caseTallies{{all: t.all, full: t.full}}
			s.watches = append(s.watches, spot)
		}
	}
}

// gathers reports whether one case's trials fit a third of the other cases' pass rate far better than they fit that rate.
// all includes the one case. Each earlier alarm raises the bar.
func gathers(one, all Tally, alarms int) bool {
	others := Tally{Pass: all.Pass - one.Pass, Fail: all.Fail - one.Fail}
	if others.Pass < 3 || others.Fail < 0 {
		return false
	}
	usual := others.rate(0.8, 3)
	logRatio := float64(one.Pass)*math.Log(1.0/3) + float64(one.Fail)*math.Log((1-usual/3)/(1-usual))
	return logRatio > 4*float64(1+alarms)
}
