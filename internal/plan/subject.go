package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A case's subject is the plugin or the skill that it was written for. The arms
// with and without differ in that alone, and have none of the project's instructions.

// The values of Options.Ablation.
const (
	AblationNone = "none"
	AblationBoth = "with-without"
)

// A plugin is what every arm that has it gets of it, whichever of its units are kept.
type plugin struct {
	dir, name string
	rest      spec.Tree
	servers   map[string]spec.Server // of the whole plugin
}

func hasSubject(c spec.Case) bool { return c.Skill != "" || len(c.Plugins) > 0 }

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
	return distinct(plugins), distinct(skills)
}

// readPlugins reads what is not a unit of each plugin, without its cases.
func (p *Project) readPlugins(dirs []string) (err error) {
	private := sandbox.Normal(p.private...)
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
		p.plugins = append(p.plugins, plugin{dir, name, rest, serversOf(name, "", instruction.PluginReader(dir))})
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
		p.Warnf("%v. Until then, no trial has what that file declares", faults[0])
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

// defaultArms returns the arms of a run that names none.
func (p *Project) defaultArms() []string {
	switch {
	case p.Ablation == AblationNone:
		return []string{config.With}
	case p.Ablation == AblationBoth, len(p.Suite) > 0 && !slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return !hasSubject(c) }):
		if p.Ablation == "" && !slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return !p.oneArmed(c) }) {
			return []string{config.With}
		}
		return []string{config.With, config.Without}
	}
	return []string{config.Full, config.Bare}
}

// oneArmed reports whether a case says nothing without its subject: a skill that is
// absent cannot fire, and a conversation that used a plugin cannot go on without it.
func (p *Project) oneArmed(c spec.Case) bool {
	return c.Format == spec.TriggerFormat || c.Stage.History != "" && hasSubject(c) && p.Ablation != AblationBoth
}

// install moves a case's subject from an arm's files to where the trial has it,
// and takes out the subjects of other cases.
func (p *Project) install(s *spec.Spec, c spec.Case, arm Arm) {
	if !slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return f.Subject != "" }) && len(p.plugins) == 0 {
		p.serve(s, arm, nil)
		return
	}
	s.Files = maps.Clone(s.Files)
	for _, f := range p.Instructions.Files {
		own := slices.Contains(c.Plugins, f.Subject) && !arm.NoSubject ||
			c.Skill != "" && f.Subject == filepath.Dir(c.Skill) && (!arm.NoSubject || filepath.Dir(f.Source) != c.Skill)
		for _, at := range f.Reach[s.Harness].Paths {
			// A skill that the project has installed is among its instructions too.
			if f.Subject != "" && !own && (arm.SubjectOnly || !slices.Contains(f.Names, at)) {
				maps.DeleteFunc(s.Files, func(name string, _ spec.File) bool {
					return name == at || f.Kind == instruction.Skill && sandbox.Within(name, filepath.Dir(at))
				})
			}
		}
	}
	s.Plugins = maps.Clone(s.Plugins)
	servers := map[string]spec.Server{}
	for n, plug := range p.plugins {
		tree := maps.Clone(plug.rest)
		for name, file := range s.Files {
			if rest, ok := strings.CutPrefix(name, instruction.PluginPrefix(n)); ok {
				tree[rest] = file
				delete(s.Files, name)
			}
		}
		if !slices.Contains(c.Plugins, plug.dir) || arm.NoSubject {
			continue
		}
		if s.Plugins == nil {
			s.Plugins = map[string]spec.Tree{}
		}
		folder := p.pluginFolder(n)
		s.Plugins[folder] = tree
		maps.Copy(servers, serversOf(plug.name, folder, func(name string) []byte { return tree[name].Data }))
	}
	p.serve(s, arm, servers)
}

