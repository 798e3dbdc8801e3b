package ablate

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A track is the search's state for one Case.
//
// Until all cases have been screened, each case grows a candidate of its own and draws from its own generator. What
// one case finds therefore does not depend on how far the other cases have got, which a lost trial would change.
type track struct {
	Case
	rng    *rand.PCG
	rho    float64 // 1 − the margin of the case's pass rate
	strict []*strictGrader

	// order lists the removable units that the case reads, likeliest to matter first.
	order    []int
	reads    set             // the units that the case's harness loads
	covers   set             // the units that the case covers, by name or through their file
	names    set             // the units that the case covers by name
	onDemand set             // the units that load only when the agent asks for them
	reached  map[string]bool // the paths that reached the model in a trial of the full set

	// candidate is the smaller set that the case is testing. reference is the set that the candidate is compared with: the
	// full set, less the units found to harm this case.
	candidate, reference     set
	onCandidate, onReference Tally // the trials of those two sets
	onFull                   Tally // the trials of the full set
	all                      Tally // every trial, since the case's losses were last dealt with
	limited                  int   // the failures in onFull that ran out of time or turns
	costs                    costs

	pooled    bool   // the case is a task that is certified only with the others in its pool
	busy      bool   // a step is in flight
	stage     string // of the latest step
	searching bool   // the case is screening, locating or confirming
	aside     string // why the case is set aside, or ""
	revisited int    // the latest moment at which the set-aside case was rechecked
	checked   set    // the latest target set that the case was screened on before a round

	misses          int       // hunts that confirmed nothing
	wasted          int       // the trials that those hunts took
	suspicion       []float64 // by unit, the posterior mass that those hunts left on the unit
	mustGrow        bool      // the candidate cannot be certified as it is
	explored        bool      // random subsets have been tried
	passingSubset   set       // a subset that passed, or ""
	onPassingSubset Tally     // the trials of that subset

	shortfall   *strictGrader // the grader for which the candidate has to grow, or nil
	costDoubted bool          // the candidate is certified, but its cost needs a closer look
	costTrials  int           // the trials spent on screening the candidate's cost

	certificate *certificate // in the current round, or nil
	doubtful    bool         // the case looks likely to fail that round
	unreviewed  bool         // shared steps have been scored since the case was last reviewed
	focusTests  *focusTests  // set only in a focused search
}

func newTrack(p Problem, i int) *track {
	n := len(p.Units)
	pc := p.Cases[i]
	unread := listed(n, pc.Unread)
	c := &track{
		Case:     pc,
		rng:      rand.NewPCG(p.Seed, uint64(i)+1),
		covers:   listed(n, pc.Steers, pc.Names).without(inRange(n, pc.Unread)...),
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
	// Among units that are covered alike, small units go first. The arms of a bisection are then cheaper, and of two units
	// that can replace each other the bisection finds the shorter.
	slices.SortStableFunc(c.order, func(a, b int) int {
		return cmp.Or(
			cmp.Compare(c.names[b], c.names[a]),
			cmp.Compare(c.covers[b], c.covers[a]),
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
	if units == c.candidate {
		c.onCandidate.Add(r.Outcome)
		for _, g := range c.strict {
			g.onCandidate.Add(r.Of(g.name))
		}
		if priced {
			c.costs.onCandidate.Add(cost)
		}
	}
	if units == c.reference {
		c.onReference.Add(r.Outcome)
		if priced {
			c.costs.onReference.Add(cost)
		}
	}
	if units == full {
		c.onFull.Add(r.Outcome)
		for _, g := range c.strict {
			g.onFull.Add(r.Of(g.name))
		}
		if r.Limited && r.Outcome == spec.Fail {
			c.limited++
		}
		for _, path := range r.Reached {
			c.reached[path] = true
		}
	}
}

// grow adds units to the candidate. seen counts any trials that the grown candidate has already had.
func (c *track) grow(seen Tally, units ...int) {
	c.candidate = c.candidate.with(units...)
	c.forgetCandidate()
	c.onCandidate = seen
	if reference := c.reference.with(units...); reference != c.reference {
		c.setReference(reference)
	}
}

// forgetCandidate drops all that was seen of the candidate.
func (c *track) forgetCandidate() {
	c.onCandidate = Tally{}
	c.mustGrow = false
	c.shortfall = nil
	c.costs.onCandidate = stats.Sample{}
	c.costTrials = 0
	for _, g := range c.strict {
		g.onCandidate = Tally{}
	}
}

// setReference changes the reference set, and forgets the trials of the previous one.
func (c *track) setReference(reference set) {
	c.reference = reference
	c.onReference = Tally{}
	c.costs.onReference = stats.Sample{}
}

// adopt replaces the case's candidate with merged, the set that combines the findings of all cases. The old
// candidate's trials are kept as an estimate, unless merged brings back a unit that harms this case. adopt reports
// whether it does.
func (c *track) adopt(merged set) (harmed bool) {
	back := c.between(c.reference, merged)
	c.candidate = merged
	if len(back) > 0 {
		c.grow(Tally{}, back...)
	}
	return len(back) > 0
}

// mayHunt reports whether another hunt is worth its trials.
func (c *track) mayHunt() bool { return c.misses < 4 && c.wasted < 250 }

// supports reports whether the case tests unit u well enough to cut it.
func (c *track) supports(u int, unit Unit) bool { return c.names.has(u) && c.exercises(u, unit) }

// exercises reports whether the case makes the agent work, with unit u seen to reach the model if that is in doubt.
func (c *track) exercises(u int, unit Unit) bool {
	mustBeSeen := c.onDemand.has(u) || unit.Program
	return !c.Idle && (!mustBeSeen || c.reached[unit.Path])
}

func (c *track) belief() belief { return believe(c.onCandidate, c.onReference) }

func (c *track) evidence(grader string, with, without side) Evidence {
	return Evidence{
		Case: c.Case.Case, Harness: c.Harness, Model: c.Model, Grader: grader,
		With: with.Tally, WithTrials: slices.Clone(with.ids),
		Without: without.Tally, WithoutTrials: slices.Clone(without.ids),
	}
}
