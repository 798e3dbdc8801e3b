package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// FindIdle marks the cases that cannot justify a cut, because no grader fails an agent that does and says nothing.
// It calls no model. An error means that the run cannot start.
func FindIdle(ctx context.Context, a *plan.Ablation, l *lab.Lab) error {
	var idle []string
	tried := map[string]bool{}
	anyCaseMayCut := a.Problem.CutUntested || slices.ContainsFunc(a.Problem.Rules, func(r ablate.Rule) bool { return len(r.Names) > 0 })
	for _, c := range a.Problem.Cases {
		name := a.OriginalCase(c.Case)
		if tried[name] || len(c.Names) == 0 && !anyCaseMayCut {
			continue
		}
		tried[name] = true
		why, err := tryIdle(ctx, a, l, a.Project.Case(name), c.Row)
		if err != nil {
			return err
		}
		if why != "" {
			idle = append(idle, name)
			a.Note("no cut", fmt.Sprintf("from the case %s: %s", name, why))
		}
	}
	a.MarkIdle(idle)
	return nil
}

// tryIdle runs an idle agent on a case. It returns why the case cannot justify a cut, or "" if the idle agent does not pass.
func tryIdle(ctx context.Context, a *plan.Ablation, l *lab.Lab, c spec.Case, row spec.Row) (string, error) {
	s := a.SpecOfCase(spec.Order{ID: 1, Repeat: 1, Cell: row.Cell(a.Resolved[0].Name)}, c, a.Resolved[0])
	// The built-in harness starts no MCP server, so it leaves nothing to clean up. Nothing of the trial is stored.
	s.Harness = registry.Scripted
	s.Rehearsed = true
	s.Cleanup = nil
	s.Bounded = nil
	s.Then = nil
	s.Stage.Script = spec.Script{{}}
	s.Stage.Timeout = time.Hour // the script ends at once, and a short --timeout on a busy machine must not decide

	ofAgent, ofWorkspace := idleGraders(s.Graders)
	// Most cases are decided by what the agent said and did, which needs no fixture and no command.
	withoutWorkspace := s
	withoutWorkspace.Base = ""
	withoutWorkspace.Fixture = nil
	withoutWorkspace.Graders = ofAgent
	s.Graders = ofWorkspace
	obstacle := ""
	for _, trial := range []spec.Spec{withoutWorkspace, s} {
		if len(trial.Graders) == 0 {
			continue
		}
		if trial.Base != "" {
			err := l.PrepareBase(ctx)
			if err != nil && a.Project.Options.Remote && ctx.Err() == nil { // prepare may need what only the workers have
				obstacle = err.Error()
				break
			}
			if err != nil {
				return "", err
			}
		}
		record, err := l.Run(ctx, 0, trial)
		if err != nil {
			return "", err
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
		stopped, problem := readIdle(a, record)
		if stopped {
			return "", nil
		}
		if problem != "" {
			obstacle = problem
		}
	}
	const fix = "add a grader that only doing the task can pass"
	switch {
	case obstacle != "" && c.Bounded != nil:
		return "it could not be tried here on an idle agent; run keepcut check", nil
	case obstacle != "":
		return "it could not be tried here on an idle agent: " + obstacle, nil
	case slices.ContainsFunc(a.GradersIn(c, a.Resolved[0]), func(g spec.Grader) bool { return g.Judged != nil && !g.Indicator }):
		return "only a judge could fail an idle agent, and a judge may pass one; " + fix + ", and that needs no model", nil
	}
	return "an idle agent passes it; " + fix, nil
}

// idleGraders returns the graders that can fail an idle agent at no cost: those that look
// only at what the agent said and did, and those that need the case's workspace.
func idleGraders(all []spec.Grader) (ofAgent, ofWorkspace []spec.Grader) {
	for _, g := range all {
		switch {
		case g.Indicator, g.Judged != nil:
		case g.Measure != nil && (g.Measure.Measure == spec.Tokens || g.Measure.Measure == spec.Seconds):
			// A scripted model's tokens and time say nothing of a real one's.
		case g.Command != nil, g.Path() != "":
			ofWorkspace = append(ofWorkspace, g)
		default:
			ofAgent = append(ofAgent, g)
		}
	}
	return ofAgent, ofWorkspace
}

// readIdle reports whether a grader kept an idle agent from passing. If none did, problem says what could not be graded, or is "".
func readIdle(a *plan.Ablation, record spec.Record) (stopped bool, problem string) {
	if record.Last().End != trace.Completed {
		return false, cmp.Or(record.Last().Message, string(record.Last().End))
	}
	for _, f := range record.Findings {
		// The workers may have a program that this machine lacks.
		notFound := a.Project.Options.Remote && strings.HasPrefix(f.Found, "exit code 127")
		timedOut := strings.HasPrefix(f.Found, grade.TimedOut)
		switch {
		case f.Outcome == spec.Error || notFound || timedOut:
			problem = fmt.Sprintf("the grader %s gave no answer (%s)", f.Grader, f.Found)
		case f.Outcome != spec.Pass: // a contract that never applied has a soft outcome, which is not a pass either
			return true, ""
		}
	}
	return false, problem
}
