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
	return p.SpecFor(o, p.Resolved[i])
}

// SpecFor returns the specification of a trial in any arm.
func (p *Plan) SpecFor(o spec.Order, arm Arm) spec.Spec {
	return p.SpecOfCase(o, p.Project.Case(o.Case), arm)
}

func (p *Plan) SpecOfCase(o spec.Order, c spec.Case, arm Arm) spec.Spec {
	files := p.Project.WithSettings(arm.Files[o.Harness], o.Harness, c.Repo)
	if len(p.Project.Automation.Settings) > 0 {
		maps.Copy(files, arm.overlay) // an overlay's own settings stay as they were written
	}
	s := spec.Spec{
		Order: o, Files: files, Plugins: arm.PluginFiles, Fixture: fixtureOf(p.Project, c), Graders: p.GradersIn(c, arm),
		Beside: c.Beside, Judge: p.Project.Judge(o.Harness), Prices: p.Project.Config.Prices,
		Then: laterStages(p.Project, c, p.Stored.Rehearsed), Bounded: c.Bounded, Cleanup: c.Cleanup, Shell: p.Project.Config.Shell,
		Stage: stageOf(p.Project, c, c.Stage, p.Stored.Rehearsed), Agent: AgentOf(p.Project, arm), Rehearsed: p.Stored.Rehearsed,
	}
	if c.Repo {
		s.Base, s.Files = p.Stored.Base, p.withOrdinaryFiles(arm, s.Files)
	} else if hooks := p.Project.Automation.HookFiles; len(hooks) > 0 {
		s.Files = maps.Clone(hooks)
		maps.Copy(s.Files, files)
	}
	from := p.projectOf(arm)
	for _, f := range from.Instructions.Files {
		if reach := f.Reach[o.Harness]; reach.Delivery == instruction.OnDemand && s.Files[reach.Paths[0]].Data != nil {
			s.Watch = append(s.Watch, reach.Paths[0])
		}
	}
	s.Programs = unitPrograms(from, o.Harness, from.Instructions.Units...)
	s.Mocks = slices.Clone(mocksOf(p.Project, c))
	describeMocks(&s)
	if arm.earlier && project.HasSubject(c) {
		installSubject(from, &s, from.Case(c.Name), arm)
	} else {
		installSubject(from, &s, c, arm)
	}
	if s.Rehearsed {
		s.Seed = rand.NewPCG(p.Stored.Seed, uint64(o.ID)).Uint64()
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
