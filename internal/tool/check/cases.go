package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// trial returns a case's rehearsed trial in an arm.
func (c *checker) trial(testCase spec.Case, harness string, arm plan.Arm) spec.Spec {
	row := spec.Row{Case: testCase.Name, Harness: harness} // a retest may not have the case on this harness
	if i := slices.IndexFunc(c.plan.Stored.Rows, func(r spec.Row) bool { return r.Case == testCase.Name && r.Harness == harness }); i >= 0 {
		row = c.plan.Stored.Rows[i]
	}
	s := c.plan.SpecFor(spec.Order{ID: 1, Repeat: 1, Cell: row.Cell(arm.Name)}, arm)
	s.Rehearsed = true
	s.Stage.Script = testCase.Stage.Script
	for i := range s.Then {
		s.Then[i].Script = testCase.Then[i].Script
	}
	return s
}

// runBuiltin runs a trial on the built-in harness, whichever harness the trial names.
func (c *checker) runBuiltin(ctx context.Context, s spec.Spec) spec.Record {
	s.Harness = registry.Scripted
	s.Judge = spec.Judge{Via: registry.Scripted}
	s.Cleanup = nil // the built-in harness starts no MCP server, so there is nothing to clean up
	return c.run(ctx, s)
}

func (c *checker) run(ctx context.Context, s spec.Spec) spec.Record {
	record, err := c.lab.Run(ctx, 0, s)
	if err != nil {
		attempt := spec.Attempt{Summary: trace.Summary{End: trace.NoStart, Message: err.Error()}}
		return spec.Record{Outcome: spec.Error, Attempts: []spec.Attempt{attempt}}
	}
	return record
}

// fixture reports whether the case's workspace can be built in every arm. It also records a fault if the arms start from
// different git states.
func (c *checker) fixture(ctx context.Context, testCase spec.Case) bool {
	subject := input.Display(testCase.Path)
	first := ""
	for i, arm := range c.plan.Resolved {
		const state = "test ! -e .git || { git status --porcelain --branch; git log --all --format='%h %s'; }"
		got, err := c.lab.Inspect(ctx, c.trial(testCase, c.plan.Project.InUse[0].Name, arm), state)
		switch {
		case ctx.Err() != nil:
			return false
		case err != nil:
			c.fault(
				"fixture",
				subject,
				fmt.Sprintf("in the arm %s, %v", arm.Name, err),
				"correct the step; keepcut run --dry-run builds the workspace",
			)
			return false
		case i == 0:
			first = got
		case got != first:
			c.fault("git", subject,
				fmt.Sprintf("the arms %s and %s start from different git states, which the agent can see", c.plan.Resolved[0].Name, arm.Name),
				"keep the fixture away from the instruction files: no git add -f, no ! rule for them in .gitignore, and no step that depends on them")
			return true
		}
	}
	return true
}

// idle reports a fault if an agent that does and says nothing passes the case.
func (c *checker) idle(ctx context.Context, testCase spec.Case) {
	if testCase.Format == spec.TriggerFormat {
		return // such a case has queries that must not trigger a skill, and an idle agent rightly passes those
	}
	s := c.trial(testCase, c.plan.Project.InUse[0].Name, c.plan.Resolved[0])
	s.Stage.Script = spec.Script{{}}
	s.Then = nil
	// A scripted judge cannot show how a real judge would grade an idle agent. Without its script, the grader's finding is soft.
	s.Graders = slices.Clone(s.Graders)
	for i, g := range s.Graders {
		if g.Judged != nil {
			unscripted := *g.Judged
			unscripted.Script = nil
			s.Graders[i].Judged = &unscripted
		}
	}
	// Command graders can be slow, so they run only if every other grader passes.
	quick := s
	quick.Graders = slices.DeleteFunc(slices.Clone(s.Graders), func(g spec.Grader) bool { return g.Command != nil })
	record := c.runBuiltin(ctx, quick)
	if record.Outcome == spec.Pass && len(quick.Graders) < len(s.Graders) {
		record = c.runBuiltin(ctx, s)
	}
	subject := input.Display(testCase.Path)
	switch {
	case ctx.Err() != nil:
	case record.Outcome == spec.Pass:
		c.idlePasses[testCase.Name] = true
		c.fault("idle", subject, "an idle agent, which does and says nothing, passes it", "add a grader that only doing the task can pass")
	case record.Last().End == trace.NoWorkspace:
		c.fault("fixture", subject, record.Last().Message, "correct the step; keepcut run --dry-run builds the workspace")
	}
}

