package simulate

import (
	"math/rand/v2"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// Grid measures the usual method, leave-one-out: every case runs n times under
// the full set and under the set without each unit, and each of those cells is
// compared with the full set's by Fisher's test, with Holm's correction. It
// returns the trials of the smallest such grid that finds 90% of the needed
// units over sims worlds, or 0 if none up to 100 runs a cell does.
//
// Only the cells of needed units are drawn. Each is tested as Holm's method would test it if the other needed cells
// had been rejected first, which can only favour the grid.
func Grid(draw Maker, sims int) int {
	worlds := make([]World, sims)
	for i := range worlds {
		worlds[i] = draw(uint64(i) + 1)
	}
	units := len(worlds[0].Problem.Units)
	cases := len(worlds[0].Problem.Cases)
	family := float64(units*cases - len(worlds[0].Needed) + 1)
	var cells [][2]float64 // the rates with and without a needed unit, in the case that it helps most
	for _, w := range worlds {
		kept := make([]bool, units)
		for u := range kept {
			kept[u] = true
		}
		for _, u := range w.Needed {
			var best [2]float64
			for c := range cases {
				with := w.Rate(c, kept)
				kept[u] = false
				without := w.Rate(c, kept)
				if with-without > best[0]-best[1] {
					best = [2]float64{with, without}
				}
				kept[u] = true
			}
			cells = append(cells, best)
		}
	}

	rng := rand.New(rand.NewPCG(1, 0x67726964))
	passes := make([][2]int, len(cells))
	for n := 1; n <= 100 && len(cells) > 0; n++ {
		found := 0
		known := map[[2]int]bool{} // whether each pair of pass counts is significant
		for i, rates := range cells {
			for side, rate := range rates {
				if rng.Float64() < rate {
					passes[i][side]++
				}
			}
			k := passes[i]
			significant, ok := known[k]
			if !ok {
				p := stats.Exact(stats.Table{A: stats.Count{K: k[1], N: n}, B: stats.Count{K: k[0], N: n}})
				significant = k[0] > k[1] && stats.Significant(p*family)
				known[k] = significant
			}
			if significant {
				found++
			}
		}
		if found*10 >= len(cells)*9 {
			return n * (units + 1) * cases
		}
	}
	return 0
}
