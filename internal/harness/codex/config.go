package codex

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
)

// userConfig returns the config.toml of the fresh home. Servers go here, since
// their variables and headers may be secrets, and a command line is public.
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
		// Unless it is required, a server that is slow or broken is left out without a word.
		fields := map[string]string{"required": "true", "default_tools_approval_mode": quote("approve"), "disabled_tools": list(withheld)}
		if s := l.Agent.MCP[name]; s.Command != "" {
			fields["command"], fields["args"], fields["env"] = quote(s.Command), list(s.Args), textTable(s.Env)
			// A server gets only the variables that are named for it.
			fields["env_vars"] = list(slices.Concat(l.Agent.PassEnv, slices.Sorted(maps.Keys(l.Agent.Env))))
		} else {
			fields["url"], fields["http_headers"] = quote(s.URL), textTable(s.Headers)
		}
		fmt.Fprintf(&out, "%s = %s\n", quote(strings.ReplaceAll(name, ".", "_")), table(fields))
	}
	return out.String()
}

// commandRules forbids the commands that rules like Bash(git push:*) name. The
// CLI matches whole words from the start, so a wildcard elsewhere has no equal.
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

// quote returns a TOML string. JSON's escapes are all TOML's too, but it leaves DEL bare.
func quote(s string) string { return strings.ReplaceAll(plainjson.String(s), "\x7f", `\u007f`) }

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

func textTable(texts map[string]string) string {
	values := map[string]string{}
	for name, text := range texts {
		values[name] = quote(text)
	}
	return table(values)
}
