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

// A Plugin is a plugin under test. Rest holds its files that are not units, which every arm that has the plugin gets.
type Plugin struct {
	Dir, Name string
	Rest      spec.Tree
	Servers   map[string]spec.Server // all of the plugin's servers, whichever units an arm keeps
}

// HasSubject reports whether a case tests a skill or a plugin.
func HasSubject(c spec.Case) bool { return c.Skill != "" || len(c.Plugins) > 0 }

// subjects returns the folders of the plugins and the skills that the selected cases test, with the skills beside each skill.
func (p *Project) subjects() (plugins, skills []string) {
	for _, c := range p.Suite {
		plugins = append(plugins, c.Plugins...)
		if c.Skill == "" {
			continue
		}
		skills = append(skills, c.Skill)
		// If the repository itself is the skill, the folders beside it are not skills.
		if c.Skill != p.Config.Dir {
			siblings, _ := os.ReadDir(filepath.Dir(c.Skill)) // a missing skill is reported with its case
			for _, s := range siblings {
				skills = append(skills, filepath.Join(filepath.Dir(c.Skill), s.Name()))
			}
		}
	}
	return lists.Distinct(plugins), lists.Distinct(skills)
}

// readPlugins sets Plugins. It reads each plugin's files, except its units and its cases.
func (p *Project) readPlugins(dirs []string) (err error) {
	private := sandbox.Normal(p.Private...)
	for _, dir := range dirs {
		rest, readErr := instruction.ReadTree(dir, func(name string) bool {
			isPrivate := slices.ContainsFunc(private, func(hidden string) bool {
				return sandbox.Within(name, hidden) && !sandbox.Within(dir, hidden)
			})
			isUnit := slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return !f.Borrowed && f.Holds(name) })
			return filepath.Base(name) == spec.AggregateFile || isPrivate || isUnit
		})
		p.checkJSON(filepath.Join(dir, instruction.Manifest), rest[instruction.Manifest].Data)
		// A manifest that declares hooks or servers has units. Every arm gets the rest of its text.
		for f, text := range p.Instructions.Texts(p.Instructions.None()) {
			if f.Subject == dir && f.Stays {
				rest[instruction.Manifest] = spec.File{Data: text}
			}
		}
		name := instruction.PluginName(dir)
		servers := ServersOf(name, "", instruction.PluginReader(dir))
		p.Plugins = append(p.Plugins, Plugin{Dir: dir, Name: name, Rest: rest, Servers: servers})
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

// checkJSON reports whether a plugin's file is valid JSON. It warns if not, since a CLI would skip the file silently.
func (p *Project) checkJSON(path string, data []byte) bool {
	faults := input.Parse(input.Display(path), data).Faults
	if data != nil && len(faults) > 0 {
		p.warnf("%v. Until then, no trial has what that file declares", faults[0])
	}
	return len(faults) == 0
}

// coverSubjects makes an imported case cover the skill whose folder holds the case, and any skill that its graders require.
func (p *Project) coverSubjects(cases []spec.Case) {
	for i, c := range cases {
		if c.Format == spec.NativeFormat || c.Format == spec.TriggerFormat || len(c.Covers) > 0 {
			continue
		}
		for _, f := range p.Instructions.Files {
			folder := filepath.Dir(f.Source)
			isInFolder := sandbox.Within(sandbox.Normal(c.Path)[0], folder)
			if f.Kind == instruction.Skill && (c.Skill == folder || isInFolder || wantsSkill(c, f)) {
				cases[i].Covers = append(cases[i].Covers, spec.Selector{Text: f.Path, Where: input.Display(c.Path)})
			}
		}
	}
}

// wantsSkill reports whether a grader of the case requires the agent to use a skill.
func wantsSkill(c spec.Case, skill *instruction.File) bool {
	name := filepath.Base(filepath.Dir(skill.Source))
	for _, g := range c.Graders {
		used := g.ToolUsed
		if used == nil || used.Tool != trace.Skill || used.Count.Min == 0 || used.Input == "" {
			continue
		}
		re, err := pattern.Compile(used.Input, "")
		if err != nil {
			continue
		}
		for _, called := range []string{name, instruction.PluginName(skill.Subject) + ":" + name} {
			if matched, _ := re.Match(`{"skill":` + plainjson.String(called) + `}`); matched {
				return true
			}
		}
	}
	return false
}

// HasScaffold reports whether a case's fixture starts with a scaffold script.
func HasScaffold(c spec.Case) bool { return len(c.Fixture) > 0 && c.Fixture[0].Script != "" }

// Restricted reports whether a case gets only the tools that read, and those that the user grants.
func (p *Project) Restricted(c spec.Case) bool {
	return c.Format == spec.PluginFormat && len(c.Plugins) > 0
}
