package plan

import (
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// RulesOf returns the rule graders that are applied to a case's trials.
func (p *Plan) RulesOf(c spec.Case) []spec.Grader {
	if !c.TakesRules() {
		return nil
	}
	var rules []spec.Grader
	for _, rule := range p.Project.Rules {
		rules = append(rules, rule.ForTrial())
	}
	return rules
}

// describeRules returns the stored form of the rule graders, and warns of each of their selectors that matches nothing.
func (p *Plan) describeRules() []spec.PlannedRule {
	var planned []spec.PlannedRule
	for _, rule := range p.Project.Rules {
		p.coveredBy(rule.Covers)
		described := spec.PlannedRule{Name: rule.Name, Hash: rule.Hash()}
		if rule.NeedsJudge() {
			described.Hash = spec.HashOf([]any{rule.Hash(), p.Project.Judge("")}) // as in graderHash
		}
		for _, selector := range rule.Covers {
			described.Covers = append(described.Covers, selector.Text)
		}
		planned = append(planned, described)
	}
	return planned
}

// findRuleGuards records in ref the rule graders that guard each changed unit, then or now. Any task may exercise a rule, so if there
// is such a grader, every case that has rule graders applied is added to coversChange.
func (p *Plan) findRuleGuards(ref *spec.Against, coversChange map[string]bool) {
	guards := map[string][]string{}
	for _, rule := range p.Project.Rules {
		watched := slices.Concat(p.Project.Watched(rule.Covers), p.Past.Project.Watched(rule.Covers))
		for _, id := range ref.Changed {
			if slices.Contains(watched, id) {
				guards[id] = append(guards[id], rule.Name)
			}
		}
	}
	tasks := slices.DeleteFunc(slices.Clone(p.Project.Suite), func(c spec.Case) bool { return !c.TakesRules() })
	if len(guards) == 0 || len(tasks) == 0 {
		return
	}
	for _, c := range tasks {
		coversChange[c.Name] = true
	}
	ref.OnlyByRules = map[string][]string{}
	for _, id := range ref.Uncovered {
		if guards[id] != nil {
			ref.OnlyByRules[id] = guards[id]
		}
	}
	ref.Uncovered = slices.DeleteFunc(ref.Uncovered, func(id string) bool { return guards[id] != nil })
}
