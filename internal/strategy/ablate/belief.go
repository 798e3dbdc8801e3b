package ablate

import "math"

// usable is the pass rate that a case must reach, with one set or the other, to be covered.
const usable = 0.6

// A level is a pass rate that the heuristics entertain, with its prior weight
// when two arms are alike, and as the higher and the lower of two that are not.
type level struct{ rate, same, high, low float64 }

func levels() [8]level {
	return [...]level{
		{0.02, 0.05, 0, 0.27},
		{0.15, 0.04, 0, 0.30},
		{0.35, 0.03, 0, 0.25},
		{0.50, 0.06, 0.03, 0.11},
		{0.70, 0.07, 0.07, 0.07},
		{0.85, 0.22, 0.35, 0},
		{0.95, 0.30, 0.30, 0},
		{0.99, 0.23, 0.25, 0},
	}
}

// gap returns the prior weight of two arms that differ having these levels.
func gap(high, low level) float64 {
	if high.rate-low.rate < 0.22 {
		return 0
	}
	return high.high * low.low
}

// A belief is a posterior on how a case's candidate compares with the larger
// set. It steers the search and supports no claim.
type belief struct {
	fine   float64 // alike, and usable
	low    float64 // alike, and not usable
	worse  float64
	better float64
	// small and large are the chances that each arm's next trial passes.
	small, large float64
}

func believe(small, large Tally) belief {
	const same, worse, better = 0.65, 0.27, 0.08
	ls := likelihoods(small)
	ll := likelihoods(large)
	all := levels()
	var b belief
	for i, x := range all {
		for j, y := range all {
			w := ls[i] * ll[j]
			switch {
			case i < j:
				w *= worse * gap(y, x)
				b.worse += w
			case i > j:
				w *= better * gap(x, y)
				b.better += w
			case x.rate < usable:
				w *= same * x.same
				b.low += w
			default:
				w *= same * x.same
				b.fine += w
			}
			b.small += w * x.rate
			b.large += w * y.rate
		}
	}
	sum := b.fine + b.low + b.worse + b.better
	return belief{b.fine / sum, b.low / sum, b.worse / sum, b.better / sum, b.small / sum, b.large / sum}
}

// likelihoods returns each level's likelihood relative to the best, kept clear of underflow.
func likelihoods(t Tally) (l [8]float64) {
	best := math.Inf(-1)
	for i, x := range levels() {
		l[i] = float64(t.Pass)*math.Log(x.rate) + float64(t.Fail)*math.Log(1-x.rate)
		best = max(best, l[i])
	}
	for i := range l {
		l[i] = math.Exp(max(l[i]-best, -300))
	}
	return l
}

func (b belief) entropy() float64 {
	h := 0.0
	for _, p := range [...]float64{b.fine, b.low, b.worse, b.better} {
		if p > 0 {
			h -= p * math.Log(p)
		}
	}
	return h
}

// preferSmall reports whether a trial of the candidate would teach more for its
// price than one of the larger set.
func preferSmall(small, large Tally) bool {
	const premium = 1.5
	pass := Tally{Pass: 1}
	fail := Tally{Fail: 1}
	b := believe(small, large)
	afterSmall := b.small*believe(small.Plus(pass), large).entropy() + (1-b.small)*believe(small.Plus(fail), large).entropy()
	afterLarge := b.large*believe(small, large.Plus(pass)).entropy() + (1-b.large)*believe(small, large.Plus(fail)).entropy()
	return premium*(b.entropy()-afterSmall) >= b.entropy()-afterLarge
}
