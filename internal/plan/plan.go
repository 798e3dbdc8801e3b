package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// DefaultRuns is the number of repeats when neither the flags nor the case give one.
const DefaultRuns = 3

// A Plan is a project's cases, arms and harnesses, ready to become trials.
type Plan struct {
	*Project
	// Stored is the part that is kept with the run.
	Stored spec.Plan
	// Resolved holds the arms of Stored.
	Resolved []Arm
	// Repo is what cases with "workspace: repo" start from, if there are any.
	Repo workspace.Base
	// Notes join the Facts.
	Notes [][2]string
}

// Matrix plans the selected cases under the selected arms.
func (p *Project) Matrix() (*Plan, error) {
	if p.Against != "" {
		return p.against()
	}
	selected, err := p.selectArms()
	errs := []error{err}
	var arms []Arm
	for _, a := range selected {
		arm, err := p.Resolve(a)
		arms = append(arms, arm)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	plan, err := p.Plan("run", arms)
	if err == nil {
		plan.warnOfTwinArms()
	}
	return plan, err
}

// Plan plans the selected cases under the given arms.
func (p *Project) Plan(command string, arms []Arm) (*Plan, error) {
	plan := &Plan{Project: p, Resolved: arms, Stored: spec.Plan{
		Schema:    spec.Schema,
		Command:   command,
		Created:   time.Now().UTC(),
		Label:     p.Label,
		Seed:      p.Seed,
		FailOn:    p.FailOn,
		Shared:    p.shared != nil,
		Units:     []spec.PlannedUnit{},
		Rehearsed: p.Rehearse || slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Play != nil }),
	}}
	stored := &plan.Stored
	errs := []error{p.checkRehearsal(stored.Rehearsed), plan.checkShell()}
	if s := p.Config.Shell; s != (spec.Shell{}) {
		stored.Shell = spec.HashOf(s)
	}
	stored.Teaching = command == "run" &&
		(p.Config.Shell.Guard != nil || slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return c.Teaching }))
	for _, h := range p.InUse {
		stored.Harnesses = append(stored.Harnesses, spec.PlannedHarness{Name: h.Name})
		stored.Subscription = stored.Subscription || !stored.Rehearsed && p.Login(h).Subscription
	}
	for _, a := range arms {
		stored.Arms = append(stored.Arms, p.source(a).describeArm(a))
	}
	for _, u := range p.Instructions.Units {
		if u.File.Delivered() {
			stored.Units = append(stored.Units, spec.PlannedUnit{ID: u.ID, Bytes: len(u.Text()), Hash: spec.Hash(u.Text())})
		}
	}
	stored.Plugins = p.describePlugins()
	paired := len(arms) == 2 && arms[0].Name == config.With && arms[1].Name == config.Without
	for _, c := range p.Suite {
		stored.Cases = append(stored.Cases, plan.describeCase(c))
		stored.Contracts = stored.Contracts ||
			command == "run" && slices.ContainsFunc(c.Graders, func(g spec.Grader) bool { return g.Contract != nil })
		for _, h := range p.InUse {
			for _, model := range p.models(h.Name, c) {
				stored.Rows = append(
					stored.Rows,
					spec.Row{Case: c.Name, Harness: h.Name, Model: model, Runs: cmp.Or(p.Runs, c.Runs, DefaultRuns), FirstOnly: paired && p.oneArmed(c)},
				)
			}
		}
	}
	if slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return c.Repo }) {
		var err error
		plan.Repo, err = p.Base()
		if err == nil {
			stored.Base, err = plan.Repo.Hash()
		}
		errs = append(errs, err)
	}
	return plan, errors.Join(errs...)
}

