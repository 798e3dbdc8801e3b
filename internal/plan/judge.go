package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/run/trial"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// apiHaiku is the default judge on Anthropic's API. Its name has no date, since a gateway may lack the dated name.
const apiHaiku = "claude-haiku-4-5"

// Judge returns the judge of a trial on a harness.
func (p *Project) Judge(harness string) spec.Judge {
	j := p.Config.Judge
	j.Model = cmp.Or(p.JudgeModel, j.Model)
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

// graderHash identifies a grader in a plan. A model grader is another one under another
// judge, so that a resumed run cannot mix the two.
func (p *Project) graderHash(g spec.Grader) spec.Digest {
	if g.Judged == nil {
		return g.Hash()
	}
	return spec.HashOf([]any{g.Hash(), p.Judge("")})
}

// known returns every harness. Of two with one name, the later has the run's settings.
func (p *Project) known() []*harness.Harness {
	all := registry.All()
	for _, c := range p.Config.Custom {
		all = append(all, registry.Custom(c.Name, p.Config.Dir, c.Command, c.Stream))
	}
	return append(all, p.InUse...)
}

// Ask puts a question to a judge; see trial.Runner.Ask. Calls may overlap, and
// none touches a worker's slot.
func (l *Lab) Ask(ctx context.Context, _ int, j spec.Judge, rehearsed bool, q spec.Question) (spec.Answer, error) {
	seed := rand.NewPCG(l.plan.Stored.Seed, l.questions.Add(1)).Uint64()
	return l.Runner.Ask(ctx, trial.Asking{Judge: j, Prices: l.plan.Config.Prices, Rehearsed: rehearsed, Seed: seed}, q)
}

func (l *Lab) spare() (*workspace.Slot, error) {
	slot, err := workspace.Acquire(l.root)
	if err != nil {
		return nil, err
	}
	if err := l.confine(slot); err != nil {
		return nil, errors.Join(err, slot.Close())
	}
	return slot, nil
}

// harnessOf returns the harness that a judge goes through, or nil.
func (p *Project) harnessOf(j spec.Judge) *harness.Harness {
	for _, h := range slices.Backward(p.known()) {
		if h.Name == j.Via {
			return h
		}
	}
	return nil
}

// FindJudge checks, for free, that a judge has its program or its key.
func (p *Project) FindJudge(j spec.Judge, rehearsed bool) error {
	if j.Direct() {
		_, route, err := ask.Reach(j, p.origin())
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
	h := p.harnessOf(j)
	switch {
	case h == nil:
		return fmt.Errorf("no judge can be asked through %q; set judge.via in keepcut.yaml", j.Via)
	case h.Play != nil, rehearsed && h.Install == "":
		return nil
	}
	if _, err := h.Path(); err != nil {
		return fmt.Errorf("the judge: %w", err)
	}
	// A harness that also runs the trials has its own warning, and an arm may hold its login.
	if advice := p.Login(h).Advice; advice != "" && !rehearsed && !slices.Contains(p.InUse, h) {
		return fmt.Errorf("the judge: %s is not logged in; %s", h.Name, advice)
	}
	return nil
}

// PrepareJudges does what the harnesses of some judges need once a run.
func (l *Lab) PrepareJudges(ctx context.Context, judges ...spec.Judge) error {
	for _, j := range judges {
		if h := l.Runner.Harnesses[j.Via]; h != nil {
			if err := l.prepare(ctx, h); err != nil {
				return err
			}
		}
	}
	return nil
}

// questions returns how often one trial of a case asks its judge for a vote.
func (p *Plan) questions(c spec.Case) (n int) {
	for _, g := range c.Graders {
		if g.Judged != nil && (!p.Stored.Rehearsed || len(g.Judged.Script) > 0) {
			n += spec.Votes
		}
	}
	return n
}

// playsMocks reports whether the judge may be asked to play one of a case's mocks.
func (p *Plan) playsMocks(c spec.Case) bool {
	return slices.ContainsFunc(p.mocks(c), func(m spec.Mock) bool { return m.Agent && (!p.Stored.Rehearsed || len(m.Script) > 0) })
}

// judges returns the judges that the plan's trials can call.
func (p *Plan) judges() (judges []spec.Judge) {
	asks := func(c spec.Case) bool { return p.questions(c) > 0 || p.playsMocks(c) }
	if p.Stored.Command == "survey" || !slices.ContainsFunc(p.Suite, asks) {
		return nil
	}
	for _, h := range p.InUse {
		if j := p.Judge(h.Name); !slices.Contains(judges, j) {
			judges = append(judges, j)
		}
	}
	return judges
}

func (p *Plan) findJudges() error {
	var errs []error
	for _, j := range p.judges() {
		errs = append(errs, p.FindJudge(j, p.Stored.Rehearsed))
	}
	return errors.Join(errs...)
}

// calls returns the most votes that a judge is asked for, if every row is run in every arm.
func (p *Plan) calls(j spec.Judge) (n int) {
	for _, row := range p.Stored.Rows {
		if p.Judge(row.Harness) == j {
			n += len(p.Stored.ArmsOf(row)) * row.Runs * p.questions(p.Case(row.Case))
		}
	}
	return n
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
	low, high := p.callPrice(j)
	if high == 0 {
		return fmt.Sprintf("%s via %s, at %s", model, route, p.JudgePrice(j))
	}
	return fmt.Sprintf("%s via %s, at $%.3f to $%.3f a call (from %s)", model, route, low, high, p.JudgePrice(j))
}

// judgeFacts says what model graders add to a plan.
func (p *Plan) judgeFacts() (facts [][2]string) {
	for _, j := range p.judges() {
		var calls []string
		if n := p.calls(j); p.Stored.Command == "run" && n > 0 {
			calls = append(calls, fmt.Sprintf("up to %d calls", n))
		} else if slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return p.questions(c) > 0 }) {
			calls = append(calls, fmt.Sprintf("%d calls for each model grader of a trial", spec.Votes))
		}
		if slices.ContainsFunc(p.Suite, p.playsMocks) {
			calls = append(calls, "a call for each unrecorded use of an agent mock")
		}
		if !p.Stored.Rehearsed {
			calls = append([]string{"a test question"}, calls...)
		}
		facts = append(facts, [2]string{"judge", strings.Join(calls, ", and ") + " to " + p.DescribeJudge(j, p.Stored.Rehearsed)})
	}
	return facts
}
