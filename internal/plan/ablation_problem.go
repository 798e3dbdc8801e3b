package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// problemUnit describes a unit to the search.
func (a *Ablation) problemUnit(u instruction.Unit, pinned instruction.Subset) ablate.Unit {
	p := a.Project
	harness, reach := p.BestReach(u)
	unit := ablate.Unit{
		ID:         u.ID,
		Path:       cmp.Or(append(reach.Paths, u.File.Path)...),
		Tokens:     p.Tokens(u, harness),
		Pinned:     pinned.Touches(u),
		UnrunCover: a.UnrunCovers[u.ID],
	}
	if reach.Delivery == instruction.Never {
		unit.Undelivered = reach.Reason
	} else if !strings.HasPrefix(u.File.Source, p.PatchDir()+"/") {
		unit.Pinned = true
		a.Warnf("%s lies outside %s, where prune cannot reach it, so it is pinned", u.File.Path, p.PatchDir())
	}
	if isProgram(p, u) {
		unit.Program = true
		unit.Path = u.ID
	}
	return unit
}

func (a *Ablation) problemCase(row spec.Row) ablate.Case {
	c := ablate.Case{Row: row, Graders: a.problemGraders(a.Project.Case(row.Case))}
	c.Steers, c.Names = a.Project.Covering(a.Project.Case(row.Case), a.Units)
	for i, u := range a.Units {
		reach := u.File.Reach[row.Harness] // for the whole file, since removing text can bring a unit within a size limit
		if u.File.Kind == instruction.Part {
			reach = a.Project.ReachIn(u, row.Harness, a.Project.Case(row.Case))
		}
		switch reach.Delivery {
		case instruction.Never:
			c.Unread = append(c.Unread, i)
		case instruction.OnDemand:
			c.OnDemand = append(c.OnDemand, i)
		case instruction.Always:
			if isProgram(a.Project, u) { // a hook or a server counts only in the trials in which it starts
				c.OnDemand = append(c.OnDemand, i)
			}
		}
	}
	return c
}

// problemGraders returns the graders that decide whether a case passes, each with its margin.
func (a *Ablation) problemGraders(c spec.Case) []ablate.Grader {
	redactor := a.Project.Redactor()
	var graders []ablate.Grader
	for _, g := range a.GradersIn(c, a.Resolved[0]) {
		if g.Indicator {
			continue
		}
		grader := ablate.Grader{Name: redactor.String(g.Name)} // findings have the redacted name
		if !a.Question.MarginForAll {
			grader.Margin = ownMargin(g)
		}
		graders = append(graders, grader)
	}
	return graders
}

// ownMargin returns the margin that a grader sets, or has as a prohibition. Otherwise it returns 0.
func ownMargin(g spec.Grader) float64 {
	if g.Margin == 0 && g.Forbids() {
		return ablate.ProhibitionMargin
	}
	return g.Margin
}

// addRules describes the rule graders to the search. A focused search, or one without the project's own
// instructions, takes only the graders that cover one of its units.
func (a *Ablation) addRules() {
	p := a.Project
	if !slices.ContainsFunc(p.Suite, spec.Case.TakesRules) {
		return
	}
	bounded := slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return c.Bounded != nil })
	for _, g := range p.Rules {
		rule := a.problemRule(g)
		rule.Steers, rule.Names = p.Covering(spec.Case{Covers: g.Covers}, a.Units)
		if len(rule.Steers) == 0 && (a.Problem.Focused || a.subjectsOnly) {
			continue
		}
		if !bounded { // a bounded run stores no text
			rule.AppliesWhen = grade.AppliesWhen(g)
		}
		if rule.LacksExamples && len(rule.Names) > 0 {
			a.Note("no cut", fmt.Sprintf("from the rule grader %s: it needs an example under follows, and one under breaks", g.Name))
		}
		a.RuleGraders = append(a.RuleGraders, g)
		a.Problem.Rules = append(a.Problem.Rules, rule)
	}
}

func (a *Ablation) problemRule(g spec.Grader) ablate.Rule {
	rule := ablate.Rule{Name: a.Project.Redactor().String(g.Name), Margin: ownMargin(g), LacksExamples: !g.HasExamples()}
	if a.Question.MarginForAll {
		rule.Margin = a.Question.Margin
	}
	return rule
}

// MarkUnproven marks the named rule graders as ones that no example has proved; see preflight.FindFaultyRules.
func (a *Ablation) MarkUnproven(names []string) {
	for i, rule := range a.Problem.Rules {
		a.Problem.Rules[i].LacksExamples = rule.LacksExamples || slices.Contains(names, rule.Name)
	}
}

// UnprovenRules names the rule graders that a problem marks as unproven.
func UnprovenRules(problem ablate.Problem) []string {
	var names []string
	for _, rule := range problem.Rules {
		if rule.LacksExamples {
			names = append(names, rule.Name)
		}
	}
	return names
}

// MarkIdle marks the named cases as ones that an idle agent passes; see preflight.FindIdle.
func (a *Ablation) MarkIdle(names []string) {
	for i, c := range a.Problem.Cases {
		a.Problem.Cases[i].Idle = slices.Contains(names, a.OriginalCase(c.Case))
	}
}

// IdleCases names the cases that a problem marks as idle.
func IdleCases(problem ablate.Problem) []string {
	var names []string
	for _, c := range problem.Cases {
		if c.Idle {
			names = append(names, c.Case)
		}
	}
	return names
}

// noteUnrunCovers says in the plan which units cannot be cut, and which case each one waits for.
func (a *Ablation) noteUnrunCovers() {
	var cases []string
	units := map[string][]string{}
	for _, u := range a.Problem.Units {
		if u.UnrunCover == "" || u.Pinned || u.Undelivered != "" {
			continue
		}
		if units[u.UnrunCover] == nil {
			cases = append(cases, u.UnrunCover)
		}
		units[u.UnrunCover] = append(units[u.UnrunCover], u.ID)
	}
	for _, name := range cases {
		text := fmt.Sprintf("of %s: the case %s guards it and is not in this run", units[name][0], name)
		if n := len(units[name]); n > 1 {
			text = fmt.Sprintf("of %s and %d more: the case %s guards them and is not in this run", units[name][0], n-1, name)
		}
		a.Notes = append(a.Notes, Fact{Label: "no cut", Text: text})
	}
}

// SetHints gives each rule grader the hint that has its name.
func (a *Ablation) SetHints(hints map[string]ablate.Hint) {
	for i, rule := range a.Problem.Rules {
		a.Problem.Rules[i].Hint = hints[rule.Name]
	}
}

// HintsOf returns the hints of a problem's rule graders, by name.
func HintsOf(problem ablate.Problem) map[string]ablate.Hint {
	hints := map[string]ablate.Hint{}
	for _, rule := range problem.Rules {
		if rule.Hint != (ablate.Hint{}) {
			hints[rule.Name] = rule.Hint
		}
	}
	return hints
}
