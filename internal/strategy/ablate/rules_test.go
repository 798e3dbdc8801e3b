package ablate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

// ruled returns a problem of three ordinary tasks, in which rule grader i names unit i.
func ruled(units int) Problem {
	p := problem(units, Case{}, Case{}, Case{})
	for u := range units {
		p.Rules = append(p.Rules, Rule{Name: fmt.Sprint("r", u), Names: []int{u}})
	}
	return p
}

func withRule(p Problem, change func(*Rule)) Problem {
	change(&p.Rules[0])
	return p
}

// A habit gives the first rule grader's outcome in a trial of case c.
type habit func(o spec.Order, c int, kept []bool) spec.Outcome

// grading returns an agent with a habit, which follows the two other rules in every trial.
func (a agent) grading(first habit) agent {
	return func(o spec.Order, c int, kept []bool) spec.Observation {
		seen := a(o, c, kept)
		seen.Rules = map[string]spec.Outcome{"r0": first(o, c, kept), "r1": spec.Followed, "r2": spec.Followed}
		return seen
	}
}

func followsIf(rule func(c int, kept []bool) bool) habit {
	return func(_ spec.Order, c int, kept []bool) spec.Outcome {
		if rule(c, kept) {
			return spec.Followed
		}
		return spec.Broken
	}
}

// either returns the habit of one outcome with the first unit, and another without.
func either(with, without spec.Outcome) habit {
	return func(_ spec.Order, _ int, kept []bool) spec.Outcome {
		if kept[0] {
			return with
		}
		return without
	}
}

// atRates returns the habit of following the rule at one rate with the first unit, and at another without.
func atRates(with, without float64) habit {
	return func(o spec.Order, c int, kept []bool) spec.Outcome {
		luck := rand.New(rand.NewPCG(uint64(o.ID), 5)).Float64()
		return followsIf(func(int, []bool) bool { return kept[0] && luck < with || !kept[0] && luck < without })(o, c, kept)
	}
}

