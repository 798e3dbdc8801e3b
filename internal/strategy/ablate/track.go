package ablate

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A track is the state of one Case.
//
// Until all cases have been screened, each grows a candidate of its own and
// draws from its own generator. What one case finds therefore does not depend
// on how far the others have got, which a lost trial would change.
type track struct {
	Case
	rng    *rand.PCG
	rho    float64 // 1 − the margin of the case's pass rate
	strict []*strictGrader

	// order lists the removable units that the case reads, likeliest to matter first.
	order                          []int
	reads, guards, names, onDemand set
	reached                        map[string]bool // by path, in a trial of Full

	// base is the case's candidate, and top what it is compared with: the full
	// set less the units found to harm this case.
	base, top    set
	small, large Tally // trials of base and of top
	full         Tally
	all          Tally // every trial, since the case's losses were last dealt with
	limited      int   // the failures in full that ran out of time or turns
	costs        costs

	busy      bool   // a step is in flight
	stage     string // of the latest step
	searching bool   // in stages 1 to 3
	aside     string // why the case is set aside, or ""
	revisited int    // the latest moment at which that was looked at again
	checked   set    // the latest set that it was screened on before a round

	misses    int       // hunts that confirmed nothing
	wasted    int       // the trials that they took
	suspicion []float64 // by unit, from those hunts
	condemned bool      // base cannot be certified, and has to grow
	explored  bool      // random subsets have been tried
	witness   set       // one that passed, or ""
	witnessed Tally     // its trials

	shortfall   *strictGrader // the grader for which base has to grow, or nil
	costDoubted bool          // base has its certificate, and its cost needs a closer look
	costTrials  int           // spent on screening the cost of base

	certificate *certificate // in the current round, or nil
	doubtful    bool         // it looks likely to fail that round
	duel        *duel        // in a focused search
}

func newTrack(p Problem, i int) *track {
	n, pc := len(p.Units), p.Cases[i]
	unread := listed(n, pc.Unread)
	c := &track{
		Case:     pc,
		rng:      rand.NewPCG(p.Seed, uint64(i)+1),
		guards:   listed(n, pc.Steers, pc.Names).without(inRange(n, pc.Unread)...),
		names:    listed(n, pc.Names).without(inRange(n, pc.Unread)...),
		onDemand: listed(n, pc.OnDemand),
		reached:  map[string]bool{},
	}
	c.rho, c.strict = margins(p, pc)
	c.reads = setOf(n, func(u int) bool { return !unread.has(u) })
	for u, unit := range p.Units {
		if c.reads.has(u) && !unit.Pinned && unit.Undelivered == "" {
			c.order = append(c.order, u)
		}
	}
	// Small units go first: the arms of a bisection are then cheaper, and of
	// two twins it finds the shorter.
	slices.SortStableFunc(c.order, func(a, b int) int {
		return cmp.Or(
			cmp.Compare(c.names[b], c.names[a]),
			cmp.Compare(c.guards[b], c.guards[a]),
			cmp.Compare(p.Units[a].Tokens, p.Units[b].Tokens))
	})
	return c
}

func inRange(n int, units []int) []int {
	return slices.DeleteFunc(slices.Clone(units), func(u int) bool { return u < 0 || u >= n })
}

// between returns the units that the case reads in upper and not in lower.
func (c *track) between(lower, upper set) []int {
	var units []int
	for _, u := range c.order {
		if upper.has(u) && !lower.has(u) {
			units = append(units, u)
		}
	}
	return units
}

// differs reports whether between would return any unit.
func (c *track) differs(lower, upper set) bool {
	return slices.ContainsFunc(c.order, func(u int) bool { return upper.has(u) && !lower.has(u) })
}

// observe counts a trial of a set. full is the whole set.
func (c *track) observe(r result, units, full set) {
	c.all.Add(r.Outcome)
	c.costs.chooseMeasure(r)
	cost, priced := logCost(r, c.costs.measure)
	if units == c.base {
		c.small.Add(r.Outcome)
		for _, g := range c.strict {
			g.small.Add(r.Of(g.name))
		}
		if priced {
			c.costs.small.Add(cost)
		}
	}
	if units == c.top {
		c.large.Add(r.Outcome)
		if priced {
			c.costs.large.Add(cost)
		}
	}
	if units == full {
		c.full.Add(r.Outcome)
		for _, g := range c.strict {
			g.full.Add(r.Of(g.name))
		}
		if r.Limited && r.Outcome == spec.Fail {
			c.limited++
		}
		for _, path := range r.Reached {
			c.reached[path] = true
		}
	}
}

// grow adds units to the candidate; seen is what is known of the result.
func (c *track) grow(seen Tally, units ...int) {
	c.base = c.base.with(units...)
	c.forgetCandidate()
	c.small = seen
	if top := c.top.with(units...); top != c.top {
		c.setTop(top)
	}
}

// forgetCandidate drops all that was seen of the candidate.
func (c *track) forgetCandidate() {
	c.small = Tally{}
	c.condemned = false
	c.shortfall = nil
	c.costs.small = stats.Sample{}
	c.costTrials = 0
	for _, g := range c.strict {
		g.small = Tally{}
	}
}

// setTop changes the larger set, and drops what was seen of the one before.
func (c *track) setTop(top set) {
	c.top = top
	c.large = Tally{}
	c.costs.large = stats.Sample{}
}

// adopt makes a set that merges all cases' findings the candidate. What was
// seen of the case's own candidate stays as a guess, unless the set brings back
// a unit that harms the case, which adopt reports.
func (c *track) adopt(merged set) (harmed bool) {
	back := c.between(c.top, merged)
	c.base = merged
	if len(back) > 0 {
		c.grow(Tally{}, back...)
	}
	return len(back) > 0
}

// mayHunt reports whether another hunt is worth its trials.
func (c *track) mayHunt() bool { return c.misses < 4 && c.wasted < 250 }

// supports reports whether the case tests unit u well enough to cut it.
func (c *track) supports(u int, unit Unit) bool {
	mustBeSeen := c.onDemand.has(u) || unit.Program
	return c.names.has(u) && !c.Idle && (!mustBeSeen || c.reached[unit.Path])
}

func (c *track) belief() belief { return believe(c.small, c.large) }

func (c *track) evidence(grader string, with, without side) Evidence {
	return Evidence{
		Case: c.Case.Case, Harness: c.Harness, Model: c.Model, Grader: grader,
		With: with.Tally, WithTrials: slices.Clone(with.ids),
		Without: without.Tally, WithoutTrials: slices.Clone(without.ids),
	}
}
