package opencode

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// config is the configuration with which keepcut overrides the repository's.
type config struct {
	// Snapshot is always false. Snapshots record the workspace at every step for undo, which a trial never uses.
	Snapshot     bool                `json:"snapshot"`
	Share        string              `json:"share"`
	Instructions []string            `json:"instructions,omitempty"`
	Plugins      []string            `json:"plugin,omitempty"`
	Permission   map[string]denial   `json:"permission,omitempty"`
	MCP          map[string]server   `json:"mcp,omitempty"`
	SmallModel   string              `json:"small_model,omitempty"`
	Enabled      []string            `json:"enabled_providers,omitempty"`
	Providers    map[string]provider `json:"provider,omitempty"`
}

type server struct {
	Type        string            `json:"type"`
	Enabled     bool              `json:"enabled"`
	Command     []string          `json:"command,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
	URL         string            `json:"url,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
}

type provider struct {
	Package string `json:"npm"`
	Options struct {
		URL string `json:"baseURL"`
		Key string `json:"apiKey"`
	} `json:"options"`
	Models map[string]struct{} `json:"models"`
}

// rehearse makes the scripted model at url the only provider, and returns the model name to ask for. The name
// ends in model, because the CLI picks its prompt and tools by the name.
func (c *config) rehearse(url, model string) string {
	const name = "keepcut"
	p := provider{Package: "@ai-sdk/openai-compatible", Models: map[string]struct{}{model: {}}}
	p.Options.URL = url + "/v1"
	p.Options.Key = harness.DummyKey
	c.Providers = map[string]provider{name: p}
	c.Enabled = []string{name}
	c.SmallModel = name + "/" + model
	return c.SmallModel
}

func servers(given map[string]spec.Server) map[string]server {
	all := map[string]server{}
	for name, s := range given {
		if s.Command == "" {
			all[name] = server{Type: "remote", Enabled: true, URL: s.URL, Headers: s.Headers}
		} else {
			all[name] = server{Type: "local", Enabled: true, Command: append([]string{s.Command}, s.Args...), Environment: s.Env}
		}
	}
	return all
}

// A denial lists the patterns of a tool's calls to refuse. An empty denial withholds the whole tool.
type denial []string

func (d denial) MarshalJSON() ([]byte, error) {
	if len(d) == 0 {
		return json.Marshal("deny")
	}
	rules := map[string]string{}
	for _, pattern := range d {
		rules[pattern] = "deny"
	}
	return json.Marshal(rules)
}

// denials returns what a stage forbids, keyed by the CLI's names for permissions. The
// web tools are denied unless the stage allows them.
func denials(stage spec.Stage) map[string]denial {
	denied := map[string]denial{"webfetch": nil, "websearch": nil}
	for _, rule := range stage.AllowedTools {
		name, _ := permission(rule)
		delete(denied, name)
	}
	for _, rule := range stage.DisallowedTools {
		name, pattern := permission(rule)
		patterns, seen := denied[name]
		alreadyWithheld := seen && patterns == nil
		if pattern == "" || alreadyWithheld {
			denied[name] = nil
		} else {
			denied[name] = append(patterns, pattern)
		}
	}
	return denied
}

// permission converts a rule such as Bash(git push:*) to the CLI's permission name and pattern.
func permission(rule string) (name, pattern string) {
	tool, pattern, _ := strings.Cut(strings.TrimSuffix(rule, ")"), "(")
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = prefix + " *" // which matches the prefix alone too
	}
	name = cliName(tool)
	switch {
	case tool == trace.Write:
		name = "edit" // one permission covers every tool that changes a file
	case name == "webfetch", name == "websearch":
		pattern = "" // these permissions take no pattern
	case strings.HasPrefix(tool, "mcp__") && strings.Count(tool, "__") == 1:
		name += "_*"
	}
	return name, strings.TrimPrefix(pattern, "./")
}

// configFiles are where a repository configures the CLI.
func configFiles() []string {
	return []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"}
}

// serverNames returns the MCP servers of a launch and of its workspace, as they
// are spelt in the names of tools, the longest first.
func serverNames(l harness.Launch) []string {
	names := slices.Collect(maps.Keys(l.Agent.MCP))
	for _, file := range configFiles() {
		if l.Work == "" {
			break
		}
		var project struct{ MCP map[string]json.RawMessage }
		data, err := input.ReadBytes(filepath.Join(l.Work, file))
		if err == nil && json.Unmarshal(harness.PlainJSON(data), &project) == nil {
			names = slices.AppendSeq(names, maps.Keys(project.MCP))
		}
	}
	for i, name := range names {
		names[i] = sanitize(name)
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	return names
}
