package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A strictGrader has a narrower margin than its case, as a prohibition does, and so a certificate of its own.
type strictGrader struct {
	name                string
	rho                 float64 // 1 − its margin
	onCandidate, onFull Tally   // its outcomes with the case's candidate, and with the full set
	hunted              bool    // the search has looked for a unit that it needs
	certificate         *certificate
	keep                signTest // in a focused search
}

// strictHandicap is the e-value that a strict grader's certificate starts with, in place of 1. It costs three more
// trials, and lowers the chance of losing a prohibition at its margin from just under 5% to about 3%.
const strictHandicap = 0.7

// margins returns ρ, which is 1 − the non-inferiority margin of the case's own pass rate, and the graders that need a
// narrower margin. A grader with a wider margin than the problem's widens the case's margin, which would otherwise
// overrule the grader's.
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
	all := g.onCandidate.Plus(g.onFull)
	pooled := all.rate(0.985, 30)
	lost := float64(all.Lost) / float64(all.total()+30)
	x := g.onCandidate.rate(pooled, 30)
	y := g.onFull.rate(pooled, 30)
	return bestBet(g.rho, x*(1-lost), y*(1-lost)+lost)
}

// looksWorse reports whether the candidate has failed the grader more often than the full set, by half the margin.
func (g *strictGrader) looksWorse() bool {
	return g.onCandidate.Fail >= 2 && g.onCandidate.rate(1, 1) < (1+g.rho)/2*g.onFull.rate(1, 1)
}

// maxSteps returns the most steps that are spent on the grader's certificate.
func (g *strictGrader) maxSteps() float64 {
	margin := 1 - g.rho
	return max(200, 2/(margin*margin))
}

// hopeless reports whether the grader's certificate is not worth more trials: the candidate
// is likely to be in the lower half of the margin, or has had many steps.
func (g *strictGrader) hopeless() bool {
	candidate := g.certificate.candidate.Tally
	if float64(candidate.total()) >= g.maxSteps() {
		return true
	}
	if candidate.Lost >= lostTrialLimit { // too many to be accidents, so they will go on counting as failures
		candidate.Fail += candidate.Lost
	}
	if candidate.Fail < 3 || g.onFull.graded() < 10 {
		return false
	}
	x := candidate.rate(0.5, 1)
	y := g.onFull.rate(0.5, 1)
	middle := (1 + g.rho) / 2
	variance := x*(1-x)/float64(candidate.graded()) + y*(1-y)/float64(g.onFull.graded())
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

// repairGrader grows the candidate of a case whose strict grader fell short. Only a wide gap in pass rates can be
// located at a fair price. For a rare mistake, the units that the case covers are restored without proof.
func (s *Search) repairGrader(c *track) {
	const wideGap = 0.22
	g := c.shortfall
	gap := g.onFull.rate(1, 1) - g.onCandidate.rate(1, 1)
	if gap >= wideGap && !g.hunted && c.differs(c.candidate, c.reference) {
		g.hunted = true
		h := &hunt{track: c, verdict: Keep, grader: g.name, outcome: func(r result) spec.Outcome { return r.Of(g.name) }}
		s.startHunt(h, c.reference, g.onCandidate, g.onFull)
		return
	}
	why := graderFellShort(g)
	for _, suspects := range []set{c.names, c.covers} {
		missing := slices.DeleteFunc(c.between(c.candidate, s.full), func(u int) bool { return !suspects.has(u) })
		if len(missing) > 0 {
			s.restore(c, missing, why)
			return
		}
	}
	s.restoreHalf(c, why)
}
