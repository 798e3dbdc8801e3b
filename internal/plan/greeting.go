package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Survey plans to look at arms rather than to run cases: the full set first,
// then the selected arms. An arm that cannot be resolved is left out, and is in the error.
func (p *Project) Survey() (*Plan, error) {
	selected, err := p.selectArms()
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
		arm, err := p.Resolve(a)
		errs = append(errs, err)
		if err == nil || len(arms) == 0 {
			arms = append(arms, arm)
		}
	}
	p.Rehearse = true
	plan, err := p.Plan("survey", arms)
	return plan, errors.Join(append(errs, err)...)
}

// Compares reports whether run would use the named arm. A survey has the full set even if run would not.
func (p *Project) Compares(arm string) bool {
	selected, _ := p.selectArms() // Survey has reported any error
	return slices.ContainsFunc(selected, func(a config.Arm) bool { return a.Name == arm })
}

// Greeting returns the smallest rehearsed trial there is: one turn, in an empty workspace.
func (p *Plan) Greeting(harness string, arm Arm) spec.Spec { return p.greeting(harness, arm, false) }

// GreetingInRepo is Greeting for "workspace: repo".
func (p *Plan) GreetingInRepo(harness string, arm Arm) spec.Spec {
	return p.greeting(harness, arm, true)
}

func (p *Plan) greeting(harness string, arm Arm, inRepo bool) spec.Spec {
	c := spec.Case{Repo: inRepo, Stage: spec.Stage{Prompt: "Reply with the one word: ok", MaxTurns: 1, Timeout: 3 * time.Minute}}
	s := p.specOf(spec.Order{Cell: spec.Cell{Arm: arm.Name, Harness: harness, Model: p.models(harness, c)[0]}}, c, arm)
	if p.Inert {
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
	if err := p.findProgram(ctx, slices.Index(p.InUse, h)); err != nil {
		return err.Error()
	}
	return ""
}

// Workers returns how many trials the lab can run at once.
func (l *Lab) Workers() int { return len(l.slots) - 1 }

// FirstRequest rehearses a trial among the files of source, and returns the request that carried its prompt.
func (l *Lab) FirstRequest(ctx context.Context, worker int, s spec.Spec, source workspace.Base) (scripted.Request, error) {
	slot, err := l.slot(worker)
	if err != nil {
		return scripted.Request{}, err
	}
	var mu sync.Mutex
	var first scripted.Request
	seen, err := l.Runner.Capture(ctx, slot, s, source, func(r scripted.Request) {
		mu.Lock()
		defer mu.Unlock()
		// A side request, as for a title, offers no tools.
		if first.Body == nil || first.ToolText == "" && r.ToolText != "" {
			first = r
		}
	})
	mu.Lock()
	defer mu.Unlock()
	if first.Body != nil {
		return first, nil
	}
	reason := cmp.Or(seen.Message, string(seen.End))
	if err != nil {
		reason = err.Error()
	}
	return first, fmt.Errorf("%s sent no request: %s", s.Harness, l.Runner.Message(reason))
}
