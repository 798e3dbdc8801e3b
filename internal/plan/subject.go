package plan

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// addServers gives a trial the servers of its subjects, and of its arm's plugins: their mocks or, if the user allows it, themselves.
// The mocks of a server that the arm lacks go too, or the server would seem not to be needed.
func addServers(p *project.Project, s *spec.Spec, arm Arm, ofSubjects map[string]spec.Server) {
	servers := map[string]spec.Server{}
	maps.Copy(servers, arm.PluginServers)
	maps.Copy(servers, ofSubjects)
	s.Mocks = slices.DeleteFunc(s.Mocks, func(m spec.Mock) bool {
		_, declared := servers[m.Server]
		return m.OfPlugin && !declared
	})
	for name, server := range servers {
		if p.StartsServers() && !project.MocksServer(s.Mocks, name) {
			s.Agent.MCP[name] = server
		}
	}
}

// defaultArms returns the arms of a run that names none.
func defaultArms(p *project.Project) []string {
	switch {
	case p.Options.Ablation == project.AblationNone:
		return []string{config.With}
	case p.Options.Ablation == project.AblationBoth, len(p.Suite) > 0 && !slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return !project.HasSubject(c) }):
		if p.Options.Ablation == "" && !slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return !needsSubject(p, c) }) {
			return []string{config.With}
		}
		return []string{config.With, config.Without}
	}
	return []string{config.Full, config.Bare}
}

// needsSubject reports whether a case says nothing without its subject: a skill that is
// absent cannot fire, and a conversation that used a plugin cannot go on without it.
func needsSubject(p *project.Project, c spec.Case) bool {
	return c.Format == spec.TriggerFormat || c.Stage.History != "" && project.HasSubject(c) && p.Options.Ablation != project.AblationBoth
}

// installSubject moves a case's subject from an arm's files to where the trial has it,
// and takes out the subjects of other cases.
func installSubject(p *project.Project, s *spec.Spec, c spec.Case, arm Arm) {
	if !slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return f.Subject != "" }) && len(p.Plugins) == 0 {
		addServers(p, s, arm, nil)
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
	for n, plug := range p.Plugins {
		tree := maps.Clone(plug.Rest)
		for name, file := range s.Files {
			if rest, ok := strings.CutPrefix(name, instruction.PluginPrefix(n)); ok {
				tree[rest] = file
				delete(s.Files, name)
			}
		}
		if !slices.Contains(c.Plugins, plug.Dir) || arm.NoSubject {
			continue
		}
		if s.Plugins == nil {
			s.Plugins = map[string]spec.Tree{}
		}
		folder := p.PluginFolder(n)
		s.Plugins[folder] = tree
		maps.Copy(servers, project.ServersOf(plug.Name, folder, func(name string) []byte { return tree[name].Data }))
	}
	addServers(p, s, arm, servers)
}

// GradersIn returns a case's graders for an arm. Where a run compares a subject
// with its absence, a grader that only one side can pass would decide the
// comparison by itself, so it is an indicator: shown, but not scored.
func (p *Plan) GradersIn(c spec.Case, arm Arm) []spec.Grader {
	compares := p.Stored.Command == "ablate" || slices.ContainsFunc(p.Resolved, func(a Arm) bool { return a.NoSubject })
	oneSided := func(g spec.Grader) bool {
		mocked := g.Regex != nil && g.Regex.Target == spec.TargetMockCalls ||
			g.Judged != nil && slices.Contains(g.Judged.Targets, spec.TargetMockCalls)
		return g.Arm == spec.WithOnly || g.Arm == "" && (mocked || g.ToolUsed != nil && g.ToolUsed.Tool == trace.Skill)
	}
	if !compares || !project.HasSubject(c) || needsSubject(p.Project, c) || !slices.ContainsFunc(c.Graders, func(g spec.Grader) bool { return !oneSided(g) }) {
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

func describePlugins(p *project.Project) (all []spec.PlannedPlugin) {
	for _, plug := range p.Plugins {
		var manifest struct{ Version string }
		_ = json.Unmarshal(input.Clean(plug.Rest[instruction.Manifest].Data), &manifest) // it need not have one
		rel, _ := filepath.Rel(p.Config.Dir, plug.Dir)
		all = append(all, spec.PlannedPlugin{Name: plug.Name, Version: manifest.Version, Path: rel, Hash: plug.Rest.Hash()})
	}
	return all
}
