package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func sampleOf(values ...float64) (s Sample) {
	for _, x := range values {
		s.Add(x)
	}
	return s
}

func TestFewOrEqualValuesHaveNoInterval(t *testing.T) {
	six := sampleOf(1, 2, 3, 4, 5, 6)
	five := sampleOf(1, 2, 3, 4, 5)
	equal := sampleOf(0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1)
	for _, s := range []Sample{sampleOf(1, 2), five, equal} {
		if e, ok := s.Estimate(); ok || e.Value != s.Mean {
			t.Errorf("%+v: got %+v, %v", s, e, ok)
		}
	}
	e, _ := six.Estimate() // R's t.test(1:6)
	near(t, "six values", e.Low, 1.5367)

	var alikeButForRounding []Pair
	for i := range 8 {
		alikeButForRounding = append(alikeButForRounding, Pair{sampleOf(0.1*float64(i) + 0.2), sampleOf(0.1 * float64(i))})
	}
	for _, pairs := range [][]Pair{{{six, five}}, {{five, six}}, {{equal, equal}}, alikeButForRounding} {
		if e, ok := MeanDifference(pairs); ok {
			t.Errorf("%+v has the interval %+v", pairs, e)
		}
	}
}

func TestRanges(t *testing.T) {
	var merged Sample
	for _, s := range []Sample{sampleOf(5, 3), {}, sampleOf(4, 9)} {
		merged.Merge(s)
	}
	if merged.Min != 3 || merged.Max != 9 {
		t.Errorf("merged: got %+v", merged)
	}
	// The second stratum's values are far from the first's, and are never set against them.
	least, most, ok := DifferenceRange([]Pair{{sampleOf(5, 7), sampleOf(1, 2)}, {sampleOf(100), sampleOf(101)}})
	if least != -1 || most != 6 || !ok {
		t.Errorf("differences: got %v to %v, %v", least, most, ok)
	}
	if _, _, ok := DifferenceRange([]Pair{{sampleOf(5), sampleOf(1)}}); ok {
		t.Error("one difference has a range")
	}
}

// The manual quotes these figures. Each floor is a few points under the measured coverage at 6 trials.
func TestCoverageOfMeansOnSkewedData(t *testing.T) {
	const rounds = 4000
	rng := rand.New(rand.NewPCG(1, 2))
	lognormal := func(sigma float64) float64 { return math.Exp(sigma*rng.NormFloat64() - sigma*sigma/2) }
	for _, shape := range []struct {
		name  string
		draw  func() float64 // with a mean of 1
		floor float64
	}{
		{"lognormal, σ 0.5", func() float64 { return lognormal(0.5) }, 0.89},
		{"lognormal, σ 1", func() float64 { return lognormal(1) }, 0.80},
		{"one in ten costs ten times as much", func() float64 {
			if rng.IntN(10) == 0 {
				return 10 * lognormal(0.2) / 1.9
			}
			return lognormal(0.2) / 1.9
		}, 0.45},
	} {
		for _, n := range []int{6, 12, 30, 100} {
			var means, differences float64
			for range rounds {
				var p Pair
				for range n {
					p.A.Add(2 * shape.draw())
					p.B.Add(shape.draw())
				}
				if e, _ := p.B.Estimate(); e.Low <= 1 && 1 <= e.High {
					means += 1.0 / rounds
				}
				if e, _ := MeanDifference([]Pair{p}); e.Low <= 1 && 1 <= e.High {
					differences += 1.0 / rounds
				}
			}
			t.Logf("%s, %d trials: %.1f%% of means and %.1f%% of differences are covered", shape.name, n, 100*means, 100*differences)
			if min(means, differences) < shape.floor || n == 100 && min(means, differences) < 0.9 {
				t.Errorf("%s, %d trials: too few are covered", shape.name, n)
			}
		}
	}
}
