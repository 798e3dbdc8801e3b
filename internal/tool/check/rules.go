package check

import (
	"context"
	"slices"

	"github.com/keepcut/keepcut/internal/run/preflight"
	"github.com/keepcut/keepcut/internal/spec"
)

// rule plays a rule grader's examples, and reports a fault for each one that the grader gets wrong.
func (c *checker) rule(ctx context.Context, rule spec.Grader) {
	subject := rule.Where + ": " + rule.Name
	warn := func(problem, fix string) {
		c.Warnings = append(c.Warnings, Finding{Kind: "example", Subject: subject, Problem: problem, Fix: fix})
	}
	if rule.NeedsJudge() {
		warn("its examples were not played, since it needs a judge; it is also soft in every audit", "grade calls or added lines, if you can")
		return
	}
	if !rule.HasExamples() {
		warn("nothing shows that it tells following the rule from breaking it", "give it an example under follows, and one under breaks")
	}
	for _, problem := range preflight.PlayExamples(ctx, c.plan, c.lab, rule) {
		c.faultyRules[rule.Name] = true
		c.fault("example", subject, problem, "correct the grader or the example")
	}
}

// unappliedRules returns the case's rule graders that have applied in no rehearsal so far. It leaves out those that need a judge.
func (c *checker) unappliedRules(testCase spec.Case) []spec.Grader {
	return slices.DeleteFunc(c.plan.RulesOf(testCase), func(rule spec.Grader) bool { return c.appliedRules[rule.Name] || rule.NeedsJudge() })
}

// noteAppliedRules records which rule graders applied in a rehearsed trial.
func (c *checker) noteAppliedRules(record spec.Record) {
	for _, finding := range record.Rules {
		if finding.Outcome != spec.DidNotApply {
			c.appliedRules[finding.Grader] = true
		}
	}
}

// ruleHasTask warns of a rule grader that applied in no case's rehearsal, since paid trials may then never test its rule.
// It is silent unless every case has a rehearsal that check plays: any other case may bring the rule out.
func (c *checker) ruleHasTask(rule spec.Grader) {
	suite := c.plan.Project.Suite
	unplayed := slices.ContainsFunc(suite, func(testCase spec.Case) bool {
		return testCase.TakesRules() && (len(testCase.Stage.Script) == 0 || testCase.Cleanup != nil)
	})
	if unplayed || len(suite) == 0 || rule.NeedsJudge() || c.appliedRules[rule.Name] {
		return
	}
	c.Warnings = append(c.Warnings, Finding{
		Kind:    "task",
		Subject: rule.Where + ": " + rule.Name,
		Problem: "it applies in no case's rehearsal, so trials may never test its rule",
		Fix:     "add a task that calls for the situation under when, and show that in the task's rehearsal",
	})
}
