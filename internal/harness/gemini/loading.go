package gemini

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
)

const (
	agentsDir       = ".gemini/agents"
	ownSkillsDir    = ".gemini/skills"
	sharedSkillsDir = ".agents/skills"
)

func loading() instruction.Loading {
	return instruction.Loading{
		Roots: []string{"GEMINI.md"}, Skills: []string{ownSkillsDir, sharedSkillsDir},
		Nested: true, ImportHops: 5, Confined: true,
		Catalogs: []instruction.Catalog{
			{Dir: agentsDir, Ext: ".md", Kind: instruction.Agent},
			{Dir: ".gemini/commands", Ext: ".toml", Kind: instruction.Command},
		},
		Configure: configure, List: list,
	}
}

func settingsFiles() []harness.SettingsFile {
	return []harness.SettingsFile{{Path: settingsFile, Confine: dropOutsideFolders, Keys: []string{
		"model.name", "modelConfigs.aliases", "modelConfigs.customAliases", "modelConfigs.overrides", "modelConfigs.customOverrides",
		"context.fileName", "context.importFormat", "context.includeDirectories", "context.loadMemoryFromIncludeDirectories",
		"skills", "agents.overrides", "experimental.enableAgents",
	}}}
}

// names is a setting that holds one name or a list of them.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*n = names{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// projectSettings are the settings of a repository that decide which of its text is sent.
type projectSettings struct {
	Context struct {
		FileName           names
		IncludeDirectories []string
	}
	Skills struct {
		Enabled  *bool
		Disabled []string
	}
	Agents struct {
		Overrides map[string]struct{ Enabled *bool }
	}
	Experimental struct{ EnableAgents *bool }

	repo instruction.Repository
}

func parseSettings(data []byte) projectSettings {
	var settings projectSettings
	_ = json.Unmarshal(harness.PlainJSON(input.Clean(data)), &settings) // the CLI reports a file that it cannot read
	return settings
}

func configure(l instruction.Loading, repo instruction.Repository) instruction.Loading {
	settings := parseSettings(repo.Read(settingsFile))
	settings.repo = repo
	// The configured names add to GEMINI.md, and do not replace it.
	l.Roots = slices.Clone(l.Roots)
	for _, name := range settings.Context.FileName {
		name = path.Clean(strings.TrimSpace(name))
		if filepath.IsLocal(name) && name != "." && !slices.Contains(l.Roots, name) {
			l.Roots = append(l.Roots, name)
		}
	}
	for _, dir := range settings.ownFolders() {
		for dir = path.Clean(dir); dir != "."; dir = path.Dir(dir) {
			for _, name := range l.Roots {
				l.Globs = append(l.Globs, path.Join(dir, name))
			}
		}
	}
	l.Refine = settings.refine
	return l
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

func (s projectSettings) refine(f instruction.Found, reach instruction.Reach) instruction.Reach {
	reason := ""
	switch f.Kind {
	case instruction.Skill:
		reason = s.whySkillIsSkipped(f)
	case instruction.Agent:
		reason = s.whyAgentIsSkipped(f)
	default:
	}
	if reason != "" {
		return instruction.Reach{Delivery: instruction.Never, Reason: reason}
	}
	return reach
}

func (s projectSettings) whySkillIsSkipped(f instruction.Found) string {
	name := f.Header("name")
	isSkill := func(other string) bool { return strings.EqualFold(other, name) }
	switch {
	case name == "" || f.Header("description") == "":
		return "gemini skips a skill without a name and a description"
	case isOff(s.Skills.Enabled) || slices.ContainsFunc(s.Skills.Disabled, isSkill):
		return "switched off in " + settingsFile
	}
	if rest, isOwn := strings.CutPrefix(f.Path, ownSkillsDir); isOwn {
		twin := instruction.Found{Data: s.repo.Read(sharedSkillsDir + rest)}
		if twin.Header("name") == name && twin.Header("description") != "" {
			return "replaced by " + sharedSkillsDir + rest
		}
	}
	return ""
}

func (s projectSettings) whyAgentIsSkipped(f instruction.Found) string {
	switch {
	case path.Dir(f.Path) != agentsDir || strings.HasPrefix(path.Base(f.Path), "_"):
		return "gemini skips subagents in subfolders, and those whose file name starts with _"
	case isOff(s.Experimental.EnableAgents) || isOff(s.Agents.Overrides[f.Header("name")].Enabled):
		return "switched off in " + settingsFile
	case !isSelfContained(f.Data):
		return "a subagent that is remote, has servers of its own, or lacks a name or a description, so no trial enables it"
	}
	return ""
}

// list returns how a file is listed to the model. It ignores disable-model-invocation, as the CLI does.
func list(f instruction.Found) instruction.Listing {
	if f.Kind == instruction.Command {
		return instruction.Listing{}
	}
	return instruction.Listing{Name: f.Header("name"), Description: f.Header("description")}
}