func TestVerdictsFromRuleGraders(t *testing.T) {
	followed := either(spec.Followed, spec.Followed)
	needed := either(spec.Followed, spec.Broken)
	unapplied := either(spec.DidNotApply, spec.DidNotApply)
	change := func(f func(*Rule)) Problem { return withRule(ruled(3), f) }
	everyCase := func(c Case) Problem {
		p := problem(3, c, c, c)
		p.Rules = ruled(3).Rules
		return p
	}
	guarded := ruled(3)
	guarded.Rules = guarded.Rules[:2]
	guarded.Cases[0].Names = []int{2}
	needsLast := passes(func(c int, kept []bool) bool { return c > 0 || kept[2] })
	outOfTime := func(_ spec.Order, _ int, kept []bool) spec.Observation {
		return spec.Observation{Outcome: spec.Pass, Limited: kept[0]}
	}
	dearer := costing(spec.Observation{Dollars: 0.1}, spec.Observation{Dollars: 0.3})
	sure := Tally{Pass: 1000}
	never := Tally{Fail: 1000}

	for _, tc := range []struct {
		name    string
		problem Problem
		agent   agent
		habit   habit
		// reason is a part of the first unit's reason.
		want, reason string
	}{
		{"needless", ruled(3), always(), followed, "-cut -cut -cut", "rule grader r0 names it"},
		{"needed", ruled(3), always(), needed, "keep -cut -cut", "at a margin of 50%"},
		{"often broken", ruled(3), always(), atRates(0.45, 0.09), "keep -cut -cut", "%) with it"},
		{"ignored", ruled(3), always(), atRates(0.04, 0), "ignored -cut -cut", "reword it, or make it a hook"},
		{"ignored, and untested units go", cutting(ruled(3)), always(), atRates(0, 0), "ignored -cut -cut", "0 of"},
		{"harmful", ruled(3), always(), either(spec.Broken, spec.Followed), "-harmful -cut -cut", "(0%) with it"},
		{"broken by running out of time", ruled(3), outOfTime, either(spec.Broken, spec.Followed), "-cut -cut -cut", "names it"},
		{
			"never applies", change(func(r *Rule) { r.AppliesWhen = "a test is added" }), always(), unapplied,
			"untested -cut -cut", "it needs a task in which a test is added",
		},
		{"applies only with the unit", ruled(3), always(), either(spec.Followed, spec.DidNotApply), "undecided -cut -cut", "applied far less"},
		{"cannot be graded", ruled(3), always(), either(spec.Soft, spec.Soft), "untested -cut -cut", "could not grade"},
		{"cannot be graded without", ruled(3), always(), either(spec.Followed, spec.Soft), "undecided -cut -cut", "lost too many"},
		{"no examples", change(func(r *Rule) { r.LacksExamples = true }), always(), followed, "untested -cut -cut", "examples"},
		{"no examples, but needed", change(func(r *Rule) { r.LacksExamples = true }), always(), needed, "keep -cut -cut", "r0"},
		{
			"guards only the file", change(func(r *Rule) { *r = Rule{Name: "r0", Steers: []int{0}} }), always(), followed,
			"untested -cut -cut", "guards only its file",
		},
		{"idle tasks", everyCase(Case{Idle: true}), always(), followed, "untested untested untested", "an idle agent"},
		{"not reached", everyCase(Case{OnDemand: []int{0}}), always(), followed, "untested -cut -cut", "not seen to reach"},
		{"reached", everyCase(Case{OnDemand: []int{0}}), always().reaching("0.md"), followed, "-cut -cut -cut", "names it"},
		{
			"a prohibition", change(func(r *Rule) { r.Margin = ProhibitionMargin }), always(), atRates(1, 0.88),
			"undecided -cut -cut", "not proof",
		},
		{"diluted", ruled(3), always(), followsIf(func(c int, k []bool) bool { return c > 0 || k[0] }), "keep -cut -cut", "r0"},
		{"the wrong unit", ruled(3), always(), followsIf(func(_ int, k []bool) bool { return k[2] }), "-cut -cut keep", "names it"},
		{"two units", ruled(3), always(), followsIf(func(_ int, k []bool) bool { return k[0] && k[2] }), "keep -cut keep", "r0"},
		{"a task needs a unit", ruled(3), needsLast, followed, "-cut -cut keep", "names it"},
		{"beside a case with guards", guarded, needsLast, needed, "keep -cut keep", "r0"},
		{"dearer", ruled(3), dearer, followed, "keep -cut -cut", "cost about 200% more"},
		{"a hint of no effect", change(func(r *Rule) { r.Hint = Hint{sure, sure} }), always(), needed, "keep -cut -cut", "r0"},
		{"a hint of an effect", change(func(r *Rule) { r.Hint = Hint{sure, never} }), always(), followed, "-cut -cut -cut", "r0"},
		{"a hint of neglect", change(func(r *Rule) { r.Hint = Hint{never, never} }), always(), followed, "-cut -cut -cut", "r0"},
		{"focused keep", focus(ruled(1)), always(), needed, "keep", "(100%) with it"},
		{"focused cut", focus(ruled(1)), always(), followed, "-cut", "For the grader r0: 0% seen"},
		{"focused ignored", focus(ruled(1)), always(), atRates(0, 0), "ignored", "hook"},
		{"focused untested", focus(ruled(1)), always(), unapplied, "untested", "applied in 0 of"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, orders := drive(t, tc.problem, tc.agent.grading(tc.habit), 1, 20_000)
			if got := verdicts(c); got != tc.want || !strings.Contains(c.Units[0].Reason, tc.reason) {
				t.Errorf("got %q, want %q: %s", got, tc.want, c.Units[0].Reason)
			}
			for u, r := range c.Units {
				if r.Verdict == Keep || r.Verdict == Cut || r.Verdict == Harmful {
					checkTrials(t, c, orders, u)
				}
			}
		})
	}
}

// checkTrials checks that the evidence on unit u counts fresh trials, each on the side that it is listed on.
func checkTrials(t *testing.T, c Conclusion, orders []spec.Order, u int) {
	t.Helper()
	for _, e := range c.Units[u].Evidence {
		if len(e.WithTrials) != e.With.total() || len(e.WithoutTrials) != e.Without.total() || e.Without.graded() == 0 {
			t.Errorf("unit %d: %+v", u, e)
		}
		for digit, ids := range map[byte][]int{'0': e.WithoutTrials, '1': e.WithTrials} {
			for _, id := range ids {
				if o := orders[id-1]; !o.Fresh || c.Sets[o.Arm][u] != digit {
					t.Errorf("unit %d rests on %+v", u, o)
				}
			}
		}
	}
}

func TestOnlyADefaultMarginIsLenient(t *testing.T) {
	for margin, want := range map[float64]float64{0: LenientMargin, ProhibitionMargin: ProhibitionMargin, DefaultMargin: DefaultMargin} {
		p := withRule(ruled(3), func(r *Rule) { r.Margin = margin })
		c, _ := drive(t, p, always().grading(either(spec.Followed, spec.Broken)), 1, unlimited)
		kept := c.Rules[0]
		cut := c.Rules[1]
		if !kept.Covered || kept.Margin != want || kept.Lenient != (margin == 0) || cut.Margin != DefaultMargin || cut.Lenient {
			t.Errorf("with a margin of %v: %+v", margin, c.Rules)
		}
	}
}

