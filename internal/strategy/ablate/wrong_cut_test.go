package ablate

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

// prohibiting returns a case that names some units, and has a grader that forbids something.
func prohibiting(units ...int) Case {
	c := naming(units...)
	c.Graders = []Grader{{Name: "done"}, {Name: "never", Margin: ProhibitionMargin}}
	return c
}

// slipping returns an agent that does what is forbidden in every n-th trial that lacks unit 0.
func slipping(n int) agent {
	return func(o spec.Order, _ int, kept []bool) spec.Observation {
		if kept[0] || o.Repeat%n != 0 {
			return spec.Observation{Outcome: spec.Pass}
		}
		return spec.Observation{Outcome: spec.Fail, Graders: map[string]spec.Outcome{"done": spec.Pass, "never": spec.Fail}}
	}
}

// costing returns an agent that always passes, and uses so much with and without unit 0.
func costing(with, without spec.Observation) agent {
	with.Outcome = spec.Pass
	without.Outcome = spec.Pass
	return func(_ spec.Order, _ int, kept []bool) spec.Observation {
		if kept[0] {
			return with
		}
		return without
	}
}

func withUnit(p Problem, change func(*Unit)) Problem {
	change(&p.Units[0])
	return p
}

func TestNoCutWithoutRealEvidence(t *testing.T) {
	unrun := func(u *Unit) { u.UnrunCover = "other" }
	program := func(u *Unit) { u.Program = true }
	idle := naming(0)
	idle.Idle = true
	wide := naming(0)
	wide.Graders = []Grader{{Name: "done", Margin: 0.6}}
	spoils := passes(func(_ int, kept []bool) bool { return !kept[0] })
	slow := func(_ spec.Order, _ int, kept []bool) spec.Observation {
		if kept[0] {
			return spec.Observation{Outcome: spec.Fail, Limited: true}
		}
		return spec.Observation{Outcome: spec.Pass}
	}
	// With the unit it fails at once, and so cheaply.
	quitting := func(_ spec.Order, _ int, kept []bool) spec.Observation {
		if kept[0] {
			return spec.Observation{Outcome: spec.Fail, Dollars: 0.01}
		}
		return spec.Observation{Outcome: spec.Pass, Dollars: 1}
	}
	flaky := always().except(spec.Fail, func(o spec.Order, c int, _ []bool) bool { return c == 1 && o.Repeat%3 != 0 })
	dollars := costing(spec.Observation{Dollars: 0.1, Tokens: 9}, spec.Observation{Dollars: 0.3, Tokens: 5})
	tokens := costing(spec.Observation{Tokens: 1000}, spec.Observation{Tokens: 1500})
	cheaper := costing(spec.Observation{Dollars: 0.3}, spec.Observation{Dollars: 0.1})

	for _, tc := range []struct {
		name    string
		problem Problem
		agent   agent
		// whole and focused are the verdicts on unit 0, and reason a part of its reason in a focused search.
		whole, focused, reason string
	}{
		{
			"a guard did not run", withUnit(cutting(problem(2, naming(0, 1))), unrun), always(),
			"undecided", "undecided", "Case other guards it and did not run",
		},
		{
			"harmful, but a guard did not run", withUnit(problem(2, naming(0, 1)), unrun), spoils,
			"harmful", "harmful", "it stays because case other",
		},
		{"an idle agent passes", problem(2, idle), always(), "untested", "untested", "an idle agent may pass case c0"},
		{"never started", withUnit(cutting(problem(2, naming(0, 1))), program), always(), "untested", "untested", "not seen to start"},
		{"started", withUnit(problem(2, naming(0, 1)), program), always().reaching("0.md"), "-cut", "-cut", "names it"},
		{"another case is set aside", problem(2, naming(0), Case{}), flaky, "undecided", "undecided", "Case c1 may need it"},
		{"one mistake in ten", problem(2, prohibiting(0)), slipping(10), "undecided", "keep", "grader never"},
		{"one mistake in three", problem(2, prohibiting(0)), slipping(3), "keep", "keep", "grader never"},
		{"no mistake", problem(2, prohibiting(0)), always(), "-cut", "-cut", "For the grader never: 0% seen, at most 9% possible."},
		{"a wider margin", problem(2, wide), always(), "-cut", "-cut", "0% seen, at most 5"},
		{"dearer", problem(2, naming(0, 1)), dollars, "keep", "keep", "cost about 200% more without it: $0.300 a trial against $0.100"},
		{"more tokens", problem(2, naming(0, 1)), tokens, "keep", "keep", "took about 50% more tokens without it"},
		{"cheaper", problem(2, naming(0, 1)), cheaper, "-cut", "-cut", "Loss of pass rate: 0% seen, at most 30% possible."},
		{"cheap by failing", problem(2, naming(0, 1)), quitting, "-harmful", "-harmful", "did better without it"},
		{"out of time", problem(2, naming(0, 1)), slow, "undecided", "undecided", "ran out of time or turns; give the case more time"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			whole, _ := drive(t, tc.problem, tc.agent, 1, unlimited)
			if got := strings.Fields(verdicts(whole))[0]; got != tc.whole {
				t.Errorf("the whole search gives %s, want %s: %s", got, tc.whole, whole.Units[0].Reason)
			}
			one := focus(tc.problem)
			one.Units = one.Units[:1]
			focused, _ := drive(t, one, tc.agent, 1, unlimited)
			if got := verdicts(focused); got != tc.focused || !strings.Contains(focused.Units[0].Reason, tc.reason) {
				t.Errorf("the focused search gives %s, want %s: %s", got, tc.focused, focused.Units[0].Reason)
			}
		})
	}
}

func TestEvidenceNamesItsTrials(t *testing.T) {
	c, orders := drive(t, problem(3, naming(0), naming(1)), passes(func(c int, kept []bool) bool { return c > 0 || kept[0] }), 1, unlimited)
	for u, ruling := range c.Units[:2] {
		e := ruling.Evidence[0]
		if len(e.WithTrials) != e.With.total() || len(e.WithoutTrials) != e.Without.total() || len(e.WithoutTrials) == 0 {
			t.Errorf("%s: %+v", ruling.ID, e)
		}
		for _, id := range e.WithoutTrials {
			if o := orders[id-1]; !o.Fresh || o.Case != e.Case || c.Sets[o.Arm][u] != '0' {
				t.Errorf("%s rests on %+v", ruling.ID, o)
			}
		}
	}
}
