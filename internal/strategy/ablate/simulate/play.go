package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// Conditions are the circumstances of a run. The zero value is a steady
// provider and one trial at a time. Time is counted in the length of a passing trial.
type Conditions struct {
	// Jobs is the most trials in flight.
	Jobs int
	// SlowFailures is how many times longer a failure takes; 0 means 1.
	SlowFailures float64
	// Provider scales the pass rates of a trial that starts at a given time.
	Provider func(time float64) float64
	// Loss is the chance that a trial ends as an error.
	Loss float64
	// FailureLoss is the further chance that a trial which was going to fail ends as an error.
	FailureLoss float64
	// Race is the chance that the second trial of a pair competes with the first, so that just one of them can pass.
	Race float64
	// Cap is the most trials that are started; 0 is no limit.
	Cap int
}

// A Stress is a way for a run to go badly that must not break the guarantees.
type Stress struct {
	Name string
	Draw func(seed uint64) Conditions
}

// Stresses returns steady conditions, followed by five stresses: pass rates that swing between 100% and 60% of their
// level; an outage of about 100 trials that all fail; failures that take four times as long, with eight jobs; a tenth
// of trials lost; and paired trials that compete, as for a port.
func Stresses() []Stress {
	return []Stress{
		{"steady", func(uint64) Conditions { return Conditions{} }},
		{"drift", func(seed uint64) Conditions {
			return Conditions{Provider: func(time float64) float64 {
				return 0.8 + 0.2*math.Cos(2*math.Pi*time/300+float64(seed))
			}}
		}},
		{"spell", func(seed uint64) Conditions {
			from := float64(seed * 37 % 250)
			return Conditions{Provider: func(time float64) float64 {
				if from <= time && time < from+100 {
					return 0
				}
				return 1
			}}
		}},
		{"slow failures", func(uint64) Conditions { return Conditions{Jobs: 8, SlowFailures: 4} }},
		{"lost trials", func(uint64) Conditions { return Conditions{Loss: 0.1} }},
		{"racing pairs", func(uint64) Conditions { return Conditions{Race: 1} }},
	}
}

// A Run is a search played to its end, or to the cap.
type Run struct {
	World      World
	Conclusion ablate.Conclusion
	Trials     int
	// Stages counts the trials by spec.Order.Step.
	Stages map[string]int
	// FirstKeep is the number of trials until the first keep, or 0 if there was none.
	FirstKeep int
	// Share is the mean share of the full set's tokens that a trial loaded.
	Share float64
	// Digest is a hash of the orders, in the order of issue.
	Digest uint64
}

// Play runs the real strategy on a world. Like the experiment's runner, it reports outcomes in the order of issue,
// whichever trial finishes first. All randomness comes from the problem's seed.
func Play(w World, cond Conditions) Run {
	type flight struct {
		spec.Observation
		end float64
	}
	type started struct {
		spec.Order
		outcome spec.Outcome
	}
	type arm struct {
		kept  []bool
		share float64
	}
	var (
		s       = ablate.New(w.Problem)
		rng     = rand.New(rand.NewPCG(w.Problem.Seed, 0x706c6179))
		run     = Run{World: w, Stages: map[string]int{}}
		arms    = map[string]arm{}
		cases   = map[spec.Cell]int{}
		paths   []string
		waiting []flight  // issued and not yet observed
		running []float64 // when each trial in flight ends
		now     float64
		// previous is the trial before, unless that was the second of a pair.
		previous started
	)
	for i, c := range w.Problem.Cases {
		cases[c.Cell("")] = i
	}
	for _, u := range w.Problem.Units {
		paths = append(paths, u.Path)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)

	for {
		for len(running) < max(cond.Jobs, 1) && (cond.Cap == 0 || run.Trials < cond.Cap) {
			o, ok := s.Next()
			if !ok {
				break
			}
			a, ok := arms[o.Arm]
			if !ok {
				a.kept = s.Kept(o.Arm)
				a.share = share(w.Problem.Units, a.kept)
				arms[o.Arm] = a
			}
			c := cases[spec.Cell{Case: o.Case, Harness: o.Harness, Model: o.Model}]
			rate := w.Rate(c, a.kept)
			paired := o.Step == ablate.Confirm && previous.Step == o.Step && previous.Case == o.Case && previous.Arm != o.Arm
			if paired && cond.Race > 0 && rng.Float64() < cond.Race {
				rate = raced(rate, previous.outcome)
			}
			seen, length := cond.trial(rng, w, c, a.kept, rate, now)
			previous = started{o, seen.Outcome}
			if paired {
				previous = started{}
			}
			f := flight{seen, now + length}
			if o.Arm == ablate.Full {
				f.Reached = paths
			}
			waiting = append(waiting, f)
			running = append(running, f.end)
			run.count(o, c, a.share)
		}
		if len(running) == 0 {
			break
		}
		now = slices.Min(running)
		running = slices.DeleteFunc(running, func(end float64) bool { return end <= now })
		for len(waiting) > 0 && waiting[0].end <= now {
			s.Observe(waiting[0].Observation)
			waiting = waiting[1:]
			if run.FirstKeep == 0 && s.Keeps() > 0 {
				run.FirstKeep = run.Trials - len(waiting)
			}
		}
	}
	run.Conclusion = s.Conclusion()
	return run
}

