package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDetectableAtTheSmallestSizes(t *testing.T) {
	// Among 12 comparisons, only 0/6 against 6/6 is significant. Its chance is ((1 + loss) / 2)^12, which is 0.8 at a loss of 0.963.
	if loss, ok := Detectable(12, table(0, 6, 0, 6)); !ok || math.Abs(loss-0.963) > 0.011 {
		t.Errorf("6 runs: got %v, %v", loss, ok)
	}
	if loss, ok := Detectable(12, table(0, 5, 0, 5)); ok {
		t.Errorf("5 runs can show nothing, but got %v", loss)
	}
}

func TestADetectableLossIsShownFourTimesInFive(t *testing.T) {
	const rounds = 1000
	rng := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ family, cases, runs int }{{1, 1, 10}, {12, 1, 20}, {12, 1, 60}, {1, 12, 1}, {1, 12, 6}, {2, 60, 1}} {
		tables := slices.Repeat([]Table{table(0, c.runs, 0, c.runs)}, c.cases)
		loss, _ := Detectable(c.family, tables...)
		for _, start := range []float64{0.5 + loss/2, 1} {
			shown := 0
			for range rounds {
				for i := range tables {
					tables[i] = Table{A: drawCount(rng, start-loss, c.runs), B: drawCount(rng, start, c.runs)}
				}
				if Significant(Exact(tables...) * float64(c.family)) {
					shown++
				}
			}
			power := float64(shown) / rounds
			t.Logf("%+v: a loss of %.2f from %.2f is shown with chance %.2f", c, loss, start, power)
			if power < 0.75 || start < 1 && power > 0.87 {
				t.Errorf("%+v: want a chance of about %g", c, Power)
			}
		}
	}
}
