package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// PluginFolder returns the key, in a Spec's Plugins, of the nth plugin under test.
func (p *Project) PluginFolder(n int) string {
	return strconv.Itoa(n) + "/" + filepath.Base(p.Plugins[n].Dir)
}

// A Plugin is what every arm that has it gets of it, whichever of its units are kept.
type Plugin struct {
	Dir, Name string
	Rest      spec.Tree
	Servers   map[string]spec.Server // of the whole plugin
}

func HasSubject(c spec.Case) bool { return c.Skill != "" || len(c.Plugins) > 0 }

// subjects returns the plugins of the selected cases, and their skills with each one's siblings.
func (p *Project) subjects() (plugins, skills []string) {
	for _, c := range p.Suite {
		plugins = append(plugins, c.Plugins...)
		if c.Skill == "" {
			continue
		}
		skills = append(skills, c.Skill)
		// The folders beside a repository that is one skill are not its siblings.
		if siblings, _ := os.ReadDir(filepath.Dir(c.Skill)); c.Skill != p.Config.Dir {
			for _, s := range siblings {
				skills = append(skills, filepath.Join(filepath.Dir(c.Skill), s.Name()))
			}
		}
	}
	return lists.Distinct(plugins), lists.Distinct(skills)
}

// readPlugins reads what is not a unit of each plugin, without its cases.
func (p *Project) readPlugins(dirs []string) (err error) {
	private := sandbox.Normal(p.Private...)
	for _, dir := range dirs {
		rest, readErr := instruction.ReadTree(dir, func(name string) bool {
			return filepath.Base(name) == spec.AggregateFile ||
				slices.ContainsFunc(private, func(hidden string) bool { return sandbox.Within(name, hidden) && !sandbox.Within(dir, hidden) }) ||
				slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return !f.Borrowed && f.Holds(name) })
		})
		p.checkJSON(filepath.Join(dir, instruction.Manifest), rest[instruction.Manifest].Data)
		// A manifest that declares hooks or servers has units. Every arm gets the rest of its text.
		for f, text := range p.Instructions.Texts(p.Instructions.None()) {
			if f.Subject == dir && f.Stays {
				rest[instruction.Manifest] = spec.File{Data: text}
			}
		}
		name := instruction.PluginName(dir)
		p.Plugins = append(p.Plugins, Plugin{Dir: dir, Name: name, Rest: rest, Servers: ServersOf(name, "", instruction.PluginReader(dir))})
		err = errors.Join(err, readErr)
	}
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Part && filepath.Ext(f.Path) == ".json" && !p.checkJSON(f.Source, f.Data) {
			for name, reach := range f.Reach {
				f.Reach[name] = instruction.Reach{Delivery: instruction.Never, Reason: "it is not valid JSON", Paths: reach.Paths}
			}
		}
	}
	return err
}

// checkJSON warns of a plugin's file that cannot be read, which a CLI would pass over in silence.
func (p *Project) checkJSON(path string, data []byte) bool {
	faults := input.Parse(input.Display(path), data).Faults
	if data != nil && len(faults) > 0 {
		p.warnf("%v. Until then, no trial has what that file declares", faults[0])
	}
	return len(faults) == 0
}

// coverSubjects lets an imported case guard the skill whose folder holds it, or that a grader wants used.
func (p *Project) coverSubjects(cases []spec.Case) {
	for i, c := range cases {
		if c.Format == spec.NativeFormat || c.Format == spec.TriggerFormat || len(c.Covers) > 0 {
			continue
		}
		for _, f := range p.Instructions.Files {
			folder := filepath.Dir(f.Source)
			if f.Kind == instruction.Skill && (c.Skill == folder || sandbox.Within(sandbox.Normal(c.Path)[0], folder) || p.wants(c, f)) {
				cases[i].Covers = append(cases[i].Covers, spec.Selector{Text: f.Path, Where: input.Display(c.Path)})
			}
		}
	}
}

func (p *Project) wants(c spec.Case, skill *instruction.File) bool {
	name := filepath.Base(filepath.Dir(skill.Source))
	return slices.ContainsFunc(c.Graders, func(g spec.Grader) bool {
		t := g.ToolUsed
		if t == nil || t.Tool != trace.Skill || t.Count.Min == 0 || t.Input == "" {
			return false
		}
		re, err := pattern.Compile(t.Input, "")
		return err == nil && slices.ContainsFunc([]string{name, instruction.PluginName(skill.Subject) + ":" + name}, func(called string) bool {
			matched, _ := re.Match(`{"skill":` + plainjson.String(called) + `}`)
			return matched
		})
	})
}

func HasScaffold(c spec.Case) bool { return len(c.Fixture) > 0 && c.Fixture[0].Script != "" }

// Restricted reports whether a case gets only the tools that read, and those that the user grants.
func (p *Project) Restricted(c spec.Case) bool {
	return c.Format == spec.PluginFormat && len(c.Plugins) > 0
}
