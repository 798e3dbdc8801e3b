package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Rule counts one rule grader's findings in one arm, over all cases.
type Rule struct {
	Name    string   `json:"name"`
	Covers  []string `json:"guards"`
	Arm     string   `json:"arm"`
	Harness string   `json:"harness"`
	Model   string   `json:"model"`
	// Applied counts the trials in which the rule was followed or broken.
	Applied     int `json:"applied"`
	Followed    int `json:"followed"`
	DidNotApply int `json:"did_not_apply"`
	Soft        int `json:"soft"`
	// Rate is Followed as a share of Applied. Low and High are its 95% interval.
	Rate *float64 `json:"rate"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	// Comparison is with the first arm, case by case. It is nil for the first arm, and in a shard.
	Comparison *Comparison `json:"comparison,omitempty"`
	// FirstBroken and FirstSoft are the earliest trials with those outcomes.
	FirstBroken *RuleExample `json:"first_broken,omitempty"`
	FirstSoft   *RuleExample `json:"first_soft,omitempty"`
}

// A RuleExample is a rule grader's finding on one trial.
type RuleExample struct {
	Trial int    `json:"trial"`
	Case  string `json:"case"`
	// Step is the place, from 1, of the call that broke the rule, or 0.
	Step   int    `json:"step,omitempty"`
	Wanted string `json:"wanted"`
	Found  string `json:"found"`
}

// A ruleKey names a rule grader in an arm, on one harness and model. Its Case is "".
type ruleKey struct {
	spec.Cell
	name string
}

// rule returns the counts of a rule grader in the arm, harness and model of a cell.
func (b *builder) rule(cell spec.Cell, name string) *Rule {
	cell.Case = ""
	key := ruleKey{cell, name}
	if b.ruleCounts[key] == nil {
		b.ruleCounts[key] = &Rule{Name: name, Arm: cell.Arm, Harness: cell.Harness, Model: cell.Model}
	}
	return b.ruleCounts[key]
}

// countRules counts the findings of a trial's rule graders. A trial that ended in an error says nothing about the agent.
func (b *builder) countRules(r spec.Record) {
	if r.Outcome == spec.Error || b.Ablation != nil {
		return
	}
	for _, f := range r.Rules {
		rule := b.rule(r.Cell, f.Grader)
		inCell := b.tally(r.Cell).rules[f.Grader]
		example := &RuleExample{Trial: r.ID, Case: r.Case, Step: f.Step, Wanted: f.Wanted, Found: f.Found}
		switch f.Outcome {
		case spec.Followed:
			rule.Applied++
			rule.Followed++
			inCell.N++
			inCell.K++
		case spec.Broken:
			rule.Applied++
			inCell.N++
			rule.FirstBroken = earlier(rule.FirstBroken, example)
		case spec.DidNotApply:
			rule.DidNotApply++
		default:
			rule.Soft++
			rule.FirstSoft = earlier(rule.FirstSoft, example)
		}
		b.tally(r.Cell).rules[f.Grader] = inCell
	}
}

// earlier returns the example with the earlier trial. a may be nil.
func earlier(a, b *RuleExample) *RuleExample {
	if a != nil && a.Trial < b.Trial {
		return a
	}
	return b
}

// listRules fills in the document's rule graders, without their comparisons.
func (b *builder) listRules() {
	for _, planned := range b.plan.Rules {
		for _, agent := range b.Agents {
			for _, arm := range b.plan.Arms {
				rule := b.rule(spec.Cell{Arm: arm.Name, Harness: agent.Harness, Model: agent.Model}, planned.Name)
				rule.Covers = planned.Covers
				if rule.Applied > 0 {
					rule.Rate, rule.Low, rule.High = roundedParts(stats.Wilson(stats.Count{K: rule.Followed, N: rule.Applied}), true)
				}
				b.Rules = append(b.Rules, *rule)
			}
		}
	}
}

// testCasesAndRules tests the comparisons on single cases and those of the rule graders as one family. Rule graders therefore do not
// raise the chance of a false claim.
func (b *builder) testCasesAndRules() {
	family := slices.Clone(b.Comparisons)
	var compared []*Rule
	baseline := b.plan.Arms[0].Name
	for i, rule := range b.Rules {
		rows := b.rowsWith(Agent{Harness: rule.Harness, Model: rule.Model}, baseline, rule.Arm)
		if rule.Arm == baseline || len(rows) == 0 {
			continue
		}
		c := b.against(rule.Arm, func(t *tally) stats.Count { return t.rules[rule.Name] }, rows...)
		c.Grader = rule.Name
		family = append(family, c)
		compared = append(compared, &b.Rules[i])
	}
	testFamily(family)
	cases := copy(b.Comparisons, family)
	for i, rule := range compared {
		rule.Comparison = &family[cases+i]
	}
}

// RuleComparisons returns the comparisons of the rule graders.
func (d *Document) RuleComparisons() []Comparison {
	var all []Comparison
	for _, rule := range d.Rules {
		if rule.Comparison != nil {
			all = append(all, *rule.Comparison)
		}
	}
	return all
}

// gateRules adds to a gate that shows no regression what the rule graders could have missed. A changed unit is untested if only rule
// graders guard it, and none of them applied in both arms. With --changed, the gate is undecided if no changed unit was tested.
func (b *builder) gateRules() {
	g := b.Gate
	if g == nil || g.Blind || len(g.Regressions) > 0 {
		return
	}
	compared := withResults(b.RuleComparisons())
	if len(compared) > 0 {
		if worst := lowest(compared); *worst.Low < 0 {
			g.Summary += fmt.Sprintf(" On the worst rule, %s, a loss of up to %s is not ruled out.", worst.Grader, points(-*worst.Low))
		}
	}
	if b.plan.Against == nil {
		return
	}
	var untested []string
	for _, id := range g.Changed {
		guards := b.plan.Against.OnlyByRules[id]
		applied := slices.ContainsFunc(compared, func(c Comparison) bool { return slices.Contains(guards, c.Grader) })
		if len(guards) > 0 && !applied {
			untested = append(untested, id)
		}
	}
	if len(untested) == 0 {
		return
	}
	why := fmt.Sprintf("No rule grader of %s applied in both arms; add a case whose task calls for the rule.", strings.Join(untested, ", "))
	g.Summary += " " + why
	nothingTested := len(untested)+len(g.Uncovered) == len(g.Changed)
	if nothingTested && b.plan.Request.Flags["changed"] == "true" {
		g.Blind = true
		g.Bounds = nil
		g.Summary = fmt.Sprintf("A regression against %s is not ruled out. %s", b.plan.Arms[0].Name, why)
	}
}