// Whatever a trial's outcome is, the coin gives it to either side.
func TestCoinTestIsFairByTheCoinAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	tally := func() Tally { return Tally{rng.IntN(30), rng.IntN(30), rng.IntN(3), rng.IntN(9)} }
	for i := range 2000 {
		w := &watch{Rule: Rule{Name: "r", Hint: Hint{tally(), tally()}}}
		verdict := []Verdict{Keep, Harmful}[i%2]
		start := coinTest{claim: claim{0, verdict}, watch: w, with: side{Tally: tally()}, without: side{Tally: tally()}}
		factor := func(has bool, o spec.Outcome) float64 {
			test := start
			test.add(has, result{spec.Observation{Outcome: spec.Pass, Rules: map[string]spec.Outcome{"r": o}}, 1})
			return math.Exp(test.log)
		}
		for _, o := range []spec.Outcome{spec.Followed, spec.Broken, spec.DidNotApply, spec.Soft} {
			if m := (factor(true, o) + factor(false, o)) / 2; !(m <= 1+1e-12) {
				t.Fatalf("%+v after %s: mean factor %v", start, o, m)
			}
			if factor(true, spec.Soft) > factor(true, o)+1e-12 || factor(false, spec.Soft) > factor(false, o)+1e-12 {
				t.Fatalf("%+v: a lost trial counts for more than %s", start, o)
			}
		}
	}
}

func TestNotApplyingIsNoEvidence(t *testing.T) {
	c := certificate{rho: 0.7}
	for range 100 {
		c.add(bestBet(c.rho, 0.95, 1), ended(spec.DidNotApply), result{})
		c.add(bestBet(c.rho, 0.6, 0.6), ended(spec.DidNotApply), ended(spec.DidNotApply))
	}
	if c.log != 0 || c.peak != 0 {
		t.Errorf("the evidence is %v, and was %v", c.log, c.peak)
	}
}

// ruledChaos adds random rule graders to chaos, and makes some of its cases ordinary tasks.
func ruledChaos(seed uint64) (Problem, agent) {
	p, a := chaos(seed)
	rng := rand.New(rand.NewPCG(seed, 6))
	some := func() []int { return rng.Perm(len(p.Units))[:rng.IntN(min(len(p.Units), 4)+1)] }
	p.CutUntested = rng.IntN(4) == 0
	for i, c := range p.Cases {
		if rng.IntN(3) > 0 {
			p.Cases[i] = Case{Row: c.Row, Unread: c.Unread}
		}
		p.Cases[i].Model = fmt.Sprint(rng.IntN(5) / 4)
	}
	for r := range 1 + rng.IntN(4) {
		margin := []float64{0, 0, 0.1, 0.6}[rng.IntN(4)]
		p.Rules = append(p.Rules, Rule{Name: fmt.Sprint(r), Names: some(), Steers: some(), Margin: margin, LacksExamples: rng.IntN(8) == 0})
	}
	return p, func(o spec.Order, c int, kept []bool) spec.Observation {
		seen := spec.Observation{Outcome: spec.Pass}
		if seed%3 == 0 {
			seen = a(o, c, kept)
		}
		seen.Rules = map[string]spec.Outcome{}
		luck := rand.New(rand.NewPCG(seed+uint64(o.ID)<<20, 7))
		for r, rule := range p.Rules {
			cell := uint64(2 * (r + 8*(c/3)))
			if kept[r%len(kept)] {
				cell++
			}
			truth := rand.New(rand.NewPCG(seed, 100+cell))
			rate := []float64{0, 0.15, 0.5, 0.9, 1, 1}[truth.IntN(6)]
			applies := []float64{0, 0.2, 0.7, 1, 1, 1}[truth.IntN(6)]
			loss := []float64{0, 0, 0, 0, 0, 0.1, 0.4, 1}[truth.IntN(8)]
			switch {
			case luck.Float64() < loss:
				seen.Rules[rule.Name] = spec.Soft
			case luck.Float64() >= applies:
				seen.Rules[rule.Name] = spec.DidNotApply
			case luck.Float64() < rate:
				seen.Rules[rule.Name] = spec.Followed
			default:
				seen.Rules[rule.Name] = spec.Broken
			}
		}
		return seen
	}
}

func TestAnyRuleGradersEndAlikeAtAnyJobs(t *testing.T) { checkEndsAlikeAtAnyJobs(t, 200, ruledChaos) }
