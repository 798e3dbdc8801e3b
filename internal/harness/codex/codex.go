// Package codex drives OpenAI's Codex CLI.
package codex

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

const (
	// stateDir is the CLI's folder, in a home or in a repository.
	stateDir   = ".codex"
	configFile = stateDir + "/config.toml"
	hooksFile  = stateDir + "/hooks.json"
	trustHooks = "--dangerously-bypass-hook-trust"
)

func skillDirs() []string { return []string{".agents/skills", stateDir + "/skills"} }

// New returns the harness.
func New() *harness.Harness {
	hook := harness.ToolUseHook()
	hook.SkipsToolErrors = true
	return &harness.Harness{
		Name:        "codex",
		Title:       "Codex",
		Brands:      []string{"OpenAI", "ChatGPT", "GPT"},
		Program:     "codex",
		Tested:      "0.177.3",
		Minimum:     "0.150.0",
		Install:     "npm install -g @openai/codex",
		API:         api(),
		Logs:        []harness.LogFormat{StreamLog(), SavedLog()},
		FindLogs:    findLogs,
		ProgramKeys: []string{"hooks", "mcp_servers", "notify"},
		Version:     harness.AskVersion,
		Loading:     loading(),
		OwnFolders:  []string{stateDir, ".agents"},
		UserDir:     stateDir,
		UserFiles: map[string]string{
			"AGENTS.md": "AGENTS.md", "AGENTS.override.md": "AGENTS.override.md", stateDir + "/skills": "skills",
		},
		ProjectFiles: []harness.ProjectFile{
			{Path: hooksFile, Key: "hooks"}, {Path: configFile, Key: "hooks"}, {Path: configFile, Key: "mcp_servers", Servers: true},
		},
		SettingsFiles: settingsFiles(),
		NeedsGit:      true, // the CLI does not start outside a repository
		Login:         login,
		Keys:          keys(),
		Endpoint:      endpointVariables(),
		FileVariables: []string{"CODEX_CA_CERTIFICATE"},
		Connect:       route,
		Invoke:        invoke,
		NewParser:     func(l harness.Launch) harness.Parser { return newParser(l) },
		Translate:     translate,
		Hook:          hook,
	}
}

func invoke(l harness.Launch) (harness.Invocation, error) {
	in := harness.Invocation{
		Args: []string{"exec", "--json"}, Stdin: l.Stage.Prompt,
		// Both HOME and CODEX_HOME must be fresh, because the CLI loads the user's skills from each of them.
		Env:       workspace.Env{"CODEX_HOME": filepath.Join(l.Home, stateDir)},
		HomeFiles: spec.Tree{configFile: {Data: slices.Concat(l.Route.Settings, []byte(userConfig(l)))}},
	}
	if rules := commandRules(l.Stage.DisallowedTools); rules != "" {
		in.HomeFiles[stateDir+"/rules/keepcut.rules"] = spec.File{Data: []byte(rules)}
	}
	set := overrides(l)
	if l.Guard != nil {
		hooks := l.Guard.Hooks([]string{trace.Bash, l.Shell.Tool}, time.Second, "PreToolUse", "PostToolUse")
		in.HomeFiles[hooksFile] = spec.File{Data: plainjson.Bytes(map[string]map[string][]harness.HookGroup{"hooks": hooks})}
		set["features.hooks"] = "true"
	}
	connect(l, &in, set)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		in.Args = append(in.Args, "-c", name+"="+set[name])
	}
	// The sandbox mode and the model are passed as settings, not flags. The CLI refuses a repeated
	// flag, whereas a flag in Agent.Args simply overrides a setting.
	mode := "danger-full-access"
	if !l.Sandboxed {
		// The CLI's sandbox makes .git read-only unless .git is added explicitly. Build tools need to write caches in the home.
		mode = "workspace-write"
		in.Args = append(in.Args, "--add-dir", filepath.Join(l.Work, ".git"), "--add-dir", l.Home)
	}
	in.Args = append(in.Args, "-c", "sandbox_mode="+quote(mode))
	if l.Model != "" {
		in.Args = append(in.Args, "-c", "model="+quote(l.Model))
	}
	// The CLI silently skips a hook that has not been approved in this home. Trusting all hooks is safe, because the
	// workspace has the repository's hooks only if the user has allowed them to run.
	if (l.Guard != nil || hooksOn(l)) && !slices.Contains(l.Agent.Args, trustHooks) {
		in.Args = append(in.Args, trustHooks)
	}
	in.Args = append(in.Args, l.Agent.Args...)
	return in, nil
}

// hooksOn reports whether the workspace defines hooks that should run.
func hooksOn(l harness.Launch) bool {
	if l.Agent.NoHooks {
		return false
	}
	data, _ := readRegular(filepath.Join(l.Work, hooksFile), 0) // no file, no hooks
	var file struct{ Hooks map[string]struct{} }
	inHooksFile := harness.Decode(bytes.TrimSpace(data), &file) && len(file.Hooks) > 0
	return inHooksFile || len(workspaceSettings(l).Hooks) > 0
}

// workspaceSettings reads the config.toml of a launch's workspace.
func workspaceSettings(l harness.Launch) projectSettings {
	data, _ := readRegular(filepath.Join(l.Work, configFile), 0) // the file is optional
	return parseSettings(data)
}

// overrides returns the settings that must outrank a repository's own, as TOML values by name.
func overrides(l harness.Launch) map[string]string {
	set := map[string]string{
		"approval_policy":                        quote("never"),
		"sandbox_workspace_write.network_access": "true",
		// Otherwise the CLI's sandbox leaves a .git and other mount points behind in /tmp.
		"sandbox_workspace_write.exclude_slash_tmp": "true",
		"shell_environment_policy.exclude":          list(keys()),
		// A login shell's profile replaces PATH.
		"allow_login_shell": "false", "features.shell_snapshot": "false",
		// These features contact hosts other than the provider, or load things from the user's account.
		"analytics.enabled": "false", "check_for_update_on_startup": "false", "features.plugins": "false", "features.apps": "false",
		// Otherwise the CLI waits for an unreachable provider for ever.
		"features.unbounded_connection_retries": "false",
	}
	withheld := func(tool string) bool { return slices.Contains(l.Stage.DisallowedTools, tool) }
	for name, off := range map[string]bool{
		"features.hooks":              l.Agent.NoHooks,
		"features.shell_tool":         withheld(trace.Bash),
		"features.view_image":         withheld("view_image"),
		"agents.enabled":              withheld(trace.Agent),
		"skills.include_instructions": withheld(trace.Skill),
	} {
		if off {
			set[name] = "false"
		}
	}
	if withheld(webSearch) || !slices.Contains(l.Stage.AllowedTools, webSearch) {
		set["web_search"] = quote("disabled")
	}
	if l.Stage.SystemPrompt != "" {
		// This setting replaces the repository's developer_instructions, so the value must include them.
		set["developer_instructions"] = quote(strings.TrimSpace(workspaceSettings(l).Instructions + "\n\n" + l.Stage.SystemPrompt))
	}
	return set
}
