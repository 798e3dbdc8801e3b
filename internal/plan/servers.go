package plan

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// serversOf returns the MCP servers that a plugin's files declare, as they run from a trial's folder.
func serversOf(plugin, folder string, read func(name string) []byte) map[string]spec.Server {
	servers := map[string]spec.Server{}
	for _, list := range instruction.ServerLists(func(name string) []byte {
		return bytes.ReplaceAll(read(name), []byte("${CLAUDE_PLUGIN_ROOT}"), []byte(spec.PluginsVariable+"/"+folder))
	}) {
		for name, server := range config.Servers(list) {
			servers[instruction.ServerName(plugin, name)] = server
		}
	}
	return servers
}

// pluginServers returns every server of the plugins under test, whichever an arm keeps.
func (p *Project) pluginServers() map[string]spec.Server {
	all := map[string]spec.Server{}
	for _, plug := range p.plugins {
		maps.Copy(all, plug.servers)
	}
	return all
}

func (p *Project) startsServers() bool { return p.RealServers || p.Mocks == "off" }

func mocked(mocks []spec.Mock, server string) bool {
	return slices.ContainsFunc(mocks, func(m spec.Mock) bool { return m.Server == server })
}

// serve gives a trial the servers of its subjects, and of its arm's plugins: their mocks or, if the user allows it, themselves.
// The mocks of a server that the arm lacks go too, or the server would seem not to be needed.
func (p *Project) serve(s *spec.Spec, arm Arm, ofSubjects map[string]spec.Server) {
	servers := map[string]spec.Server{}
	maps.Copy(servers, arm.servers)
	maps.Copy(servers, ofSubjects)
	s.Mocks = slices.DeleteFunc(s.Mocks, func(m spec.Mock) bool {
		_, declared := servers[m.Server]
		return m.OfPlugin && !declared
	})
	for name, server := range servers {
		if p.startsServers() && !mocked(s.Mocks, name) {
			s.Agent.MCP[name] = server
		}
	}
}

// absent reports whether none of the cases has a plugin's server, real or mocked.
func (p *Project) absent(server string, cases []spec.Case) bool {
	return !p.startsServers() && !slices.ContainsFunc(cases, func(c spec.Case) bool { return mocked(c.Mocks, server) })
}

// warnOfAbsentServers names the servers that a plugin would be measured without.
func (p *Plan) warnOfAbsentServers() {
	servers := p.pluginServers()
	for _, arm := range p.Resolved {
		maps.Copy(servers, arm.servers)
	}
	maps.DeleteFunc(servers, func(name string, _ spec.Server) bool { return !p.absent(name, p.Suite) })
	if len(servers) > 0 {
		p.Warnf(
			"no trial has these servers of a plugin: %s; mock them, or start them with --allow-real-servers",
			strings.Join(slices.Sorted(maps.Keys(servers)), ", "),
		)
	}
}

// reach says how a unit gets to a harness in any of the cases. A server that none of them has is not tested.
func (p *Project) reach(u instruction.Unit, harness string, cases ...spec.Case) instruction.Reach {
	for _, server := range p.Instructions.Servers(u) {
		i := slices.IndexFunc(p.plugins, func(plug plugin) bool { return plug.dir == u.File.Subject })
		if p.absent(instruction.ServerName(p.plugins[i].name, server), cases) {
			return instruction.Reach{
				Delivery: instruction.Never,
				Reason:   "the server " + server + " has no mock, and is started only with --allow-real-servers",
			}
		}
	}
	return p.Instructions.ReachOf(u, harness)
}
