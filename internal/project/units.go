package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// BestReach returns the harness that a unit reaches most surely, and how.
func (p *Project) BestReach(u instruction.Unit) (harness string, best instruction.Reach) {
	for _, h := range p.InUse {
		if reach := p.ReachIn(u, h.Name, p.Suite...); reach.Delivery.Better(best.Delivery) {
			harness, best = h.Name, reach
		}
	}
	return harness, best
}

// Tokens estimates the size of a unit as a harness would send it.
func (p *Project) Tokens(u instruction.Unit, harness string) int {
	text := u.Text()
	if p.Instructions.Loading(harness).Strips && !u.File.Kind.Listable() && p.Instructions.ReachOf(u, harness).Delivery != instruction.Never {
		text = instruction.Stripped(append([]byte("\n"), u.Body()...))[1:]
	}
	if u.File.Kind == instruction.Style { // a style is sent with its comments
		text = u.Body()
	}
	if u.File.Kind == instruction.Settings {
		text = u.SettingsText()
	}
	// The blank line before a unit shares a token with the end of the text above it. Counting it would make the units exceed their file.
	return tokens.Count(strings.TrimLeft(string(text), "\r\n"))
}

// Guards returns the selectors of the selected cases, and of the rule graders.
func (p *Project) Guards() []spec.Selector {
	var guards []spec.Selector
	for _, c := range slices.Concat(p.Suite, AsCases(p.Rules)) {
		guards = append(guards, c.Covers...)
	}
	return guards
}

// Covering returns the indexes of the units that a case's selectors touch, and of the units that the selectors name.
func (p *Project) Covering(c spec.Case, units []instruction.Unit) (steers, names []int) {
	for _, selector := range c.Covers {
		selected, _ := p.Instructions.Select(selector) // the plan warns of selectors that match nothing
		claimed := p.Instructions.Claimed(selector)
		for i, u := range units {
			if selected.Touches(u) {
				steers = append(steers, i)
			}
			if instruction.Names(selector, claimed, u) {
				names = append(names, i)
			}
		}
	}
	slices.Sort(steers)
	slices.Sort(names)
	return slices.Compact(steers), slices.Compact(names)
}

// SentTokens estimates the tokens of instructions in every request, if only sub is kept.
// With several harnesses in use, the estimate is for the first.
func (p *Project) SentTokens(sub instruction.Subset) int {
	name := p.InUse[0].Name
	return tokens.Count(string(p.Instructions.Sent(instruction.Place(p.Instructions.Pruned(sub), name), name)))
}

// LargestCovered returns the id of the largest unit or file that one focused
// question could cut, or "" if no guard names any. It never returns all of a root file.
func (p *Project) LargestCovered() string {
	pinned, _ := p.Pinned()
	candidates := p.Instructions.DivideAlong(p.Instructions.Units, p.Guards())
	for _, f := range p.Instructions.Files {
		sub := p.Instructions.None()
		sub.MarkFile(f, true)
		whole, _ := p.Instructions.AsUnit(sub, f.Path)
		candidates = append(candidates, whole)
	}
	candidates = slices.DeleteFunc(candidates, func(u instruction.Unit) bool { return u.Whole() && u.File.IsRoot() })
	var named []instruction.Unit
	proven := slices.DeleteFunc(slices.Clone(p.Rules), func(rule spec.Grader) bool { return !rule.HasExamples() })
	for _, c := range slices.Concat(p.Suite, AsCases(proven)) {
		_, names := p.Covering(c, candidates)
		for _, i := range names {
			if u := candidates[i]; u.File.Delivered() && !pinned.Touches(u) && u.File.Shared == (p.Shared != nil) {
				named = append(named, u)
			}
		}
	}
	if len(named) == 0 {
		return ""
	}
	return slices.MaxFunc(named, func(u, v instruction.Unit) int { return cmp.Compare(len(u.Text()), len(v.Text())) }).ID
}

// Pinned returns the instructions that must never be cut: those that pin selects, with their subsections and imports.
func (p *Project) Pinned() (instruction.Subset, error) {
	pinned, err := p.Select(p.Config.Pin)
	p.Instructions.Widen(pinned)
	return pinned, err
}

// Remains returns a warning if removing sub leaves subsections or imports that a reader would expect to go too. Otherwise it returns "".
func (p *Project) Remains(sub instruction.Subset) string {
	wider := slices.Clone(sub)
	p.Instructions.Widen(wider)
	wider.MarkAll(sub, false)
	ids := []string{}
	for _, u := range p.Instructions.Units {
		if wider.Touches(u) {
			ids = append(ids, u.ID)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	if len(ids) > 3 {
		ids = append(ids[:3], "and more")
	}
	return "subsections and imported files are units of their own, and stay: " + strings.Join(ids, ", ")
}
