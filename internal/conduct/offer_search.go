package conduct

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct/budget"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// A searchOffer holds the further facts that the user sees before agreeing to an ablation.
type searchOffer struct {
	Problem  ablate.Problem
	Forecast simulate.Forecast
	// FallsShort means that the caps are unlikely to let a new search finish.
	FallsShort bool
	// Advice ranks the questions about one unit, and Command asks those of Advice.Choice.
	Advice  budget.Advice
	Command string
}

// printSearchOffer prints the plan of an ablation.
func printSearchOffer(w io.Writer, t term.Terminal, o offer, s searchOffer) error {
	p := &offerPage{term.Page{Terminal: t}, o}
	if o.ListCases {
		p.cases()
		p.Blank()
	}
	subject := term.Count(len(s.Problem.Units), "unit")
	if s.Problem.Focused && len(s.Problem.Units) == 1 {
		subject = s.Problem.Units[0].ID
	}
	tests := term.Count(len(o.Plan.Cases), "case")
	if len(s.Problem.Rules) > 0 {
		tests += " with " + term.Count(len(s.Problem.Rules), "rule grader")
	}
	p.Line(term.Bold, "Plan: a verdict for %s, on %s", subject, tests)
	p.harnesses()
	p.units(s.Problem)
	p.margins(s.Problem)
	p.facts()
	f := s.Forecast
	p.fact("trials", "likely %s (%s to %s), from simulation",
		term.Number(float64(f.Median)), term.Number(float64(f.Low)), term.Number(float64(f.High)))
	p.cost(f.Low, f.Median, f.High)
	p.withinCaps(s)
	p.questions(s)
	p.choice(s)
	return p.Flush(w)
}

// margins prints the search's margin, which is the share of a pass rate that a cut may lose. It also counts the graders
// that have a different margin.
func (p *offerPage) margins(problem ablate.Problem) {
	p.fact("margin", "a set is certified if every covered case keeps over %s%% of its pass rate", term.Percent(1-problem.Margin))
	// The problem has a copy of each case for each harness and model. A set counts each grader once.
	type grader struct{ caseName, name string }
	byMargin := map[float64]map[grader]bool{}
	count := func(margin float64, g grader) {
		if margin == 0 || margin == problem.Margin {
			return
		}
		if byMargin[margin] == nil {
			byMargin[margin] = map[grader]bool{}
		}
		byMargin[margin][g] = true
	}
	for _, c := range problem.Cases {
		for _, g := range c.Graders {
			count(g.Margin, grader{c.Case, g.Name})
		}
	}
	usual := 0
	for _, rule := range problem.Rules {
		if rule.Margin == 0 {
			usual++
		} else {
			count(rule.Margin, grader{name: rule.Name})
		}
	}
	if usual > 0 {
		p.fact("", "%s must keep as much, or over %s%% where a grader's own units stay",
			term.Count(usual, "rule grader"), term.Percent(1-ablate.LenientMargin))
	}
	for _, margin := range slices.Sorted(maps.Keys(byMargin)) {
		graders := term.Count(len(byMargin[margin]), "grader")
		p.fact("", "%s must keep over %s%%, as a prohibition or by a margin of its own", graders, term.Percent(1-margin))
	}
}

// units counts the units by what the search may do with them.
func (p *offerPage) units(problem ablate.Problem) {
	var pinned, undelivered, caseLeftOut, covered, uncovered, tokens int
	for i, u := range problem.Units {
		switch {
		case u.Undelivered != "":
			undelivered++
			continue
		case u.Pinned:
			pinned++
		case u.UnrunCover != "":
			caseLeftOut++
		case budget.IsNamed(problem, i):
			covered++
		default:
			uncovered++
		}
		tokens += u.Tokens
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(covered, "named by a guard")
	add(pinned, "pinned")
	add(undelivered, "undelivered")
	add(caseLeftOut, "that must stay, since a guarding case is left out")
	if problem.CutUntested {
		add(uncovered, "that no guard names, which may be cut all the same")
	} else {
		add(uncovered, "that no case tests by name, which must stay")
	}
	p.fact("units", "about %s: %s", term.Count(tokens, "token"), strings.Join(parts, ", "))
}

// withinCaps says how far the search is likely to get before it reaches a cap.
func (p *offerPage) withinCaps(s searchOffer) {
	f := s.Forecast
	affordable := p.affordable()
	if affordable < 0 || len(f.Samples) == 0 {
		return
	}
	finished := budget.Finished(f, affordable)
	opening := "That allows"
	if p.Price.Assumed && p.MaxTrials == 0 {
		opening = "If trials cost as quoted, that allows"
	}
	text := fmt.Sprintf("%s about %s, enough to finish in %d of %d simulations.",
		opening, term.Count(affordable, "trial"), finished, len(f.Samples))
	if affordable >= f.Median {
		p.fact("", "%s", text)
		return
	}
	if affordable < f.Least {
		text += fmt.Sprintf(" It cannot cut anything, which takes at least %s.", term.Count(f.Least, "trial"))
	}
	if f.FirstVerdict > affordable {
		text += fmt.Sprintf(" Even a first keep typically takes %d.", f.FirstVerdict)
	} else if f.FirstVerdict > 0 {
		text += fmt.Sprintf(" It may find units to keep: the first typically takes %d.", f.FirstVerdict)
	}
	p.Item(term.Yellow, strings.Repeat(" ", 12), "%s At a cap, the rest stays undecided.", text)
}
