package plan

import (
	"maps"
	"slices"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// Redactor returns a redactor for every secret that a trial of this project could come by.
func (p *Project) Redactor() *redact.Redactor {
	secrets := slices.AppendSeq(append(p.secrets(), harness.DummyKey), maps.Values(p.Host.Pick(p.Config.PassEnv...)))
	if p.parcel != nil { // a worker also has the keys of its server and its storage
		secrets = append(secrets, redact.Likely(p.Host)...)
	}
	return redact.New(secrets...)
}

// secrets returns the values that surely are secrets.
func (p *Project) secrets() []string {
	host := p.Host
	keys := []string{ask.KeyEnv(p.Config.Judge)}
	var endpoint []string
	for _, h := range registry.CLIs() {
		keys = append(keys, h.Keys...)
		endpoint = append(endpoint, h.Endpoint...)
	}
	secrets := slices.Collect(maps.Values(host.Pick(keys...)))
	secrets = append(secrets, p.routeSecrets()...)
	// A key may also be written into the configuration, or into a proxy's URL.
	written := []map[string]string{p.Config.Env, host.Pick(endpoint...), host.Pick(p.Config.PassEnv...)}
	lists := []map[string]spec.Server{p.Config.MCP, p.Automation.servers, p.pluginServers()}
	for _, arm := range p.Config.Arms {
		written = append(written, arm.Env)
		lists = append(lists, arm.MCP)
		for _, dir := range arm.Plugins {
			lists = append(lists, serversOf("", "", instruction.PluginReader(dir)))
		}
	}
	for _, servers := range lists {
		for _, server := range servers {
			written = append(written, server.Env, server.Headers)
		}
	}
	for _, c := range p.Suite {
		written = append(written, c.Env)
	}
	for _, env := range written {
		secrets = append(secrets, redact.Likely(env)...)
	}
	return secrets
}
