package spec

import "strings"

// ServerOf splits mcp__SERVER__TOOL at the longest name among the agent's servers. Both are "" if none fits.
func (a Agent) ServerOf(name string) (server, tool string) {
	for known := range a.MCP {
		if rest, ok := strings.CutPrefix(name, "mcp__"+known+"__"); ok && len(known) > len(server) {
			server, tool = known, rest
		}
	}
	return server, tool
}

// DescribedOn returns the replacement descriptions of a server's tools, by the server's own tool names. relayed is true if any
// arm replaces a description on that server, which then runs behind the relay in every arm.
func (a Agent) DescribedOn(server string) (tools map[string]string, relayed bool) {
	tools = map[string]string{}
	for name, text := range a.Descriptions {
		if on, tool := a.ServerOf(name); on == server {
			relayed = true
			if text != "" {
				tools[tool] = text
			}
		}
	}
	return tools, relayed
}
