package claude

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"strconv"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// settings is what is passed to --settings.
type settings struct {
	Excludes     []string                       `json:"claudeMdExcludes"`
	DisableHooks bool                           `json:"disableAllHooks"`
	KeyHelper    string                         `json:"apiKeyHelper,omitempty"`
	Plugins      map[string]pluginConfig        `json:"pluginConfigs,omitempty"`
	Sandbox      map[string]bool                `json:"sandbox,omitempty"`
	Env          map[string]string              `json:"env,omitempty"`
	Hooks        map[string][]harness.HookGroup `json:"hooks,omitempty"`
}

type pluginConfig struct {
	Options map[string]string `json:"options"`
}

func invoke(l harness.Launch) (harness.Invocation, error) {
	in := harness.Invocation{
		Stdin: l.Stage.Prompt, SetupFiles: spec.Tree{}, HomeFiles: spec.Tree{},
		Env: workspace.Env{
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY":          "1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
			// With background tasks the CLI outlives its result, and prints a second one.
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
			"CLAUDE_CODE_MAX_RETRIES":              maxRetries(l),
			"CLAUDE_CODE_TMPDIR":                   l.Temp,
		},
	}
	if len(l.Agent.Descriptions) > 0 { // otherwise the descriptions under test are sent only once the agent searches for a tool
		in.Env["ENABLE_TOOL_SEARCH"] = "false"
	}
	if l.Rehearsal == "" {
		// On Opus the CLI gives up at the third 529, whatever the retries. This spreads the three over twelve seconds.
		in.Env["CLAUDE_CODE_OVERLOADED_RETRY_BASE_DELAY_MS"] = "4000"
	}
	set := baseSettings(l)
	switch {
	case l.Rehearsal != "":
		in.Env["ANTHROPIC_BASE_URL"] = l.Rehearsal
		in.Env["ANTHROPIC_API_KEY"] = harness.DummyKey
		// The repository's own settings can set variables too, and these outrank them.
		set.Env = in.Env.Pick("ANTHROPIC_*").
			With(workspace.Env{"CLAUDE_CODE_USE_BEDROCK": "", "CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": ""})
	case !l.Route.NoStoredLogin && !hasKey(l.Route.Env.With(l.Agent.Env)):
		useStoredLogin(l, &in)
	}
	// An arm that sets the model or the effort must outrank the repository's settings.
	set.Env = workspace.Env(l.Agent.Env).Pick(requestVariables()...).With(set.Env)
	if err := applyRoute(l, &in, &set); err != nil {
		return in, err
	}
	err := addArgs(l, &in, set)
	return in, err
}

// addArgs sets the CLI's arguments, and adds the files that they name to in.SetupFiles.
func addArgs(l harness.Launch, in *harness.Invocation, set settings) error {
	file := func(name string, data []byte) string {
		in.SetupFiles[name] = spec.File{Data: data}
		return filepath.Join(l.Setup, name)
	}
	setJSON, setErr := json.Marshal(set)
	mcpJSON, mcpErr := json.Marshal(map[string]map[string]spec.Server{"mcpServers": l.Agent.MCP})
	in.Args = []string{
		"-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence",
		"--setting-sources", "project,local", "--strict-mcp-config", "--settings", file("settings.json", setJSON),
	}
	in.Args = append(in.Args, toolFlags(l)...)
	if l.Model != "" {
		in.Args = append(in.Args, "--model", l.Model)
	}
	if l.Stage.MaxTurns > 0 {
		in.Args = append(in.Args, "--max-turns", strconv.Itoa(l.Stage.MaxTurns))
	}
	if l.CostCap > 0 {
		in.Args = append(in.Args, "--max-budget-usd", strconv.FormatFloat(l.CostCap, 'f', -1, 64))
	}
	if l.Stage.History != "" {
		in.Args = append(in.Args, "--resume", file("history.jsonl", asSavedSession(l.Stage.History)))
	}
	for _, dir := range l.ReadDirs {
		in.Args = append(in.Args, "--add-dir", dir)
	}
	if l.Stage.SystemPrompt != "" {
		in.Args = append(in.Args, "--append-system-prompt-file", file("system-prompt.txt", []byte(l.Stage.SystemPrompt)))
	}
	if len(l.Agent.MCP) > 0 {
		in.Args = append(in.Args, "--mcp-config", file("mcp.json", mcpJSON))
	}
	for _, dir := range l.PluginDirs {
		in.Args = append(in.Args, "--plugin-dir", dir)
	}
	in.Args = append(in.Args, l.Agent.Args...)
	return errors.Join(setErr, mcpErr)
}

// baseSettings returns the settings of a launch that do not depend on the provider.
func baseSettings(l harness.Launch) settings {
	set := settings{Excludes: ancestorFiles(l.Work), DisableHooks: l.Agent.NoHooks, Hooks: map[string][]harness.HookGroup{}}
	if l.Sandboxed { // the repository may switch on the CLI's sandbox, which cannot start inside keepcut's
		set.Sandbox = map[string]bool{"enabled": false}
	}
	if len(l.Watch) > 0 {
		set.Hooks = watchHook(l)
	}
	if l.Guard != nil {
		maps.Copy(set.Hooks, l.Guard.Hooks([]string{trace.Bash, l.Shell.Tool}, time.Second, "PreToolUse", "PostToolUse", "PostToolUseFailure"))
	}
	if !l.Stage.Restricted {
		set.Hooks["PermissionRequest"] = approvalHook(l)
	}
	// Keep the CLI from reading AGENTS.md when there is no CLAUDE.md.
	if l.Agent.NoFallback {
		set.Plugins = map[string]pluginConfig{"cc-plugin-agents-md@builtin": {map[string]string{"instructionFiles": "claude-md"}}}
	}
	return set
}

// maxRetries returns how often the CLI may retry a request. Six retries outlast half a minute of overload; the default
// of ten would take three minutes of the trial's time. The parser stops the CLI sooner if the login is refused.
func maxRetries(l harness.Launch) string {
	if l.Rehearsal != "" { // a scripted fault never clears up
		return "2"
	}
	return "6"
}

// ancestorFiles lists what the CLI would load from the folders above the workspace.
func ancestorFiles(work string) []string {
	var globs []string
	for dir := filepath.Dir(work); ; dir = filepath.Dir(dir) {
		for _, name := range []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**"} {
			globs = append(globs, filepath.Join(dir, name))
		}
		if dir == filepath.Dir(dir) {
			return globs
		}
	}
}
