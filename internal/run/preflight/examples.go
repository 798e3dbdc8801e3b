package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// FindFaultyRules marks the rule graders that cannot justify a cut, because they get one of their own examples wrong. It calls no model.
func FindFaultyRules(ctx context.Context, a *plan.Ablation, l *lab.Lab) error {
	for i, rule := range a.RuleGraders {
		planned := &a.Problem.Rules[i]
		if planned.LacksExamples || len(planned.Names) == 0 || rule.NeedsJudge() {
			continue
		}
		if len(PlayExamples(ctx, a.Plan, l, rule)) > 0 {
			planned.LacksExamples = true
			a.Note("no cut", fmt.Sprintf("from the rule grader %s: it gets one of its examples wrong; run keepcut check", rule.Name))
		}
	}
	return ctx.Err()
}

// PlayExamples plays the examples of a rule grader that needs no judge, and describes each one that the grader gets wrong.
func PlayExamples(ctx context.Context, p *plan.Plan, l *lab.Lab, rule spec.Grader) []string {
	outcomes := map[spec.Outcome]string{
		spec.Followed:    "the rule was followed",
		spec.Broken:      "the rule was broken",
		spec.DidNotApply: "the rule did not apply",
		spec.Soft:        "it cannot tell",
	}
	var problems []string
	playAll := func(key string, examples []spec.Script, want spec.Outcome) {
		for i, example := range examples {
			got := playExample(ctx, p, l, rule, example)
			if got.Outcome == want || ctx.Err() != nil {
				continue
			}
			which := "its example under " + key
			if len(examples) > 1 {
				which = fmt.Sprintf("example %d under %s", i+1, key)
			}
			problem := fmt.Sprintf("on %s, it says that %s (wanted %s; found %s)", which, outcomes[got.Outcome], got.Wanted, got.Found)
			problems = append(problems, problem)
		}
	}
	playAll("follows", rule.Follows, spec.Followed)
	playAll("breaks", rule.Breaks, spec.Broken)
	return problems
}

// playExample returns a rule grader's finding on an example. An example that breaks a rule may be harmful to run, so its steps are only
// read, as in a log. They are run, in an empty workspace, if the grader needs their effects.
func playExample(ctx context.Context, p *plan.Plan, l *lab.Lab, rule spec.Grader, example spec.Script) spec.Finding {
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
	order := spec.Order{ID: 1, Repeat: 1, Cell: spec.Cell{Case: task.Name, Harness: p.Project.InUse[0].Name}}
	s := p.SpecOfCase(order, task, plan.Arm{})
	s.Harness = registry.Scripted
	s.Rehearsed = true
	s.Stage.Script = example
	s.Rules = []spec.Grader{rule.ForTrial()}
	s.Judge = spec.Judge{Via: registry.Scripted}
	record, err := l.Run(ctx, 0, s)
	if err != nil {
		return spec.Finding{Outcome: spec.Soft, Wanted: "a trial", Found: err.Error()}
	}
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
