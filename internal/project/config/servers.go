package config

import (
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// readServers reads a mapping of names to MCP servers, or the path of a file that has one.
func (c *Config) readServers(v input.Value) map[string]spec.Server {
	if v.Text() == "" {
		return Servers(v)
	}
	c.Files = append(c.Files, c.Path(v.Text()))
	servers, err := ReadServers(c.Path(v.Text()))
	if err != nil {
		v.Faultf("%v", err)
	}
	return servers
}

// ReadServers reads a file in the format of .mcp.json.
func ReadServers(path string) (map[string]spec.Server, error) {
	doc, err := input.Read(path)
	if err != nil {
		return nil, err
	}
	doc.Lenient = true // the format is another tool's
	servers := Servers(doc.Root.Key("mcpServers").Or(doc.Root))
	return servers, doc.Faults.Err()
}

// Servers reads a mapping of names to MCP servers.
func Servers(v input.Value) map[string]spec.Server {
	servers := map[string]spec.Server{}
	for _, e := range entries(v) {
		var s spec.Server
		e.Value.Decode(&s)
		if (s.Command == "") == (s.URL == "") {
			e.Key.Faultf("the server %q needs either a command or a url", e.Key.Text())
		}
		if s.URL != "" && s.Type == "" {
			s.Type = "http"
		}
		servers[e.Key.Text()] = s
	}
	return servers
}
