package project

import (
	"bytes"
	"maps"
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// ServersOf returns the MCP servers that a plugin's files declare, as they run from a trial's folder.
func ServersOf(plugin, folder string, read func(name string) []byte) map[string]spec.Server {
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

// PluginServers returns every server of the plugins under test, whichever an arm keeps.
func (p *Project) PluginServers() map[string]spec.Server {
	all := map[string]spec.Server{}
	for _, plug := range p.Plugins {
		maps.Copy(all, plug.Servers)
	}
	return all
}

// StartsServers reports whether trials start a plugin's real MCP servers.
func (p *Project) StartsServers() bool { return p.Options.RealServers || p.Options.Mocks == "off" }

// MocksServer reports whether any of the mocks stands in for a tool of the server.
func MocksServer(mocks []spec.Mock, server string) bool {
	return slices.ContainsFunc(mocks, func(m spec.Mock) bool { return m.Server == server })
}

// LacksServer reports whether a plugin's server is neither started nor mocked in any of the cases.
func (p *Project) LacksServer(server string, cases []spec.Case) bool {
	return !p.StartsServers() && !slices.ContainsFunc(cases, func(c spec.Case) bool { return MocksServer(c.Mocks, server) })
}

// ReachIn says how a unit reaches a harness in the given cases. A server's unit is never delivered if all those cases lack the server.
func (p *Project) ReachIn(u instruction.Unit, harness string, cases ...spec.Case) instruction.Reach {
	for _, server := range p.Instructions.Servers(u) {
		i := slices.IndexFunc(p.Plugins, func(plug Plugin) bool { return plug.Dir == u.File.Subject })
		if p.LacksServer(instruction.ServerName(p.Plugins[i].Name, server), cases) {
			return instruction.Reach{
				Delivery: instruction.Never,
				Reason:   "the server " + server + " has no mock, and is started only with --allow-real-servers",
			}
		}
	}
	return p.Instructions.ReachOf(u, harness)
}
