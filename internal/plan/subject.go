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

// addServers gives a trial the MCP servers of its subject and of its arm's plugins, as mocks or, if the user allows, as real servers.
// It removes the mocks of a server that the arm lacks. Otherwise the server would seem unnecessary.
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

// defaultArms returns the arms of a run that names none. If every case has a subject, these are "with" and "without",
// which differ only in the subject, and have none of the project's instructions.
func defaultArms(p *project.Project) []string {
	allHaveSubject := len(p.Suite) > 0
	allNeedSubject := true
	for _, c := range p.Suite {
		allHaveSubject = allHaveSubject && project.HasSubject(c)
		allNeedSubject = allNeedSubject && needsSubject(p, c)
	}
	switch mode := p.Options.Ablation; {
	case mode == project.AblationNone, mode == "" && allHaveSubject && allNeedSubject:
		return []string{config.With}
	case mode == project.AblationBoth, allHaveSubject:
		return []string{config.With, config.Without}
	}
	return []string{config.Full, config.Bare}
}

// needsSubject reports whether a case is meaningless without its subject: an absent skill
// cannot fire, and a conversation that used a plugin cannot continue without the plugin.
func needsSubject(p *project.Project, c spec.Case) bool {
	return c.Format == spec.TriggerFormat || c.Stage.History != "" && project.HasSubject(c) && p.Options.Ablation != project.AblationBoth
}

// installSubject moves a case's subject from the arm's files to the place where a trial has it,
// and removes the subjects of other cases.
func installSubject(p *project.Project, s *spec.Spec, c spec.Case, arm Arm) {
	hasSubjectFiles := slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return f.Subject != "" })
	if !hasSubjectFiles && len(p.Plugins) == 0 {
		addServers(p, s, arm, nil)
		return
	}
	s.Files = maps.Clone(s.Files)
	removeOtherSubjects(p, s, c, arm)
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

// removeOtherSubjects deletes from a trial's files the plugins and skills that its case does not get in this arm.
func removeOtherSubjects(p *project.Project, s *spec.Spec, c spec.Case, arm Arm) {
	for _, f := range p.Instructions.Files {
		getsPlugin := slices.Contains(c.Plugins, f.Subject) && !arm.NoSubject
		// A skill's case also gets the skills beside it, even in the arm that lacks the skill itself.
		inSkillsFolder := c.Skill != "" && f.Subject == filepath.Dir(c.Skill)
		isWithheldSkill := arm.NoSubject && filepath.Dir(f.Source) == c.Skill
		if f.Subject == "" || getsPlugin || inSkillsFolder && !isWithheldSkill {
			continue
		}
		for _, at := range f.Reach[s.Harness].Paths {
			// A skill that the project has installed stays, as one of the project's instructions.
			if !arm.SubjectOnly && slices.Contains(f.Names, at) {
				continue
			}
			maps.DeleteFunc(s.Files, func(name string, _ spec.File) bool {
				return name == at || f.Kind == instruction.Skill && sandbox.Within(name, filepath.Dir(at))
			})
		}
	}
}

// GradersIn returns a case's graders for an arm. When a run compares a subject with its absence, a grader that only
// one side can pass would decide the comparison by itself. Such a grader becomes an indicator: it is shown, but not scored.
func (p *Plan) GradersIn(c spec.Case, arm Arm) []spec.Grader {
	comparesSubject := p.Stored.Command == "ablate" || slices.ContainsFunc(p.Resolved, func(a Arm) bool { return a.NoSubject })
	hasTwoSidedGrader := slices.ContainsFunc(c.Graders, func(g spec.Grader) bool { return !isOneSided(g) })
	if !comparesSubject || !project.HasSubject(c) || needsSubject(p.Project, c) || !hasTwoSidedGrader {
		return c.Graders
	}
	var graders []spec.Grader
	for _, g := range c.Graders {
		g.Indicator = isOneSided(g)
		if !g.Indicator || !arm.NoSubject {
			graders = append(graders, g)
		}
	}
	return graders
}

// isOneSided reports whether only a trial that has the subject can pass a grader.
func isOneSided(g spec.Grader) bool {
	if g.Arm != "" {
		return g.Arm == spec.WithOnly
	}
	matchesMockCalls := g.Regex != nil && g.Regex.Target == spec.TargetMockCalls
	judgesMockCalls := g.Judged != nil && slices.Contains(g.Judged.Targets, spec.TargetMockCalls)
	wantsSkill := g.ToolUsed != nil && g.ToolUsed.Tool == trace.Skill
	return matchesMockCalls || judgesMockCalls || wantsSkill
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
