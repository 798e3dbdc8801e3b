package project

import (
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// loadRules reads the project's rule graders into p.Rules.
func (p *Project) loadRules() error {
	rules, warnings, err := suite.LoadRules(p.Config.Path(spec.RulesFile))
	for _, rule := range rules {
		p.Config.MarkRemoved(rule.Covers)
	}
	p.Rules = rules
	p.Warnings = append(p.Warnings, warnings...)
	return err
}

// AsCases returns each rule grader as a case with only its name and its guards, which cover units as a case's guards do.
func AsCases(rules []spec.Grader) []spec.Case {
	var cases []spec.Case
	for _, rule := range rules {
		cases = append(cases, spec.Case{Name: rule.Name, Covers: rule.Covers})
	}
	return cases
}

// Watched returns the ids of the units whose change concerns a grader with these guards.
func (p *Project) Watched(covers []spec.Selector) []string {
	watched := p.Instructions.Watched(covers)
	var ids []string
	for _, u := range p.Instructions.Units {
		if watched.Touches(u) {
			ids = append(ids, u.ID)
		}
	}
	return ids
}
