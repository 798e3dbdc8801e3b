package gemini

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/spec"
)

// policy returns the TOML rules that withhold tools. The rules apply even in yolo mode. As on other
// harnesses, the web tools are offered only to a case that asks for them.
func policy(stage spec.Stage) ([]byte, error) {
	denied := slices.Clone(stage.DisallowedTools)
	for _, web := range []string{"WebFetch", "WebSearch"} {
		allowed := slices.ContainsFunc(stage.AllowedTools, func(rule string) bool {
			tool, _, _ := strings.Cut(rule, "(")
			return nativeName(tool) == nativeName(web)
		})
		if !allowed {
			denied = append(denied, web)
		}
	}
	var out bytes.Buffer
	for _, rule := range denied {
		match, err := matcher(rule)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&out, "[[rule]]\n%sdecision = \"deny\"\npriority = 999\n\n", match)
	}
	return out.Bytes(), nil
}

// matcher returns the fields that select the calls of a rule such as Edit or Bash(git push:*).
func matcher(rule string) (string, error) {
	field := func(key, value string) string { return key + " = " + plainjson.String(value) + "\n" }
	tool, pattern, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
	match := field("toolName", nativeName(tool))
	if rest, ok := strings.CutPrefix(tool, "mcp__"); ok {
		server, name, named := strings.Cut(rest, "__")
		if !named {
			name = "*"
		}
		match = field("mcpName", server) + field("toolName", name)
	}
	prefix := strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *")
	switch {
	case pattern == "" || pattern == "*":
		return match, nil
	case nativeName(tool) != shellTool:
		return "", fmt.Errorf("disallowed_tools: gemini cannot withhold %s by a pattern; write %s alone", rule, tool)
	case prefix != pattern && !strings.Contains(prefix, "*"):
		return match + field("commandPrefix", prefix), nil
	}
	// The CLI matches the pattern against the command's JSON form, starting after the opening quote.
	literal := regexp.QuoteMeta(plainjson.String(strings.Replace(pattern, ":*", "*", 1))[1:])
	return match + field("commandRegex", strings.ReplaceAll(literal, `\*`, ".*")), nil
}
