package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestShiftOfOneStratumHasNewcombesDifferences(t *testing.T) {
	first := Table{Count{56, 70}, Count{48, 80}}
	second := Table{Count{9, 10}, Count{3, 10}}
	was, now, change := Shift([]Table{first}, []Table{second})
	for got, want := range map[Estimate]Estimate{was: {0.2, 0.0524, 0.3339}, now: {0.6, 0.1705, 0.8090}, change: {0.4, -0.0499, 0.6559}} {
		if math.Abs(got.Value-want.Value)+math.Abs(got.Low-want.Low)+math.Abs(got.High-want.High) > 3e-4 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAChangedMixOfStrataIsNoShift(t *testing.T) {
	effect := func(n int) Table { return Table{Count{n, n}, Count{0, n}} }
	none := func(n int) Table { return Table{Count{n, n}, Count{n, n}} }
	if _, _, change := Shift([]Table{effect(50), none(2)}, []Table{effect(2), none(50)}); math.Abs(change.Value) > 1e-9 {
		t.Errorf("got %v, want no change", change)
	}
}

func TestShiftCovers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, strata := range []int{1, 5} {
		for _, n := range []int{3, 10} {
			const tries = 4000
			covered := 0
			for range tries {
				rates := [4]float64{random.Float64(), random.Float64(), random.Float64(), random.Float64()}
				draw := func(j int) Count {
					c := Count{N: n}
					for range n {
						if random.Float64() < rates[j] {
							c.K++
						}
					}
					return c
				}
				var first, second []Table
				for range strata {
					first, second = append(first, Table{draw(0), draw(1)}), append(second, Table{draw(2), draw(3)})
				}
				truth := rates[2] - rates[3] - rates[0] + rates[1]
				if _, _, change := Shift(first, second); change.Low <= truth && truth <= change.High {
					covered++
				}
			}
			t.Logf("%d strata of %d: %.3f", strata, n, float64(covered)/tries)
			if covered < tries*94/100 {
				t.Errorf("%d strata of %d: covered %d of %d", strata, n, covered, tries)
			}
		}
	}
}
