package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// applySuites gives each case the settings of its suites, where it has none of its own.
func (p *Project) applySuites(all []spec.Case) error {
	var tags []string
	for i := range all {
		c := &all[i]
		tags = append(tags, c.Tags...)
		for _, s := range p.Config.Suites {
			if !slices.Contains(c.Tags, s.Name) {
				continue
			}
			if c.Bounded == nil {
				c.Bounded = s.Bounded
			}
			if c.Cleanup == nil && s.Cleanup != nil {
				own := *s.Cleanup
				own.Marker, c.Cleanup = strings.ReplaceAll(own.Marker, "{{case}}", c.Name), &own
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	if len(p.Paths)+len(p.Cases)+len(p.Tags) == 0 && p.Config.DefaultSuite != "" {
		p.Tags = []string{p.Config.DefaultSuite}
	}
	if len(p.Paths) > 0 && len(p.Config.Suites) > 0 {
		rest, _ := suite.Load(p.Config.Cases, p.EvalDir) // their faults are not this run's
		for _, c := range rest.Cases {
			tags = append(tags, c.Tags...)
		}
	}
	errs := []error{distinctMarkers(all)}
	// A misspelt suite would leave its cases without their privacy.
	for _, s := range p.Config.Suites {
		if !slices.Contains(tags, s.Name) {
			errs = append(
				errs,
				fmt.Errorf("keepcut.yaml has the suite %q, but no case has that tag; %s", s.Name, input.Suggest(s.Name, distinct(tags))),
			)
		}
	}
	return errors.Join(errs...)
}

// distinctMarkers refuses a case whose cleanup would take another's resources for its own.
func distinctMarkers(all []spec.Case) error {
	cleaned := slices.DeleteFunc(slices.Clone(all), func(c spec.Case) bool { return c.Cleanup == nil })
	for _, a := range cleaned {
		for _, b := range cleaned {
			if own, other := a.Cleanup.Marker, b.Cleanup.Marker; own != other && strings.Contains(other, own) && a.Cleanup.Marks(other) {
				return fmt.Errorf("the cleanup marker %q of the case %s is part of %q, that of %s; rename one of them", own, a.Name, other, b.Name)
			}
		}
	}
	return nil
}

// suiteFacts says what is not stored, and what is cancelled.
func (p *Plan) suiteFacts() (facts [][2]string) {
	var bounded, cleaned []string
	for _, c := range p.Suite {
		if c.Bounded != nil {
			bounded = append(bounded, c.Name)
		}
		if c.Cleanup != nil {
			cleaned = append(cleaned, fmt.Sprintf("outside the sandbox: %s, and then %s", c.Cleanup.List, c.Cleanup.Cancel))
		}
	}
	if bounded != nil {
		facts = append(
			facts,
			[2]string{"privacy", "bounded for " + strings.Join(bounded, ", ") + ": only allowlisted parts of their calls are stored"},
		)
	}
	for _, command := range distinct(cleaned) {
		facts = append(facts, [2]string{"cleanup", command + ", for each open resource that a trial made with its own marker"})
	}
	return facts
}

// LeavesSandbox reports whether the plan runs a command of the project with the user's environment and no sandbox.
func (p *Plan) LeavesSandbox() bool {
	return slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return c.Cleanup != nil })
}

// Settle does the cleanups that an earlier command left undone.
func (l *Lab) Settle(ctx context.Context, debts []spec.Debt) (err error) {
	for _, d := range debts {
		i := slices.IndexFunc(l.plan.Suite, func(c spec.Case) bool { return c.Name == d.Order.Case && c.Cleanup != nil })
		slot, slotErr := l.slot(0)
		if i < 0 || slotErr != nil {
			return errors.Join(slotErr, fmt.Errorf("the cleanup of trial %d, of the case %s, cannot be done", d.Order.ID, d.Order.Case))
		}
		c := l.plan.Suite[i]
		if settleErr := l.Runner.Settle(ctx, slot, *c.Cleanup, d); settleErr != nil {
			why := l.Runner.Message(settleErr.Error())
			if c.Bounded != nil {
				why = "run its commands by hand to see why"
			}
			err = errors.Join(err, fmt.Errorf("the cleanup of trial %d, of the case %s, still fails: %s", d.Order.ID, c.Name, why))
		}
	}
	return err
}