// raced returns the chance that a trial passes when its outcome is as negatively correlated with its partner's as its
// pass rate allows.
func raced(rate float64, partner spec.Outcome) float64 {
	if partner == spec.Pass {
		return max(2*rate-1, 0) / max(rate, 1e-9)
	}
	return min(rate/max(1-rate, 1e-9), 1)
}

// trial draws the observation of one trial of case c, and the trial's duration. rate is the chance that the agent
// completes the task.
func (cond Conditions) trial(rng *rand.Rand, w World, c int, kept []bool, rate, now float64) (spec.Observation, float64) {
	if cond.Provider != nil {
		rate *= cond.Provider(now)
	}
	done := rng.Float64() < rate
	lost := rng.Float64() < cond.Loss
	length := 0.5 + rng.Float64()
	seen := spec.Observation{Outcome: outcomeOf(done), Dollars: math.Exp(w.CostSpread * rng.NormFloat64())}
	if w.Cost != nil {
		seen.Dollars *= w.Cost(c, kept)
	}
	if graders := w.Problem.Cases[c].Graders; len(graders) > 0 {
		careful := w.Mistakes == nil || rng.Float64() >= w.Mistakes(c, kept)
		seen.Graders = map[string]spec.Outcome{}
		for _, g := range graders {
			seen.Graders[g.Name] = outcomeOf(done)
			if g.Margin > 0 {
				seen.Graders[g.Name] = outcomeOf(careful)
				seen.Outcome = outcomeOf(done && careful)
			}
		}
	}
	if seen.Outcome == spec.Fail && cond.FailureLoss > 0 && rng.Float64() < cond.FailureLoss {
		lost = true
	}
	switch {
	case lost:
		return spec.Observation{Outcome: spec.Error}, length
	case seen.Outcome == spec.Fail:
		length *= max(cond.SlowFailures, 1)
	}
	return seen, length
}

func outcomeOf(pass bool) spec.Outcome {
	if pass {
		return spec.Pass
	}
	return spec.Fail
}

func (r *Run) count(o spec.Order, c int, share float64) {
	const prime = 1099511628211 // as in FNV-1a
	r.Trials++
	r.Stages[o.Step]++
	r.Share += (share - r.Share) / float64(r.Trials)
	r.Digest = (r.Digest ^ uint64(c)) * prime
	for _, b := range []byte(o.Arm + o.Step) {
		r.Digest = (r.Digest ^ uint64(b)) * prime
	}
}

// share returns the fraction of all tokens that the kept units hold.
func share(units []ablate.Unit, kept []bool) float64 {
	have, all := 0, 0
	for u, unit := range units {
		all += unit.Tokens
		if kept[u] {
			have += unit.Tokens
		}
	}
	return float64(have) / float64(max(all, 1))
}

// Found returns how many of units got the verdict.
func (r Run) Found(v ablate.Verdict, units []int) int {
	n := 0
	for _, u := range units {
		if r.Conclusion.Units[u].Verdict == v {
			n++
		}
	}
	return n
}

// CutsNeeded reports whether prune would remove a unit that has an effect.
func (r Run) CutsNeeded() bool {
	return slices.ContainsFunc(r.World.Needed, func(u int) bool { return r.Conclusion.Units[u].Remove })
}

// Stay returns the number of units that prune would leave.
func (r Run) Stay() int {
	n := 0
	for _, u := range r.Conclusion.Units {
		if !u.Remove {
			n++
		}
	}
	return n
}

// Exact reports whether the certified set is n of the needed units, each ruled keep, and nothing else.
func (r Run) Exact(n int) bool {
	return r.Conclusion.Certified && r.Stay() == n && r.Found(ablate.Keep, r.World.Needed) == n
}

// FalseClaim reports whether a unit with no effect was ruled keep or harmful.
func (r Run) FalseClaim() bool {
	for u, ruling := range r.Conclusion.Units {
		claimed := ruling.Verdict == ablate.Keep || ruling.Verdict == ablate.Harmful
		if claimed && !slices.Contains(r.World.Needed, u) && !slices.Contains(r.World.Harmful, u) {
			return true
		}
	}
	return false
}

// Degraded reports whether a set was certified on which some case has lost the
// margin or more: a covered case, or, if anyCase is true, even one that was set aside.
func (r Run) Degraded(anyCase bool) bool {
	if !r.Conclusion.Certified {
		return false
	}
	var kept, full []bool
	for _, u := range r.Conclusion.Units {
		kept = append(kept, !u.Remove)
		full = append(full, true)
	}
	for i, c := range r.World.Problem.Cases {
		counts := anyCase || slices.ContainsFunc(r.Conclusion.Covered, func(cov ablate.Coverage) bool {
			return cov.Case == c.Case && cov.Harness == c.Harness && cov.Model == c.Model
		})
		if counts && r.World.Rate(i, kept) <= (1-r.Conclusion.Margin)*r.World.Rate(i, full)+1e-9 {
			return true
		}
	}
	return false
}

// Percentile returns the p-th percentile of sorted, by nearest rank, or 0 if it is empty.
func Percentile(sorted []int, p int) int {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[max((len(sorted)*p+99)/100, 1)-1]
}
