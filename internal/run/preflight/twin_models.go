package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// RefuseTwinModels returns an error if a CLI turns two of the plan's model names into one model.
// It rehearses one request for each name, so it costs nothing, and needs a lab that is prepared and idle.
func RefuseTwinModels(ctx context.Context, p *plan.Plan, l *lab.Lab) error {
	var errs []error
	for _, h := range p.Project.InUse {
		names := comparedModels(p, h.Name)
		if !h.RemapsModels || len(names) < 2 {
			continue
		}
		firstName := map[string]string{} // by the model that the CLI requests
		for _, name := range names {
			requested, err := requestedModel(ctx, p, l, h.Name, name)
			if err != nil {
				return fmt.Errorf("cannot tell which model %s is: %w", name, err)
			}
			if other, taken := firstName[requested]; taken {
				const format = "%s asks for %s as both %s and %s, so the run would compare a model with itself; " +
					"name two current models by their full ids"
				errs = append(errs, fmt.Errorf(format, h.Name, requested, other, name))
			}
			firstName[requested] = name
		}
	}
	return errors.Join(errs...)
}

// comparedModels lists the models that are named for a harness, if any one case runs on several of them.
func comparedModels(p *plan.Plan, harness string) (names []string) {
	perCase := map[string]int{}
	compared := false
	for _, row := range p.Stored.Rows {
		// With "auto", Gemini CLI chooses anew for each prompt.
		if row.Harness != harness || row.Model == "" || strings.HasPrefix(row.Model, "auto") {
			continue
		}
		perCase[row.Case]++
		compared = compared || perCase[row.Case] > 1
		if !slices.Contains(names, row.Model) {
			names = append(names, row.Model)
		}
	}
	if !compared {
		return nil
	}
	return names
}

// requestedModel returns the model that a CLI asks its provider for when it is given name.
func requestedModel(ctx context.Context, p *plan.Plan, l *lab.Lab, harness, name string) (string, error) {
	s := p.OneTurnSpec(harness, p.Resolved[0])
	s.Model = name
	s.Rehearsed = true
	s.Shell = spec.Shell{}
	s.Agent.MCP = nil
	s.Agent.NoHooks = true
	request, err := l.FirstRequest(ctx, 0, s, workspace.Base{})
	// A suffix such as [1m] chooses a context size, which goes in a header and not in the model's id.
	if _, size, found := strings.Cut(name, "["); found {
		return request.Model + "[" + size, err
	}
	return request.Model, err
}
