package check

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// Coverage says how much of the instructions ablate could give a verdict on. It counts only units that can reach the model.
// A unit is one piece of the instructions, such as a section. A case covers the units that its "guards" field selects.
// Pinned units need no case, and are left out. Tokens are estimates.
type Coverage struct {
	// DecidableShare is the part of Tokens that could get a verdict, from 0 to 1.
	DecidableShare float64 `json:"decidable_share"`
	// DecidableTokens counts the tokens that a case or a rule grader covers by name. A case that an idle agent passes does not count.
	DecidableTokens int `json:"decidable_tokens"`
	// Undecidable are the units that hold the other tokens, largest first.
	Undecidable []Gap `json:"undecidable"`
	// AlwaysSent leaves out what loads on demand.
	AlwaysSent AlwaysSent `json:"always_sent"`

	Units  int `json:"units"`
	Tokens int `json:"tokens"`
	// Uncovered are the units that no case or rule grader covers even in part, largest first. Share is their part of Tokens.
	Uncovered []Unit  `json:"unguarded"`
	Share     float64 `json:"unguarded_share"`
	// Named counts the units that ablate can cut under the present split.
	Named int `json:"named"`
}

// A Unit is an instruction with its size.
type Unit struct {
	ID     string `json:"id"`
	Tokens int    `json:"tokens"`
}

// A Gap is a unit that could not get a verdict. Its Tokens leave out any part of it that could.
type Gap struct {
	Unit
	Reason string `json:"reason"`
}

// Cover works out a project's coverage. idle holds the names of the cases that an idle agent passes,
// and faulty those of the rule graders that get an example wrong.
func Cover(p *project.Project, idle, faulty map[string]bool) Coverage {
	// claims counts only the cases that an idle agent fails, since no other case can support a verdict.
	sound := slices.DeleteFunc(slices.Clone(p.Suite), func(c spec.Case) bool { return idle[c.Name] })
	// A rule grader needs such a case to be tried on, and examples that prove it.
	hasTask := slices.ContainsFunc(sound, spec.Case.TakesRules)
	proven := slices.DeleteFunc(slices.Clone(p.Rules), func(g spec.Grader) bool { return !hasTask || !g.HasExamples() || faulty[g.Name] })
	claims := claimsOf(p, slices.Concat(sound, project.AsCases(proven)))
	allClaims := claimsOf(p, slices.Concat(p.Suite, project.AsCases(p.Rules)))
	pinned, _ := p.Pinned() // selectors reports a pin that matches nothing
	cover := Coverage{Undecidable: []Gap{}, Uncovered: []Unit{}}
	cover.AlwaysSent = coverAlwaysSent(p, claims.decidable, allClaims.decidable, pinned)
	uncoveredTokens := 0
	for i, u := range p.Instructions.Units {
		harness, reach := p.BestReach(u)
		if reach.Delivery == instruction.Never || pinned.Touches(u) {
			continue
		}
		size := p.Tokens(u, harness)
		cover.Units++
		cover.Tokens += size
		if claims.named[i] {
			cover.Named++
		}
		if !allClaims.touched[i] {
			cover.Uncovered = append(cover.Uncovered, Unit{u.ID, size})
			uncoveredTokens += size
		}
		if claims.decidable.Covers(u) {
			cover.DecidableTokens += size
			continue
		}
		part := min(tokensWithin(p, claims.decidable, u, harness), size)
		cover.DecidableTokens += part
		gap := Gap{Unit: Unit{u.ID, size - part}}
		switch {
		case claims.decidable.Touches(u):
			gap.Reason = "guards name only a part of it"
		case allClaims.decidable.Touches(u):
			gap.Reason = whyUnsound(p, u, hasTask)
		case allClaims.touched[i]:
			gap.Reason = "a guard selects it along with other text, and none names it"
		default:
			gap.Reason = "no case guards it"
		}
		cover.Undecidable = append(cover.Undecidable, gap)
	}
	slices.SortStableFunc(cover.Uncovered, func(a, b Unit) int { return b.Tokens - a.Tokens })
	slices.SortStableFunc(cover.Undecidable, func(a, b Gap) int { return b.Tokens - a.Tokens })
	cover.Share = float64(uncoveredTokens) / float64(max(cover.Tokens, 1))
	cover.DecidableShare = float64(cover.DecidableTokens) / float64(max(cover.Tokens, 1))
	return cover
}

// caseClaims is the part of a project's instructions that some cases cover.
type caseClaims struct {
	// touched holds the index of each unit that a case selects any part of, and named the index of each unit that a case names.
	touched, named map[int]bool
	// decidable is the text that ablate could cut: a named unit, or a file or an item that --unit could ask about.
	decidable instruction.Subset
}

func claimsOf(p *project.Project, cases []spec.Case) caseClaims {
	set := p.Instructions
	claims := caseClaims{touched: map[int]bool{}, named: map[int]bool{}, decidable: set.None()}
	for _, testCase := range cases {
		touched, names := p.Covering(testCase, set.Units)
		for _, i := range touched {
			claims.touched[i] = true
		}
		for _, i := range names {
			claims.named[i] = true
			claims.decidable.Mark(set.Units[i], true)
		}
		for _, selector := range testCase.Covers {
			claimed := set.Claimed(selector)
			for _, stretch := range set.Stretches(claimed) {
				if instruction.Names(selector, claimed, stretch) {
					claims.decidable.Mark(stretch, true)
				}
			}
		}
	}
	return claims
}

// whyUnsound says why the case or the rule grader that names a unit cannot support a verdict.
func whyUnsound(p *project.Project, u instruction.Unit, hasTask bool) string {
	if name := firstNaming(p, p.Suite, u); name != "" {
		return fmt.Sprintf("an idle agent passes %s, the case that names it", name)
	}
	rule := firstNaming(p, project.AsCases(p.Rules), u)
	if !hasTask {
		return fmt.Sprintf("its rule grader %s needs a case that an idle agent fails", rule)
	}
	return fmt.Sprintf("its rule grader %s lacks an example, or gets one wrong", rule)
}

// firstNaming returns the name of the first case that names some of u, or "".
func firstNaming(p *project.Project, cases []spec.Case, u instruction.Unit) string {
	for _, testCase := range cases {
		if claimsOf(p, []spec.Case{testCase}).decidable.Touches(u) {
			return testCase.Name
		}
	}
	return ""
}

// tokensWithin estimates the size of the part of u that is in sub.
func tokensWithin(p *project.Project, sub instruction.Subset, u instruction.Unit, harness string) int {
	// Intersect sub with u, by unmarking everything outside u.
	outside := p.Instructions.All()
	outside.Mark(u, false)
	within := slices.Clone(sub)
	within.MarkAll(outside, false)
	tokens := 0
	for _, stretch := range p.Instructions.Stretches(within) {
		tokens += p.Tokens(stretch, harness)
	}
	return tokens
}
