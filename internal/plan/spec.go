package plan

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

func laterStages(p *project.Project, c spec.Case, rehearsed bool) (stages []spec.Stage) {
	for _, stage := range c.Then {
		stages = append(stages, stageOf(p, c, stage, rehearsed))
	}
	return stages
}

func stageOf(p *project.Project, c spec.Case, stage spec.Stage, rehearsed bool) spec.Stage {
	stage.Timeout = cmp.Or(p.Options.Timeout, stage.Timeout)
	if !rehearsed {
		stage.Script = nil
	}
	stage.Restricted = p.Restricted(c)
	if stage.Restricted {
		stage.Granted = p.Options.AllowTools
	} else {
		stage.AllowedTools = slices.Concat(stage.AllowedTools, p.Options.AllowTools)
	}
	return stage
}

func mocksOf(p *project.Project, c spec.Case) []spec.Mock {
	if p.Options.Mocks == "off" {
		return nil
	}
	return c.Mocks
}

// Spec returns the specification of a trial in one of the plan's arms.
func (p *Plan) Spec(o spec.Order) spec.Spec {
	i := slices.IndexFunc(p.Resolved, func(a Arm) bool { return a.Name == o.Arm })
	s := p.SpecFor(o, p.Resolved[i])
	s.Rules = p.RulesOf(p.Project.Case(o.Case))
	return s
}

// SpecFor returns the specification of a trial in any arm.
func (p *Plan) SpecFor(o spec.Order, arm Arm) spec.Spec {
	return p.SpecOfCase(o, p.Project.Case(o.Case), arm)
}

// SpecOfCase returns the specification of a trial of any case, in any arm.
func (p *Plan) SpecOfCase(o spec.Order, c spec.Case, arm Arm) spec.Spec {
	rehearsed := p.Stored.Rehearsed
	s := spec.Spec{
		Order:     o,
		Files:     p.trialFiles(o.Harness, c, arm),
		Plugins:   arm.PluginFiles,
		Fixture:   fixtureOf(p.Project, c),
		Graders:   p.GradersIn(c, arm),
		Beside:    c.Beside,
		Judge:     p.Project.Judge(o.Harness),
		Prices:    p.Project.Config.Prices,
		Stage:     stageOf(p.Project, c, c.Stage, rehearsed),
		Then:      laterStages(p.Project, c, rehearsed),
		Mocks:     slices.Clone(mocksOf(p.Project, c)),
		Bounded:   c.Bounded,
		Cleanup:   c.Cleanup,
		Shell:     p.Project.Config.Shell,
		Agent:     AgentOf(p.Project, arm),
		Rehearsed: rehearsed,
	}
	if c.Repo {
		s.Base = p.BaseOf(c)
	}
	if rehearsed {
		s.Seed = rand.NewPCG(p.Stored.Seed, uint64(o.ID)).Uint64()
	}

	from := p.projectOf(arm)
	for _, f := range from.Instructions.Files {
		if reach := f.Reach[o.Harness]; reach.Delivery == instruction.OnDemand && s.Files[reach.Paths[0]].Data != nil {
			s.Watch = append(s.Watch, reach.Paths[0])
		}
	}
	s.Programs = unitPrograms(from, o.Harness, from.Instructions.Units...)
	describeMocks(&s)
	if arm.earlier && project.HasSubject(c) {
		installSubject(from, &s, from.Case(c.Name), arm) // the earlier project has its own paths for the subject
	} else {
		installSubject(from, &s, c, arm)
	}

	offerSearchTools(&s)
	s.Stage.SystemPrompt = strings.TrimSpace(s.Stage.SystemPrompt + "\n\n" + arm.SystemPrompt)
	for i := range s.Then {
		s.Then[i].SystemPrompt = s.Stage.SystemPrompt
	}
	maps.Copy(s.Agent.Env, c.Env)
	maps.Copy(s.Agent.Env, arm.Env)
	s.Agent.NoFallback = from.Instructions.ShadowsFallback(o.Harness)
	s.Agent.Version = p.Stored.Harnesses[slices.Index(p.Project.InUse, p.Project.Harness(o.Harness))].Version
	return s
}

// trialFiles returns the files that a trial adds to its workspace: the arm's instructions, and the repository's settings and hooks.
func (p *Plan) trialFiles(harness string, c spec.Case, arm Arm) spec.Tree {
	automation := p.Project.Automation
	files := p.Project.WithSettings(arm.Files[harness], harness, c.Repo)
	if len(automation.Settings) > 0 {
		maps.Copy(files, arm.overlay) // an overlay's own settings stay as they were written
	}
	if c.Repo {
		return p.withOrdinaryFiles(arm, files)
	}
	if len(automation.HookFiles) == 0 {
		return files
	}
	withHooks := maps.Clone(automation.HookFiles)
	maps.Copy(withHooks, files)
	return withHooks
}
