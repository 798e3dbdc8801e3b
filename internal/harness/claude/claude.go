// Package claude drives Claude Code.
package claude

import (
	"github.com/keepcut/keepcut/internal/harness"
)

// New returns the harness.
func New() *harness.Harness {
	return &harness.Harness{
		Name:    "claude",
		Title:   "Claude Code",
		Brands:  []string{"Claude Code", "Anthropic", "Opus", "Sonnet", "Haiku"},
		Program: "claude",
		Install: "npm install -g @anthropic-ai/claude-code",
		Tested:  "2.1.358",
		Minimum: "2.1.0",
		Version: harness.AskVersion,

		Priced:       true,
		Capped:       true,
		Resumes:      true,
		AddsDirs:     true,
		RemapsModels: true,
		JudgeModel:   "haiku", // an alias, which the CLI resolves for the user's provider or by ANTHROPIC_DEFAULT_HAIKU_MODEL
		API:          api(),
		Logs:         []harness.LogFormat{Log()},
		FindLogs:     findLogs,

		Loading:       loading(),
		OwnFolders:    []string{".claude"},
		UserDir:       ".claude",
		UserFiles:     map[string]string{".claude": "."},
		ProjectFiles:  []harness.ProjectFile{{Path: ".claude/settings.json", Key: "hooks"}},
		SettingsFiles: settingsFiles(),
		SharedByArms:  []string{".claude/settings.json", ".claude/settings.local.json"},
		ProgramKeys: []string{
			"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper",
			"extraKnownMarketplaces", "fileSuggestion", "statusLine",
		},
		NeedsGit: true, // otherwise the CLI loads the skills of the folders above

		Keys:          keyVariables(),
		Endpoint:      endpointVariables(),
		FileVariables: []string{"CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"},
		Connect:       connect,
		Login:         login,

		Invoke:    invoke,
		NewParser: parserFor,
		Hook:      harness.ToolUseHook(),
	}
}

func parserFor(l harness.Launch) harness.Parser {
	p := newParser()
	p.userChoseModel = l.Model != ""
	if len(l.Watch) > 0 {
		p.reached = func() []string { return loadedFiles(l) }
	}
	return p
}
