package plan

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// focusUnits resolves each --unit. The units are in the project's order, whatever the order of the flags.
func (p *Plan) focusUnits(selectors []string) ([]instruction.Unit, error) {
	var units []instruction.Unit
	asked := p.Project.Instructions.None()
	for _, selector := range selectors {
		sub, err := p.Project.Instructions.Select(spec.Selector{Text: selector, Where: "--unit"})
		if err != nil {
			return nil, err
		}
		u, ok := p.Project.Instructions.AsUnit(sub, selector)
		if !ok {
			return nil, fmt.Errorf("--unit: %q selects more than one file or section; give each its own --unit, such as %s", selector, u.ID)
		}
		switch i := slices.IndexFunc(units, sub.Touches); {
		case i < 0:
			units = append(units, u)
		case !slices.Equal(sub, subsetOf(p.Project, units[i])):
			return nil, fmt.Errorf("--unit: %s and %s overlap; leave one of them out", units[i].ID, u.ID)
		}
		asked.MarkAll(sub, true)
	}
	slices.SortFunc(units, func(u, v instruction.Unit) int {
		return slices.Index(subsetOf(p.Project, u), true) - slices.Index(subsetOf(p.Project, v), true)
	})
	switch remains := p.Project.Remains(asked); {
	case remains == "":
	case len(units) == 1:
		p.Warnf("the verdict is on the text of %s alone; its %s", units[0].ID, remains)
	default:
		p.Warnf("the verdicts are on the text of these units alone; their %s", remains)
	}
	return units, nil
}

// subsetOf returns the subset that holds u and nothing else.
func subsetOf(p *project.Project, u instruction.Unit) instruction.Subset {
	sub := p.Instructions.None()
	sub.Mark(u, true)
	return sub
}

// focusCases narrows the plan to the cases that cover any of the units, and to the tasks if a rule grader covers one. A task is a
// case with no guards of its own. Every selected case stays if a unit has neither; that needs a rule grader or --case.
func (p *Plan) focusCases(units []instruction.Unit, unrunCovers map[string]string) error {
	covers := func(selectors []spec.Selector, u instruction.Unit) bool {
		covered, _ := p.Project.Select(selectors) // the plan warns of a selector that matches nothing
		return covered.Touches(u)
	}
	hasRule := func(u instruction.Unit) bool {
		return slices.ContainsFunc(p.Project.Rules, func(rule spec.Grader) bool { return covers(rule.Covers, u) })
	}
	tests := func(c spec.Case, u instruction.Unit) bool {
		return covers(c.Covers, u) || len(c.Covers) == 0 && c.TakesRules() && hasRule(u)
	}
	chosen := len(p.Project.Options.Cases) > 0
	narrow := true
	for _, u := range units {
		switch {
		case chosen && hasRule(u):
			narrow = false
		case slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return tests(c, u) }):
		case chosen || hasRule(u):
			narrow = false
		case unrunCovers[u.ID] != "":
			return fmt.Errorf("the case %s guards %s, but is not in this run; select it by its path or with --case", unrunCovers[u.ID], u.ID)
		default:
			return fmt.Errorf("no case guards %s; add it to the guards of a case that should fail without it, "+
				"write a rule grader for it, or choose cases with --case", u.ID)
		}
	}
	if narrow {
		p.Project = p.Project.WithCases(func(c spec.Case) bool {
			return slices.ContainsFunc(units, func(u instruction.Unit) bool { return tests(c, u) })
		})
	}
	return nil
}
