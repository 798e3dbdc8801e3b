package claude

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/instruction"
)

const (
	// defaultDescriptionCap is how many characters of a description the listing of skills takes.
	defaultDescriptionCap = 1536
	// firstLineCap is how many characters of its first line stand in for a file's description.
	firstLineCap = 100
)

// list returns the entry by which the CLI offers a file to the model. Commands are listed among the skills.
func (p project) list(f instruction.Found) instruction.Listing {
	if f.Kind == instruction.Agent {
		return listAgent(f)
	}
	if isWorkflow(f) {
		return p.capped(listWorkflow(f))
	}
	name := skillName(f)
	override := p.settings.SkillOverrides[name]
	hidden := slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(f.Header("disable-model-invocation")))
	if hidden || override == "user-invocable-only" || p.supportsCommand(f) {
		return instruction.Listing{}
	}
	if override == "name-only" {
		return instruction.Listing{Name: name, Note: "listed by name only, as skillOverrides asks", Bulleted: true}
	}
	listing := instruction.Listing{Name: name, Description: skillDescription(f), Bulleted: true}
	if title := f.Header("name"); f.Kind == instruction.Skill && title != "" && title != name {
		listing.Name += " (" + title + ")"
	}
	return p.capped(listing)
}

// capped cuts a listing's description short, as the CLI does.
func (p project) capped(listing instruction.Listing) instruction.Listing {
	limit := cmp.Or(p.settings.DescriptionCap, defaultDescriptionCap)
	if description := []rune(listing.Description); limit > 0 && len(description) > limit {
		listing.Description = string(description[:limit-1]) + "…"
		listing.Note = fmt.Sprintf("whose description is cut short in the listing, at %d characters", limit)
	}
	return listing
}

// skillName returns the name by which a skill or a command is invoked. A command's folders are part of its name.
func skillName(f instruction.Found) string {
	if f.Kind == instruction.Skill {
		return path.Base(path.Dir(f.Path))
	}
	if isWorkflow(f) {
		return workflowMeta(string(f.Data))["name"]
	}
	name := strings.TrimPrefix(f.Path, commandsDir+"/")
	name = strings.TrimSuffix(name, "/SKILL.md")
	name = strings.TrimSuffix(name, ".md")
	return strings.ReplaceAll(name, "/", ":")
}

// supportsCommand reports whether a file in the commands folder is only a supporting file.
// If a folder has a SKILL.md, that file is the folder's only command.
func (p project) supportsCommand(f instruction.Found) bool {
	main := path.Join(path.Dir(f.Path), "SKILL.md")
	return f.Kind == instruction.Command && f.Path != main && p.Read(main) != nil
}

func skillDescription(f instruction.Found) string {
	description := strings.TrimSpace(f.Header("description"))
	if description == "" {
		description = firstLine(f.Data)
	}
	if when := strings.TrimSpace(f.Header("when_to_use")); when != "" {
		description += " - " + when
	}
	return description
}

// firstLine returns the first line of a file's body, as the CLI shortens it for a description.
func firstLine(data []byte) string {
	_, bodyStart := input.FrontMatter(data)
	line, _, _ := strings.Cut(strings.TrimSpace(string(data[bodyStart:])), "\n")
	line = strings.TrimSpace(strings.TrimLeft(line, "#"))
	const ellipsis = "..."
	if characters := []rune(line); len(characters) > firstLineCap {
		return string(characters[:firstLineCap-len(ellipsis)]) + ellipsis
	}
	return line
}

func definesAgent(f instruction.Found) bool {
	return f.Header("name") != "" && f.Header("description") != ""
}

// listAgent returns a subagent's entry. The CLI sends its description whole, however long.
func listAgent(f instruction.Found) instruction.Listing {
	if !definesAgent(f) {
		return instruction.Listing{}
	}
	tools := "All tools"
	if allowed := f.HeaderList("tools"); allowed != "" {
		tools = allowed
	} else if denied := f.HeaderList("disallowedTools"); denied != "" {
		tools += " except " + denied
	}
	description := strings.ReplaceAll(strings.TrimSpace(f.Header("description")), `\n`, "\n")
	return instruction.Listing{Name: f.Header("name"), Description: description + " (Tools: " + tools + ")", Bulleted: true}
}
