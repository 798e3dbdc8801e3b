package main

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// overlapping returns the worlds of 40 graders on 10 tasks that have the given traits.
func overlapping(traits ...simulate.Trait) simulate.Maker {
	return simulate.Rules(simulate.Overlapping(), traits...)
}

// playRules simulates a world of rule graders, and holds it to both guarantees.
func (b *bench) playRules(name string, draw simulate.Maker, conditions func(uint64) simulate.Conditions) runs {
	name = "rules: " + name
	rs := b.play(name, draw, conditions, false)
	b.atMost(name+", % with a false keep or harmful", rs.percent(simulate.Run.FalseClaim), 5)
	b.atMost(name+", % wrongly certified", rs.percent(func(r simulate.Run) bool { return r.Degraded(false) }), 5)
	return rs
}

// ruleCosts measures the worlds in which rule graders share their trials.
func (b *bench) ruleCosts() {
	b.play("a case for each rule", simulate.CaseEach(48), steady, false)
	for _, w := range []struct {
		name string
		draw simulate.Maker
		most float64 // median trials; 0 is no target
	}{
		{"plain", overlapping(), 250},
		{"plain, 4 tasks of 12", simulate.Rules(simulate.Layout{Tasks: 4, Graders: 48}), 400},
		{"plain, 12 tasks of 4", simulate.Rules(simulate.Layout{Tasks: 12, Graders: 48}), 800},
		{"twins", overlapping(simulate.TwinRules), 420},
		{"interfere", overlapping(simulate.Interfering), 720},
		{"soft", overlapping(simulate.Soft), 1000},
		{"real rates", overlapping(simulate.RealRates), 800},
		{"real rates, true hints", overlapping(simulate.RealRates, simulate.Hinted(false)), 0},
		{"real rates, wrong hints", overlapping(simulate.RealRates, simulate.Hinted(true)), 0},
		{"correlated", overlapping(simulate.Correlated), 0},
		{"applies", overlapping(simulate.Swayed), 0},
		{"ignored", overlapping(simulate.Neglected), 0},
		{"focused keep", simulate.FocusedRule(0.9, 0.15), 0},
		{"focused cut", simulate.FocusedRule(0.95, 0.95), 0},
	} {
		rs := b.playRules(w.name, w.draw, steady)
		if w.most > 0 {
			b.atMost("rules: "+w.name+", median trials", rs.percentile(50), w.most)
		}
	}

	want := []ablate.Verdict{ablate.Keep, ablate.Keep, ablate.Ignored, ablate.Cut, ablate.Cut}
	right := func(r simulate.Run) bool {
		return slices.EqualFunc(r.Conclusion.Units, want, func(u ablate.Ruling, v ablate.Verdict) bool { return u.Verdict == v })
	}
	b.atLeast("rules: five rules, % with every verdict right", b.playRules("five rules", simulate.FiveRules(), steady).percent(right), 85)
}

// ruleWrongCuts measures the worlds in which a needed unit hides in a rule grader's average, or from the rule graders altogether.
func (b *bench) ruleWrongCuts() {
	for _, w := range []struct {
		name  string
		trait simulate.Trait
		limit float64
	}{
		{"diluted", simulate.Diluted, 20},
		{"diluted, at 70 to 90%", func(d *simulate.Draft) {
			simulate.Soft(d)
			simulate.Diluted(d)
		}, 20},
		{"one task needs a unit", simulate.TaskNeedsUnit, 5},
		{"one task costs twice as much", simulate.TaskCostsTwice, 10},
		{"rare mistake", simulate.RareMistake, 5},
		{"edge of the lenient margin", simulate.AtLenientMargin, 5},
		{"edge from 80%", simulate.AtMargin(0.8), 5},
	} {
		rs := b.playRules(w.name, overlapping(w.trait), steady)
		b.atMost(fmt.Sprintf("rules: %s, %% with a needed unit cut", w.name), rs.percent(simulate.Run.CutsNeeded), w.limit)
	}
}

// ruleErrors measures both guarantees under stress. The rules of these worlds do not compete, so racing pairs are left out.
func (b *bench) ruleErrors() {
	small := simulate.Layout{Tasks: 4, Graders: 12, Spread: 3}
	for _, stress := range simulate.Stresses() {
		if stress.Draw(0).Race > 0 {
			continue
		}
		b.playRules("coin, "+stress.Name, simulate.Rules(small, simulate.Needless(0.5)), stress.Draw)
		b.playRules("edge, "+stress.Name, overlapping(simulate.AtMargin(1), func(d *simulate.Draft) { d.Derailed = 0 }), stress.Draw)
	}
}
