package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// surveyCommand is the command of a plan that Survey made. Such a plan is always rehearsed.
const surveyCommand = "survey"

// Survey returns a plan for inspecting arms, and not for running cases. Its first arm is full, and the selected arms follow.
// An arm that cannot be resolved is left out, and the error names it.
func Survey(p *project.Project) (*Plan, error) {
	selected, err := selectArms(p)
	if err != nil {
		return nil, err
	}
	full := slices.IndexFunc(selected, func(a config.Arm) bool { return a.Name == config.Full || a.Name == "v0-"+config.Full })
	first := config.Arm{Name: config.Full}
	if full >= 0 {
		first = selected[full]
		selected = slices.Delete(selected, full, full+1)
	}
	var arms []Arm
	var errs []error
	for _, a := range slices.Insert(selected, 0, first) {
		arm, err := Resolve(p, a)
		errs = append(errs, err)
		if err == nil || len(arms) == 0 {
			arms = append(arms, arm)
		}
	}
	plan, err := New(p, surveyCommand, arms)
	return plan, errors.Join(append(errs, err)...)
}

// Compares reports whether keepcut run would use the named arm. A survey has the arm full even if keepcut run would not.
func Compares(p *project.Project, arm string) bool {
	selected, _ := selectArms(p) // Survey has reported any error
	return slices.ContainsFunc(selected, func(a config.Arm) bool { return a.Name == arm })
}

// OneTurnSpec returns the smallest rehearsed trial there is: one turn, in an empty workspace.
func (p *Plan) OneTurnSpec(harness string, arm Arm) spec.Spec {
	return p.oneTurnSpec(harness, arm, false)
}

// OneTurnSpecInRepo is OneTurnSpec for "workspace: repo".
func (p *Plan) OneTurnSpecInRepo(harness string, arm Arm) spec.Spec {
	return p.oneTurnSpec(harness, arm, true)
}

func (p *Plan) oneTurnSpec(harness string, arm Arm, inRepo bool) spec.Spec {
	c := spec.Case{Repo: inRepo, Stage: spec.Stage{Prompt: "Reply with the one word: ok", MaxTurns: 1, Timeout: 3 * time.Minute}}
	s := p.SpecOfCase(spec.Order{Cell: spec.Cell{Arm: arm.Name, Harness: harness, Model: modelsOf(p.Project, harness, c)[0]}}, c, arm)
	if p.Project.Options.Inert {
		s.Agent.MCP = nil
		s.Agent.NoHooks = true
		s.Shell = spec.Shell{}
	}
	return s
}

// Unobservable returns why a harness's requests cannot be read for free, or "" if they can.
func (p *Plan) Unobservable(ctx context.Context, h *harness.Harness) string {
	if h.Install == "" {
		return h.Name + " is not an agent CLI that keepcut knows"
	}
	if _, err := h.Path(); err != nil {
		return h.Name + " is not installed"
	}
	if err := p.findProgram(ctx, slices.Index(p.Project.InUse, h)); err != nil {
		return err.Error()
	}
	return ""
}
