package plan

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// unitPrograms returns the hooks and servers that some units declare.
func unitPrograms(p *project.Project, harness string, units ...instruction.Unit) []spec.Program {
	var programs []spec.Program
	for _, u := range units {
		n := slices.IndexFunc(p.Plugins, func(plug project.Plugin) bool { return plug.Dir == u.File.Subject })
		paths := u.File.Reach[harness].Paths
		if n < 0 || len(paths) == 0 {
			continue
		}
		for _, server := range p.Instructions.Servers(u) {
			programs = append(programs, spec.Program{Unit: u.ID, Server: instruction.ServerName(p.Plugins[n].Name, server)})
		}
		file := strings.TrimPrefix(paths[0], instruction.PluginPrefix(n))
		for _, hook := range u.Hooks() {
			programs = append(programs, spec.Program{Unit: u.ID, Plugin: p.PluginFolder(n), File: file, Hook: hook})
		}
	}
	return programs
}

// isProgram reports whether a unit declares a hook or a server.
func isProgram(p *project.Project, u instruction.Unit) bool {
	return len(u.Hooks()) > 0 || len(p.Instructions.Servers(u)) > 0
}

// watchUnits makes a trial also report on the hooks and servers of the search's units.
// These can differ from the project's units, since one --unit may span several.
func (a *Ablation) watchUnits(s spec.Spec) spec.Spec {
	for _, program := range unitPrograms(a.Project, s.Harness, a.Units...) {
		if !slices.Contains(s.Programs, program) {
			s.Programs = append(s.Programs, program)
		}
	}
	return s
}
