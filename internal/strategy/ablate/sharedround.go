package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A watch is certified on the average of the cases in its mix. Each step draws its case at random from a list that holds the
// whole mix of every open watch. Given that the case is in a watch's mix, each case of that mix is equally likely, whatever
// the other watches needed. So one trial is a fair step for all of them.

// minApplied is the number of trials in which a rule grader must apply to the candidate before the grader is certified.
const minApplied = 4

// enterWatches gives a blank certificate to each watch that needs one in the round and has none.
func (s *Search) enterWatches() {
	for _, w := range s.watches {
		if w.certificate == nil && w.needsCertificate(s.round.set) {
			w.certificate = &certificate{rho: w.rho(s.problem, s.round.set)}
			w.mix = w.tasks()
		}
		if w.certificate != nil && w.pool {
			w.mix = w.cases
		}
	}
}

// dropWatches removes from the round the watches that have been set aside.
func (s *Search) dropWatches() {
	for _, w := range s.watches {
		if w.certificate != nil && w.aside != "" {
			w.certificate = nil
			s.round.dropped++
		}
	}
}

func (w *watch) proved(alpha float64) bool {
	return w.certificate.proves(alpha) && w.certificate.candidate.graded() >= minApplied
}

// openWatches returns the round's watches that are not yet proved.
func (s *Search) openWatches() []*watch {
	alpha := s.alpha()
	return slices.DeleteFunc(slices.Clone(s.watches), func(w *watch) bool { return w.certificate == nil || w.proved(alpha) })
}

// bets returns the watch's bet on a step without the full set, and on a step with it. The estimates of the two rates are shrunk
// towards each other, since a set worth certifying does about as well as the full set.
func (w *watch) bets(rho float64) (alone, paired bet) {
	candidate, full := w.sums()
	both := candidate.Plus(full)
	prior := hinted(0.92, w.Hint.With)
	weight := 8.0
	if rho > 0.85 {
		prior = 0.985
		weight = 30
	}
	pooled := both.rate(prior, weight)
	lost := float64(both.Lost) / float64(both.total()+20)
	x := candidate.rate(pooled, 30) * (1 - lost)
	y := full.rate(pooled, 30)*(1-lost) + lost
	alone = kelly(rho, x, 1)
	if alone.growth <= 0 {
		alone = bet{}
	}
	paired = kelly(rho, x, y)
	paired.paired = true
	return alone, paired
}

// A stake is a watch's bet on each step of a batch.
type stake struct {
	watch *watch
	bet   bet
}

// placeBets returns the bets of the open watches. The steps are pairs if the slowest watch would finish sooner that way.
func placeBets(open []*watch, alpha float64) (stakes []stake, paired bool) {
	var singles, pairs []stake
	slowestAlone := 0.0
	slowestPaired := 0.0
	for _, w := range open {
		single, pair := w.bets(w.certificate.rho)
		singles = append(singles, stake{w, single})
		pairs = append(pairs, stake{w, pair})
		left := math.Max(threshold(alpha)-w.certificate.log, 0.1)
		slowestAlone = max(slowestAlone, trialsFor(left, single))
		slowestPaired = max(slowestPaired, trialsFor(left, pair))
	}
	if slowestPaired < slowestAlone || slices.ContainsFunc(singles, func(k stake) bool { return k.bet.lambda == 0 }) {
		return pairs, true
	}
	return singles, false
}

// certifyWatches orders a batch of steps for the open watches.
func (s *Search) certifyWatches(open []*watch) {
	stakes, paired := placeBets(open, s.alpha())
	var cases []*track
	for _, w := range open {
		cases = addCases(cases, w.mix)
	}
	s.sharing = Certify
	for range batchSize(len(open)) {
		s.sharedStep(drawCase(s.rng, cases), stakes, paired)
	}
}

// sharedStep runs one step on case c. The step counts for the watches, and for the case's own certificates if it has any.
func (s *Search) sharedStep(c *track, stakes []stake, paired bool) {
	var ownBets []bet
	if c.certificate != nil {
		ownBets, _ = c.bets(s.alpha())
	}
	then := func(candidate, full result) {
		for _, k := range stakes {
			if slices.Contains(k.watch.mix, c) {
				k.watch.settle(k.bet, candidate, full)
			}
		}
		s.spread(c, s.round.set, candidate)
		if paired {
			s.spread(c, s.full, full)
		}
		if ownBets != nil {
			c.settleBets(ownBets, candidate, full)
			c.unreviewed = true
		}
	}
	if paired {
		s.runPair(c, Certify, s.round.set, s.full, then)
	} else {
		s.runOne(c, Certify, s.round.set, func(r result) { then(r, result{}) })
	}
}

// settle scores one step in the watch's certificate. full is the zero result if the full set was not run.
func (w *watch) settle(b bet, candidate, full result) {
	t := w.certificate
	onCandidate := result{spec.Observation{Outcome: w.outcome(candidate)}, candidate.id}
	onFull := result{spec.Observation{Outcome: w.outcomeInTime(full)}, full.id}
	t.add(b, onCandidate, onFull)
}

// isHopeless reports whether the watch's certificate is not worth more trials: it has had too many steps, or would need far too many.
func (w *watch) isHopeless(alpha float64) bool {
	t := w.certificate
	margin := 1 - t.rho
	most := max(400, 3/(margin*margin))
	steps := float64(t.candidate.graded())
	if steps > most || float64(t.candidate.total()) > 3*most {
		return true
	}
	return steps > most/5 && w.trialsToGain(threshold(alpha)-t.log, t.rho) > 5*most
}

// trialsToGain estimates the trials in which the watch's certificate gains the given log evidence.
func (w *watch) trialsToGain(evidence, rho float64) float64 {
	alone, paired := w.bets(rho)
	return min(trialsFor(evidence, alone), trialsFor(evidence, paired))
}

// runSharedRound takes the round's next step for the watches. It reports false if they need none.
func (s *Search) runSharedRound() bool {
	if len(s.watches) == 0 || len(s.awaiting) > 0 {
		return false
	}
	open := s.openWatches()
	for _, w := range open {
		w.short = w.short || w.isHopeless(s.alpha())
	}
	if s.steer() || s.candidate != s.round.set {
		s.round.stale = true
		return true
	}
	if len(open) > 0 {
		s.certifyWatches(open)
		return true
	}
	for _, c := range s.round.tracks {
		if c.unreviewed {
			c.unreviewed = false
			s.review(c)
		}
	}
	if !s.round.stale && s.inspectPool() {
		s.round.stale = true
	}
	return s.round.stale
}