// models returns the models of one harness. HARNESS=MODEL is for that harness alone.
func (p *Project) models(harness string, c spec.Case) []string {
	own := func(listed []string) (models []string) {
		for _, model := range listed {
			if name, rest, qualified := strings.Cut(model, "="); qualified && name != harness {
				continue
			} else if qualified {
				model = rest
			}
			if !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
		return models
	}
	if models := own(p.Models); len(models) > 0 {
		return models
	}
	if c.Model != "" {
		return []string{c.Model}
	}
	return orElse(own(p.Config.Models), []string{""})
}

func (p *Project) checkRehearsal(rehearsed bool) error {
	if !rehearsed {
		return nil
	}
	if !p.Rehearse && slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Play == nil }) {
		return errors.New("the scripted harness cannot share a run with a live one; add --rehearse, or run it alone")
	}
	var unscripted []string
	for _, c := range p.Suite {
		if len(c.Stage.Script) == 0 {
			unscripted = append(unscripted, c.Name)
		}
	}
	if len(unscripted) > 0 {
		p.Warnf("no rehearsal script in %s: the model will do nothing there", strings.Join(unscripted, ", "))
	}
	return nil
}

func (p *Plan) describeCase(c spec.Case) spec.PlannedCase {
	rehearsed := p.Stored.Rehearsed
	planned := spec.PlannedCase{Name: c.Name, Path: c.Path, Tags: c.Tags, Tier: c.Tier, Claim: c.Claim, Prompt: c.Stage.Prompt}
	if rel, err := filepath.Rel(p.Config.Dir, c.Path); err == nil {
		planned.Path = rel
	}
	guarded, err := p.Select(c.Covers)
	if err != nil && p.earlier != nil { // the removal of what it guards is what is being tested
		_, err = p.Select(slices.DeleteFunc(slices.Clone(c.Covers), func(guard spec.Selector) bool {
			_, err := p.earlier.Instructions.Select(guard)
			return err == nil
		}))
	}
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			p.Warnf("%s", strings.TrimSpace(line))
		}
	}
	planned.CoveredBytes = p.Instructions.Bytes(guarded)
	for _, g := range c.Covers {
		planned.Covers = append(planned.Covers, g.Text)
	}
	if p.Stored.Teaching {
		planned.Roles = map[string]spec.Role{}
	}
	for _, g := range c.Graders {
		planned.Graders = append(planned.Graders, p.graderHash(g))
		if p.Stored.Teaching && g.Role() != "" {
			planned.Roles[g.Name] = g.Role()
		}
	}
	stage := p.stage(c, c.Stage, rehearsed)
	marker := ""
	if c.Cleanup != nil { // its commands may be repaired before a resume
		marker = c.Cleanup.Marker
	}
	planned.Start = spec.HashOf([]any{c.Repo, p.fixture(c), c.Env})
	planned.Repo = c.Repo
	planned.Hash = spec.HashOf([]any{planned.Start, stage, p.then(c, rehearsed), c.Beside, p.mocks(c), c.Bounded, marker})
	if c.Bounded != nil {
		planned.Bounded = true
		planned.Prompt = ""
		planned.Claim = ""
	} else if c.Format != spec.NativeFormat {
		planned.Imported = &spec.Imported{
			Format:   c.Format,
			Source:   c.Source,
			MaxTurns: stage.MaxTurns,
			Seconds:  stage.Timeout.Seconds(),
			Graders:  c.Graders,
		}
	}
	return planned
}

func (p *Project) then(c spec.Case, rehearsed bool) (stages []spec.Stage) {
	for _, stage := range c.Then {
		stages = append(stages, p.stage(c, stage, rehearsed))
	}
	return stages
}

func (p *Project) stage(c spec.Case, stage spec.Stage, rehearsed bool) spec.Stage {
	stage.Timeout = cmp.Or(p.Timeout, stage.Timeout)
	if !rehearsed {
		stage.Script = nil
	}
	stage.Restricted = p.restricted(c)
	if stage.Restricted {
		stage.Granted = p.AllowTools
	} else {
		stage.AllowedTools = slices.Concat(stage.AllowedTools, p.AllowTools)
	}
	return stage
}

func (p *Project) mocks(c spec.Case) []spec.Mock {
	if p.Mocks == "off" {
		return nil
	}
	return c.Mocks
}

// Twins returns the pairs of arms that differ in nothing but their names.
func (p *Plan) Twins() (twins [][2]string) {
	for i, a := range p.Stored.Arms {
		j := slices.IndexFunc(
			p.Stored.Arms[:i],
			func(b spec.PlannedArm) bool { return a.Settings == b.Settings && slices.Equal(a.Files, b.Files) },
		)
		if j >= 0 {
			twins = append(twins, [2]string{p.Stored.Arms[j].Name, a.Name})
		}
	}
	return twins
}