// answer reports a fault if the prompt itself matches every pattern that the reply must match. An agent could then pass
// by repeating the prompt.
func (c *checker) answer(testCase spec.Case) {
	var wanted []string
	for _, g := range testCase.Graders {
		if r := g.Regex; r != nil && r.Target == spec.TargetReply && r.Count.Min > 0 {
			p, err := pattern.Compile(r.Pattern, r.Flags)
			if err != nil {
				return
			}
			if n, _, _ := p.Find(testCase.Stage.Prompt, r.Count.Min); n < r.Count.Min {
				return
			}
			wanted = append(wanted, "/"+r.Pattern+"/")
		}
	}
	if len(wanted) > 0 {
		c.fault("answer", input.Display(testCase.Path),
			fmt.Sprintf("the prompt already contains the passing answer (%s), so repeating it will do", strings.Join(wanted, ", ")),
			"ask for something that only the work reveals, or grade a file or a call instead")
	}
}

// maxSeeds is how many seeds are tried for a script with random branches.
const maxSeeds = 30

// rehearsal checks that the case's rehearsal script passes with the full set of instructions, on each harness.
func (c *checker) rehearsal(ctx context.Context, testCase spec.Case) {
	if len(testCase.Stage.Script) == 0 {
		return
	}
	// On a real CLI the script would make resources, and only the cleanup can cancel them.
	if testCase.Cleanup != nil {
		c.Warnings = append(c.Warnings, Finding{
			Kind:    "rehearsal",
			Subject: input.Display(testCase.Path),
			Problem: "its rehearsal was not tried, since its cleanup runs outside the sandbox",
			Fix:     "keepcut run --rehearse shows the cleanup's commands, and asks",
		})
		return
	}
	for _, h := range c.plan.Project.InUse {
		s := c.trial(testCase, h.Name, c.plan.Resolved[0])
		s.Rules = c.unappliedRules(testCase)
		record := c.runBuiltin(ctx, s)
		for n := 1; record.Outcome != spec.Pass && hasChance(s.Stage.Script) && n < maxSeeds; n++ {
			s.Seed++
			record = c.runBuiltin(ctx, s)
		}
		by := registry.Scripted
		if c.usable[h.Name] {
			record = c.run(ctx, s)
			by = h.Name
		}
		c.noteAppliedRules(record)
		if record.Outcome == spec.Pass || ctx.Err() != nil {
			continue
		}
		why := fmt.Sprintf("%s: %s", record.Last().End, record.Last().Message)
		if i := slices.IndexFunc(record.Findings, func(f spec.Finding) bool { return f.Outcome == record.Outcome }); i >= 0 {
			f := record.Findings[i]
			why = fmt.Sprintf("%s wanted %s, and found %s", f.Grader, f.Wanted, f.Found)
		}
		f := Finding{
			Kind:    "rehearsal",
			Subject: input.Display(testCase.Path),
			Problem: fmt.Sprintf("its rehearsal script does not pass on %s with the full set (%s)", by, why),
			Fix:     "correct the script or the grader",
		}
		if record.Outcome == spec.Soft {
			f.Fix = "grade a file or a command instead, which every harness can show"
			if slices.ContainsFunc(s.Graders, func(g spec.Grader) bool { return g.Judged != nil && len(g.Judged.Script) == 0 }) {
				f.Fix = "give each model grader a rehearsal script"
			}
			c.Warnings = append(c.Warnings, f)
		} else {
			c.fault(f.Kind, f.Subject, f.Problem, f.Fix)
		}
	}
}

// hasChance reports whether a script has a random branch.
func hasChance(script spec.Script) bool {
	return slices.ContainsFunc(script, func(m spec.Move) bool { return m.Chance != nil || hasChance(m.Then) || hasChance(m.Else) })
}
