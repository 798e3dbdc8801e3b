package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// rule plays a rule grader's examples, and reports a fault for each one that the grader gets wrong.
func (c *checker) rule(ctx context.Context, rule spec.Grader) {
	subject := rule.Where + ": " + rule.Name
	warn := func(problem, fix string) {
		c.Warnings = append(c.Warnings, Finding{Kind: "example", Subject: subject, Problem: problem, Fix: fix})
	}
	if slices.ContainsFunc(spec.WithConditions(rule), func(g spec.Grader) bool { return g.Judged != nil }) {
		warn("its examples were not played, since it needs a judge; it is also soft in every audit", "grade calls or added lines, if you can")
		return
	}
	if !rule.HasExamples() {
		warn("nothing shows that it tells following the rule from breaking it", "give it an example under follows, and one under breaks")
	}
	c.examples(ctx, rule, subject, "follows", rule.Follows, spec.Followed)
	c.examples(ctx, rule, subject, "breaks", rule.Breaks, spec.Broken)
}

// examples plays the examples under one key, which must all have the wanted outcome.
func (c *checker) examples(ctx context.Context, rule spec.Grader, subject, key string, examples []spec.Script, want spec.Outcome) {
	outcomes := map[spec.Outcome]string{
		spec.Followed:    "the rule was followed",
		spec.Broken:      "the rule was broken",
		spec.DidNotApply: "the rule did not apply",
		spec.Soft:        "it cannot tell",
	}
	for i, example := range examples {
		got := c.play(ctx, rule, example)
		if got.Outcome == want || ctx.Err() != nil {
			continue
		}
		which := "its example under " + key
		if len(examples) > 1 {
			which = fmt.Sprintf("example %d under %s", i+1, key)
		}
		problem := fmt.Sprintf("on %s, it says that %s (wanted %s; found %s)", which, outcomes[got.Outcome], got.Wanted, got.Found)
		c.fault("example", subject, problem, "correct the grader or the example")
	}
}

// play returns a rule grader's finding on an example. An example that breaks a rule may be harmful to run, so its steps are only read,
// as in a log. They are run, in an empty workspace, if the grader needs their effects.
func (c *checker) play(ctx context.Context, rule spec.Grader, example spec.Script) spec.Finding {
	graders := spec.WithConditions(rule)
	if !slices.ContainsFunc(graders, needsResults) {
		read := new(grade.Grader).RulesInLog([]spec.Grader{rule}, asLog(example))[0]
		// A log does not show the lines that a shell command adds.
		hasShell := slices.ContainsFunc(example, func(m spec.Move) bool { return m.Tool == trace.Bash })
		hasEdit := slices.ContainsFunc(example, func(m spec.Move) bool { return m.Tool != trace.Bash && m.Tool != "" })
		if !hasShell || hasEdit || !slices.ContainsFunc(graders, readsAdded) {
			return read
		}
	}
	task := spec.Case{Name: rule.Name, Stage: spec.Stage{Prompt: "An example.", Timeout: suite.DefaultTimeout}}
	order := spec.Order{ID: 1, Repeat: 1, Cell: spec.Cell{Case: task.Name, Harness: c.plan.Project.InUse[0].Name}}
	s := c.plan.SpecOfCase(order, task, plan.Arm{})
	s.Harness = registry.Scripted
	s.Rehearsed = true
	s.Stage.Script = example
	s.Rules = []spec.Grader{rule.ForTrial()}
	record := c.runBuiltin(ctx, s)
	if len(record.Rules) == 0 {
		return spec.Finding{Outcome: spec.Soft, Wanted: "a trial", Found: fmt.Sprintf("%s: %s", record.Last().End, record.Last().Message)}
	}
	return record.Rules[0]
}

// needsResults reports whether a grader needs a workspace, or what shell commands print.
func needsResults(g spec.Grader) bool {
	return g.NeedsTrial() || g.FirstCommand != nil || g.Recovery != nil || g.Output != nil
}

func readsAdded(g spec.Grader) bool { return g.Regex != nil && g.Regex.Target == spec.TargetAdded }

// asLog returns the conversation in which an agent takes the steps of an example, and every call succeeds.
func asLog(example spec.Script) *trace.Trace {
	t := &trace.Trace{}
	for _, move := range example {
		t.Reply = move.Say
		if move.Say != "" {
			t.Say(trace.Text, move.Say)
		}
		if move.Tool != "" {
			t.Add(trace.Call{Tool: move.Tool, Input: move.Input, Result: &trace.Result{Status: trace.OK}})
		}
	}
	return t
}
