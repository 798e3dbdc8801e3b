package result

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

// failures returns in how many of n seeded runs the gate fails, where rate gives each cell's chance to pass.
func failures(n, cases, runs int, rate func(c int, worktree bool) float64) (failed int) {
	p := spec.Plan{FailOn: "regression", Arms: []spec.PlannedArm{{Name: "main"}, {Name: "worktree"}}}
	for c := range cases {
		p.Rows = append(p.Rows, spec.Row{Case: fmt.Sprint(c), Runs: runs})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range n {
		b := &builder{plan: p, cells: map[spec.Cell]*tally{}, Document: &Document{}}
		b.agent("", "")
		for c, row := range p.Rows {
			for i, arm := range p.Arms {
				for t := b.tally(row.Cell(arm.Name)); t.Pass+t.Fail < runs; {
					if rng.Float64() < rate(c, i == 1) {
						t.Pass++
					} else {
						t.Fail++
					}
				}
			}
		}
		b.compare()
		b.Gate = NewGate(p)
		b.findRegressions()
		if b.Gate.Failed {
			failed++
		}
	}
	return failed
}

func TestTheGateFailsOnRegressionsAndNotOnNoise(t *testing.T) {
	const n = 200
	for _, size := range [][2]int{{1, 20}, {5, 8}, {12, 3}} {
		if got := failures(n, size[0], size[1], func(int, bool) float64 { return 0.5 }); got > n/20 {
			t.Errorf("%d cases of %d runs: noise failed it %d times in %d", size[0], size[1], got, n)
		}
	}
	for name, rate := range map[string]func(int, bool) float64{
		"one case breaks": func(c int, worktree bool) float64 {
			if worktree && c == 0 {
				return 0.01
			}
			return 0.99
		},
		"all get worse": func(_ int, worktree bool) float64 {
			if worktree {
				return 0.5
			}
			return 0.9
		},
	} {
		if got := failures(n, 5, 8, rate); got < n*9/10 {
			t.Errorf("%s: it failed only %d times in %d", name, got, n)
		}
	}
}

// Cases that always pass or always fail widen the interval over all cases, and leave the test as it is.
func TestARegressionIsNotGivenWithAnIntervalThatHoldsZero(t *testing.T) {
	d := build(t, nil, [2]string{"PPPP", "FFFF"}, [2]string{"PPPP", "PPPP"}, [2]string{"FFFF", "FFFF"}, [2]string{"FFFF", "FFFF"})
	b := &builder{Document: d, plan: spec.Plan{FailOn: "regression", Arms: []spec.PlannedArm{{Name: "full"}, {Name: "bare"}}}}
	b.gate()
	if *d.Overall[0].High <= 0 || d.Gate.Summary != "Regression against full: all cases together, -25 points." {
		t.Errorf("got %s", show(d.Gate))
	}
}
