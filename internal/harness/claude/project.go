package claude

import (
	"encoding/json"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
)

// settingsFiles returns a repository's settings files, with the keys that decide which model is asked and what it is sent.
func settingsFiles() []harness.SettingsFile {
	keys := []string{
		"model", "effortLevel", "alwaysThinkingEnabled", "claudeMdExcludes", "outputStyle", "agent", "language", "attribution",
		"includeCoAuthoredBy", "includeGitInstructions", "skillOverrides", "skillListingBudgetFraction", "skillListingMaxDescChars",
	}
	for _, name := range requestVariables() {
		keys = append(keys, "env."+name)
	}
	return []harness.SettingsFile{{Path: ".claude/settings.json", Keys: keys}, {Path: ".claude/settings.local.json", Keys: keys}}
}

// requestVariables lists the variables that also decide which model is asked and what it is sent. None holds a secret.
func requestVariables() []string {
	return []string{
		"ANTHROPIC_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_EFFORT_LEVEL", "MAX_THINKING_TOKENS", "SLASH_COMMAND_TOOL_CHAR_BUDGET",
	}
}

// projectSettings is the part of a repository's settings that decides which of its files are sent.
type projectSettings struct {
	Excludes       []string          `json:"claudeMdExcludes"`
	OutputStyle    string            `json:"outputStyle"`
	Agent          string            `json:"agent"`
	SkillOverrides map[string]string `json:"skillOverrides"`
	DescriptionCap int               `json:"skillListingMaxDescChars"`
	Permissions    struct {
		Deny []string `json:"deny"`
	} `json:"permissions"`
}

// readProjectSettings merges a repository's settings files. A later file's values outrank an earlier file's, but their lists add up.
func readProjectSettings(repo instruction.Repository) projectSettings {
	var merged projectSettings
	for _, file := range settingsFiles() {
		data := input.Clean(repo.Read(file.Path))
		var own projectSettings
		if json.Unmarshal(data, &own) != nil {
			continue // missing, or of no use to the CLI either
		}
		excludes := slices.Concat(merged.Excludes, own.Excludes)
		denied := slices.Concat(merged.Permissions.Deny, own.Permissions.Deny)
		_ = json.Unmarshal(data, &merged) // it has just been parsed
		merged.Excludes = excludes
		merged.Permissions.Deny = denied
	}
	return merged
}

func (s projectSettings) deniesAgent(name string) bool {
	return slices.Contains(s.Permissions.Deny, "Agent("+name+")") || slices.Contains(s.Permissions.Deny, "Task("+name+")")
}
