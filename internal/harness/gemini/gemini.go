// Package gemini drives Gemini CLI.
package gemini

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

const (
	npmPackage   = "@google/gemini-cli"
	settingsFile = ".gemini/settings.json"
)

// New returns the harness.
func New() *harness.Harness {
	return &harness.Harness{
		Name:          "gemini",
		Title:         "Gemini CLI",
		Program:       "gemini",
		Tested:        "0.72.0",
		Minimum:       "0.40.0",
		Install:       "npm install -g " + npmPackage,
		Version:       version,
		Logs:          []harness.LogFormat{StreamLog(), SavedLog()},
		FindLogs:      findLogs,
		ProgramKeys:   []string{"mcp", "tools.discoveryCommand"},
		Loading:       loading(),
		OwnFolders:    []string{".gemini", ".agents"},
		UserDir:       ".gemini",
		UserFiles:     map[string]string{"GEMINI.md": "GEMINI.md", ".gemini/skills": "skills"},
		ProjectFiles:  []harness.ProjectFile{{Path: settingsFile, Key: "hooks"}, {Path: settingsFile, Key: "mcpServers", Servers: true}},
		SettingsFiles: settingsFiles(),
		NeedsGit:      true, // outside a repository, the CLI loads GEMINI.md from the folders above
		Keys:          keyVariables(),
		Endpoint:      endpointVariables(),
		Connect:       connect,
		RemapsModels:  true,
		Login:         login,
		Invoke:        invoke,
		Translate:     translate,
		Hook:          hook(),
		NewParser:     func(l harness.Launch) harness.Parser { return newParser(l) },
	}
}

// version reads the version from the CLI's package.json if possible, because the CLI takes seconds to start.
func version(ctx context.Context, path string) (string, error) {
	if script, err := filepath.EvalSymlinks(path); err == nil {
		var pkg struct{ Name, Version string }
		data, _ := os.ReadFile(filepath.Join(filepath.Dir(script), "..", "package.json")) // not every install has one
		if json.Unmarshal(data, &pkg) == nil && pkg.Name == npmPackage && pkg.Version != "" {
			return pkg.Version, nil
		}
	}
	return harness.AskVersion(ctx, path)
}

func invoke(l harness.Launch) (harness.Invocation, error) {
	in := harness.Invocation{
		// In any other mode the tools that change things are not offered at all.
		Args:  []string{"--output-format", "stream-json", "--approval-mode", "yolo"},
		Stdin: l.Stage.Prompt, HomeFiles: spec.Tree{},
		Env: workspace.Env{
			"GEMINI_CLI_HOME": l.Home,
			// --skip-trust would leave out the project's settings.
			"GEMINI_CLI_TRUST_WORKSPACE": "true",
			// The CLI relaunches itself only to get a larger heap.
			"GEMINI_CLI_NO_RELAUNCH": "true",
			// Unlike the settings file, these outrank the project's settings.
			"GEMINI_SANDBOX": "false", "GEMINI_TELEMETRY_ENABLED": "false",
		},
	}
	auth := keyAuth
	env := l.Route.Env.With(l.Agent.Env)
	switch {
	case l.Rehearsal != "":
		in.Env["GOOGLE_GEMINI_BASE_URL"] = l.Rehearsal
		in.Env["GEMINI_API_KEY"] = harness.DummyKey
	case usesVertex(env):
		auth = vertexAuth
	case login(l.Host.With(env.Pick("GEMINI_API_KEY"))).Stored != nil:
		auth = googleAuth
		in.Env["NO_BROWSER"] = "true" // otherwise an expired login opens a browser
	}
	if l.Model != "" {
		in.Args = append(in.Args, "--model", l.Model)
	}
	in.Args = append(in.Args, l.Agent.Args...)

	set, err := json.Marshal(settings(l, auth))
	if err != nil {
		return in, err
	}
	rules, err := policy(l.Stage)
	if err != nil {
		return in, err
	}
	in.HomeFiles[settingsFile] = spec.File{Data: set}
	in.HomeFiles[".gemini/policies/keepcut.toml"] = spec.File{Data: rules}
	enabled, err := acknowledgments(l.Work)
	if err != nil {
		return in, err
	}
	if enabled != nil {
		in.HomeFiles[acknowledgmentsFile] = spec.File{Data: enabled}
	}
	if l.Stage.SystemPrompt != "" {
		// The CLI appends the home's GEMINI.md to its system prompt, whereas GEMINI_SYSTEM_MD would replace the prompt.
		in.HomeFiles[".gemini/GEMINI.md"] = spec.File{Data: []byte(l.Stage.SystemPrompt)}
	}
	if err := makeIncludedFolders(l.Work); err != nil {
		return in, err
	}
	return in, blockOuterDotenv(l.Work)
}

// blockOuterDotenv puts an empty .env in the slot's folder, just above the workspace. The CLI searches upwards and loads the
// first .env that it finds, and no setting stops it from loading a parent folder's .gemini/.env.
func blockOuterDotenv(work string) error {
	f, err := os.OpenFile(filepath.Join(filepath.Dir(work), ".env"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("keep gemini from the .env files above its workspace: %w", err)
	}
	return f.Close()
}

// An object is a JSON object that is written for the CLI.
type object = map[string]any

// settings returns the user-level settings of the fresh home.
func settings(l harness.Launch, auth string) object {
	model := object{"disableLoopDetection": true}
	if l.Stage.MaxTurns > 0 {
		model["maxSessionTurns"] = l.Stage.MaxTurns
	}
	// Empty the chains of fallback models. A chain makes ten attempts of its own, which take four
	// minutes to report a 429, and silently lets another model answer.
	chains := object{}
	for _, name := range []string{"default", "auto-default", "preview", "auto-preview", "lite"} {
		chains[name] = []object{}
	}
	servers := map[string]spec.Server{}
	for name, server := range l.Agent.MCP {
		if server.Command != "" {
			server.Type = ""
		}
		servers[name] = server
	}
	return object{
		// With the type enforced, a project that selects another login fails, and does not call Google.
		"security":     object{"auth": object{"selectedType": auth, "enforcedType": auth}},
		"privacy":      object{"usageStatisticsEnabled": false},
		"general":      object{"maxAttempts": 3, "enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"experimental": object{"dynamicModelConfiguration": true},
		"modelConfigs": object{"modelChains": chains},
		"hooksConfig":  object{"enabled": !l.Agent.NoHooks},
		"hooks":        guardHooks(l),
		"model":        model,
		"mcpServers":   servers,
	}
}
