package stats

import (
	"math/rand/v2"
	"testing"
)

func TestEvidenceHigher(t *testing.T) {
	// Two passes under Beta(4, 1) have chance 4/6, as have two failures under Beta(1, 4). At one rate, all four have 1/16 at most.
	near(t, "2/2 against 0/2", EvidenceHigher(table(2, 2, 0, 2)), 16*4.0/6*4.0/6)
	for _, none := range []Table{table(0, 9, 9, 9), table(9, 9, 9, 9), table(9, 9, 0, 0), table(0, 0, 0, 9)} {
		near(t, none, EvidenceHigher(none), 0)
	}
}

func TestEvidenceHigherHoldsWhenLookedAtAfterEveryTrial(t *testing.T) {
	const rounds = 1000
	rng := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.2, 0.5, 0.8} {
		claims := 0
		for range rounds {
			var seen Table
			for range 100 {
				side := &seen.A
				if rng.IntN(2) == 0 {
					side = &seen.B
				}
				side.N++
				if rng.Float64() < rate {
					side.K++
				}
				if EvidenceHigher(seen) >= 1/Alpha {
					claims++
					break
				}
			}
		}
		if claims > rounds*Alpha {
			t.Errorf("at a rate of %g on both sides: %d claims in %d", rate, claims, rounds)
		}
	}
}
