package opencode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
)

func agentDirs() []string {
	return []string{".opencode/agents", ".opencode/agent", ".opencode/modes", ".opencode/mode"}
}

func loading() instruction.Loading {
	l := instruction.Loading{
		Roots: []string{"AGENTS.md"}, Fallbacks: []string{"CLAUDE.md", "CONTEXT.md"}, Nested: true,
		Skills: []string{".opencode/skills", ".opencode/skill", ".agents/skills", ".claude/skills"}, DeepSkills: true,
		Configure: configure,
	}
	for _, dir := range agentDirs() {
		l.Catalogs = append(l.Catalogs, instruction.Catalog{Dir: dir, Ext: ".md", Kind: instruction.Agent})
	}
	for _, dir := range []string{"commands", "command"} {
		l.Catalogs = append(l.Catalogs, instruction.Catalog{Dir: ".opencode/" + dir, Ext: ".md", Kind: instruction.Command})
	}
	return l
}

// settingsKeys are the settings that an empty workspace gets. Providers and the model come with the route.
func settingsKeys() []string {
	return []string{"instructions", "skills.paths", "default_agent", "agent", "command", "permission.skill", "permission.task"}
}

// An agent is what a repository's configuration says of one of the CLI's agents.
type agent struct {
	Mode    string
	Disable bool
	// Description and Prompt are kept as written in the file, including their quotes.
	Description, Prompt json.RawMessage
}

// projectSettings are the settings of a repository that decide which of its text is sent.
type projectSettings struct {
	Instructions []string
	Skills       struct{ Paths []string }
	DefaultAgent string                                        `json:"default_agent"`
	Agents       map[string]agent                              `json:"agent"`
	Commands     map[string]struct{ Template json.RawMessage } `json:"command"`

	hasEmptyRoot bool
}

func configure(l instruction.Loading, repo instruction.Repository) instruction.Loading {
	merged := projectSettings{DefaultAgent: "build", Agents: map[string]agent{}}
	files := map[string]projectSettings{}
	for _, name := range configFiles() {
		var one projectSettings
		_ = json.Unmarshal(harness.PlainJSON(input.Clean(repo.Read(name))), &one) // the CLI reports a file that it cannot read
		files[name] = one
		// The CLI joins the lists of instructions. Of other settings, the last file wins.
		l.Globs = slices.Concat(l.Globs, one.Instructions)
		if one.Skills.Paths != nil {
			merged.Skills = one.Skills
		}
		merged.DefaultAgent = cmp.Or(one.DefaultAgent, merged.DefaultAgent)
		maps.Copy(merged.Agents, one.Agents)
	}
	l.Skills = slices.Clone(l.Skills)
	for _, dir := range merged.Skills.Paths {
		dir = path.Clean(dir)
		if filepath.IsLocal(dir) && !slices.Contains(l.Skills, dir) {
			l.Skills = append(l.Skills, dir)
		}
	}
	for _, name := range configFiles() {
		l.Passages = append(l.Passages, files[name].passages(name, repo, merged.DefaultAgent)...)
	}
	root := repo.Read("AGENTS.md")
	merged.hasEmptyRoot = root != nil && len(bytes.TrimSpace(root)) == 0
	l.Refine = merged.refine
	l.List = merged.list
	return l
}

// passages returns the text of the agents and commands in one configuration file.
func (s projectSettings) passages(file string, repo instruction.Repository, defaultAgent string) []instruction.Passage {
	finder := passageFinder{file: file, data: repo.Read(file)}
	for _, dir := range agentDirs() {
		definition := path.Join(dir, defaultAgent+".md")
		if s.DefaultAgent == defaultAgent && repo.Read(definition) != nil {
			finder.addChoice(defaultAgent, definition)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		a := s.Agents[name]
		finder.add(name+"-prompt", a.Prompt, name != defaultAgent)
		isListed := !a.Disable && a.Mode != "primary" && name != "build" && name != "plan"
		finder.add(name+"-description", a.Description, !isListed)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Commands)) {
		finder.add(name+"-template", s.Commands[name].Template, true)
	}
	return finder.found
}

// agentName returns the name of the agent that a file under .opencode defines.
func agentName(f instruction.Found) string {
	_, inFolder, _ := strings.Cut(strings.TrimPrefix(f.Path, ".opencode/"), "/")
	return cmp.Or(f.Header("name"), strings.TrimSuffix(inFolder, ".md"))
}

func (s projectSettings) refine(f instruction.Found, reach instruction.Reach) instruction.Reach {
	never := func(reason string) instruction.Reach {
		return instruction.Reach{Delivery: instruction.Never, Reason: reason}
	}
	switch {
	case f.Kind == instruction.Root && f.Path != "AGENTS.md" && s.hasEmptyRoot:
		return never("shadowed by AGENTS.md, although that file is empty")
	case f.Kind == instruction.Skill && f.Header("name") == "":
		return never("opencode skips a skill without a name")
	case f.Kind != instruction.Agent:
	case f.Header("disable") == "true" || s.Agents[agentName(f)].Disable:
		return never("an agent that is disabled")
	case agentName(f) == s.DefaultAgent:
		return instruction.Reach{Delivery: instruction.Always}
	}
	return reach
}

// list returns how a file is listed to the model. It ignores disable-model-invocation, as the CLI does.
func (s projectSettings) list(f instruction.Found) instruction.Listing {
	description := f.Header("description")
	switch f.Kind {
	case instruction.Skill:
		if description != "" {
			return instruction.Listing{Name: f.Header("name"), Description: description}
		}
	case instruction.Agent:
		name := agentName(f)
		isPrimary := cmp.Or(f.Header("mode"), s.Agents[name].Mode) == "primary" || strings.HasPrefix(f.Path, ".opencode/mode")
		if !isPrimary {
			return instruction.Listing{Name: name, Description: description}
		}
	default:
	}
	return instruction.Listing{}
}
