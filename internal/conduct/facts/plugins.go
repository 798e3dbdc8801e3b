package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// plugins names the plugins under test, and warns of the servers and tools that their trials will lack.
func (d *description) plugins() {
	for _, plug := range d.project.Plugins {
		text := fmt.Sprintf("%s, from %s", plug.Name, input.Display(plug.Dir))
		for _, h := range d.project.InUse {
			if !h.Loading.Plugins {
				text += "; " + h.Name + " gets only its skills and servers, and all of its own tools"
			}
		}
		d.add("plugin", text)
	}
	d.warnOfAbsentServers()
	for _, c := range d.project.Suite {
		if tools := d.ungrantedTools(c); d.project.Restricted(c) && tools != nil {
			d.warnf("some cases ask for %s, which they get only with --allow-tools", strings.Join(tools, ", "))
		}
	}
}

// warnOfAbsentServers names the servers that a plugin would be measured without.
func (d *description) warnOfAbsentServers() {
	servers := d.project.PluginServers()
	for _, arm := range d.plan.Resolved {
		maps.Copy(servers, arm.PluginServers)
	}
	var absent []string
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if d.project.LacksServer(name, d.project.Suite) {
			absent = append(absent, name)
		}
	}
	if len(absent) > 0 {
		d.warnf("no trial has these servers of a plugin: %s; mock them, or start them with --allow-real-servers", strings.Join(absent, ", "))
	}
}

// ungrantedTools returns the tools that can write, that a case asks for, and that --allow-tools does not grant.
func (d *description) ungrantedTools(c spec.Case) []string {
	var tools []string
	for _, tool := range c.Stage.AllowedTools {
		name, _, _ := strings.Cut(tool, "(")
		writes := slices.Contains([]string{trace.Bash, trace.Write, trace.Edit}, name)
		granted := slices.ContainsFunc(d.project.Options.AllowTools, func(grant string) bool { return strings.HasPrefix(grant, name) })
		if writes && !granted {
			tools = append(tools, name)
		}
	}
	return lists.Distinct(tools)
}
