package ablate

import "math"

// usable is the pass rate that a case must reach, with the candidate or the reference set, to take part in a
// certificate.
const usable = 0.6

// A level is one point of the discrete prior over pass rates that the heuristics use.
type level struct {
	rate float64
	same float64 // the prior weight of the rate when two arms are alike
	high float64 // its weight as the higher rate of two arms that differ
	low  float64 // its weight as the lower rate
}

func levels() [8]level {
	return [...]level{
		{rate: 0.02, same: 0.05, high: 0, low: 0.27},
		{rate: 0.15, same: 0.04, high: 0, low: 0.30},
		{rate: 0.35, same: 0.03, high: 0, low: 0.25},
		{rate: 0.50, same: 0.06, high: 0.03, low: 0.11},
		{rate: 0.70, same: 0.07, high: 0.07, low: 0.07},
		{rate: 0.85, same: 0.22, high: 0.35, low: 0},
		{rate: 0.95, same: 0.30, high: 0.30, low: 0},
		{rate: 0.99, same: 0.23, high: 0.25, low: 0},
	}
}

// gap returns the prior weight of a pair of arms that differ, with the levels high and low.
func gap(high, low level) float64 {
	if high.rate-low.rate < 0.22 {
		return 0
	}
	return high.high * low.low
}

// A belief is a posterior on how a case's candidate compares with its reference set. It only steers the search: no
// verdict rests on it.
type belief struct {
	fine   float64 // the two sets are alike, and pass at a usable rate
	low    float64 // the two sets are alike, and pass too rarely
	worse  float64 // the candidate passes less often
	better float64 // the candidate passes more often
	// onCandidate and onReference are the chances that the next trial of each set passes.
	onCandidate, onReference float64
}

// believe returns the posterior after the given trials of the two sets.
func believe(onCandidate, onReference Tally) belief {
	const same, worse, better = 0.65, 0.27, 0.08
	candidateLikelihoods := likelihoods(onCandidate)
	referenceLikelihoods := likelihoods(onReference)
	all := levels()
	var b belief
	for i, x := range all {
		for j, y := range all {
			w := candidateLikelihoods[i] * referenceLikelihoods[j]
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
			b.onCandidate += w * x.rate
			b.onReference += w * y.rate
		}
	}
	sum := b.fine + b.low + b.worse + b.better
	return belief{
		fine:        b.fine / sum,
		low:         b.low / sum,
		worse:       b.worse / sum,
		better:      b.better / sum,
		onCandidate: b.onCandidate / sum,
		onReference: b.onReference / sum,
	}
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

// preferCandidate reports whether a trial of the candidate would reduce the belief's entropy more, for its price, than
// a trial of the reference set.
func preferCandidate(onCandidate, onReference Tally) bool {
	const premium = 1.5 // the reference set loads more tokens, so its trials cost more
	pass := Tally{Pass: 1}
	fail := Tally{Fail: 1}
	b := believe(onCandidate, onReference)
	entropy := func(candidate, reference Tally) float64 { return believe(candidate, reference).entropy() }
	afterCandidate := b.onCandidate*entropy(onCandidate.Plus(pass), onReference) +
		(1-b.onCandidate)*entropy(onCandidate.Plus(fail), onReference)
	afterReference := b.onReference*entropy(onCandidate, onReference.Plus(pass)) +
		(1-b.onReference)*entropy(onCandidate, onReference.Plus(fail))
	return premium*(b.entropy()-afterCandidate) >= b.entropy()-afterReference
}
