package simulate

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A law is the truth about one rule grader.
type law struct {
	applies []bool // by case
	// The rule is followed at the rate with if the set has every unit of allOf, and one of oneOf if that lists any.
	allOf, oneOf  []int
	with, without float64
	// onlyOn, if set, lists the cases that need those units. The other cases do as well without.
	onlyOn []int
	// often, if set, returns the chance that the grader applies to a trial of one of its cases.
	often func(kept []bool) float64
}

func (l *law) chances(c int, kept []bool) (applies, followed float64) {
	if !l.applies[c] {
		return 0, 0
	}
	applies = 1
	if l.often != nil {
		applies = l.often(kept)
	}
	hasAll := !slices.ContainsFunc(l.allOf, func(u int) bool { return !kept[u] })
	hasOne := len(l.oneOf) == 0 || slices.ContainsFunc(l.oneOf, func(u int) bool { return kept[u] })
	if hasAll && hasOne || l.onlyOn != nil && !slices.Contains(l.onlyOn, c) {
		return applies, l.with
	}
	return applies, l.without
}

// A Layout says which rule graders apply to which tasks. Each grader names a unit of its own.
type Layout struct {
	Tasks, Graders int
	// Spread is the number of tasks, drawn at random, that each grader applies to. If it is 0, the graders are dealt out, each to one task.
	Spread int
}

// Overlapping returns the layout of 40 graders, each on 6 of 10 tasks.
func Overlapping() Layout { return Layout{Tasks: 10, Graders: 40, Spread: 6} }

// A Draft is a world of rule graders that a Trait can still change. Grader r names unit r.
type Draft struct {
	World
	rng  *rand.Rand
	laws []law
	// order lists the graders in random order. The first third need their units.
	order []int
}

// A Trait is one way in which a world of rule graders differs from the plain one.
type Trait func(*Draft)

// Rules makes worlds of ordinary tasks and rule graders. A third of the graders need their units, at strong rates.
// One trial in fifty is derailed.
func Rules(layout Layout, traits ...Trait) Maker {
	return func(seed uint64) World {
		w, order := blank(seed, layout.Graders, layout.Tasks)
		w.Problem.CutUntested = false
		w.Derailed = 0.02
		w.Rate = func(int, []bool) float64 { return Strong().Free }
		d := &Draft{World: w, rng: rand.New(rand.NewPCG(seed, 0x72756c65)), order: order}
		for r := range layout.Graders {
			d.Problem.Rules = append(d.Problem.Rules, ablate.Rule{Name: fmt.Sprint("r", r), Names: []int{r}})
			l := law{applies: make([]bool, layout.Tasks), allOf: []int{r}}
			l.applies[r%layout.Tasks] = layout.Spread == 0
			for _, c := range d.rng.Perm(layout.Tasks)[:layout.Spread] {
				l.applies[c] = true
			}
			d.laws = append(d.laws, l)
		}
		d.setRates(func(int) Rates { return Strong() })
		for _, trait := range traits {
			trait(d)
		}
		for _, l := range d.laws {
			if l.with > l.without {
				d.Needed = slices.Concat(d.Needed, l.allOf, l.oneOf)
			}
		}
		slices.Sort(d.Needed)
		d.Needed = slices.Compact(d.Needed)
		d.Follows = func(r, c int, kept []bool) (applies, followed float64) { return d.laws[r].chances(c, kept) }
		return d.World
	}
}

// setRates gives each grader the rates for its place in the order.
func (d *Draft) setRates(rates func(place int) Rates) {
	for place, r := range d.order {
		drawn := rates(place)
		if place < len(d.order)/3 {
			d.set(r, drawn.With, drawn.Without)
		} else {
			d.set(r, drawn.Free, drawn.Free)
		}
	}
}

func (d *Draft) set(r int, with, without float64) {
	d.laws[r].with = with
	d.laws[r].without = without
}

// spare returns the i-th grader from the end of the order. It needs nothing in the plain world.
func (d *Draft) spare(i int) int { return d.order[len(d.order)-1-i] }

// realRates returns rates like those measured in real conversations. They alternate with i.
func realRates(i int) Rates {
	if i%2 == 0 {
		return Rates{With: 0.63, Without: 0.09, Free: 0.85}
	}
	return Rates{With: 0.45, Without: 0.09, Free: 0.97}
}

// RealRates gives the needed rules 63% or 45% with their units and 9% without, and the rest 85% or 97%.
func RealRates(d *Draft) { d.setRates(realRates) }

// Soft has each rule followed 70 to 90% of the time, and a needed one 15 to 30% without its unit.
func Soft(d *Draft) {
	d.setRates(func(int) Rates {
		with := 0.7 + 0.2*d.rng.Float64()
		return Rates{With: with, Without: 0.15 + 0.15*d.rng.Float64(), Free: with}
	})
}

// Needless has every rule followed at one rate, whatever is kept.
func Needless(rate float64) Trait {
	return func(d *Draft) { d.setRates(func(int) Rates { return Rates{With: rate, Without: rate, Free: rate} }) }
}

