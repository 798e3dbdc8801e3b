package result

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestAGateThatPassesSaysWhatItCouldMiss(t *testing.T) {
	steady := [2]string{"PPPPPP", "PPPPPP"}
	for want, cases := range map[string][][2]string{
		"On the worst case, l (2/6 passed, against 6/6), a loss of up to 90 points is not ruled out; averaged over the cases, up to 13 points. " +
			"Four times in five, a run of this size catches a loss of about 97 points on one case, or 25 points on every case.": append(
			slices.Repeat([][2]string{steady}, 11), [2]string{"PPPPPP", "PPFFFF"}),
		"On the worst case, a (3/3 passed, against 3/3), a loss of up to 56 points is not ruled out; averaged over the cases, up to 30 points. " +
			"That leaves out 1 of 4 comparisons, which lack results and could hide any loss. " +
			"Four times in five, a run of this size catches a loss of about 72 points on every case, but it can miss even a total loss on one.": {
			{"PPP", "PPP"}, {"PPP", "PPP"}, {"PPP", "PPP"}, {"PPP", "SSS"}},
		"Even on the worst case, a (6/6 passed, against 0/6), the interval includes no loss. " +
			"Four times in five, a run of this size catches a loss of about 86 points on one case.": {{"FFFFFF", "PPPPPP"}},
	} {
		b := &builder{
			Document: build(t, nil, cases...),
			plan:     spec.Plan{FailOn: "regression", Arms: []spec.PlannedArm{{Name: "full"}, {Name: "bare"}}},
		}
		if got := b.describeBounds(b.bounds()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTheWorstCasesBoundHolds(t *testing.T) {
	const rounds, runs = 2000, 6
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func(rate float64) stats.Count {
		c := stats.Count{N: runs}
		for range runs {
			if rng.Float64() < rate {
				c.K++
			}
		}
		return c
	}
	for _, loss := range []float64{0.2, 0.5, 0.75} {
		held := 0
		for range rounds {
			family := make([]Comparison, 12)
			for i := range family {
				table := stats.Table{A: draw(0.9), B: draw(0.9)}
				if i == 0 {
					table.A = draw(0.9 - loss)
				}
				family[i].Low = new(stats.Difference(table).Low)
			}
			if -*lowest(family).Low >= loss {
				held++
			}
		}
		t.Logf("one case of 12 loses %g: the bound held in %d of %d runs", loss, held, rounds)
		if held < rounds*95/100 {
			t.Errorf("a loss of %g: want it to hold in 95%% of runs", loss)
		}
	}
}
