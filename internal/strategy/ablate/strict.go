package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A strictGrader has a narrower margin than its case, as a prohibition does, and so a certificate of its own.
type strictGrader struct {
	name        string
	rho         float64 // 1 − its margin
	small, full Tally   // its outcomes on the case's candidate, and on the full set
	hunted      bool    // the search has looked for a unit that it needs
	certificate *certificate
	keep        contrast // in a focused search
}

// strictHandicap is the evidence that a strict grader's certificate starts with, in place of 1. For three
// more trials, it takes the chance of losing a prohibition at its margin from just under 5% to about 3%.
const strictHandicap = 0.7

// margins returns 1 − the margin of a case's own pass rate, and the graders that need a narrower one.
// A grader with a wider margin than the problem's widens the case's, which would otherwise overrule it.
func margins(p Problem, c Case) (rho float64, strict []*strictGrader) {
	widest := p.Margin
	for _, g := range c.Graders {
		widest = max(widest, g.Margin)
	}
	for _, g := range c.Graders {
		margin := g.Margin
		if margin <= 0 {
			margin = p.Margin
		}
		if margin < widest {
			strict = append(strict, &strictGrader{name: g.Name, rho: 1 - margin})
		}
	}
	return 1 - widest, strict
}

// bet chooses the grader's next bet. It expects a grader that nearly always passes.
func (g *strictGrader) bet() bet {
	all := g.small.Plus(g.full)
	pooled := all.rate(0.985, 30)
	lost := float64(all.Lost) / float64(all.total()+30)
	x := g.small.rate(pooled, 30)
	y := g.full.rate(pooled, 30)
	return bestBet(g.rho, x*(1-lost), y*(1-lost)+lost)
}

// looksWorse reports whether the candidate has failed the grader more often than the full set, by half the margin.
func (g *strictGrader) looksWorse() bool {
	return g.small.Fail >= 2 && g.small.rate(1, 1) < (1+g.rho)/2*g.full.rate(1, 1)
}

// mostSteps returns the number of steps that the grader's certificate is worth.
func (g *strictGrader) mostSteps() float64 {
	margin := 1 - g.rho
	return max(200, 2/(margin*margin))
}

// hopeless reports whether the grader's certificate is not worth more trials: the candidate
// is likely to be in the lower half of the margin, or has had many steps.
func (g *strictGrader) hopeless() bool {
	candidate := g.certificate.candidate.Tally
	if float64(candidate.total()) >= g.mostSteps() {
		return true
	}
	if candidate.Lost >= mostLost { // too many to be accidents, so they will go on counting as failures
		candidate.Fail += candidate.Lost
	}
	if candidate.Fail < 3 || g.full.graded() < 10 {
		return false
	}
	x := candidate.rate(0.5, 1)
	y := g.full.rate(0.5, 1)
	middle := (1 + g.rho) / 2
	variance := x*(1-x)/float64(candidate.graded()) + y*(1-y)/float64(g.full.graded())
	return x+math.Sqrt(variance) < middle*y
}

// hopelessGrader returns a strict grader whose certificate is not worth more trials, or nil.
func (c *track) hopelessGrader(alpha float64) *strictGrader {
	for _, g := range c.strict {
		if !g.certificate.proves(alpha) && g.hopeless() {
			return g
		}
	}
	return nil
}

// graderLooksWorse reports whether a strict grader that is not yet certified does worse on the candidate.
func (c *track) graderLooksWorse(alpha float64) bool {
	return slices.ContainsFunc(c.strict, func(g *strictGrader) bool { return !g.certificate.proves(alpha) && g.looksWorse() })
}

// repairGrader grows the candidate of a case whose strict grader fell short. Only a wide gap can be
// located at a fair price. For a rare mistake, the units that the case guards go back unproven.
func (s *Search) repairGrader(c *track) {
	const wideGap = 0.22
	g := c.shortfall
	gap := g.full.rate(1, 1) - g.small.rate(1, 1)
	if gap >= wideGap && !g.hunted && c.differs(c.base, c.top) {
		g.hunted = true
		h := &hunt{track: c, verdict: Keep, grader: g.name, outcome: func(r result) spec.Outcome { return r.Of(g.name) }}
		s.startHunt(h, c.top, g.small, g.full)
		return
	}
	why := graderFellShort(g)
	for _, suspects := range []set{c.names, c.guards} {
		missing := slices.DeleteFunc(c.between(c.base, s.full), func(u int) bool { return !suspects.has(u) })
		if len(missing) > 0 {
			s.restore(c, missing, why)
			return
		}
	}
	s.restoreHalf(c, why)
}
