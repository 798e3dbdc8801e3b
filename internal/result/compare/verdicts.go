package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// verdicts lists the units whose verdict changed, the claims first.
func (b *builder) verdicts() {
	match(b.before.doc.Units, b.after.doc.Units, func(u ablate.Ruling) string { return u.ID }, func(id string, was, now *ablate.Ruling) {
		if was != nil && now != nil && was.Verdict == now.Verdict {
			b.SameUnits++
			return
		}
		reading, p := b.reading(was, now)
		b.Units = append(b.Units, Unit{ID: id, Before: was, After: now, Text: b.text(id), Reading: reading, P: p})
	})
	rank := func(u Unit) int {
		if u.Before == nil || u.After == nil {
			return -1
		}
		return map[string]int{NoLongerNeeded: 2, NowNeeded: 1}[u.Reading]
	}
	slices.SortStableFunc(b.Units, func(x, y Unit) int { return cmp.Compare(rank(y), rank(x)) })
}

// reading puts a change of verdict into words. It returns a p-value if the two runs' trials were tested against each other.
func (b *builder) reading(was, now *ablate.Ruling) (string, *float64) {
	switch {
	case was == nil:
		return "has a verdict " + onlyAfter, nil
	case now == nil:
		return "has a verdict " + onlyBefore, nil
	case b.Before.Rehearsed != b.After.Rehearsed:
		return "one run was rehearsed, so this says nothing about a model", nil
	case was.Verdict == ablate.Keep && now.Verdict == ablate.Cut:
		if !*b.After.Certified {
			return "not shown to be needless: the second run is not certified", nil
		}
		r := b.reversal(was, b.after)
		if r.missed != nil {
			missed := strings.Join(r.missed, ", ")
			return "not shown to be needless: it was kept for " + missed + ", which the second run does not cover as it was", nil
		}
		return b.test(r, NoLongerNeeded)
	case was.Verdict == ablate.Cut && now.Verdict == ablate.Keep:
		r := b.reversal(now, b.before)
		if r.missed != nil {
			return "needed for " + strings.Join(r.missed, ", ") + ", which the first run did not cover as it is", nil
		}
		return b.test(r, NowNeeded)
	case now.Verdict == ablate.Keep:
		return "shown to be needed in the second run; it may have been needed before", nil
	case now.Verdict == ablate.Harmful:
		return "shown to harm a case in the second run; it may have done so before", nil
	case now.Verdict == ablate.Ignored:
		return "seldom followed in the second run, and not shown to be needless", nil
	case was.Verdict == ablate.Keep:
		return "not shown to be needless", nil
	}
	return "was not shown to be needed in either run", nil
}

// test returns claim only if the two runs' trials differ significantly. Different verdicts do not show that: a unit
// whose effect is within the margin deserves both keep and cut, and chance picks one.
func (b *builder) test(r reversal, claim string) (string, *float64) {
	if r.standIn != "" {
		return "no change shown: the run that cuts it keeps " + r.standIn + " for the same " + r.standsInFor(), nil
	}
	p := r.p(b.keptUnits())
	if !stats.Significant(p) {
		return NoChangeShown, &p
	}
	return claim, &p
}