func (p *Plan) warnOfTwinArms() {
	for _, pair := range p.Twins() {
		p.Warnf("the arms %s and %s are the same, so any difference between them is chance", pair[0], pair[1])
	}
}

// FindPrograms checks that every harness can be started, and notes its version.
func (p *Plan) FindPrograms(ctx context.Context) error {
	var errs []error
	if !p.Remote {
		errs = append(errs, p.findJudges(), p.checkRoutes())
	}
	for i, h := range p.InUse {
		// The workers bring their own CLIs, and the project brings its own commands.
		if h.Play == nil && (!p.Remote || h.Install == "") {
			errs = append(errs, p.findProgram(ctx, i))
		}
	}
	return errors.Join(errs...)
}

func (p *Plan) findProgram(ctx context.Context, i int) error {
	h := p.InUse[i]
	version := &p.Stored.Harnesses[i].Version
	path, err := h.Path()
	if err == nil && *version == "" {
		*version, err = h.Version(ctx, path)
	}
	if err == nil && h.Tested != "" && *version != h.Tested {
		p.Warnf("%s is at version %s, and keepcut was tested with %s; try --rehearse first", h.Name, *version, h.Tested)
	}
	return err
}

// Spec returns the specification of a trial in one of the plan's arms.
func (p *Plan) Spec(o spec.Order) spec.Spec {
	i := slices.IndexFunc(p.Resolved, func(a Arm) bool { return a.Name == o.Arm })
	return p.SpecFor(o, p.Resolved[i])
}

// SpecFor returns the specification of a trial in any arm.
func (p *Plan) SpecFor(o spec.Order, arm Arm) spec.Spec { return p.specOf(o, p.Case(o.Case), arm) }

func (p *Plan) specOf(o spec.Order, c spec.Case, arm Arm) spec.Spec {
	files := p.withSettings(arm.Files[o.Harness], o.Harness, c.Repo)
	if len(p.Automation.settings) > 0 {
		maps.Copy(files, arm.overlay) // an overlay's own settings stay as they were written
	}
	s := spec.Spec{
		Order: o, Files: files, Plugins: arm.plugins, Fixture: p.fixture(c), Graders: p.graders(c, arm),
		Beside: c.Beside, Judge: p.Judge(o.Harness), Prices: p.Config.Prices,
		Then: p.then(c, p.Stored.Rehearsed), Bounded: c.Bounded, Cleanup: c.Cleanup, Shell: p.Config.Shell,
		Stage: p.stage(c, c.Stage, p.Stored.Rehearsed), Agent: p.agent(arm), Rehearsed: p.Stored.Rehearsed,
	}
	if c.Repo {
		s.Base, s.Files = p.Stored.Base, p.source(arm).withPlain(s.Files)
	} else if hooks := p.Automation.hookFiles; len(hooks) > 0 {
		s.Files = maps.Clone(hooks)
		maps.Copy(s.Files, files)
	}
	from := p.source(arm)
	for _, f := range from.Instructions.Files {
		if reach := f.Reach[o.Harness]; reach.Delivery == instruction.OnDemand && s.Files[reach.Paths[0]].Data != nil {
			s.Watch = append(s.Watch, reach.Paths[0])
		}
	}
	s.Programs = from.unitPrograms(o.Harness, from.Instructions.Units...)
	s.Mocks = slices.Clone(p.mocks(c))
	describeMocks(&s)
	if arm.earlier && hasSubject(c) {
		from.install(&s, from.Case(c.Name), arm)
	} else {
		from.install(&s, c, arm)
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
	s.Agent.Version = p.Stored.Harnesses[slices.Index(p.InUse, p.Harness(o.Harness))].Version
	return s
}

// Case returns the selected case that has a name.
func (p *Project) Case(name string) spec.Case {
	i := slices.IndexFunc(p.Suite, func(c spec.Case) bool { return c.Name == name })
	if i < 0 {
		panic(fmt.Sprintf("plan: no case %q", name))
	}
	return p.Suite[i]
}
