package stats

import (
	"cmp"
	"math"
	"slices"
)

// Exact returns the two-sided p-value for no difference between A and B: the
// chance, given each table's margins, of a total no likelier than the one seen.
// For one table that is Fisher's exact test, and for several the exact
// Cochran-Mantel-Haenszel test (Birch, 1964).
func Exact(tables ...Table) float64 {
	const negligible = 1e-150 // products of less would be subnormal, which is slow
	// dist is the distribution of A's total successes, as the convolution of the tables' distributions.
	// seen is the index in dist of the total that was observed.
	dist := []float64{1}
	seen := 0
	for _, t := range tables {
		least, part := hypergeometric(t)
		seen += t.A.K - least
		sum := make([]float64, len(dist)+len(part)-1)
		for i, p := range dist {
			if p < negligible {
				continue
			}
			for j, q := range part {
				if q >= negligible {
					sum[i+j] += p * q
				}
			}
		}
		dist = sum
	}
	p := 0.0
	for _, q := range dist {
		if q <= dist[seen]*(1+1e-7) { // equal but for rounding
			p += q
		}
	}
	return min(max(p, negligible), 1)
}

// hypergeometric returns the distribution of A's successes, from the least possible.
func hypergeometric(t Table) (least int, dist []float64) {
	successes := t.A.K + t.B.K
	least = max(0, successes-t.B.N)
	all := logChoose(t.A.N+t.B.N, successes)
	for k := least; k <= min(successes, t.A.N); k++ {
		dist = append(dist, math.Exp(logChoose(t.A.N, k)+logChoose(t.B.N, successes-k)-all))
	}
	return least, dist
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// Holm adjusts a family of p-values for multiple comparisons (Holm, 1979).
func Holm(ps []float64) []float64 {
	order := make([]int, len(ps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ps[a], ps[b]) })
	adjusted := make([]float64, len(ps))
	floor := 0.0
	for rank, i := range order {
		floor = max(floor, min(1, ps[i]*float64(len(ps)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}

// Significant reports whether p is at most Alpha, allowing for rounding.
func Significant(p float64) bool { return p <= Alpha*(1+1e-9) }

// MaxRuns is the largest answer of RunsNeeded.
const MaxRuns = 500

// RunsNeeded estimates how many trials each side of each table needs for the rates in tables to be significant, after correcting
// for family comparisons. It returns 0 if MaxRuns is not enough. It assumes that the rates repeat exactly, so a run of that size
// detects a true difference of that size only about half the time.
func RunsNeeded(family int, tables ...Table) int {
	scaled := make([]Table, len(tables))
	for n := 1; n <= MaxRuns; n += 1 + n/20 {
		for i, t := range tables {
			scale := func(c Count) Count { return Count{int(math.Round(c.Rate() * float64(n))), n} }
			scaled[i] = Table{scale(t.A), scale(t.B)}
		}
		if !nearExpected(scaled) && Significant(Exact(scaled...)*float64(family)) {
			return n
		}
	}
	return 0
}

// nearExpected reports whether A's total is within 1.5 standard deviations of what the margins
// lead one to expect. Exact is then far above Alpha, and on large tables is slow to say so.
func nearExpected(tables []Table) bool {
	var excess, variance float64
	for _, t := range tables {
		a := float64(t.A.N)
		n := float64(t.A.N + t.B.N)
		successes := float64(t.A.K + t.B.K)
		excess += float64(t.A.K) - a*successes/n
		variance += a * (n - a) * successes * (n - successes) / (n * n * (n - 1))
	}
	return excess*excess <= 1.5*1.5*variance
}

// Extreme returns tables of the same sizes in which A always passes and B never does.
func Extreme(tables ...Table) []Table {
	extreme := make([]Table, len(tables))
	for i, t := range tables {
		extreme[i] = Table{Count{t.A.N, t.A.N}, Count{0, t.B.N}}
	}
	return extreme
}
