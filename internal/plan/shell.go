package plan

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// checkShell refuses a plan in which the shell or a grader of its measures could not work.
func (p *Plan) checkShell() error {
	s := p.Project.Config.Shell
	var errs []error
	for _, arm := range p.Resolved {
		serves := func(server string) bool {
			return strings.HasPrefix(s.Tool, "mcp__"+strings.ReplaceAll(server, ".", "_")+"__")
		}
		served := slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return len(c.Mocks)+len(c.Plugins) > 0 })
		for server := range AgentOf(p.Project, arm).MCP {
			served = served || serves(server)
		}
		if s.Tool != "" && !served {
			errs = append(
				errs,
				fmt.Errorf("keepcut.yaml: the shell is %s, but the arm %s has no such server; add it under mcp, at the top", s.Tool, arm.Name),
			)
		}
	}
	if s.Guard != nil && p.Stored.Command == "ablate" && !slices.ContainsFunc(p.Project.Suite, gradesConduct) {
		p.Warnf("no case grades refusals, so a unit that only prevents them will look useless; add {type: measure, measure: refused, max: 0}")
	}
	for _, c := range p.Project.Suite {
		for _, g := range c.Graders {
			if b := g.Measure; b != nil && s.Guard == nil && (b.Measure == spec.FirstClean || b.Measure == spec.Violations) {
				errs = append(errs, fmt.Errorf("the case %s grades %s, which only a guard can tell; add one to keepcut.yaml", c.Name, b.Measure))
			}
		}
	}
	for _, h := range p.Project.InUse {
		if s.Language == spec.Nushell && s.Tool == "" && h.Hook != nil {
			p.Warnf(
				"commands are read as Nushell, but %s will run them in its own shell; name an MCP tool that runs Nushell, as shell.tool in keepcut.yaml",
				h.Name,
			)
		}
	}
	if _, err := exec.LookPath("nu"); err != nil && s.Language == spec.Nushell && !p.Project.Options.Remote {
		p.Warnf("nu is not in PATH, so violations, sleeps and blocking shapes will be unknown; install Nushell")
	}
	return errors.Join(errs...)
}

func gradesConduct(c spec.Case) bool {
	return slices.ContainsFunc(c.Graders, func(g spec.Grader) bool {
		return g.Measure != nil && slices.Contains([]string{spec.Refused, spec.Violations, spec.FirstClean}, g.Measure.Measure)
	})
}
