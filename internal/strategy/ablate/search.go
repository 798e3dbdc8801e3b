package ablate

import (
	"math/rand/v2"
	"strconv"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Search is the keep-or-cut strategy. It makes every decision, and numbers
// every order, inside New or Observe; Next only hands the orders out.
type Search struct {
	problem Problem
	full    set
	fixed   set // the units that every arm has
	tracks  []*track
	rng     *rand.PCG // orders the trials of a pair

	names    map[set]string    // the arm name of each set that has run
	sets     map[string]set    // the inverse of names, without Full
	repeats  map[spec.Cell]int // the number of orders for each cell
	queue    []spec.Order      // not yet handed out
	awaiting []trial           // not yet observed
	issued   int

	alphaBudget alphaBudget
	claims      map[claim]Evidence   // confirmed
	confirming  map[claim][]func()   // under test, with the cases that wait for the result
	restored    map[int]*restoration // units put back unproven

	watches   []*watch
	candidate set      // the smaller set that the watches are testing
	sharing   string   // the stage of the batch of shared trials in flight, or ""
	family    *family  // the claims under test on shared trials, or nil
	pursuit   *pursuit // the hunt that a watch is on, or nil
	surveyed  bool     // every case has shown which rule graders it exercises
	screening bool     // the cases have begun their own screening, which waits for the watches'

	// supported holds, for each unit, the cases that can support its cut. It is
	// fixed once screening ends, so that a late sighting cannot change the set under test.
	supported [][]*track
	// watched is the same for rule graders.
	watched [][]*watch
	// unstarted holds the hooks and servers that no trial had started when screening ended.
	unstarted set
	round     *round // the latest, or nil
	rounds    int

	edit *editTest // set only if the problem has an Edit

	finished, certified bool
}

// A trial is an order that has been issued and not yet observed.
type trial struct {
	step *step
	slot int // its index in step.results
	set  set
	id   int
}

// A step is the one or two trials that a case waits for before its next decision.
type step struct {
	track   *track
	results [2]result
	left    int               // the number of trials not yet observed
	then    func(a, b result) // called when left reaches 0
}

// New starts a search. It does not change p.
func New(p Problem) *Search {
	if !(p.Margin > 0 && p.Margin < 1) {
		p.Margin = DefaultMargin
	}
	n := len(p.Units)
	s := &Search{
		problem:     p,
		full:        setOf(n, func(int) bool { return true }),
		rng:         rand.NewPCG(p.Seed, 0),
		names:       map[set]string{},
		sets:        map[string]set{},
		repeats:     map[spec.Cell]int{},
		alphaBudget: newAlphaBudget(),
		claims:      map[claim]Evidence{},
		confirming:  map[claim][]func(){},
		restored:    map[int]*restoration{},
	}
	s.fixed = s.full
	for i := range p.Cases {
		c := newTrack(p, i)
		s.tracks = append(s.tracks, c)
		s.fixed = s.fixed.without(c.order...)
	}
	for _, c := range s.tracks {
		c.candidate = s.fixed
		c.reference = s.full
	}
	s.candidate = s.fixed
	if p.Edit != nil {
		s.startEdit()
		s.advance()
		return s
	}
	s.watches = newWatches(p, s.tracks)
	if s.focused() {
		s.startFocus()
	}
	s.advance()
	return s
}

// focused reports whether the search has just two arms, and only cases to compare them on.
func (s *Search) focused() bool {
	return s.problem.Focused && len(s.problem.Units) == 1 && len(s.watches) == 0
}

// Next implements [spec.Strategy].
func (s *Search) Next() (spec.Order, bool) {
	if len(s.queue) == 0 {
		return spec.Order{}, false
	}
	o := s.queue[0]
	s.queue = s.queue[1:]
	return o, true
}

// Observe implements [spec.Strategy].
func (s *Search) Observe(o spec.Observation) {
	if len(s.awaiting) == 0 {
		return
	}
	t := s.awaiting[0]
	s.awaiting = s.awaiting[1:]

	c := t.step.track
	r := result{Observation: o, id: t.id}
	c.observe(r, t.set, s.full)

	t.step.results[t.slot] = r
	t.step.left--
	if t.step.left == 0 {
		c.busy = false
		t.step.then(t.step.results[0], t.step.results[1])
		s.advance()
	}
}

// advance makes the decisions that depend on all cases, such as opening a round or ending the search.
func (s *Search) advance() {
	if s.edit != nil {
		s.advanceEdit()
		return
	}
	if s.focused() {
		s.advanceFocus()
		return
	}
	if len(s.awaiting) == 0 {
		s.sharing = ""
	}
	for !s.finished && s.sharing == "" && s.advanceRounds() {
	}
}

// Kept reports, for each unit, whether an arm has the unit. It returns nil for an arm that was never issued.
func (s *Search) Kept(arm string) []bool {
	units, ok := s.sets[arm]
	if arm == Full {
		units, ok = s.full, true
	}
	if !ok {
		return nil
	}
	kept := make([]bool, len(units))
	for u := range kept {
		kept[u] = units.has(u)
	}
	return kept
}

// runOne orders one trial of a set, and calls then with the result.
func (s *Search) runOne(c *track, stage string, units set, then func(result)) {
	st := &step{track: c, left: 1, then: func(r, _ result) { then(r) }}
	s.issue(stage, trial{step: st, set: units})
}

// runPair orders one trial of each set, back to back. A coin flip decides which trial starts first; the tests for keep
// and harmful depend on that randomisation.
func (s *Search) runPair(c *track, stage string, a, b set, then func(a, b result)) {
	st := &step{track: c, left: 2, then: then}
	first := trial{step: st, slot: 0, set: a}
	second := trial{step: st, slot: 1, set: b}
	if s.rng.Uint64()&1 == 1 {
		first, second = second, first
	}
	s.issue(stage, first)
	s.issue(stage, second)
}

// runUntilGraded runs a set until outcome says that a trial passed or failed, and calls then with the answer. If the
// case loses too many trials, then is never called and the case returns to screening.
func (s *Search) runUntilGraded(c *track, stage string, units set, outcome func(result) spec.Outcome, then func(pass bool)) {
	s.runOne(c, stage, units, func(r result) {
		switch o := outcome(r); {
		case isGraded(o):
			then(o == spec.Pass)
		case isGraded(r.Outcome): // only the grader in question could not tell
			then(false)
		case s.losesTooMany(c):
			s.screen(c)
		default:
			s.runUntilGraded(c, stage, units, outcome, then)
		}
	})
}

func caseOutcome(r result) spec.Outcome { return r.Outcome }

func (s *Search) issue(stage string, t trial) {
	c := t.step.track
	c.busy = true
	c.stage = stage
	cell := c.Cell(s.name(t.set))
	s.repeats[cell]++
	s.issued++
	t.id = s.issued
	s.awaiting = append(s.awaiting, t)
	s.queue = append(s.queue, spec.Order{
		ID: s.issued, Cell: cell, Repeat: s.repeats[cell],
		Step: stage, Fresh: stage == Confirm || stage == Certify,
	})
}

// name returns the arm name of a set, and gives the set a name if it has none.
func (s *Search) name(units set) string {
	name, ok := s.names[units]
	switch {
	case ok:
		return name
	case units == s.full:
		name = Full
	default:
		name = "set-" + strconv.Itoa(len(s.sets)+1)
		s.sets[name] = units
	}
	s.names[units] = name
	return name
}
