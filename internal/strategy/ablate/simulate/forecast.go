package simulate

import (
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A Forecast says how many trials a search is likely to take.
type Forecast struct {
	// Low, Median and High are the 10th, 50th and 90th percentiles.
	Low    int `json:"low"`
	Median int `json:"median"`
	High   int `json:"high"`
	// Least is the fewest that could certify anything: the length of the search
	// if every trial passes.
	Least int `json:"least"`
	// FirstVerdict is the median number until the first keep, among the
	// simulations that had one; 0 if none did.
	FirstVerdict int `json:"first_verdict"`
	// Samples are the totals of the simulations, in ascending order.
	Samples []int `json:"samples"`
}

// Predict simulates p under plausible worlds. The forecast does not depend on
// p.Seed, so one project gets the same figures every time.
func Predict(p ablate.Problem) Forecast {
	// The work is bounded by counts and not by a clock, so that the answer is repeatable. A search that is too long to
	// simulate is cut off, and its own estimate of the remaining trials is added.
	const maxSamples, minSamples, work = 200, 4, 40_000
	cond := Conditions{Cap: max(work/minSamples*150/(150+len(p.Cases)), 1)}
	total := func(r Run) int { return r.Trials + r.Conclusion.TrialsLeft }
	p.Seed = 0
	alwaysPasses := World{Problem: p, Rate: func(int, []bool) float64 { return 1 }}
	alwaysPasses.Follows = func(int, int, []bool) (applies, followed float64) { return 1, 1 }
	f := Forecast{Least: total(Play(alwaysPasses, cond))}
	var firsts []int
	spent := 0
	for len(f.Samples) < maxSamples && (len(f.Samples) < minSamples || spent < work) {
		p.Seed++
		run := Play(plausible(p), cond)
		f.Samples = append(f.Samples, total(run))
		if run.FirstKeep > 0 {
			firsts = append(firsts, run.FirstKeep)
		}
		// A step of a bisection takes time in proportion to the units, and any step to the cases.
		spent += run.Trials * len(p.Rules) / 10
		spent += len(p.Units)/4 + run.Trials*(150+len(p.Cases))/150 + run.Stages[ablate.Locate]*len(p.Units)/150
	}
	slices.Sort(f.Samples)
	slices.Sort(firsts)
	f.Low = Percentile(f.Samples, 10)
	f.Median = Percentile(f.Samples, 50)
	f.High = Percentile(f.Samples, 90)
	f.FirstVerdict = Percentile(firsts, 50)
	return f
}

// plausible draws a world for p. Half of the cases that cover units need one unit, usually a covered one. A third of
// the other cases need one unit too. The rates are strong in half of the worlds, weak in a quarter, and close to
// certain in a quarter. An edit is taken to be harmless: that is what its author hopes, and a harmful edit ends a run early.
func plausible(p ablate.Problem) World {
	rng := rand.New(rand.NewPCG(p.Seed, 0x666f7265))
	rates := [...]Rates{Strong(), Weak(), Strong(), {With: 0.98, Without: 0.05, Free: 0.99}}[p.Seed%4]
	needs := map[string]int{} // by case name, so that a case needs the same on every harness
	need := make([]int, len(p.Cases))
	for i, c := range p.Cases {
		u, ok := needs[c.Case]
		if !ok {
			u = drawNeed(rng, len(p.Units), slices.Concat(c.Names, c.Steers))
			// Beside rule graders, a case that covers nothing is an ordinary task, and seldom needs a unit.
			if len(p.Rules) > 0 && len(c.Names)+len(c.Steers) == 0 && rng.Float64() < 0.9 {
				u = -1
			}
			needs[c.Case] = u
		}
		need[i] = u
		if p.Edit != nil || u >= len(p.Units) || slices.Contains(c.Unread, u) {
			need[i] = -1
		}
	}
	mistakes := func(int, []bool) float64 { return 0.01 }
	follows := plausibleRules(rng, p)
	return World{Problem: p, CostSpread: usualSpread, Follows: follows, Mistakes: mistakes, Rate: func(c int, kept []bool) float64 {
		if need[c] < 0 {
			return rates.Free
		}
		return rates.given(kept[need[c]])
	}}
}

// plausibleRules draws how the rule graders of p behave. Each applies to about 60% of the cases, and a third of them need a unit
// that they cover. Half of the worlds have strong rates, and half have rates like those in real conversations.
// A hint takes the place of a guess.
func plausibleRules(rng *rand.Rand, p ablate.Problem) func(r, c int, kept []bool) (applies, followed float64) {
	laws := make([]law, len(p.Rules))
	for r, rule := range p.Rules {
		rates := Strong()
		if p.Seed%2 == 0 {
			rates = realRates(r)
		}
		l := law{applies: make([]bool, len(p.Cases)), with: rates.Free, without: rates.Free}
		if rule.Margin > 0 && rule.Margin < ablate.DefaultMargin {
			l.with = 0.99
			l.without = 0.99
		}
		covered := slices.Concat(rule.Names, rule.Steers)
		if len(covered) > 0 && rng.Float64() < 1.0/3 {
			l.with = rates.With
			l.without = rates.Without
		}
		l.allOf = covered[:min(len(covered), 1)]
		l.follow(rule.Hint)
		if p.Edit != nil {
			l.without = l.with
		}
		for c := range l.applies {
			l.applies[c] = c == r%len(p.Cases) || rng.Float64() < 0.6
		}
		laws[r] = l
	}
	return func(r, c int, kept []bool) (applies, followed float64) { return laws[r].chances(c, kept) }
}

// follow replaces the law's rates by those in a hint, where the hint has enough trials.
func (l *law) follow(hint ablate.Hint) {
	const enough = 10
	rate := func(t ablate.Tally) float64 { return (float64(t.Pass) + 0.5) / float64(t.Pass+t.Fail+1) }
	if hint.With.Pass+hint.With.Fail >= enough {
		needless := l.with == l.without
		l.with = rate(hint.With)
		l.without = min(l.without, l.with)
		if needless {
			l.without = l.with
		}
	}
	if hint.Without.Pass+hint.Without.Fail >= enough {
		l.without = min(rate(hint.Without), l.with)
	}
}

// drawNeed returns the unit that a case needs, or -1.
func drawNeed(rng *rand.Rand, units int, covered []int) int {
	x := rng.Float64()
	switch {
	case len(covered) > 0 && x < 0.4:
		return covered[rng.IntN(len(covered))]
	case units > 0 && (x < 1.0/3 || len(covered) > 0 && x < 0.5):
		return rng.IntN(units)
	}
	return -1
}
