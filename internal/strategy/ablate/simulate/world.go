// Package simulate plays the keep-or-cut search against made-up agents whose
// needs are known, to measure its cost and its errors and to forecast a run.
package simulate

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A World is a problem and the truth about it.
type World struct {
	Problem ablate.Problem
	// Rate returns the chance that case c passes with the kept units.
	Rate func(c int, kept []bool) float64
	// Mistakes, if set, returns the chance that case c fails its graders that have a margin of their own.
	Mistakes func(c int, kept []bool) float64
	// Follows returns the chance that rule grader r applies to a trial of case c, and the chance that it is then followed.
	Follows func(r, c int, kept []bool) (applies, followed float64)
	// Derailed is the chance that a trial fails and breaks every rule. Together is the chance that all its rules share one draw.
	Derailed, Together float64
	// Cost, if set, returns the median cost of a trial, which is otherwise 1.
	Cost func(c int, kept []bool) float64
	// CostSpread is the standard deviation of the logarithm of a trial's cost.
	CostSpread float64
	// Needed and Harmful are the units that have an effect. Two units that can replace each other are both in Needed.
	Needed, Harmful []int
	// Swaying are units whose only effect is on how often a rule grader applies.
	Swaying []int
}

// A Maker draws a world. The seed places the units that matter and seeds the search.
type Maker func(seed uint64) World

// Cases is the number of cases in a world that is not focused.
const Cases = 12

// usualSpread makes a third of all trials cost under 0.6 or over 1.6 times the median.
const usualSpread = 0.5

// Rates are the pass rates of a case with and without what it needs, and of one that needs nothing.
type Rates struct{ With, Without, Free float64 }

// Strong returns the rates of a rule that clearly works.
func Strong() Rates { return Rates{With: 0.90, Without: 0.15, Free: 0.95} }

// Weak returns the rates of a rule that the agent often follows unprompted.
func Weak() Rates { return Rates{With: 0.85, Without: 0.35, Free: 0.90} }

func (r Rates) given(met bool) float64 {
	if met {
		return r.With
	}
	return r.Without
}

// blank returns a world that has no Rate and whose cases cover nothing, and the world's units in random order.
func blank(seed uint64, units, cases int) (World, []int) {
	rng := rand.New(rand.NewPCG(seed, 0x776f726c64))
	p := ablate.Problem{Margin: ablate.DefaultMargin, CutUntested: true, Seed: seed}
	for u := range units {
		p.Units = append(p.Units, ablate.Unit{ID: fmt.Sprint("u", u), Path: "AGENTS.md", Tokens: 20 + rng.IntN(200)})
	}
	for c := range cases {
		p.Cases = append(p.Cases, ablate.Case{Row: spec.Row{Case: fmt.Sprint("c", c), Harness: "simulated"}})
	}
	return World{Problem: p, CostSpread: usualSpread}, rng.Perm(units)
}

// Plain has four cases that need one unit each.
func Plain(units int, r Rates) Maker {
	return func(seed uint64) World {
		w, u := blank(seed, units, Cases)
		w.Needed = u[:4]
		w.Rate = func(c int, kept []bool) float64 {
			if c < 4 {
				return r.given(kept[u[c]])
			}
			return r.Free
		}
		return w
	}
}

// CaseEach has a case for each unit, which names it. A third of the cases need their units.
func CaseEach(units int) Maker {
	return func(seed uint64) World {
		w, u := blank(seed, units, units)
		w.Problem.CutUntested = false
		w.Needed = u[:units/3]
		for c := range units {
			w.Problem.Cases[c].Names = u[c : c+1]
		}
		w.Rate = func(c int, kept []bool) float64 {
			if c < units/3 {
				return Strong().given(kept[u[c]])
			}
			return Strong().Free
		}
		return w
	}
}

// single makes worlds in which only the first case depends on any unit. rate is told which of the needed units are
// kept, followed by which of the harmful units. Every other case passes at the rate others.
func single(units, needed, harmful int, others float64, rate func(has []bool) float64) Maker {
	return func(seed uint64) World {
		w, u := blank(seed, units, Cases)
		w.Needed = u[:needed]
		w.Harmful = u[needed : needed+harmful]
		w.Rate = func(c int, kept []bool) float64 {
			if c > 0 {
				return others
			}
			has := make([]bool, needed+harmful)
			for i := range has {
				has[i] = kept[u[i]]
			}
			return rate(has)
		}
		return w
	}
}

