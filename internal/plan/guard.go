package plan

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

// findChecker identifies the guard's checker by its files, so that no trial under another is taken for one under it.
func (p *Project) findChecker() error {
	g := p.Config.Shell.Guard
	if g == nil || len(g.Checker) == 0 {
		return nil
	}
	args := process.Resolve(p.Config.Dir, g.Checker)
	path, err := exec.LookPath(args[0])
	if err == nil {
		g.CheckerHash, err = harness.Fingerprint(path, "", g.Checker, args)
	}
	if err != nil {
		return fmt.Errorf(
			"keepcut.yaml: the guard's checker %s cannot be run (%w); correct its path, or run chmod +x on it",
			g.Checker[0],
			errors.Unwrap(err),
		)
	}
	return nil
}

// checkShell refuses a plan in which the shell or a grader of its measures could not work.
func (p *Plan) checkShell() error {
	s := p.Config.Shell
	var errs []error
	for _, arm := range p.Resolved {
		serves := func(server string) bool {
			return strings.HasPrefix(s.Tool, "mcp__"+strings.ReplaceAll(server, ".", "_")+"__")
		}
		served := slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return len(c.Mocks)+len(c.Plugins) > 0 })
		for server := range p.agent(arm).MCP {
			served = served || serves(server)
		}
		if s.Tool != "" && !served {
			errs = append(
				errs,
				fmt.Errorf("keepcut.yaml: the shell is %s, but the arm %s has no such server; add it under mcp, at the top", s.Tool, arm.Name),
			)
		}
	}
	if s.Guard != nil && p.Stored.Command == "ablate" && !slices.ContainsFunc(p.Suite, gradesConduct) {
		p.Warnf("no case grades refusals, so a unit that only prevents them will look useless; add {type: measure, measure: refused, max: 0}")
	}
	for _, c := range p.Suite {
		for _, g := range c.Graders {
			if b := g.Measure; b != nil && s.Guard == nil && (b.Measure == spec.FirstClean || b.Measure == spec.Violations) {
				errs = append(errs, fmt.Errorf("the case %s grades %s, which only a guard can tell; add one to keepcut.yaml", c.Name, b.Measure))
			}
		}
	}
	for _, h := range p.InUse {
		if s.Language == spec.Nushell && s.Tool == "" && h.Hook != nil {
			p.Warnf(
				"commands are read as Nushell, but %s will run them in its own shell; name an MCP tool that runs Nushell, as shell.tool in keepcut.yaml",
				h.Name,
			)
		}
	}
	if _, err := exec.LookPath("nu"); err != nil && s.Language == spec.Nushell && !p.Remote {
		p.Warnf("nu is not in PATH, so violations, sleeps and blocking shapes will be unknown; install Nushell")
	}
	return errors.Join(errs...)
}

func gradesConduct(c spec.Case) bool {
	return slices.ContainsFunc(c.Graders, func(g spec.Grader) bool {
		return g.Measure != nil && slices.Contains([]string{spec.Refused, spec.Violations, spec.FirstClean}, g.Measure.Measure)
	})
}

func (p *Plan) guardFacts() (facts [][2]string) {
	s := p.Config.Shell
	if s.Tool != "" {
		facts = append(facts, [2]string{"shell", s.Tool + ", in place of the harness's own"})
	}
	g := s.Guard
	if g == nil {
		return facts
	}
	var parts []string
	for _, r := range g.Rules {
		parts = append(parts, r.ID)
	}
	if g.Nushell {
		parts = append(parts, "Nushell's rules")
	}
	if len(g.Checker) > 0 {
		parts = append(parts, "the checker "+strings.Join(g.Checker, " "))
	}
	if len(g.Hints) > 0 {
		parts = append(parts, "hints")
	}
	how := map[bool]string{false: "in every arm, and proved to fire before the first trial: ", true: "not installed; it only counts: "}[g.Passive]
	return append(facts, [2]string{"guard", how + strings.Join(distinct(parts), ", ")})
}
