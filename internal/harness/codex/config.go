package codex

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
)

// userConfig returns the config.toml of the fresh home. MCP servers are configured here and not on the command line,
// which other users can see, because their variables and headers may be secrets.
func userConfig(l harness.Launch) string {
	var out strings.Builder
	// Without trust, the repository's own .codex folder is ignored.
	fmt.Fprintf(&out, "[projects]\n%s = {trust_level = \"trusted\"}\n\n[mcp_servers]\n", quote(l.Work))
	for _, name := range slices.Sorted(maps.Keys(l.Agent.MCP)) {
		prefix := "mcp__" + name
		if slices.Contains(l.Stage.DisallowedTools, prefix) || slices.Contains(l.Stage.DisallowedTools, prefix+"__*") {
			continue
		}
		var withheld []string
		for _, rule := range l.Stage.DisallowedTools {
			if tool, ok := strings.CutPrefix(rule, prefix+"__"); ok {
				withheld = append(withheld, tool)
			}
		}
		// Without "required", the CLI silently leaves out a slow or broken server.
		fields := map[string]string{"required": "true", "default_tools_approval_mode": quote("approve"), "disabled_tools": list(withheld)}
		if s := l.Agent.MCP[name]; s.Command != "" {
			fields["command"] = quote(s.Command)
			fields["args"] = list(s.Args)
			fields["env"] = textTable(s.Env)
			// A server gets only the variables that are named for it.
			fields["env_vars"] = list(slices.Concat(l.Agent.PassEnv, slices.Sorted(maps.Keys(l.Agent.Env))))
		} else {
			fields["url"] = quote(s.URL)
			fields["http_headers"] = textTable(s.Headers)
		}
		fmt.Fprintf(&out, "%s = %s\n", quote(strings.ReplaceAll(name, ".", "_")), table(fields))
	}
	return out.String()
}

// commandRules returns the CLI's rules that forbid the commands named by patterns such as Bash(git push:*). The CLI matches
// only a prefix of whole words, so a pattern with a wildcard before its end is skipped.
func commandRules(disallowed []string) string {
	var out strings.Builder
	for _, rule := range disallowed {
		pattern, isBash := strings.CutPrefix(rule, "Bash(")
		prefix := strings.TrimRight(pattern, ":*) ")
		if words := strings.Fields(prefix); isBash && len(words) > 0 && !strings.Contains(prefix, "*") {
			fmt.Fprintf(&out, "prefix_rule(pattern=%s, decision=\"forbidden\")\n", list(words))
		}
	}
	return out.String()
}

// quote returns s as a TOML string. Every JSON escape is valid in TOML, but TOML also requires DEL to be escaped.
func quote(s string) string { return strings.ReplaceAll(plainjson.String(s), "\x7f", `\u007f`) }

// list returns a TOML array of strings.
func list(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// table returns an inline table of values that are TOML already.
func table(values map[string]string) string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, quote(name)+" = "+values[name])
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// textTable returns an inline table of strings.
func textTable(texts map[string]string) string {
	values := map[string]string{}
	for name, text := range texts {
		values[name] = quote(text)
	}
	return table(values)
}