// graders returns a case's graders for an arm. Where a run compares a subject
// with its absence, a grader that only one side can pass would decide the
// comparison by itself, so it is an indicator: shown, but not scored.
func (p *Plan) graders(c spec.Case, arm Arm) []spec.Grader {
	compares := p.Stored.Command == "ablate" || slices.ContainsFunc(p.Resolved, func(a Arm) bool { return a.NoSubject })
	oneSided := func(g spec.Grader) bool {
		mocked := g.Regex != nil && g.Regex.Target == spec.TargetMockCalls ||
			g.Judged != nil && slices.Contains(g.Judged.Targets, spec.TargetMockCalls)
		return g.Arm == spec.WithOnly || g.Arm == "" && (mocked || g.ToolUsed != nil && g.ToolUsed.Tool == trace.Skill)
	}
	if !compares || !hasSubject(c) || p.oneArmed(c) || !slices.ContainsFunc(c.Graders, func(g spec.Grader) bool { return !oneSided(g) }) {
		return c.Graders
	}
	var graders []spec.Grader
	for _, g := range c.Graders {
		g.Indicator = oneSided(g)
		if !g.Indicator || !arm.NoSubject {
			graders = append(graders, g)
		}
	}
	return graders
}

func scaffolded(c spec.Case) bool { return len(c.Fixture) > 0 && c.Fixture[0].Script != "" }

// fixture returns a case's steps with no path of this machine in them. A scaffold is left out unless it is allowed.
func (p *Project) fixture(c spec.Case) []spec.Step {
	if !scaffolded(c) {
		return c.Fixture
	}
	if !p.Scaffold {
		return c.Fixture[1:]
	}
	steps := slices.Clone(c.Fixture)
	steps[0].Script, _ = filepath.Rel(p.Config.Dir, steps[0].Script) // both are absolute
	return steps
}

// Unstaged returns an error if a selected case has a scaffold that may not be
// run. Such a case would be paid for, and would test nothing.
func (p *Project) Unstaged() error {
	var names []string
	for _, c := range p.Suite {
		if scaffolded(c) && !p.Scaffold {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("a scaffold script sets up %s; read it, then allow it with --scaffold", strings.Join(names, ", "))
}

// subjectFacts names the plugins and skills under test.
func (p *Plan) subjectFacts() (facts [][2]string) {
	for _, plug := range p.plugins {
		text := fmt.Sprintf("%s, from %s", plug.name, input.Display(plug.dir))
		for _, h := range p.InUse {
			if !h.Loading.Plugins {
				text += "; " + h.Name + " gets only its skills and servers, and all of its own tools"
			}
		}
		facts = append(facts, [2]string{"plugin", text})
	}
	p.warnOfAbsentServers()
	for _, c := range p.Suite {
		var wanted []string
		for _, tool := range c.Stage.AllowedTools {
			if name, _, _ := strings.Cut(tool, "("); slices.Contains([]string{trace.Bash, trace.Write, trace.Edit}, name) &&
				!slices.ContainsFunc(p.AllowTools, func(granted string) bool { return strings.HasPrefix(granted, name) }) {
				wanted = append(wanted, name)
			}
		}
		if p.restricted(c) && wanted != nil {
			p.Warnf("some cases ask for %s, which they get only with --allow-tools", strings.Join(distinct(wanted), ", "))
		}
	}
	return facts
}

// restricted reports whether a case gets only the tools that read, and those that the user grants.
func (p *Project) restricted(c spec.Case) bool {
	return c.Format == spec.PluginFormat && len(c.Plugins) > 0
}

func (p *Project) describePlugins() (all []spec.PlannedPlugin) {
	for _, plug := range p.plugins {
		var manifest struct{ Version string }
		_ = json.Unmarshal(input.Clean(plug.rest[instruction.Manifest].Data), &manifest) // it need not have one
		rel, _ := filepath.Rel(p.Config.Dir, plug.dir)
		all = append(all, spec.PlannedPlugin{Name: plug.name, Version: manifest.Version, Path: rel, Hash: plug.rest.Hash()})
	}
	return all
}
