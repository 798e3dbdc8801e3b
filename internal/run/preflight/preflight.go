// Package preflight proves, at no cost, that a plan's trials will measure what they claim to measure.
package preflight

import (
	"context"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/run/lab"
)

// Run prepares an idle lab, and makes every free check that must pass before the first trial on a machine.
// The warnings are valid even if there is an error.
func Run(ctx context.Context, p *plan.Plan, l *lab.Lab) (warnings []string, err error) {
	if err := l.Prepare(ctx); err != nil {
		return nil, err
	}
	if err := RefuseTwinModels(ctx, p, l); err != nil {
		return nil, err
	}
	if err := proveGuard(ctx, p, l); err != nil {
		return nil, err
	}
	return fidelity.Prove(ctx, p, l)
}
