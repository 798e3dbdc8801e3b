package codex

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
)

func loading() instruction.Loading {
	return instruction.Loading{
		Roots: []string{"AGENTS.md"}, Overrides: []string{"AGENTS.override.md"}, MaxBytes: 32 << 10,
		Skills: skillDirs(), DeepSkills: true,
		Catalogs:  []instruction.Catalog{{Dir: stateDir + "/agents", Ext: ".toml", Kind: instruction.Agent}},
		Configure: configure,
	}
}

func settingsFiles() []harness.SettingsFile {
	return []harness.SettingsFile{{Path: configFile, Keys: []string{
		"model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "personality",
		"model_context_window", "model_auto_compact_token_limit",
		"developer_instructions", "model_instructions_file", "project_doc_fallback_filenames", "project_doc_max_bytes",
		"skills", "agents", "features.omit_skill_descriptions", "features.multi_agent",
	}}}
}

// projectSettings holds the parts of a repository's config.toml that keepcut needs.
type projectSettings struct {
	Instructions string `toml:"developer_instructions"`
	Hooks        map[string]toml.Primitive
	Fallbacks    []string `toml:"project_doc_fallback_filenames"`
	MaxBytes     *int     `toml:"project_doc_max_bytes"`
	Features     struct {
		OmitDescriptions *bool `toml:"omit_skill_descriptions"`
	}
	Skills struct {
		Listed *bool `toml:"include_instructions"`
	}

	repo instruction.Repository
}

func parseSettings(data []byte) projectSettings {
	var settings projectSettings
	_ = toml.Unmarshal(data, &settings) // the CLI reports a file that it cannot read
	return settings
}

func configure(l instruction.Loading, repo instruction.Repository) instruction.Loading {
	data := repo.Read(configFile)
	settings := parseSettings(data)
	settings.repo = repo
	l.Fallbacks = slices.DeleteFunc(settings.Fallbacks, func(name string) bool { return !filepath.IsLocal(name) })
	if settings.MaxBytes != nil {
		l.MaxBytes = *settings.MaxBytes
	}
	l.Passages = passages(data)
	l.Refine = settings.refine
	l.List = settings.list
	return l
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

func (s projectSettings) refine(f instruction.Found, reach instruction.Reach) instruction.Reach {
	if f.Kind == instruction.Root && s.MaxBytes != nil && *s.MaxBytes == 0 {
		return instruction.Reach{Delivery: instruction.Never, Reason: "project_doc_max_bytes is 0 in " + configFile}
	}
	return reach
}

func (s projectSettings) list(f instruction.Found) instruction.Listing {
	if f.Kind == instruction.Agent {
		var agent struct{ Name, Description string }
		_ = toml.Unmarshal(f.Data, &agent) // the CLI does not offer an agent that it cannot read
		return instruction.Listing{Name: agent.Name, Description: agent.Description}
	}
	folder := path.Dir(f.Path)
	metadata := input.Parse("openai.yaml", s.repo.Read(folder+"/agents/openai.yaml")).Root
	if isOff(s.Skills.Listed) || metadata.Key("policy").Key("allow_implicit_invocation").Text() == "false" {
		return instruction.Listing{}
	}
	name := cmp.Or(f.Header("name"), path.Base(folder))
	if isOff(s.Features.OmitDescriptions) {
		return instruction.Listing{Name: name, Description: f.Header("description")}
	}
	return instruction.Listing{Name: name, Note: "listed by name only, since codex leaves descriptions out (omit_skill_descriptions)"}
}
