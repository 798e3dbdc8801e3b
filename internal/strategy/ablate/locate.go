package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/spec"
)

// A bisection is a posterior on where, as units are added one by one to a set,
// its pass rate changes (probabilistic bisection; Horstein, 1963), jointly with
// the rates on either side.
//
// Place k, from 1 to n, means that the k-th unit changes it. Place 0 means that
// it had changed already and place n+1 that it never does: in both, the
// difference that began the hunt was chance.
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
			// Where the difference was chance, the one rate has the prior of arms that are alike.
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

// add takes in trials of the set with the first j units.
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
	below, nearest := 0.0, math.Inf(1)
	for j, m := range b.mass[:len(b.mass)-1] {
		below += m
		if d := math.Abs(below/sum - 0.5); d < nearest {
			probe, nearest = j, d
		}
	}
	return place, b.mass[place] / sum, probe
}

// chance returns the probability that no unit changes the rate.
func (b *bisection) chance() float64 {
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

// A hunt looks for one unit that makes a case better (Keep) or worse (Harmful).
// Because it adds units cumulatively, it finds the first of two twins and the
// last of two that are needed together; the next hunt finds the other.
type hunt struct {
	*track
	verdict Verdict
	// The hunt is about one grader, or about the cost, or else about the case's outcome.
	grader  string
	forCost bool
	// outcome says whether a trial did well in that respect.
	outcome func(result) spec.Outcome

	units     []int
	bisection *bisection
	trials    int
}

// hunt starts a hunt among the units that upper, whose trials seen counts, adds to the candidate.
func (s *Search) hunt(c *track, verdict Verdict, upper set, seen Tally) {
	s.startHunt(&hunt{track: c, verdict: verdict, outcome: caseOutcome}, upper, c.small, seen)
}

// startHunt takes the set to look in, and what has been seen of the candidate and of that set.
func (s *Search) startHunt(h *hunt, upper set, candidateSeen, upperSeen Tally) {
	h.units = h.between(h.base, upper)
	h.bisection = newBisection(h.prior(), h.verdict == Keep)
	h.bisection.add(0, candidateSeen)
	h.bisection.add(len(h.units), upperSeen)
	s.locate(h)
}

// prior spreads a weight of 1 over the hunt's units: part over all of them, so
// that a wrong guard costs only a few trials, and the rest over the guarded and the named.
func (h *hunt) prior() []float64 {
	weights := make([]float64, len(h.units))
	sum := 0.0
	spread := func(weight float64, over set) {
		n := 0
		for _, u := range h.units {
			n += int(over[u])
		}
		for i, u := range h.units {
			if over.has(u) {
				weights[i] += weight / float64(n)
				sum += weight / float64(n)
			}
		}
	}
	trust := 2.0
	if h.verdict == Harmful { // guards say what a case needs, not what spoils it
		trust = 0.2
	}
	spread(1, h.reads)
	spread(trust, h.guards)
	spread(trust, h.names)
	for i := range weights {
		weights[i] /= sum
	}
	return weights
}

// prefix returns the candidate with the hunt's first j units.
func (h *hunt) prefix(j int) set { return h.base.with(h.units[:j]...) }

func (s *Search) locate(h *hunt) {
	const sure, mostTrials = 0.9, 150
	place, p, probe := h.bisection.read()
	found := 1 <= place && place <= len(h.units)
	switch {
	case h.trials >= 3 && h.bisection.chance() > 0.75:
		s.miss(h)
	case p < sure && h.trials < mostTrials:
		h.trials++
		s.try(h.track, Locate, h.prefix(probe), h.outcome, func(pass bool) {
			h.bisection.add(probe, tallyOf(pass))
			s.locate(h)
		})
	case found && p >= 0.5:
		s.narrow(h, place, 0)
	default:
		s.miss(h)
	}
}

// narrow picks the set against which to confirm the unit at place: the bare
// candidate, which is cheapest, if the unit acts there twice running, and
// otherwise the set in which it was located.
func (s *Search) narrow(h *hunt, place, acted int) {
	u := h.units[place-1]
	_, known := s.claims[claim{u, h.verdict}]
	if known || place == 1 || acted == 2 {
		s.confirm(h, place, h.base)
		return
	}
	h.trials++
	s.try(h.track, Locate, h.base.with(u), h.outcome, func(pass bool) {
		if pass == (h.verdict == Keep) {
			s.narrow(h, place, acted+1)
		} else {
			s.confirm(h, place, h.prefix(place-1))
		}
	})
}

// miss ends a hunt that confirmed nothing.
func (s *Search) miss(h *hunt) {
	h.misses++
	h.wasted += h.trials
	if h.verdict == Keep {
		if h.suspicion == nil {
			h.suspicion = make([]float64, len(s.full))
		}
		place, p, _ := h.bisection.read()
		for i, u := range h.units {
			h.suspicion[u] += p * h.bisection.mass[i+1] / h.bisection.mass[place]
		}
	}
	s.screen(h.track)
}
