package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A family tests several claims on the same trials. In each trial a coin decides, for each unit under test, whether the set has it.
//
// The claims share one allocation of alpha by the e-Holm procedure (Hartog and Lei, 2025). A claim is proved when its e-value
// reaches 1/α plus all that the other unproved claims, abandoned or not, lack of 1/α. If a false claim is the first to do so,
// the mean e-value of the false claims has reached 1/α, and that mean is an e-process too. The allocation is refunded only
// if every claim is proved.
type family struct {
	tests []*coinTest
	base  set // what every trial has, besides the units that are proved to be needed
	alpha float64
	// hunted means that the family tests a unit that a pursuit located, and not the watches' own units.
	hunted bool
}

// A coinTest tests the claim that a rule grader is broken less often with a unit (Keep), or more often (Harmful).
//
// It bets on the coin, having seen the outcome. With q the predicted chance of that outcome on each side, the factor is
// 2·q(the coin's side) / (q(with) + q(without)). If the unit has no effect, the outcome says nothing about the coin, and the
// factor has mean 1. Nothing else is assumed, so neither drift nor graders that fail together can break the test.
type coinTest struct {
	claim
	watch         *watch
	with, without side
	log           float64 // the logarithm of the e-value
	// streak counts the latest trials without the unit that all followed the rule, as when a twin of the unit has been kept.
	streak    int
	abandoned bool
	tasks     []*track // the cases whose trials count
}

func newCoinTest(w *watch, cl claim) *coinTest {
	return &coinTest{claim: cl, watch: w, tasks: w.tasks()}
}

// add scores a trial. has is the coin.
func (t *coinTest) add(has bool, r result) {
	outcome := t.watch.outcome(r)
	if has && t.verdict == Harmful {
		outcome = t.watch.outcomeInTime(r)
	}
	onBetter := has == (t.verdict == Keep)
	better, worse := t.predict()
	broken := outcome == spec.Fail
	if t.isUnknown(outcome) {
		broken = onBetter
	}
	mine := chance(worse, broken)
	if onBetter {
		mine = chance(better, broken)
	}
	t.log += math.Log(2 * mine / (chance(better, broken) + chance(worse, broken)))

	if has {
		t.with.count(r.id, outcome)
		return
	}
	t.without.count(r.id, outcome)
	switch outcome {
	case spec.Pass:
		t.streak++
	case spec.Fail:
		t.streak = 0
	}
}

// isUnknown reports whether an outcome is scored the worse way. A unit is not harmful because it makes its rule apply.
func (t *coinTest) isUnknown(o spec.Outcome) bool {
	if o == spec.DidNotApply {
		return t.verdict == Harmful
	}
	return !isGraded(o)
}

// sides returns the trials of the side that the claim says is better, and those of the other side.
func (t *coinTest) sides() (better, worse Tally) {
	if t.verdict == Harmful {
		return t.without.Tally, t.with.Tally
	}
	return t.with.Tally, t.without.Tally
}

// predict returns the chance that the next trial of each side is scored as broken. The better side's is never the higher.
func (t *coinTest) predict() (better, worse float64) {
	const weight = 4
	high := 0.8
	low := 0.2
	if t.verdict == Keep {
		high = hinted(high, t.watch.Hint.With)
		low = hinted(low, t.watch.Hint.Without)
	}
	onBetter, onWorse := t.sides()
	both := onBetter.Plus(onWorse)
	applies := float64(both.graded()+weight) / float64(both.total()+weight)
	unknown := both.Lost
	if t.verdict == Harmful {
		unknown += both.DidNotApply
	}
	better = applies*(1-onBetter.rate(high, weight)) + float64(unknown)/float64(both.total()+weight)
	worse = applies * (1 - onWorse.rate(low, weight))
	return min(better, worse), worse
}

// isCurrent reports whether the unit still seems to matter, now that other units may have been kept.
func (t *coinTest) isCurrent() bool { return t.verdict == Harmful || t.streak == 0 }

// isFutile reports whether more trials are not worth their price.
func (t *coinTest) isFutile() bool {
	const most, smallestGap = 200, 0.2
	better, worse := t.sides()
	if better.total()+worse.total() >= most || t.verdict == Keep && t.streak >= 7 {
		return true
	}
	x, xError := better.estimate()
	y, yError := worse.estimate()
	return t.log < 1 && x-y+1.5*math.Hypot(xError, yError) < smallestGap
}

