package compare

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A reversal is a unit that one run keeps and the other cuts.
type reversal struct {
	// cases are the cases and rule graders that the unit was kept for, and that the cutting run covers unchanged.
	cases []reversedCase
	// missed names the others that the unit was kept for.
	missed []string
	// standIn is a unit that the cutting run keeps for one of the cases, or "".
	standIn string
}

// A reversedCase has the trials of one case or rule grader in the run that keeps a unit, and in the run that cuts it.
// The Case of cut is "" for a rule grader.
type reversedCase struct {
	kept ablate.Evidence
	cut  ablate.Coverage
}

// reversal sets the evidence for keeping a unit beside the same cases and rule graders in the run that cuts it.
func (b *builder) reversal(kept *ablate.Ruling, cutting *side) reversal {
	var r reversal
	for _, evidence := range kept.Evidence {
		name := evidence.Case
		find := b.caseCoverage
		if evidence.Rule {
			name = "the rule grader " + evidence.Grader
			find = b.ruleCoverage
		}
		coverage, ok := find(evidence, cutting)
		if !ok {
			if !slices.Contains(r.missed, name) {
				r.missed = append(r.missed, name)
			}
			continue
		}
		reversed := reversedCase{kept: evidence, cut: coverage}
		r.cases = append(r.cases, reversed)
		if id := cutting.keptFor(reversed); id != "" {
			r.standIn = id
		}
	}
	return r
}

// standsInFor says what kind of test the unit was kept for.
func (r reversal) standsInFor() string {
	if slices.ContainsFunc(r.cases, func(c reversedCase) bool { return c.kept.Rule }) {
		return "rule grader"
	}
	return "case"
}

// partnerIn returns the row of the cutting run that has the same, unchanged case as a cell of the other run.
func (b *builder) partnerIn(cutting *side, cell spec.Cell) (spec.Row, bool) {
	for _, p := range b.pairs {
		kept, cut := p.before, p.after
		if cutting == b.before {
			kept, cut = cut, kept
		}
		if kept.Cell("") == cell {
			return cut, true
		}
	}
	return spec.Row{}, false
}

// caseCoverage finds the case behind some evidence among those that the cutting run covers, unchanged.
func (b *builder) caseCoverage(evidence ablate.Evidence, cutting *side) (ablate.Coverage, bool) {
	cut, paired := b.partnerIn(cutting, spec.Cell{Case: evidence.Case, Harness: evidence.Harness, Model: evidence.Model})
	for _, c := range cutting.doc.Covered {
		if paired && cut.Cell("") == (spec.Cell{Case: c.Case, Harness: c.Harness, Model: c.Model}) {
			return c, true
		}
	}
	return ablate.Coverage{}, false
}

// ruleCoverage finds the rule grader behind some evidence among those that the cutting run covers, unchanged.
// A rule grader's counts are sums over cases, so both runs must also have the same cases.
func (b *builder) ruleCoverage(evidence ablate.Evidence, cutting *side) (ablate.Coverage, bool) {
	if len(b.SetAside) > 0 || b.before.ruleHash(evidence.Grader) != b.after.ruleHash(evidence.Grader) {
		return ablate.Coverage{}, false
	}
	for _, c := range cutting.Plan.Cases {
		cut, paired := b.partnerIn(cutting, spec.Cell{Case: c.Name, Harness: evidence.Harness, Model: evidence.Model})
		for _, rule := range cutting.doc.RuleGraders {
			if paired && rule.Covered && rule.Grader == evidence.Grader && rule.Harness == cut.Harness && rule.Model == cut.Model {
				return ablate.Coverage{Harness: rule.Harness, Model: rule.Model, Full: rule.Full, Candidate: rule.Candidate}, true
			}
		}
	}
	return ablate.Coverage{}, false
}

// ruleHash returns the hash of one of a run's rule graders, or "" if the run has none of that name.
func (s *side) ruleHash(name string) spec.Digest {
	for _, rule := range s.Plan.Rules {
		if rule.Name == name {
			return rule.Hash
		}
	}
	return ""
}

// keptFor returns a unit that the run keeps for the same case or rule grader, or "".
func (s *side) keptFor(c reversedCase) string {
	for _, unit := range s.doc.Units {
		for _, e := range unit.Evidence {
			same := !e.Rule && e.Case == c.cut.Case
			if c.kept.Rule {
				same = e.Rule && e.Grader == c.kept.Grader
			}
			if unit.Verdict == ablate.Keep && same && e.Harness == c.cut.Harness && e.Model == c.cut.Model {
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
		if c.kept.Case != c.cut.Case { // a rule's rate on one case cannot be set against its rate on all
			continue
		}
		without := withoutWeight * evidenceHigher(c.cut.Candidate, c.kept.Without)
		with := (1 - withoutWeight) * evidenceHigher(c.kept.With, c.cut.Full)
		// A grader passes at least as often as its case, which would look like a fall with the unit.
		if c.kept.Grader != "" && !c.kept.Rule {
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
