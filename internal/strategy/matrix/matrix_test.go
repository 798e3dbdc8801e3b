package matrix

import (
	"slices"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func plan(seed uint64) spec.Plan {
	return spec.Plan{
		Seed: seed,
		Arms: []spec.PlannedArm{{Name: "full"}, {Name: "lean"}, {Name: "bare"}},
		Rows: []spec.Row{{Case: "a", Model: "m", Runs: 4}, {Case: "a", Model: "n", Runs: 4}, {Case: "b", Model: "m", Runs: 1}},
	}
}

func orders(p spec.Plan) []spec.Order {
	var all []spec.Order
	s := New(p)
	for o, ok := s.Next(); ok; o, ok = s.Next() {
		all = append(all, o)
	}
	return all
}

func TestSeedFixesTheOrder(t *testing.T) {
	if !slices.Equal(orders(plan(1)), orders(plan(1))) {
		t.Error("one seed gave two orders")
	}
	first := map[spec.Cell]bool{}
	for seed := range uint64(100) {
		first[orders(plan(seed))[0].Cell] = true
	}
	if len(first) != 9 {
		t.Errorf("only %d of the 9 cells ever came first", len(first))
	}
}

func TestBalancedAtAnyStop(t *testing.T) {
	for seed := range uint64(20) {
		p := plan(seed)
		done := map[spec.Cell]int{}
		all := orders(p)
		for i, o := range all {
			done[o.Cell]++
			if o.ID != i+1 || o.Repeat != done[o.Cell] {
				t.Fatalf("seed %d: order %d is %+v", seed, i+1, o)
			}
			uneven := 0
			for _, row := range p.Rows {
				var counts []int
				for _, arm := range p.Arms {
					counts = append(counts, done[row.Cell(arm.Name)])
				}
				uneven += slices.Max(counts) - slices.Min(counts)
				if slices.Min(counts) < min(o.Repeat-1, row.Runs) || slices.Max(counts) > row.Runs {
					t.Fatalf("seed %d: in round %d, %+v has %v", seed, o.Repeat, row, counts)
				}
			}
			if uneven > 1 {
				t.Fatalf("seed %d: unbalanced after %d trials: %v", seed, i+1, done)
			}
		}
		if len(all) != p.Trials() {
			t.Errorf("seed %d: %d orders, want %d", seed, len(all), p.Trials())
		}
	}
}
