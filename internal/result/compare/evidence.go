package compare

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A reversal is a unit that one run keeps and the other cuts.
type reversal struct {
	// cases are the cases that the unit was kept for, and that the cutting run covers unchanged.
	cases []reversedCase
	// missed names the other cases that the unit was kept for.
	missed []string
	// standIn is a unit that the cutting run keeps for one of the cases, or "".
	standIn string
}

// A reversedCase has one case's trials in the run that keeps a unit, and in the run that cuts it.
type reversedCase struct {
	kept ablate.Evidence
	cut  ablate.Coverage
}

// reversal sets the evidence for keeping a unit beside the same cases in the run that cuts it.
func (b *builder) reversal(kept *ablate.Ruling, cutting *side) reversal {
	var r reversal
	for _, evidence := range kept.Evidence {
		coverage, ok := b.coverage(evidence, cutting)
		if !ok {
			if !slices.Contains(r.missed, evidence.Case) {
				r.missed = append(r.missed, evidence.Case)
			}
			continue
		}
		r.cases = append(r.cases, reversedCase{kept: evidence, cut: coverage})
		if id := cutting.keptFor(coverage); id != "" {
			r.standIn = id
		}
	}
	return r
}

// coverage finds the case behind some evidence among those that the cutting run covers, unchanged.
func (b *builder) coverage(evidence ablate.Evidence, cutting *side) (ablate.Coverage, bool) {
	for _, p := range b.pairs {
		kept, cut := p.before, p.after
		if cutting == b.before {
			kept, cut = cut, kept
		}
		if kept.Cell("") != (spec.Cell{Case: evidence.Case, Harness: evidence.Harness, Model: evidence.Model}) {
			continue
		}
		for _, c := range cutting.doc.Covered {
			if cut.Cell("") == (spec.Cell{Case: c.Case, Harness: c.Harness, Model: c.Model}) {
				return c, true
			}
		}
	}
	return ablate.Coverage{}, false
}

// keptFor returns a unit that the run keeps for a case, or "".
func (s *side) keptFor(c ablate.Coverage) string {
	for _, unit := range s.doc.Units {
		for _, e := range unit.Evidence {
			if unit.Verdict == ablate.Keep && e.Case == c.Case && e.Harness == c.Harness && e.Model == c.Model {
				return unit.ID
			}
		}
	}
	return ""
}

// keptUnits counts the units that either run keeps. Each could give a false reversal, so this is the size of the
// family.
func (b *builder) keptUnits() int {
	kept := map[string]bool{}
	for _, unit := range slices.Concat(b.before.doc.Units, b.after.doc.Units) {
		if unit.Verdict == ablate.Keep {
			kept[unit.ID] = true
		}
	}
	return len(kept)
}

// p returns the p-value for the two runs having the same pass rates, corrected for a family of units.
//
// A unit stops mattering when its case starts to pass without it, or, less often, stops passing with it.
// A weighted mean of e-values is an e-value, so the two ways and all the cases make one test.
func (r reversal) p(family int) float64 {
	const withoutWeight = 0.9
	evidence := 0.0
	for _, c := range r.cases {
		if c.kept.Dearer != nil { // a unit that was kept for its cost says nothing about pass rates
			continue
		}
		without := withoutWeight * evidenceHigher(c.cut.Candidate, c.kept.Without)
		with := (1 - withoutWeight) * evidenceHigher(c.kept.With, c.cut.Full)
		// A grader passes at least as often as its case, which would look like a fall with the unit.
		if c.kept.Grader != "" {
			with = 0
		}
		evidence += (without + with) / float64(len(r.cases))
	}
	if evidence <= float64(family) {
		return 1
	}
	return float64(family) / evidence
}

// evidenceHigher counts a trial without a result against the claim, as the search does.
func evidenceHigher(high, low ablate.Tally) float64 {
	return stats.EvidenceHigher(stats.Table{
		A: stats.Count{K: high.Pass, N: high.Pass + high.Fail + high.Lost},
		B: stats.Count{K: low.Pass + low.Lost, N: low.Pass + low.Fail + low.Lost},
	})
}
