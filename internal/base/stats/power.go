package stats

import (
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// Power is the chance of detecting a loss of the size that Detectable returns.
const Power = 0.8

// Detectable estimates the smallest loss of pass rate, equal in every table, that Exact detects with chance Power, after
// correcting for multiple comparisons; family is the number of comparisons.
// It returns false if even a total loss would go undetected. Only the tables' sizes count.
//
// The two rates are taken to lie either side of one half, where outcomes vary most and a loss is hardest to detect.
func Detectable(family int, tables ...Table) (float64, bool) {
	alpha := Alpha / float64(family)
	weight := 0.0 // the sum of the Mantel-Haenszel weights
	for _, t := range tables {
		weight += float64(t.A.N*t.B.N) / float64(t.A.N+t.B.N)
	}

	const large = 25 // the weight of 50 trials a side, from which the normal approximation is used
	// Find the smallest detectable loss in whole percentage points.
	points := 1 + sort.Search(100, func(i int) bool {
		loss := float64(i+1) / 100
		if weight >= large {
			return normalPower(loss, alpha, weight) >= Power
		}
		return simulatedPower(loss, family, tables) >= Power
	})
	if points > 100 {
		return 0, false
	}
	return float64(points) / 100, true
}

// normalPower is the normal approximation, with a correction for continuity.
func normalPower(loss, alpha, weight float64) float64 {
	nullError := 0.5 / math.Sqrt(weight)
	critical := distuv.UnitNormal.Quantile(1-alpha/2)*nullError + 0.5/weight
	return distuv.UnitNormal.CDF((loss - critical) / (nullError * math.Sqrt(1-loss*loss)))
}

// simulatedPower runs the test itself on drawn outcomes. The seed is fixed, so the same sizes always give the same answer.
func simulatedPower(loss float64, family int, tables []Table) float64 {
	const rounds = 1000
	rng := rand.New(rand.NewPCG(1, 1))
	drawn := make([]Table, len(tables))
	shown := 0
	for range rounds {
		for i, t := range tables {
			drawn[i].A = drawCount(rng, 0.5-loss/2, t.A.N)
			drawn[i].B = drawCount(rng, 0.5+loss/2, t.B.N)
		}
		if Significant(Exact(drawn...)*float64(family)) && Difference(drawn...).Value < 0 {
			shown++
		}
	}
	return float64(shown) / rounds
}

func drawCount(rng *rand.Rand, rate float64, n int) Count {
	c := Count{N: n}
	for range n {
		if rng.Float64() < rate {
			c.K++
		}
	}
	return c
}
