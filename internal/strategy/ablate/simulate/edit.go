package simulate

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// An Edit describes the world of one edited unit. A case guards the unit or, if there are Tasks, a rule grader does.
type Edit struct {
	// Before and After are the guard's pass rates.
	Before, After float64
	// Tasks is the number of tasks. The rule grader applies in four trials of five, on every other task.
	Tasks int
	// Margin is the rule grader's own, or 0.
	Margin float64
	// Dearer multiplies the cost of a trial after the edit, unless it is 0.
	Dearer float64
}

// World returns the world that e describes.
func (e Edit) World(seed uint64) World {
	need := ablate.Need{Harness: "simulated"}
	p := ablate.Problem{Units: []ablate.Unit{{ID: "the edit"}}, Margin: ablate.DefaultMargin, Seed: seed}
	for i := range max(e.Tasks, 1) {
		p.Cases = append(p.Cases, ablate.Case{Row: spec.Row{Case: fmt.Sprint("case-", i), Harness: need.Harness}})
	}
	rate := func(_ int, kept []bool) float64 {
		if kept[0] {
			return e.Before
		}
		return e.After
	}
	w := World{Rate: rate, CostSpread: usualSpread}
	if e.Tasks == 0 {
		p.Cases[0].Names = []int{0}
		need.Cases = []string{p.Cases[0].Case}
	} else {
		p.Rules = []ablate.Rule{{Name: "rule", Names: []int{0}, Margin: e.Margin}}
		need.Rules = []string{"rule"}
		w.Rate = func(int, []bool) float64 { return Strong().Free }
		w.Follows = func(_, c int, kept []bool) (applies, followed float64) { return 0.8 * float64(1-c%2), rate(c, kept) }
	}
	w.Cost = func(_ int, kept []bool) float64 {
		if kept[0] {
			return 1
		}
		return max(e.Dearer, 1)
	}
	changes := []ablate.Change{{ID: "CLAUDE.md#rule", Kind: ablate.Reworded}}
	p.Edit = &ablate.Edit{Before: "before", After: "after", Changes: changes, Needs: []ablate.Need{need}}
	w.Problem = p
	return w
}

// PlayEdit certifies an edit with each of n seeds, from first. It returns the share of each verdict, and the trials of each run.
func PlayEdit(e Edit, cond Conditions, first uint64, n int) (shares map[ablate.EditVerdict]float64, trials []int) {
	shares = map[ablate.EditVerdict]float64{}
	for i := range n {
		run := Play(e.World(first+uint64(i)), cond)
		shares[run.Conclusion.Edit.Verdict] += 1 / float64(n)
		trials = append(trials, run.Trials)
	}
	slices.Sort(trials)
	return shares, trials
}
