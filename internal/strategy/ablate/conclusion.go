package ablate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// Status returns one short line: the stage, and the verdicts so far.
func (s *Search) Status() string {
	if s.edit != nil {
		return s.editStatus()
	}
	parts := []string{s.stage()}
	keep := s.Keeps()
	harmful := 0
	for cl := range s.claims {
		if !s.confirmed(cl.unit, Keep) {
			harmful++
		}
	}
	aside := 0
	for _, c := range s.tracks {
		if c.aside != "" {
			aside++
		}
	}
	if keep > 0 {
		parts = append(parts, fmt.Sprintf("%d keep", keep))
	}
	if harmful > 0 {
		parts = append(parts, fmt.Sprintf("%d harmful", harmful))
	}
	if aside > 0 {
		parts = append(parts, count(aside, "case")+" set aside")
	}
	return strings.Join(parts, ", ")
}

// Keeps returns the number of units ruled Keep so far.
func (s *Search) Keeps() int {
	n := 0
	for cl := range s.claims {
		if cl.verdict == Keep {
			n++
		}
	}
	return n
}

// stage names the earliest stage that any case is in.
func (s *Search) stage() string {
	if s.certified {
		return "certified"
	}
	if s.sharing != "" && s.sharing != Certify {
		return s.sharing
	}
	for _, stage := range []string{Screen, Locate, Confirm} {
		if slices.ContainsFunc(s.tracks, func(c *track) bool { return c.busy && c.stage == stage }) {
			return stage
		}
	}
	if s.finished {
		return "finished"
	}
	passed := 0
	covered := 0
	alpha := s.certificateAlpha()
	for _, c := range s.round.tracks {
		if c.aside == "" {
			covered++
			if c.proved(alpha) {
				passed++
			}
		}
	}
	noun := "case"
	for _, w := range s.watches {
		if w.certificate != nil {
			noun = "test"
			covered++
			if w.proved(alpha) {
				passed++
			}
		}
	}
	return fmt.Sprintf("%s (%d of %s passed)", Certify, passed, count(covered, noun))
}

// certificateAlpha returns the error rate of the current round, or of the first if none has begun.
func (s *Search) certificateAlpha() float64 {
	switch {
	case s.focused():
		return stats.Alpha
	case s.round == nil:
		return roundAlpha(1, 0)
	}
	return s.alpha()
}

// Conclusion returns what is known now. Before the search has finished, what
// was decided stands and the rest is undecided.
func (s *Search) Conclusion() Conclusion {
	if s.edit != nil {
		return Conclusion{Finished: s.finished, Margin: s.problem.Margin, Edit: s.editConclusion()}
	}
	out := Conclusion{
		Finished: s.finished, Certified: s.certified, Margin: s.problem.Margin,
		Units: make([]Ruling, len(s.full)), Covered: []Coverage{}, SetAside: []Coverage{},
		Rules: s.ruleCoverage(), TrialsLeft: s.trialsLeft(),
	}
	losses := s.losses()
	for u, unit := range s.problem.Units {
		out.Units[u] = s.rule(u, out.TrialsLeft, losses)
		out.Units[u].ID = unit.ID
		out.Units[u].Tokens = unit.Tokens
	}
	written := setOf(len(s.full), func(u int) bool { return !out.Units[u].Remove })
	out.Arm = s.names[written]
	out.Sets = map[string]string{}
	for units, arm := range s.names {
		out.Sets[arm] = units.digits()
	}

	for _, c := range s.tracks {
		cov := Coverage{Case: c.Case.Case, Harness: c.Harness, Model: c.Model, Full: c.onFull, Candidate: c.onCandidate, Reason: c.aside}
		switch {
		case c.aside != "":
			out.SetAside = append(out.SetAside, cov)
			continue
		case c.certificate != nil:
			cov.Candidate = c.certificate.candidate.Tally
		case c.pooled && (!s.certified || c.differs(s.round.set, s.full)):
			cov.Reason = "it guards nothing, so it is tested on the average of such cases"
			cov.Pooled = true
		case len(c.order) == 0 || s.certified:
			cov.Candidate = Tally{}
			cov.Reason = "its harness loads none of the units that would be removed"
		}
		out.Covered = append(out.Covered, cov)
	}
	return out
}

// trialsLeft estimates the trials to the end, supposing that a case which is
// searching has at most one more unit to find and that the next round succeeds.
func (s *Search) trialsLeft() int {
	if s.finished {
		return 0
	}
	left := s.sharedTrialsLeft()
	certifies := s.problem.CutUntested || slices.ContainsFunc(s.tracks, func(c *track) bool {
		return c.differs(s.fixed, c.names) || c.reference != s.full
	})
	for _, c := range s.tracks {
		if c.aside != "" || c.pooled || len(c.order) == 0 {
			continue
		}
		if c.searching {
			left += 4 + (1-c.belief().fine)*(16+2*math.Log2(float64(len(c.order))))
		}
		if !certifies {
			continue
		}
		need := threshold(s.certificateAlpha())
		if c.certificate != nil && !s.round.stale {
			need -= c.certificate.log
		}
		rate := max(c.onCandidate.Plus(c.onReference).rate(0.92, 16), usable)
		if c.searching {
			rate = 0.92
		}
		most := trialsFor(need, bestBet(c.rho, rate, rate))
		for _, g := range c.strict {
			need := threshold(s.certificateAlpha())
			if c.certificate != nil && !s.round.stale {
				need -= g.certificate.log
			}
			most = max(most, min(trialsFor(need, g.bet()), 2*g.maxSteps()))
		}
		left += most
	}
	return max(int(math.Ceil(left)), len(s.awaiting), 1)
}

// trialsFor estimates the number of trials in which bet b gains the given log evidence.
func trialsFor(evidence float64, b bet) float64 {
	steps := max(evidence, 0) / max(b.growth, 1e-5)
	if b.paired {
		return 2 * steps
	}
	return steps
}
