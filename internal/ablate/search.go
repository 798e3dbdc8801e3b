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
	rho     float64 // 1 − margin
	full    set
	fixed   set // the units that every arm has
	tracks  []*track
	rng     *rand.PCG // orders the trials of a pair

	names    map[set]string
	sets     map[string]set
	repeats  map[spec.Cell]int
	queue    []spec.Order // not yet handed out
	awaiting []trial      // not yet observed
	issued   int

	purse      purse
	claims     map[claim]Evidence // confirmed
	confirming map[claim][]func() // under test, with the cases that wait for the result
	restored   map[int]*track     // units put back unproven, and for which case

	// supported holds, for each unit, the cases that can support its cut. It is
	// fixed once screening ends, so that a late sighting cannot change the set under test.
	supported [][]*track
	round     *round // the latest, or nil
	rounds    int

	finished, certified bool
}

// A trial is an order's place in a step: the one or two trials that a case waits for.
type trial struct {
	step *step
	slot int
	set  set
}

type step struct {
	track    *track
	outcomes [2]spec.Outcome
	left     int
	then     func(a, b spec.Outcome)
}

// New starts a search. It does not change p.
func New(p Problem) *Search {
	if !(p.Margin > 0 && p.Margin < 1) {
		p.Margin = DefaultMargin
	}
	n := len(p.Units)
	s := &Search{
		problem:    p,
		rho:        1 - p.Margin,
		full:       setOf(n, func(int) bool { return true }),
		rng:        rand.NewPCG(p.Seed, 0),
		names:      map[set]string{},
		sets:       map[string]set{},
		repeats:    map[spec.Cell]int{},
		purse:      newPurse(),
		claims:     map[claim]Evidence{},
		confirming: map[claim][]func(){},
		restored:   map[int]*track{},
	}
	s.fixed = s.full
	for i := range p.Cases {
		c := newTrack(p, i)
		s.tracks = append(s.tracks, c)
		s.fixed = s.fixed.without(c.order...)
	}
	for _, c := range s.tracks {
		c.base, c.top = s.fixed, s.full
	}
	if s.focused() {
		s.startFocus()
	} else {
		for _, c := range s.tracks {
			s.screen(c)
		}
	}
	s.advance()
	return s
}

func (s *Search) focused() bool { return s.problem.Focused && len(s.problem.Units) == 1 }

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
	c.all.Add(o.Outcome)
	if t.set == c.base {
		c.small.Add(o.Outcome)
	}
	if t.set == c.top {
		c.large.Add(o.Outcome)
	}
	if t.set == s.full {
		c.full.Add(o.Outcome)
		for _, path := range o.Reached {
			c.reached[path] = true
		}
	}

	t.step.outcomes[t.slot] = o.Outcome
	if t.step.left--; t.step.left == 0 {
		c.busy = false
		t.step.then(t.step.outcomes[0], t.step.outcomes[1])
		s.advance()
	}
}

// advance starts whatever no single case can decide on.
func (s *Search) advance() {
	if s.focused() {
		s.advanceFocus()
		return
	}
	for !s.finished && s.advanceRounds() {
	}
}

// Kept reports, by unit, what an arm has. It returns nil for an arm that was never issued.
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

// one runs a trial of a set.
func (s *Search) one(c *track, stage string, units set, then func(spec.Outcome)) {
	s.issue(stage, trial{&step{track: c, left: 1, then: func(o, _ spec.Outcome) { then(o) }}, 0, units})
}

// pair runs a trial of each set, next to each other and in random order, so
// that a drifting provider favours neither.
func (s *Search) pair(c *track, stage string, a, b set, then func(a, b spec.Outcome)) {
	st := &step{track: c, left: 2, then: then}
	first, second := trial{st, 0, a}, trial{st, 1, b}
	if s.rng.Uint64()&1 == 1 {
		first, second = second, first
	}
	s.issue(stage, first)
	s.issue(stage, second)
}

// try runs a set until a trial is graded. If the case loses too many, then is
// never called and the case returns to the screen, which deals with that.
func (s *Search) try(c *track, stage string, units set, then func(pass bool)) {
	s.one(c, stage, units, func(o spec.Outcome) {
		switch {
		case isGraded(o):
			then(o == spec.Pass)
		case s.lossy(c):
			s.screen(c)
		default:
			s.try(c, stage, units, then)
		}
	})
}

func (s *Search) issue(stage string, t trial) {
	c := t.step.track
	c.busy, c.stage = true, stage
	cell := c.Cell(s.name(t.set))
	s.repeats[cell]++
	s.issued++
	s.awaiting = append(s.awaiting, t)
	s.queue = append(s.queue, spec.Order{
		ID: s.issued, Cell: cell, Repeat: s.repeats[cell],
		Step: stage, Fresh: stage == Confirm || stage == Certify,
	})
}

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
