package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/ablate"
	"github.com/keepcut/keepcut/internal/spec"
)

// verdicts lists the units whose verdict changed, the claims first.
func (b *builder) verdicts() {
	match(b.before.doc.Units, b.after.doc.Units, func(u ablate.Ruling) string { return u.ID }, func(id string, was, now *ablate.Ruling) {
		if was != nil && now != nil && was.Verdict == now.Verdict {
			b.SameUnits++
			return
		}
		b.Units = append(b.Units, Unit{ID: id, Before: was, After: now, Text: b.text(id), Reading: b.reading(was, now)})
	})
	rank := func(u Unit) int {
		if u.Before == nil || u.After == nil {
			return -1
		}
		return map[string]int{NoLongerNeeded: 2, NowNeeded: 1}[u.Reading]
	}
	slices.SortStableFunc(b.Units, func(x, y Unit) int { return cmp.Compare(rank(y), rank(x)) })
}

// reading makes a claim only where both runs gave an answer to the same question.
func (b *builder) reading(was, now *ablate.Ruling) string {
	switch {
	case was == nil:
		return "has a verdict " + onlyAfter
	case now == nil:
		return "has a verdict " + onlyBefore
	case b.Before.Rehearsed != b.After.Rehearsed:
		return "one run was rehearsed, so this says nothing about a model"
	case was.Verdict == ablate.Keep && now.Verdict == ablate.Cut:
		if !*b.After.Certified {
			return "not shown to be needless: the second run is not certified"
		}
		if missed := b.missed(was.Evidence, b.after.doc.Covered, false); missed != "" {
			return "not shown to be needless: it was kept for " + missed + ", which the second run does not cover as it was"
		}
		return NoLongerNeeded
	case was.Verdict == ablate.Cut && now.Verdict == ablate.Keep:
		if missed := b.missed(now.Evidence, b.before.doc.Covered, true); missed != "" {
			return "needed for " + missed + ", which the first run did not cover as it is"
		}
		return NowNeeded
	case now.Verdict == ablate.Keep:
		return "shown to be needed, as it was not before"
	case now.Verdict == ablate.Harmful:
		return "a case now does better without it"
	case was.Verdict == ablate.Keep:
		return "not shown to be needless"
	}
	return "was not shown to be needed in either run"
}

// missed names the cases behind a keep that the other run's certificate does not cover, unchanged.
func (b *builder) missed(evidence []ablate.Evidence, covered []ablate.Coverage, keptAfter bool) string {
	var names []string
	for _, e := range evidence {
		if !slices.Contains(names, e.Case) && !slices.ContainsFunc(b.pairs, func(p pair) bool {
			kept, cut := p.before, p.after
			if keptAfter {
				kept, cut = cut, kept
			}
			return kept.Cell("") == spec.Cell{Case: e.Case, Harness: e.Harness, Model: e.Model} && slices.ContainsFunc(covered, func(c ablate.Coverage) bool {
				return cut.Cell("") == spec.Cell{Case: c.Case, Harness: c.Harness, Model: c.Model}
			})
		}) {
			names = append(names, e.Case)
		}
	}
	return strings.Join(names, ", ")
}
