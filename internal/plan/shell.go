package plan

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// checkShell refuses a plan in which the shell, or a grader of the shell's measures, could not work.
func (p *Plan) checkShell() error {
	shell := p.Project.Config.Shell
	var errs []error
	for _, arm := range p.Resolved {
		if shell.Tool != "" && !p.mayServeShell(arm) {
			const format = "keepcut.yaml: the shell is %s, but the arm %s has no such server; add it under mcp, at the top"
			errs = append(errs, fmt.Errorf(format, shell.Tool, arm.Name))
		}
	}
	for _, c := range p.Project.Suite {
		for _, g := range c.Graders {
			needsGuard := g.Measure != nil && (g.Measure.Measure == spec.FirstClean || g.Measure.Measure == spec.Violations)
			if needsGuard && shell.Guard == nil {
				const format = "the case %s grades %s, which only a guard can tell; add one to keepcut.yaml"
				errs = append(errs, fmt.Errorf(format, c.Name, g.Measure.Measure))
			}
		}
	}
	if shell.Guard != nil && p.Stored.Command == "ablate" && !slices.ContainsFunc(p.Project.Suite, gradesRefusals) {
		p.Warn("no case grades refusals, so a unit that only prevents them will look useless; add {type: measure, measure: refused, max: 0}")
	}
	if shell.Language == spec.Nushell {
		p.warnAboutNushell()
	}
	return errors.Join(errs...)
}

// mayServeShell reports whether an arm has the MCP server of the shell's tool. A case's mocks or plugins may also provide the tool.
func (p *Plan) mayServeShell(arm Arm) bool {
	for server := range AgentOf(p.Project, arm).MCP {
		if strings.HasPrefix(p.Project.Config.Shell.Tool, "mcp__"+strings.ReplaceAll(server, ".", "_")+"__") {
			return true
		}
	}
	return slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return len(c.Mocks)+len(c.Plugins) > 0 })
}

func (p *Plan) warnAboutNushell() {
	for _, h := range p.Project.InUse {
		if p.Project.Config.Shell.Tool == "" && h.Hook != nil {
			p.Warnf("commands are read as Nushell, but %s will run them in its own shell; "+
				"name an MCP tool that runs Nushell, as shell.tool in keepcut.yaml", h.Name)
		}
	}
	if _, err := exec.LookPath("nu"); err != nil && !p.Project.Options.Remote {
		p.Warn("nu is not in PATH, so violations, sleeps and blocking shapes will be unknown; install Nushell")
	}
}

func gradesRefusals(c spec.Case) bool {
	return slices.ContainsFunc(c.Graders, func(g spec.Grader) bool {
		return g.Measure != nil && slices.Contains([]string{spec.Refused, spec.Violations, spec.FirstClean}, g.Measure.Measure)
	})
}
