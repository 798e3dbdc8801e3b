package matrix

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func randomPlan(rng *rand.Rand) spec.Plan {
	p := spec.Plan{Seed: rng.Uint64()}
	for i := range 1 + rng.IntN(4) {
		p.Arms = append(p.Arms, spec.PlannedArm{Name: fmt.Sprint("arm", i)})
	}
	for c := range 1 + rng.IntN(6) {
		row := spec.Row{Case: fmt.Sprint("case", c), Runs: 1 + rng.IntN(7), FirstOnly: rng.IntN(4) == 0}
		for m := range 1 + rng.IntN(3) {
			row.Model = fmt.Sprint("model", m)
			p.Rows = append(p.Rows, row)
		}
	}
	return p
}

func spread(counts []int) int { return slices.Max(counts) - slices.Min(counts) }

func TestShardsAreDisjointCompleteAndBalanced(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		p, n := randomPlan(rng), 1+rng.IntN(12)
		var all []spec.Order
		sizes := make([]int, n)
		byCase := map[string][]int{}
		byCell := map[spec.Cell][]int{}
		home := map[spec.Order]int{}
		for i := range n {
			part := p
			part.Shard = spec.Shard{Index: i + 1, Count: n}
			own := orders(part)
			all = append(all, own...)
			sizes[i] = len(own)
			if Trials(part) != len(own) {
				t.Fatalf("seed %d: the shard %s has %d trials, and plans %d", seed, part.Shard, len(own), Trials(part))
			}
			for _, o := range own {
				if byCell[o.Cell] == nil {
					byCell[o.Cell] = make([]int, n)
				}
				if byCase[o.Case] == nil {
					byCase[o.Case] = make([]int, n)
				}
				byCell[o.Cell][i]++
				if o.Arm == p.Arms[0].Name {
					byCase[o.Case][i]++
				}
				o.ID, o.Arm = 0, ""
				if at, ok := home[o]; ok && at != i {
					t.Fatalf("seed %d: the arms of %+v are in two shards", seed, o)
				}
				home[o] = i
			}
		}
		slices.SortFunc(all, func(a, b spec.Order) int { return a.ID - b.ID })
		if !slices.Equal(all, orders(p)) {
			t.Fatalf("seed %d: %d shards together are not the plan", seed, n)
		}
		if spread(sizes) > len(p.Arms) {
			t.Errorf("seed %d: sizes %v differ by more than %d arms", seed, sizes, len(p.Arms))
		}
		for cell, counts := range byCell {
			if spread(counts) > 1 || spread(byCase[cell.Case]) > 1 {
				t.Errorf("seed %d: %+v is spread as %v, and its case as %v", seed, cell, counts, byCase[cell.Case])
			}
		}
		limit, sum := n+rng.IntN(len(all)), 0
		for i, share := range NewSharding(p, n).Share(limit) {
			sum += share
			if share > sizes[i] || share == 0 && sizes[i] > 0 {
				t.Errorf("seed %d: a shard of %d trials gets %d of %d", seed, sizes[i], share, limit)
			}
		}
		if sum != min(limit, len(all)) {
			t.Errorf("seed %d: the shares of %d add up to %d, in a plan of %d", seed, limit, sum, len(all))
		}
	}
}

// Stored shards are checked against the deal, so it must not change.
func TestDealIsStable(t *testing.T) {
	p, got := plan(1), ""
	for _, o := range orders(p) {
		got += fmt.Sprint(NewSharding(p, 3).Of(o))
	}
	if want := "333111222333222333111111222"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
