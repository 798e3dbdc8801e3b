// Package opencode drives OpenCode.
package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// New returns the harness.
func New() *harness.Harness {
	h := &harness.Harness{
		Name:           "opencode",
		Title:          "OpenCode",
		Program:        "opencode",
		Tested:         "1.19.5",
		Minimum:        "1.19.0",
		Install:        "npm install -g opencode-ai",
		Logs:           []harness.LogFormat{Log(), SavedLog()},
		FindLogs:       findLogs,
		LogDatabase:    logDatabase(),
		ProgramKeys:    []string{"formatter", "lsp"},
		ProgramFolders: []string{".opencode/tool", ".opencode/tools"},
		Version:        harness.AskVersion,
		Loading:        loading(),
		OwnFolders:     []string{".opencode", ".agents"},
		UserDir:        ".config/opencode",
		UserFiles:      map[string]string{"AGENTS.md": "AGENTS.md", ".opencode/skills": "skills"},
		ProjectFiles:   []harness.ProjectFile{{Path: ".opencode/plugins"}, {Path: ".opencode/plugin"}},
		NeedsGit:       true, // outside a repository, the CLI loads instructions and skills from above
		Keys:           keys(),
		Endpoint:       endpointVariables(),
		FileVariables:  []string{"OPENCODE_CONFIG"},
		Connect:        connect,
		Login:          login,
		Invoke:         invoke,
		Translate:      translate,
		Hook:           hook(),
		NewParser:      newCleaningParser,
	}
	for _, name := range configFiles() {
		h.ProjectFiles = append(
			h.ProjectFiles,
			harness.ProjectFile{Path: name, Key: "plugin"},
			harness.ProjectFile{Path: name, Key: "mcp", Servers: true},
		)
		h.SettingsFiles = append(h.SettingsFiles, harness.SettingsFile{Path: name, Keys: settingsKeys()})
	}
	return h
}

// configVariable holds configuration that outranks the repository's.
const configVariable = "OPENCODE_CONFIG_CONTENT"

// invoke always runs the CLI in the trial's own home, because no setting stops it from
// loading the instructions and skills in its home.
func invoke(l harness.Launch) (harness.Invocation, error) {
	if len(l.PluginDirs) > 0 {
		return harness.Invocation{}, errors.New("opencode cannot load a Claude Code plugin; run this arm with --harness claude")
	}
	if l.Agent.Env[configVariable] != "" || slices.Contains(l.Agent.PassEnv, configVariable) {
		return harness.Invocation{}, errors.New(
			"keepcut sets " + configVariable + " itself; put your settings in a file, and set OPENCODE_CONFIG to its absolute path",
		)
	}
	in := harness.Invocation{
		// As an argument, the prompt would reach the model in quotes.
		Stdin: l.Stage.Prompt, SetupFiles: spec.Tree{},
		// Stop the CLI from downloading a package into its configuration folder. Only
		// plugins need the package, and a fresh home has none.
		HomeFiles: spec.Tree{".config/opencode/.npmrc": {Data: []byte("offline=true\n")}},
		Env: workspace.Env{
			"PWD":                           l.Work, // the CLI prefers PWD to its real working directory
			"OPENCODE_DISABLE_AUTOUPDATE":   "1",
			"OPENCODE_DISABLE_MODELS_FETCH": "1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
		},
		Args: []string{
			"run", "--format", "json", "--thinking",
			"--title", "keepcut", // otherwise the CLI asks the model for a title
			"--auto",                               // otherwise a permission set to "ask" ends the run, with exit code 0
			"--print-logs", "--log-level", "ERROR", // the only sign of a request that is being retried
		},
	}
	set := config{Share: "disabled", Permission: denials(l.Stage), MCP: servers(l.Agent.MCP)}
	if l.Stage.SystemPrompt != "" {
		const name = "system-prompt.md"
		in.SetupFiles[name] = spec.File{Data: []byte(l.Stage.SystemPrompt)}
		set.Instructions = []string{filepath.Join(l.Setup, name)}
	}
	if l.Guard != nil {
		const name = "guard.js"
		in.SetupFiles[name] = spec.File{Data: guardPlugin(l)}
		set.Plugins = []string{filepath.Join(l.Setup, name)}
	}
	if l.Agent.NoFallback {
		in.Env["OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"] = "1" // without _PROMPT, .claude/skills would go too
	}
	if l.Agent.NoHooks {
		in.Args = append(in.Args, "--pure")
	}
	model := l.Model
	if l.Rehearsal == "" {
		maps.Copy(in.HomeFiles, userLinks(l.Host))
		if l.Route.Settings != nil {
			in.HomeFiles[carriedFile] = spec.File{Data: l.Route.Settings}
		}
	} else {
		model = set.rehearse(l.Rehearsal, cmp.Or(model, "scripted"))
		in.Env["npm_config_offline"] = "true" // the CLI also installs packages in a repository's .opencode
		if _, err := exec.LookPath("rg"); err != nil {
			in.HomeFiles[".cache/"+ripgrep] = spec.File{Data: []byte(noRipgrep), Executable: true}
		}
	}
	if model != "" {
		in.Args = append(in.Args, "--model", model)
	}
	in.Args = append(in.Args, l.Agent.Args...)
	data, err := json.Marshal(set)
	in.Env[configVariable] = string(data)
	return in, err
}

// ripgrep is where, in the cache folder, the CLI downloads rg if there is none in PATH.
const ripgrep = "opencode/bin/rg"

// noRipgrep is a stand-in for rg that stops a rehearsal from downloading the real one. A search fails with an explanation.
// Loading a skill still works, since the CLI uses rg there only to list the files beside SKILL.md.
const noRipgrep = `#!/bin/sh
case "$*" in *'!**/SKILL.md'*) exit 1 ;; esac
echo 'install ripgrep to rehearse Glob and Grep on OpenCode' >&2
exit 127
`