// testOwnUnits starts a family that tests the missing units of some watches for help, and those of others for harm.
func (s *Search) testOwnUnits(helped, harmed []*watch) {
	var tests []*coinTest
	add := func(w *watch, v Verdict) {
		for _, u := range w.ownMissing(s.candidate) {
			tests = append(tests, newCoinTest(w, claim{u, v}))
		}
	}
	for _, w := range helped {
		w.tries++
		add(w, Keep)
	}
	for _, w := range harmed {
		w.accused = true
		add(w, Harmful)
	}
	s.startFamily(tests, s.candidate)
}

func (s *Search) startFamily(tests []*coinTest, base set) {
	parts := 3
	if len(tests) > maxOwnSuspects || s.problem.Focused {
		parts = 2
	}
	s.family = &family{tests: tests, base: base, alpha: s.alphaBudget.allocate(parts)}
}

// advanceFamily records what the family has proved, and then orders its next batch or ends it.
func (s *Search) advanceFamily() {
	f := s.family
	for s.proveOne(f) {
	}
	var open []*coinTest
	var tossed []int
	abandoned := 0
	for _, t := range s.unproved(f) {
		t.abandoned = t.abandoned || t.isFutile()
		if t.abandoned {
			abandoned++
			continue
		}
		open = append(open, t)
		if !slices.Contains(tossed, t.unit) {
			tossed = append(tossed, t.unit)
		}
	}
	if len(open) == 0 {
		s.endFamily(f)
		return
	}
	// A test that will be proved if the other open tests are has no need of trials of its own.
	enough := threshold(f.alpha / float64(1+abandoned))
	behind := slices.DeleteFunc(slices.Clone(open), func(t *coinTest) bool { return t.log >= enough && t.isCurrent() })
	if len(behind) == 0 {
		behind = open
	}
	var tasks []*track
	for _, t := range behind {
		tasks = addCases(tasks, t.tasks)
	}
	for range batchSize(len(behind)) {
		s.toss(drawCase(s.rng, tasks), tossed, open)
	}
}

// toss orders a trial of case c in which a coin decides on each of the tossed units.
func (s *Search) toss(c *track, tossed []int, open []*coinTest) {
	base := s.family.base
	var heads []int
	for _, u := range tossed {
		if s.rng.Uint64()&1 == 1 {
			heads = append(heads, u)
		}
	}
	units := base.without(tossed...).with(heads...)
	s.sharing = Confirm
	s.runOne(c, Confirm, units, func(r result) {
		for _, t := range open {
			if slices.Contains(t.tasks, c) {
				t.add(units.has(t.unit), r)
			}
		}
		// To a watch that has no stake in the family, the trial is much like one of the candidate.
		for _, w := range s.watches {
			as := otherSet
			if w.tries == 0 && w.misses == 0 && !w.helped && !w.accused && !s.family.hunted {
				as = candidateSet
			}
			w.observe(c, r, as)
		}
	})
}

// unproved returns the family's tests whose claims are not confirmed.
func (s *Search) unproved(f *family) []*coinTest {
	return slices.DeleteFunc(slices.Clone(f.tests), func(t *coinTest) bool { return s.confirmed(t.unit, t.verdict) })
}

// proveOne confirms one claim that has reached its threshold, and reports whether there was one.
// A needed unit is in every later trial, so that of two units that can replace each other just one is kept.
func (s *Search) proveOne(f *family) bool {
	unproved := s.unproved(f)
	goal := 1 / f.alpha
	for _, t := range unproved {
		goal += max(1/f.alpha-math.Exp(t.log), 0)
	}
	for _, t := range unproved {
		if t.abandoned || !t.isCurrent() || math.Exp(t.log) < goal {
			continue
		}
		s.claims[t.claim] = t.watch.evidence(t.with, t.without)
		if t.verdict == Keep {
			f.base = f.base.with(t.unit)
		}
		return true
	}
	return false
}

func (s *Search) endFamily(f *family) {
	s.family = nil
	if len(s.unproved(f)) == 0 {
		s.alphaBudget.refund(f.alpha)
	}
	for _, t := range f.tests {
		t.watch.forgetCandidate()
	}
	for _, t := range f.tests {
		w := t.watch
		switch {
		case t.verdict == Harmful:
		case s.confirmed(t.unit, Keep) && f.hunted:
			w.tries = 0
		case s.confirmed(t.unit, Keep):
			w.helped = true
			w.carried = t.with.Tally
		case f.hunted:
			w.misses++
		}
	}
}
