package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

// rules prints how often each rule was followed in each arm.
func (r *resultPage) rules() {
	if len(r.Rules) == 0 {
		return
	}
	var rows [][]term.Cell
	for _, rule := range r.Rules {
		row := term.Cells(rule.Name, r.agent(rule.Harness, rule.Model), rule.Arm)
		row = append(row, followedCell(rule))
		if c := rule.Comparison; c != nil && c.Diff != nil {
			d := differenceOf(*c)
			row = append(row, term.Cell{Text: d.points + " " + d.interval}, readingCell(*c))
		} else {
			row = append(row, term.Cell{}, term.Cell{})
		}
		rows = append(rows, row)
	}
	r.Heading("Rules", "followed, out of the trials where they applied; no case fails by them")
	r.Table([]string{"grader", "harness", "arm", "followed", "diff", "reading"}, rows)
	printFootnote(&r.Page, footnote(r.RuleComparisons()))
}

// followedCell shows how often a rule was followed, with the interval and any soft findings.
func followedCell(rule result.Rule) term.Cell {
	var cell term.Cell
	switch {
	case rule.Applied > 0:
		cell.Text = fmt.Sprintf("%d/%d (%s-%s%%)", rule.Followed, rule.Applied, term.Percent(*rule.Low), term.Percent(*rule.High))
	case rule.DidNotApply > 0:
		cell.Text = "did not apply"
	default:
		cell.Text = "no result"
	}
	if rule.Soft > 0 {
		cell.Text += fmt.Sprintf(" +%d soft", rule.Soft)
		cell.Style = term.Yellow
	}
	return cell
}

// ruleExamples prints, for each rule and arm, the first trial that broke the rule and the first that was soft.
func (r *resultPage) ruleExamples() {
	noted := slices.DeleteFunc(slices.Clone(r.Rules), func(rule result.Rule) bool { return rule.FirstBroken == nil && rule.FirstSoft == nil })
	if len(noted) == 0 {
		return
	}
	r.Heading("Rules that were broken or soft", "")
	for i, rule := range noted {
		if i == maxProblems {
			r.Item(term.Dim, "  ", "and %d more: keepcut report --format json", len(noted)-i)
			break
		}
		r.Item("", "  ", "%s", strings.TrimSuffix(rule.Name+", "+rule.Arm+", "+r.agent(rule.Harness, rule.Model), ", "))
		r.ruleExample(fmt.Sprintf("    %d× broken  ", rule.Applied-rule.Followed), rule.FirstBroken)
		r.ruleExample(fmt.Sprintf("    %d× soft  ", rule.Soft), rule.FirstSoft)
	}
}

func (r *resultPage) ruleExample(lead string, e *result.RuleExample) {
	if e == nil {
		return
	}
	place := fmt.Sprintf("trial %d of %s", e.Trial, e.Case)
	if e.Step > 0 {
		place += fmt.Sprintf(", call %d", e.Step)
	}
	r.Item("", lead, "%s: wanted %s; found %s", place, e.Wanted, e.Found)
}