// Twins has one case that needs either of two units.
func Twins(units int) Maker {
	return single(units, 2, 0, Strong().Free, func(has []bool) float64 { return Strong().given(has[0] || has[1]) })
}

// Pair has one case that needs both of two units.
func Pair(units int) Maker {
	return single(units, 2, 0, Strong().Free, func(has []bool) float64 { return Strong().given(has[0] && has[1]) })
}

// Null has every case pass at one rate, whatever is kept.
func Null(units int, rate float64) Maker {
	return single(units, 0, 0, rate, func([]bool) float64 { return rate })
}

// Hidden has one case that needs a unit and is failed by another.
func Hidden(units int) Maker {
	return single(units, 1, 1, Strong().Free, func(has []bool) float64 { return Strong().given(has[0] && !has[1]) })
}

// Small has ten units that each add 0.06 to one case, up to 0.95.
func Small(units int) Maker {
	return single(units, 10, 0, Strong().Free, func(has []bool) float64 {
		rate := 0.35
		for _, h := range has {
			if h {
				rate += 0.06
			}
		}
		return rate
	})
}

// Edge has one case that falls by exactly the default margin without a unit.
func Edge(units int) Maker {
	r := Rates{With: 1, Without: 1 - ablate.DefaultMargin}
	return single(units, 1, 0, 0.99, func(has []bool) float64 { return r.given(has[0]) })
}

// Harm is Plain with a fifth unit that spoils a fifth case.
func Harm(units int) Maker {
	return func(seed uint64) World {
		w := Plain(units, Strong())(seed)
		_, u := blank(seed, units, 0)
		plain := w.Rate
		w.Harmful = u[4:5]
		w.Rate = func(c int, kept []bool) float64 {
			if c == 4 && kept[u[4]] {
				return Strong().Without
			}
			return plain(c, kept)
		}
		return w
	}
}

// Focused has one unit and one case that names it, with the given pass rates.
func Focused(with, without float64) Maker {
	return func(seed uint64) World {
		w, u := blank(seed, 1, 1)
		w.Problem.Focused = true
		w.Problem.CutUntested = false
		w.Problem.Cases[0].Names = u
		if with > without {
			w.Needed = u
		} else if with < without {
			w.Harmful = u
		}
		w.Rate = func(_ int, kept []bool) float64 { return Rates{With: with, Without: without}.given(kept[0]) }
		return w
	}
}

// Prohibited adds a prohibition to the first case of a world, and a unit that the case names.
// The agent makes the forbidden mistake at one rate with the unit, and at another without.
func Prohibited(draw Maker, with, without float64) Maker {
	return func(seed uint64) World {
		w := draw(seed)
		u := w.nameSpareUnit(0)
		w.Problem.Cases[0].Graders = []ablate.Grader{{Name: "done"}, {Name: "never", Margin: ablate.ProhibitionMargin}}
		if without > with {
			w.Needed = append(w.Needed, u)
		}
		w.Mistakes = func(_ int, kept []bool) float64 { return Rates{With: with, Without: without}.given(kept[u]) }
		return w
	}
}

// Saving adds a unit to the first case of a world. Without the unit, the cost of the case's trials is multiplied by
// times.
func Saving(draw Maker, times float64) Maker {
	return func(seed uint64) World {
		w := draw(seed)
		u := w.nameSpareUnit(0)
		w.Needed = append(w.Needed, u)
		w.Cost = func(c int, kept []bool) float64 {
			if c == 0 && !kept[u] {
				return times
			}
			return 1
		}
		return w
	}
}

// Flaky has one case that passes half of the time with a unit, and a fifth of the time without. The case does not
// cover the unit.
func Flaky(units int) Maker {
	r := Rates{With: 0.5, Without: 0.2}
	return single(units, 1, 0, Strong().Free, func(has []bool) float64 { return r.given(has[0]) })
}

// nameSpareUnit makes case c name the first unit that has no effect so far, and returns that unit.
func (w *World) nameSpareUnit(c int) int {
	u := 0
	for slices.Contains(w.Needed, u) || slices.Contains(w.Harmful, u) {
		u++
	}
	w.Problem.Cases[c].Names = []int{u}
	return u
}
