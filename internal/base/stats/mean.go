package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// FewestForInterval is the smallest sample whose mean gets an interval. Costs and times are skewed,
// and fewer values than this too often show none of the large ones that make up much of the mean.
const FewestForInterval = 6

// A Sample accumulates numbers in constant space (Welford, 1962).
type Sample struct {
	N        int
	Mean     float64
	Min, Max float64
	squares  float64
}

// Add adds x to the sample.
func (s *Sample) Add(x float64) {
	s.widen(x, x)
	s.N++
	delta := x - s.Mean
	s.Mean += delta / float64(s.N)
	s.squares += delta * (x - s.Mean)
}

// widen extends the range to numbers that are about to be added.
func (s *Sample) widen(least, most float64) {
	if s.N == 0 || least < s.Min {
		s.Min = least
	}
	if s.N == 0 || most > s.Max {
		s.Max = most
	}
}

// Squares returns the sum of the squared distances from the mean.
func (s Sample) Squares() float64 { return s.squares }

// meanVariance is the variance of the mean. N must be at least 2.
func (s Sample) meanVariance() float64 { return s.squares / float64(s.N-1) / float64(s.N) }

// Estimate returns the mean with Student's interval, and false if the sample
// is too small or too uniform to have one.
func (s Sample) Estimate() (Estimate, bool) {
	if s.N < FewestForInterval {
		return Estimate{Value: s.Mean}, false
	}
	return student(s.Mean, s.meanVariance(), float64(s.N-1))
}

// student returns a mean with Student's t interval. It returns false if the interval would have no width: equal values do not
// show that the next will be equal too.
func student(mean, variance, freedom float64) (Estimate, bool) {
	const resolution = 1e-6 // the precision of the figures in a result; anything smaller is rounding error
	standardError := math.Sqrt(max(variance, 0))
	if standardError < resolution {
		return Estimate{Value: mean}, false
	}
	half := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1-Alpha/2) * standardError
	return Estimate{Value: mean, Low: mean - half, High: mean + half}, true
}

// A Pair is one stratum's samples, neither empty: A, an arm, and B, its baseline.
type Pair struct{ A, B Sample }

// MeanDifference returns A's mean less B's, averaged over the strata, and false
// if the samples are too small or too uniform for an interval.
//
// The interval is Welch's, with Satterthwaite's degrees of freedom. Where a
// stratum has a single value on one side, it is the paired interval over strata.
func MeanDifference(pairs []Pair) (Estimate, bool) {
	var differences Sample
	var variance, denominator float64
	var trialsA, trialsB int
	single := false
	for _, p := range pairs {
		trialsA += p.A.N
		trialsB += p.B.N
		differences.Add(p.A.Mean - p.B.Mean)
		for _, s := range []Sample{p.A, p.B} {
			if s.N < 2 {
				single = true
				continue
			}
			v := s.meanVariance() / float64(len(pairs)*len(pairs))
			variance += v
			denominator += v * v / float64(s.N-1)
		}
	}
	if single || len(pairs) == 0 {
		return differences.Estimate()
	}
	if min(trialsA, trialsB) < FewestForInterval {
		return Estimate{Value: differences.Mean}, false
	}
	return student(differences.Mean, variance, variance*variance/denominator)
}

// DifferenceRange returns the least and the most by which a value of A exceeds a value of B in the same stratum.
// It returns false if there are fewer than two such differences.
func DifferenceRange(pairs []Pair) (least, most float64, ok bool) {
	var extremes Sample
	differences := 0
	for _, p := range pairs {
		extremes.Add(p.A.Min - p.B.Max)
		extremes.Add(p.A.Max - p.B.Min)
		differences += p.A.N * p.B.N
	}
	return extremes.Min, extremes.Max, differences > 1
}

// Merge adds the numbers of another sample (Chan, Golub and LeVeque, 1979).
func (s *Sample) Merge(t Sample) {
	if t.N == 0 {
		return
	}
	s.widen(t.Min, t.Max)
	n := float64(s.N + t.N)
	delta := t.Mean - s.Mean
	s.squares += t.squares + delta*delta*float64(s.N)*float64(t.N)/n
	s.Mean += delta * float64(t.N) / n
	s.N += t.N
}
