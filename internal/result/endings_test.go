package result

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// gated returns the document of a run with a gate. For each trial, play gives its outcome and its attempts.
func gated(cases, runs int, play func(worktree bool, repeat int) (spec.Outcome, []spec.Attempt)) *Document {
	p := spec.Plan{FailOn: "regression", Arms: []spec.PlannedArm{{Name: "main"}, {Name: "worktree"}}}
	for c := range cases {
		p.Rows = append(p.Rows, spec.Row{Case: fmt.Sprint(c), Runs: runs})
	}
	b := &builder{plan: p, cells: map[spec.Cell]*tally{}, Document: &Document{}}
	b.agent("", "")
	b.startEndings()
	for _, row := range p.Rows {
		for i, arm := range p.Arms {
			for repeat := range runs {
				r := spec.Record{Order: spec.Order{Cell: row.Cell(arm.Name)}}
				r.Outcome, r.Attempts = play(i == 1, repeat)
				b.add(r)
			}
		}
	}
	b.compare()
	b.markLimits()
	b.Gate = NewGate(b.plan)
	b.findRegressions()
	b.gateEndings()
	return b.Document
}

// attempts returns attempts that ended so, each after the model had answered.
func attempts(ends ...trace.End) (list []spec.Attempt) {
	for _, end := range ends {
		list = append(list, spec.Attempt{Summary: trace.Summary{End: end, Turns: 1}})
	}
	return list
}

func TestRetriesCannotMakeTheGatePass(t *testing.T) {
	for name, c := range map[string]struct {
		first          spec.Attempt
		main, worktree int // how many of 10 trials have that first attempt
		failing        int // how many other trials of worktree fail
		undecided      bool
	}{
		"every trial crashes":         {first: attempts(trace.Crashed)[0], worktree: 10, undecided: true},
		"every trial hits its cap":    {first: attempts(trace.CostCap)[0], worktree: 10, undecided: true},
		"API errors after an answer":  {first: attempts(trace.APIError)[0], worktree: 10, undecided: true},
		"some crash and others fail":  {first: attempts(trace.Crashed)[0], worktree: 3, failing: 3, undecided: true},
		"API errors before an answer": {first: spec.Attempt{Summary: trace.Summary{End: trace.APIError}}, worktree: 10},
		"rate limits":                 {first: attempts(trace.RateLimited)[0], worktree: 10},
		"one crash":                   {first: attempts(trace.Crashed)[0], worktree: 1},
		"both arms crash":             {first: attempts(trace.Crashed)[0], main: 8, worktree: 8},
		"only the baseline crashes":   {first: attempts(trace.Crashed)[0], main: 10},
	} {
		d := gated(1, 10, func(worktree bool, repeat int) (spec.Outcome, []spec.Attempt) {
			switch {
			case worktree && repeat < c.worktree, !worktree && repeat < c.main:
				return spec.Pass, append([]spec.Attempt{c.first}, attempts(trace.Completed)...)
			case worktree && repeat < c.worktree+c.failing:
				return spec.Fail, attempts(trace.Completed)
			}
			return spec.Pass, attempts(trace.Completed)
		})
		if g := d.Gate; g.Failed || g.Blind != c.undecided || g.BrokeOff != c.undecided {
			t.Errorf("%s: got %s", name, show(g))
		}
		if d.Endings[0].Retries != c.main || d.Endings[1].Retries != c.worktree {
			t.Errorf("%s: got %s", name, show(d.Endings))
		}
	}
}

func TestCrashesThatFallEvenlySeldomStopTheGate(t *testing.T) {
	const n = 400
	rng := rand.New(rand.NewPCG(1, 1))
	stopped := func(mainCrashes, worktreeCrashes float64) (count int) {
		for range n {
			d := gated(5, 8, func(worktree bool, _ int) (spec.Outcome, []spec.Attempt) {
				outcome := spec.Pass
				crashes := mainCrashes
				if rng.Float64() < 0.3 {
					outcome = spec.Fail
				}
				if worktree {
					crashes = worktreeCrashes
				}
				if rng.Float64() < crashes {
					return outcome, attempts(trace.Crashed, trace.Completed)
				}
				return outcome, attempts(trace.Completed)
			})
			if d.Gate.Failed || d.Gate.Blind {
				count++
			}
		}
		return count
	}
	even := stopped(0.2, 0.2)
	uneven := stopped(0, 0.3)
	t.Logf("of %d gates, even crashes stopped %d, and one arm's crashes %d", n, even, uneven)
	if even > n/20 || uneven < n*9/10 {
		t.Error("want at most 5% and at least 90%")
	}
}

func TestAClaimSaysWhetherLimitsDecidedIt(t *testing.T) {
	for limited, want := range map[int]bool{0: false, 1: false, 9: true, 10: true} {
		d := gated(1, 10, func(worktree bool, repeat int) (spec.Outcome, []spec.Attempt) {
			switch {
			case !worktree:
				return spec.Pass, attempts(trace.Completed)
			case repeat < limited:
				return spec.Fail, attempts(trace.MaxTurns)
			}
			return spec.Fail, attempts(trace.Completed)
		})
		if !d.Gate.Failed || d.Gate.Regressions[0].DecidedByLimits != want || d.Overall[0].DecidedByLimits != want {
			t.Errorf("with %d of 10 failures out of turns, got %s", limited, show(d.Gate))
		}
	}
}
