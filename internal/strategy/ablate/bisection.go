package ablate

import "math"

// A bisection is a posterior on the place at which a set's pass rate changes as units are added one by one, jointly
// with the rates on either side (probabilistic bisection; Horstein, 1963).
//
// Place k, from 1 to n, means that the k-th unit changes the rate. Place 0 means that the rate had changed already,
// and place n+1 that it never changes. In both of those, the difference that began the hunt was chance.
type bisection struct {
	rates [][2]float64 // before and after the change
	joint [][]float64  // by rates, then place
	mass  []float64    // by place
}

// newBisection takes the prior weight of each unit, and whether the rate rises.
func newBisection(weights []float64, rises bool) *bisection {
	b := &bisection{mass: make([]float64, len(weights)+2)}
	for _, high := range levels() {
		for _, low := range levels() {
			w := gap(high, low)
			if w == 0 {
				continue
			}
			row := make([]float64, len(b.mass))
			// If the difference was chance, there is only one rate, which has the prior for arms that are alike.
			after := w * high.same / high.high
			before := w * low.same / low.low
			if !rises {
				after, before = before, after
			}
			row[0], row[len(row)-1] = after, before
			for k, weight := range weights {
				row[k+1] = w * weight
			}
			b.joint = append(b.joint, row)
			if rises {
				b.rates = append(b.rates, [2]float64{low.rate, high.rate})
			} else {
				b.rates = append(b.rates, [2]float64{high.rate, low.rate})
			}
		}
	}
	return b
}

// add updates the posterior with trials of the set that has the first j units.
func (b *bisection) add(j int, t Tally) {
	// A long record is scaled down, to stay clear of underflow.
	scale := min(1, 40/float64(max(t.graded(), 1)))
	likelihood := func(rate float64) float64 {
		return math.Pow(rate, scale*float64(t.Pass)) * math.Pow(1-rate, scale*float64(t.Fail))
	}
	sum := b.sum()
	if sum == 0 {
		sum = 1
	}
	clear(b.mass)
	for i, row := range b.joint {
		before := likelihood(b.rates[i][0]) / sum
		after := likelihood(b.rates[i][1]) / sum
		for k := range row {
			if k <= j {
				row[k] *= after
			} else {
				row[k] *= before
			}
			b.mass[k] += row[k]
		}
	}
}

// read returns the likeliest place and its probability, and the number of units
// whose trial would split the posterior most evenly.
func (b *bisection) read() (place int, p float64, probe int) {
	sum := b.sum()
	for k, m := range b.mass {
		if m > b.mass[place] {
			place = k
		}
	}
	below := 0.0
	nearest := math.Inf(1)
	for j, m := range b.mass[:len(b.mass)-1] {
		below += m
		if d := math.Abs(below/sum - 0.5); d < nearest {
			probe, nearest = j, d
		}
	}
	return place, b.mass[place] / sum, probe
}

// noEffect returns the probability that no unit changes the rate.
func (b *bisection) noEffect() float64 {
	return (b.mass[0] + b.mass[len(b.mass)-1]) / b.sum()
}

func (b *bisection) sum() float64 {
	sum := 0.0
	for _, m := range b.mass {
		sum += m
	}
	return sum
}

// ratesAt returns the expected higher and lower rate, given the place.
func (b *bisection) ratesAt(place int) (high, low float64) {
	for i, row := range b.joint {
		w := row[place] / b.mass[place]
		high += w * max(b.rates[i][0], b.rates[i][1])
		low += w * min(b.rates[i][0], b.rates[i][1])
	}
	return high, low
}
