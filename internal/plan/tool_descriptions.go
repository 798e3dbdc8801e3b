package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// descriptionsOf returns an arm's tool descriptions, with "" for each tool that only other arms describe.
// The tool's server then gets a relay in every arm, so the relay cannot tell the agent which arm it is in.
func descriptionsOf(p *project.Project, a Arm) map[string]string {
	all := map[string]string{}
	for _, other := range p.Config.Arms {
		for name := range other.ToolDescriptions {
			all[name] = ""
		}
	}
	maps.Copy(all, a.ToolDescriptions)
	return all
}

// MockName returns the full name of a mocked tool, such as mcp__docs__look.
func MockName(m spec.Mock) string { return "mcp__" + m.Server + "__" + m.Tool }

// describeMocks gives a trial's mocks the arm's descriptions.
func describeMocks(s *spec.Spec) {
	for i, m := range s.Mocks {
		if text := s.Agent.Descriptions[MockName(m)]; text != "" {
			s.Mocks[i].Description = text
		}
	}
}

// checkDescriptions refuses a description that could never reach the agent. Only a running server can say which tools it has.
func checkDescriptions(p *project.Project, a Arm) error {
	s := spec.Spec{Agent: AgentOf(p, a)}
	addServers(p, &s, a, p.PluginServers())
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(a.ToolDescriptions)) {
		server, _ := s.Agent.ServerOf(name)
		switchedOff := p.Options.Inert &&
			slices.ContainsFunc(p.Automation.Servers, func(own string) bool { return strings.HasPrefix(name, "mcp__"+own+"__") })
		if s.Agent.MCP[server].Command != "" || switchedOff {
			continue
		}
		known := mockNames(p)
		lead := a.DescribedAt[name] + ": the arm " + a.Name + " describes " + name
		switch {
		case slices.Contains(known, name) && (p.Options.Mocks != "off" || server == ""):
		case server != "":
			errs = append(
				errs,
				fmt.Errorf("%s, but the server %s has a url; only a server with a command, or a mock, can be described", lead, server),
			)
		default:
			for _, other := range slices.Sorted(maps.Keys(s.Agent.MCP)) {
				known = append(known, "mcp__"+other+name[strings.LastIndex(name, "__"):])
			}
			next := "add its server under mcp"
			if len(known) > 0 {
				next = input.Suggest(name, known)
			}
			errs = append(errs, fmt.Errorf("%s, but has no such server or mock; %s", lead, next))
		}
	}
	return errors.Join(errs...)
}

// mockNames names the mocked tools of all the project's cases, selected or not.
func mockNames(p *project.Project) (names []string) {
	rest, _ := suite.Load(p.Config.Cases, p.Options.EvalDir) // faults in cases that are not selected do not stop this run
	for _, c := range slices.Concat(p.Suite, rest.Cases) {
		for _, m := range c.Mocks {
			names = append(names, MockName(m))
		}
	}
	return lists.Distinct(names)
}
