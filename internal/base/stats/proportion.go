// Package stats holds the estimates and tests that keepcut reports. Intervals
// are at 95%, and tests are exact, since samples are small.
//
// A stratum is a group of trials that are compared only with each other, such as the trials of one case.
package stats

import "math"

// Alpha is the error rate of every claim.
const Alpha = 0.05

const z = 1.959963984540054 // the normal quantile for 1 - Alpha/2

// An Estimate is a value with its 95% interval.
type Estimate struct{ Value, Low, High float64 }

// A Count is K successes in N trials.
type Count struct{ K, N int }

// Rate returns K/N, or 0 for no trials.
func (c Count) Rate() float64 { return float64(c.K) / float64(max(c.N, 1)) }

// A Table compares two counts: A, an arm, with B, its baseline.
type Table struct{ A, B Count }

// Wilson returns the rate with its score interval (Wilson, 1927). N must be positive.
func Wilson(c Count) Estimate { return wilson(c.Rate(), float64(c.N)) }

// Share returns the mean of n numbers between 0 and 1, with the interval that a pass rate would have. Such numbers never vary
// more than passes and failures do. The interval therefore allows for the largest possible variance, and does not collapse when
// all the numbers are equal.
func Share(mean float64, n int) Estimate { return wilson(mean, float64(n)) }

func wilson(p, n float64) Estimate {
	centre := (p + z*z/(2*n)) / (1 + z*z/n)
	half := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n)) / (1 + z*z/n)
	e := Estimate{Value: p, Low: centre - half, High: centre + half}
	if p <= 0 {
		e.Low = 0
	}
	if p >= 1 {
		e.High = 1
	}
	return e
}

// Difference returns A's rate less B's, over one or more strata, each with
// trials on both sides.
//
// For one table it is Newcombe's hybrid score interval (Statistics in Medicine
// 17:873, method 10). Strata are averaged with Mantel-Haenszel weights, and each
// side's average gets the score interval of its effective sample size. That
// ignores the variance which the strata explain, so strata that differ widen it
// (Hoeffding, 1956), and it still holds with one trial a stratum, where
// intervals built from each stratum's own variance collapse.
func Difference(tables ...Table) Estimate {
	var total, rateA, rateB, spreadA, spreadB float64
	for _, t := range tables {
		na, nb := float64(t.A.N), float64(t.B.N)
		w := na * nb / (na + nb)
		total += w
		rateA += w * t.A.Rate()
		rateB += w * t.B.Rate()
		spreadA += w * w / na
		spreadB += w * w / nb
	}
	// total*total/spread is a side's effective sample size.
	a := wilson(rateA/total, total*total/spreadA)
	b := wilson(rateB/total, total*total/spreadB)
	return subtract(a, b)
}

// subtract returns a less b, with an interval combined from their two independent intervals by Newcombe's method.
func subtract(a, b Estimate) Estimate {
	difference := a.Value - b.Value
	return Estimate{
		Value: difference,
		Low:   difference - math.Hypot(a.Value-a.Low, b.High-b.Value),
		High:  difference + math.Hypot(a.High-a.Value, b.Value-b.Low),
	}
}
