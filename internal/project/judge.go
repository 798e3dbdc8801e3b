package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
)

// ForJudging returns the judge for keepcut judge, and a copy of the project that has only the first harness in use.
// A harness that the flags choose outranks the configuration's judge.
func (p *Project) ForJudging() (*Project, spec.Judge) {
	narrowed := *p
	narrowed.InUse = p.InUse[:1]
	name := p.InUse[0].Name
	chosenByFlags := len(p.Options.Harnesses) > 0 || len(p.Options.Settings) > 0
	if chosenByFlags && narrowed.Judge(name).Via != name {
		cfg := *p.Config
		cfg.Judge = spec.Judge{}
		narrowed.Config = &cfg
	}
	return &narrowed, narrowed.Judge(name)
}

// apiHaiku is the default judge on Anthropic's API. Its name has no date, since a gateway may lack the dated name.
const apiHaiku = "claude-haiku-4-5"

// Judge returns the judge of a trial on a harness.
func (p *Project) Judge(harness string) spec.Judge {
	j := p.Config.Judge
	j.Model = cmp.Or(p.Options.JudgeModel, j.Model)
	// The scripted harness is for machines with no CLI.
	if j.Via == "" || harness == registry.Scripted && !j.Direct() {
		j.Via = harness
	}
	switch j.Via {
	case spec.ViaAnthropic:
		j.Model = cmp.Or(j.Model, apiHaiku)
	default:
		j.Model = cmp.Or(j.Model, registry.JudgeModel(j.Via))
	}
	return j
}

// JudgeHarness returns the harness that a judge goes through, or nil.
func (p *Project) JudgeHarness(j spec.Judge) *harness.Harness {
	for _, h := range slices.Backward(p.AllHarnesses()) {
		if h.Name == j.Via {
			return h
		}
	}
	return nil
}

// FindJudge checks, for free, that a judge has its program or its key.
func (p *Project) FindJudge(j spec.Judge, rehearsed bool) error {
	if j.Direct() {
		_, route, err := ask.Reach(j, p.Origin())
		switch name := ask.KeyEnv(j); {
		case j.Model == "":
			return errors.New("the judge has no model; set judge.model in keepcut.yaml, or pass --judge-model")
		case !rehearsed && err != nil:
			return fmt.Errorf("the judge: %w", err)
		case !rehearsed && name != "" && route.Credential == "":
			return fmt.Errorf("the judge's key is missing; set %s", name)
		}
		return nil
	}
	h := p.JudgeHarness(j)
	switch {
	case h == nil:
		return fmt.Errorf("no judge can be asked through %q; set judge.via in keepcut.yaml", j.Via)
	case h.Play != nil, rehearsed && h.Install == "":
		return nil
	}
	if _, err := h.Path(); err != nil {
		return fmt.Errorf("the judge: %w", err)
	}
	// For a harness that also runs the trials, the plan warns of a missing login, since an arm may provide one.
	if advice := p.Login(h).Advice; advice != "" && !rehearsed && !slices.Contains(p.InUse, h) {
		return fmt.Errorf("the judge: %s is not logged in; %s", h.Name, advice)
	}
	return nil
}

// DescribeJudge names a judge's model and route, and the price of a call.
func (p *Project) DescribeJudge(j spec.Judge, rehearsed bool) string {
	model := cmp.Or(j.Model, "the default model")
	if rehearsed {
		return fmt.Sprintf("a script in place of %s via %s", model, j.Via)
	}
	route := j.Via
	if j.Direct() {
		route += " (" + p.describeDirect(j) + ")"
	}
	low, high := p.CallPrice(j)
	if high == 0 {
		return fmt.Sprintf("%s via %s, at %s", model, route, p.JudgePrice(j))
	}
	return fmt.Sprintf("%s via %s, at $%.3f to $%.3f a call (from %s)", model, route, low, high, p.JudgePrice(j))
}
