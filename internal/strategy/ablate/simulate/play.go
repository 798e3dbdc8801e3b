package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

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
	level := 1.0
	if cond.Provider != nil {
		level = cond.Provider(now)
	}
	if w.Derailed > 0 && rng.Float64() < w.Derailed {
		level = 0
	}
	done := rng.Float64() < rate*level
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
	seen.Rules = w.drawRules(rng, c, kept, level)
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

// drawRules draws the outcome of each rule grader in a trial of case c. level scales the chances of following.
func (w World) drawRules(rng *rand.Rand, c int, kept []bool, level float64) map[string]spec.Outcome {
	if len(w.Problem.Rules) == 0 {
		return nil
	}
	outcomes := make(map[string]spec.Outcome, len(w.Problem.Rules))
	together := rng.Float64() < w.Together
	draw := rng.Float64()
	for r, rule := range w.Problem.Rules {
		applies, followed := w.Follows(r, c, kept)
		if !together {
			draw = rng.Float64()
		}
		outcome := spec.DidNotApply
		if rng.Float64() < applies {
			outcome = outcomeOf(draw < followed*level)
		}
		outcomes[rule.Name] = outcome
	}
	return outcomes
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