// Correlated derails one trial in twenty, and has the rules of half of the trials stand or fall together.
func Correlated(d *Draft) {
	d.Derailed = 0.05
	d.Together = 0.5
}

// TwinRules has two pairs of graders, in which either grader's unit will do for both.
func TwinRules(d *Draft) {
	for place, r := range d.order[:4] {
		d.laws[r].allOf = nil
		d.laws[r].oneOf = []int{r, d.order[place^1]}
	}
}

// Interfering has one grader that needs a second unit, and one that names the wrong unit.
func Interfering(d *Draft) {
	d.laws[d.order[4]].allOf = []int{d.order[4], d.spare(3)}
	d.laws[d.order[5]].allOf = []int{d.spare(4)}
}

// Swayed has each unit change how often its grader applies, between 60% and 90%, one way or the other.
func Swayed(d *Draft) {
	for place, r := range d.order {
		d.Swaying = append(d.Swaying, r)
		d.laws[r].often = func(kept []bool) float64 {
			if kept[r] == (place%2 == 0) {
				return 0.6
			}
			return 0.9
		}
	}
}

// Neglected has six rules that are followed one time in ten whatever is kept, and two that never apply.
func Neglected(d *Draft) {
	for i := range 6 {
		d.set(d.spare(i), 0.1, 0.1)
	}
	clear(d.laws[d.spare(6)].applies)
	clear(d.laws[d.spare(7)].applies)
}

// Diluted has one more needed unit, which just one of its grader's tasks needs. That task follows the rule 15% of the time without it.
func Diluted(d *Draft) {
	r := d.spare(0)
	d.laws[r].without = Strong().Without
	d.laws[r].onlyOn = []int{slices.Index(d.laws[r].applies, true)}
}

// AtMargin has one grader that falls from the given rate by exactly the default margin without its unit.
func AtMargin(rate float64) Trait {
	return func(d *Draft) { d.set(d.spare(0), rate, rate*(1-ablate.DefaultMargin)) }
}

// AtLenientMargin has one grader that needs its own unit, and falls by exactly the lenient margin without another's.
func AtLenientMargin(d *Draft) {
	r := d.spare(0)
	d.Problem.Units[r].Pinned = true
	d.set(r, 0.6, 0.6*(1-ablate.LenientMargin))
	d.laws[r].allOf = []int{d.spare(1)}
}

// RareMistake has one prohibition that is never broken with its unit, and one time in ten without. No trial is derailed.
func RareMistake(d *Draft) {
	r := d.spare(0)
	d.Derailed = 0
	d.Problem.Rules[r].Margin = ablate.ProhibitionMargin
	d.set(r, 1, 1-ablate.ProhibitionMargin)
}

// TaskNeedsUnit has the first task fail without a unit that no rule grader needs.
func TaskNeedsUnit(d *Draft) {
	u := d.spare(0)
	d.Needed = append(d.Needed, u)
	d.Rate = func(c int, kept []bool) float64 {
		if c > 0 {
			return Strong().Free
		}
		return Strong().given(kept[u])
	}
}

// TaskCostsTwice has the first task cost twice as much without a unit that no rule grader needs.
func TaskCostsTwice(d *Draft) {
	u := d.spare(0)
	d.Needed = append(d.Needed, u)
	d.Cost = func(c int, kept []bool) float64 {
		if c == 0 && !kept[u] {
			return 2
		}
		return 1
	}
}

// Hinted gives every grader a hint of a hundred conversations with its unit and as many without. If wrong is set, each hint
// has followed and broken swapped.
func Hinted(wrong bool) Trait {
	tally := func(rate float64) ablate.Tally {
		if wrong {
			rate = 1 - rate
		}
		return ablate.Tally{Pass: int(100 * rate), Fail: 100 - int(100*rate)}
	}
	return func(d *Draft) {
		for r, l := range d.laws {
			d.Problem.Rules[r].Hint = ablate.Hint{With: tally(l.with), Without: tally(l.without)}
		}
	}
}

// FiveRules has five rules on four tasks, followed at these rates with and without their units: 63% and 9%, 45% and 9%,
// 4% and 0%, 85% either way, and 97% either way.
func FiveRules() Maker {
	return Rules(Layout{Tasks: 4, Graders: 5, Spread: 4}, func(d *Draft) {
		d.Derailed = 0
		d.set(0, 0.63, 0.09)
		d.set(1, 0.45, 0.09)
		d.set(2, 0.04, 0)
		d.set(3, 0.85, 0.85)
		d.set(4, 0.97, 0.97)
	})
}

// FocusedRule has one unit and one rule grader on four tasks, with the given rates.
func FocusedRule(with, without float64) Maker {
	return Rules(Layout{Tasks: 4, Graders: 1, Spread: 4}, func(d *Draft) {
		d.Derailed = 0
		d.Problem.Focused = true
		d.set(0, with, without)
	})
}
