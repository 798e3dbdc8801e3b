package project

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

// Redactor returns a redactor for every secret that a trial of this project could find.
func (p *Project) Redactor() *redact.Redactor {
	secrets := append(p.Secrets(), harness.DummyKey)
	secrets = slices.AppendSeq(secrets, maps.Values(p.Options.Host.Pick(p.Config.PassEnv...)))
	secrets = append(secrets, p.source.Secrets(p.Options.Host)...)
	return redact.New(secrets...)
}

// Secrets returns the values that are certainly secrets.
func (p *Project) Secrets() []string {
	host := p.Options.Host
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
	serverLists := []map[string]spec.Server{p.Config.MCP, p.Automation.MCP, p.PluginServers()}
	for _, arm := range p.Config.Arms {
		written = append(written, arm.Env)
		serverLists = append(serverLists, arm.MCP)
		for _, dir := range arm.Plugins {
			serverLists = append(serverLists, ServersOf("", "", instruction.PluginReader(dir)))
		}
	}
	for _, servers := range serverLists {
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
