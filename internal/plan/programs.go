package plan

import (
	"context"
	"errors"

	"github.com/keepcut/keepcut/internal/project"
)

// findProgram checks that the harness at index i can be started, and stores its version.
func (p *Plan) findProgram(ctx context.Context, i int) error {
	stored := &p.Stored.Harnesses[i]
	version, warnings, err := project.FindVersion(ctx, p.Project.InUse[i], stored.Version)
	stored.Version = version
	p.Warn(warnings...)
	return err
}

// FindPrograms checks that every harness can be started, and notes its version.
func (p *Plan) FindPrograms(ctx context.Context) error {
	var errs []error
	if !p.Project.Options.Remote {
		errs = append(errs, p.findJudges(), p.checkRoutes())
	}
	for i, h := range p.Project.InUse {
		// Fleet workers have their own CLIs. A custom command belongs to the project, so it is always checked.
		if h.Play == nil && (!p.Project.Options.Remote || h.Install == "") {
			errs = append(errs, p.findProgram(ctx, i))
		}
	}
	return errors.Join(errs...)
}
