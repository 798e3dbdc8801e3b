package claude

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/instruction"
)

const (
	skillsDir   = ".claude/skills"
	agentsDir   = ".claude/agents"
	commandsDir = ".claude/commands"
	stylesDir   = ".claude/output-styles"
)

// loading returns the rules by which the CLI reads a repository.
func loading() instruction.Loading {
	return instruction.Loading{
		Roots:     []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"},
		Fallbacks: []string{"AGENTS.md", ".claude/AGENTS.md"}, AllFallbacks: true,
		Rules: ".claude/rules", Skills: []string{skillsDir},
		Catalogs: []instruction.Catalog{
			{Dir: agentsDir, Ext: ".md", Kind: instruction.Agent},
			{Dir: commandsDir, Ext: ".md", Kind: instruction.Command},
			{Dir: workflowsDir, Ext: ".js", Kind: instruction.Command},
			{Dir: stylesDir, Ext: ".md", Kind: instruction.Style},
		},
		ImportHops: 4, ImportPunctuation: ".,:;!?)]}",
		Nested: true, NestedSkills: true, Plugins: true, Confined: true, Strips: true,
		Configure: configure,
	}
}

// A project is a repository with its settings.
type project struct {
	instruction.Repository
	settings projectSettings
}

func configure(l instruction.Loading, repo instruction.Repository) instruction.Loading {
	p := project{Repository: repo, settings: readProjectSettings(repo)}
	l.Refine = p.refine
	l.List = p.list
	return l
}

func never(reason string) instruction.Reach {
	return instruction.Reach{Delivery: instruction.Never, Reason: reason}
}

// refine corrects the reach of a file by the settings, and by the file's front matter.
func (p project) refine(f instruction.Found, reach instruction.Reach) instruction.Reach {
	switch f.Kind {
	case instruction.Root, instruction.Nested, instruction.Rule, instruction.Imported:
		if p.excludes(f.Path) {
			return never("claudeMdExcludes in the repository's settings leaves it out")
		}
	case instruction.Style:
		if cmp.Or(f.Header("name"), stem(f.Path)) != p.settings.OutputStyle {
			return never("an output style that outputStyle in the repository's settings does not select")
		}
		return instruction.Reach{Delivery: instruction.Always}
	case instruction.Agent:
		return p.refineAgent(f, reach)
	case instruction.Skill, instruction.Command:
		return p.refineSkill(f, reach)
	}
	return reach
}

// excludes reports whether claudeMdExcludes names a file. The CLI matches each pattern against the absolute path.
func (p project) excludes(name string) bool {
	absolute := path.Join(filepath.ToSlash(p.Root), name)
	return slices.ContainsFunc(p.settings.Excludes, func(pattern string) bool {
		matches, _ := doublestar.Match(pattern, absolute) // a bad pattern matches nothing
		return matches
	})
}

func (p project) refineAgent(f instruction.Found, reach instruction.Reach) instruction.Reach {
	name := f.Header("name")
	switch {
	case !definesAgent(f):
		reach.Reason = "not a subagent, for lack of a name or a description; sent only if the agent opens it"
	case name == p.settings.Agent:
		return instruction.Reach{Delivery: instruction.Always}
	case p.settings.deniesAgent(name):
		return never("a subagent that permissions.deny in the repository's settings switches off")
	}
	return reach
}

func (p project) refineSkill(f instruction.Found, reach instruction.Reach) instruction.Reach {
	name := skillName(f)
	namesake := path.Join(skillsDir, name, "SKILL.md")
	switch {
	case p.settings.SkillOverrides[name] == "off":
		return never("skillOverrides in the repository's settings switches it off")
	case f.Kind == instruction.Command && p.Read(namesake) != nil:
		return never("shadowed by " + namesake)
	case f.Kind == instruction.Skill && f.Scoped() && p.list(f).Name != "":
		reach.Reason = "a paths: skill, listed once the agent touches a matching file"
		reach.ListedLater = true
	}
	return reach
}

// stem returns a file's name without its folder and its extension.
func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
