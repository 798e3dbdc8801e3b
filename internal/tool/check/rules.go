package check

import (
	"context"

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
