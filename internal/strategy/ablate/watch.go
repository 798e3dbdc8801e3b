package ablate

import (
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A watch is the search's state for one measure that several cases share, on one harness and model. The measure is a
// rule grader, or it is whether the pooled tasks get done (see pool.go).
type watch struct {
	Rule
	pool  bool     // the measure is the cases' own outcome
	cases []*track // all that report the measure
	// parent is set if the watch is a spot: a rule grader on the one case where its violations gather.
	parent *watch

	names, covers set
	own           []int         // the units that it names, or failing that covers, and that its cases read
	tallies       []caseTallies // in the order of cases
	onFull        Tally         // the trials of the full set, on every case
	// whenDone counts the trials of the full set that passed their case. A spell in which everything fails adds nothing to it.
	whenDone side
	carried  Tally // trials like the candidate's, from the test that proved one of its units

	aside   asideReason
	helped  bool // a unit was proved to help it
	tries   int  // tests of its own units since a unit last helped
	misses  int  // hunts that confirmed nothing
	accused bool // its own units have been tested for harm
	short   bool // its certificate is not worth more trials

	// mix holds the cases on whose average the certificate is given. It is fixed when the certificate starts.
	mix         []*track
	certificate *certificate // in the current round, or nil
}

// caseTallies count a watch's outcomes on one case. They only steer the search.
type caseTallies struct {
	all, candidate, full Tally
	spots                int // how many times the case has become a spot
}

// An asideReason says, as a clause, why a watch has no certificate. It is "" for a watch that needs one.
type asideReason string

const (
	seldomApplies  asideReason = "it applied in under one trial in five of every case"
	seldomFollowed asideReason = "it was followed under one time in five with the full set"
	oftenLost      asideReason = "too many of its trials were soft, were errors or ran out of time or turns"
	retired        asideReason = "its cases are tested one by one"
)

// seldom is the share of trials under which a rule grader counts as not applying, or as ignored.
const seldom = 0.2

// newWatches returns a watch for each rule grader on each harness and model, and one for each pool of tasks.
// A focused search watches only the graders that cover its units.
func newWatches(p Problem, tracks []*track) []*watch {
	n := len(p.Units)
	var watches []*watch
	for _, cases := range byAgent(tracks) {
		before := len(watches)
		for _, rule := range p.Rules {
			if !p.Focused || len(rule.Names)+len(rule.Steers) > 0 {
				watches = append(watches, newWatch(n, rule, cases))
			}
		}
		if len(watches) == before {
			continue
		}
		tasks := poolTasks(p, cases)
		if len(tasks) > 0 {
			pool := newWatch(n, Rule{}, tasks)
			pool.pool = true
			watches = append(watches, pool)
		}
	}
	return watches
}

func newWatch(units int, rule Rule, cases []*track) *watch {
	w := &watch{
		Rule:    rule,
		cases:   cases,
		names:   listed(units, rule.Names),
		covers:  listed(units, rule.Names, rule.Steers),
		tallies: make([]caseTallies, len(cases)),
	}
	own := w.names
	if len(rule.Names) == 0 {
		own = w.covers
	}
	for u := range units {
		if own.has(u) && w.reads(u) {
			w.own = append(w.own, u)
		}
	}
	return w
}

// byAgent groups the cases that read a removable unit by their harness and model.
func byAgent(tracks []*track) [][]*track {
	var groups [][]*track
	for _, c := range tracks {
		if len(c.order) == 0 {
			continue
		}
		i := slices.IndexFunc(groups, func(g []*track) bool { return g[0].Harness == c.Harness && g[0].Model == c.Model })
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

// outcome returns the watch's outcome in a trial. A trial that does not report it is lost.
func (w *watch) outcome(r result) spec.Outcome {
	if w.pool || r.Outcome == spec.Error {
		return r.Outcome
	}
	outcome, found := r.Rules[w.Name]
	if !found {
		return spec.Error
	}
	return outcome
}

// outcomeInTime is like outcome, but a rule is not broken by an agent that ran out of time or turns before it could comply.
// It is used wherever a violation would count towards a removal.
func (w *watch) outcomeInTime(r result) spec.Outcome {
	outcome := w.outcome(r)
	if outcome == spec.Fail && r.Limited && !w.pool {
		return spec.Error
	}
	return outcome
}

// A role says which of a watch's tallies a trial belongs in.
type role int

const (
	otherSet role = iota
	candidateSet
	fullSet
)

// observe counts a trial of case c.
func (w *watch) observe(c *track, r result, as role) {
	i := slices.Index(w.cases, c)
	if i < 0 {
		return
	}
	t := &w.tallies[i]
	outcome := w.outcome(r)
	t.all.Add(outcome)
	switch as {
	case candidateSet:
		t.candidate.Add(outcome)
	case fullSet:
		t.full.Add(w.outcomeInTime(r))
		w.onFull.Add(w.outcomeInTime(r))
		if r.Outcome == spec.Pass {
			w.whenDone.count(r.id, w.outcomeInTime(r))
		}
	case otherSet:
	}
}

// applies reports whether the case exercises the watch often enough to be worth running for it.
func (t caseTallies) applies() bool { return t.all.applied() >= seldom || t.full.applied() >= seldom }

// tasks returns the cases that exercise the watch.
func (w *watch) tasks() []*track {
	var tasks []*track
	for i, c := range w.cases {
		if w.tallies[i].applies() {
			tasks = append(tasks, c)
		}
	}
	return tasks
}

// sums returns the trials of the candidate and of the full set, on the cases that exercise the watch.
func (w *watch) sums() (candidate, full Tally) {
	candidate = w.carried
	for _, t := range w.tallies {
		if t.applies() {
			candidate = candidate.Plus(t.candidate)
			full = full.Plus(t.full)
		}
	}
	return candidate, full
}

// forgetCandidate drops all that was seen of the candidate.
func (w *watch) forgetCandidate() {
	w.carried = Tally{}
	for i := range w.tallies {
		w.tallies[i].candidate = Tally{}
	}
}

// missing returns the units that the watch's cases read and that a set lacks, the watch's own first.
func (w *watch) missing(units set) []int {
	missing := w.ownMissing(units)
	for u := range len(units) {
		if !units.has(u) && w.reads(u) && !slices.Contains(w.own, u) {
			missing = append(missing, u)
		}
	}
	return missing
}

// ownMissing returns those of the watch's own units that a set lacks.
func (w *watch) ownMissing(units set) []int { return slices.DeleteFunc(slices.Clone(w.own), units.has) }

func (w *watch) reads(u int) bool {
	return slices.ContainsFunc(w.cases, func(c *track) bool { return c.reads.has(u) })
}

// needsCertificate reports whether a set must be certified on the watch.
func (w *watch) needsCertificate(units set) bool { return w.parent == nil && w.isActive(units) }

// isActive reports whether the watch is not set aside, and could tell a set from the full one.
func (w *watch) isActive(units set) bool {
	if w.aside != "" {
		return false
	}
	for u := range len(units) {
		if !units.has(u) && w.reads(u) {
			return true
		}
	}
	return false
}

// isLenient reports whether the watch has LenientMargin in a set, in place of the problem's narrower margin.
func (w *watch) isLenient(p Problem, units set) bool {
	if w.pool || w.Margin > 0 || p.Margin >= LenientMargin {
		return false
	}
	return len(w.ownMissing(units)) == 0
}

// rho returns 1 − the margin that a set must keep on the watch.
func (w *watch) rho(p Problem, units set) float64 {
	switch {
	case w.Margin > 0:
		return 1 - w.Margin
	case w.isLenient(p, units):
		return 1 - LenientMargin
	}
	return 1 - p.Margin
}

// supports reports whether the watch tests unit u well enough to cut it.
func (w *watch) supports(u int, unit Unit) bool {
	if !w.names.has(u) || w.LacksExamples || w.aside != "" || w.parent != nil {
		return false
	}
	return slices.ContainsFunc(w.tasks(), func(c *track) bool { return c.reads.has(u) && c.exercises(u, unit) })
}

func (w *watch) evidence(with, without side) Evidence {
	e := w.cases[0].evidence(w.Name, with, without)
	e.Rule = true
	if len(w.cases) > 1 {
		e.Case = ""
	}
	return e
}

// addCases returns cases with those of more that it lacks.
func addCases(cases, more []*track) []*track {
	for _, c := range more {
		if !slices.Contains(cases, c) {
			cases = append(cases, c)
		}
	}
	return cases
}

// drawCase picks one of the cases, each with the same chance.
func drawCase(rng *rand.PCG, cases []*track) *track { return cases[rand.New(rng).IntN(len(cases))] }
