package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// fixtureOf returns a case's steps with no path of this machine in them. A scaffold is left out unless it is allowed.
func fixtureOf(p *project.Project, c spec.Case) []spec.Step {
	if !project.HasScaffold(c) {
		return c.Fixture
	}
	if !p.Options.Scaffold {
		return c.Fixture[1:]
	}
	steps := slices.Clone(c.Fixture)
	steps[0].Script, _ = filepath.Rel(p.Config.Dir, steps[0].Script) // both are absolute
	return steps
}

// CheckScaffolds returns an error if a selected case has a scaffold script that the user has not allowed.
// Such a case would cost money, and would test nothing.
func CheckScaffolds(p *project.Project) error {
	var names []string
	for _, c := range p.Suite {
		if project.HasScaffold(c) && !p.Options.Scaffold {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("a scaffold script sets up %s; read it, then allow it with --scaffold", strings.Join(names, ", "))
}
