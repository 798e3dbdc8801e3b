package compare

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// pairCases pairs the rows of the cases that are the same in both runs, and sets the other cases aside.
func (b *builder) pairCases() {
	caseName := func(c spec.PlannedCase) string { return c.Name }
	match(b.before.Plan.Cases, b.after.Plan.Cases, caseName, b.pairCase)
}

func (b *builder) pairCase(name string, was, now *spec.PlannedCase) {
	if was == nil {
		b.setAside(name, onlyAfter)
		return
	}
	if now == nil {
		b.setAside(name, onlyBefore)
		return
	}
	changed := b.caseChanges(*was, *now)
	if changed != nil {
		b.setAside(name, "its "+strings.Join(changed, " and its ")+" changed")
		return
	}
	b.pairRows(name)
}

func (b *builder) setAside(name, reason string) {
	b.SetAside = append(b.SetAside, Aside{Case: name, Reason: reason})
}

// caseChanges names the changes that make a case a different task, among the inputs that both runs recorded.
func (b *builder) caseChanges(was, now spec.PlannedCase) (changed []string) {
	native := b.bothNative()
	scripted := b.Before.Rehearsed || b.After.Rehearsed
	promptsRecorded := native || (was.Prompt != "" && now.Prompt != "")
	if promptsRecorded && was.Prompt != now.Prompt {
		changed = append(changed, "prompt")
	}
	if native && was.Start != now.Start {
		changed = append(changed, "fixture")
	} else if native && was.Repo && b.before.Plan.Base != b.after.Plan.Base {
		changed = append(changed, "repository's tracked files")
	}
	switch {
	case !native || changed != nil || was.Hash == now.Hash:
	case !scripted:
		changed = append(changed, "limits, tools, mocks or stages")
	case b.Before.Rehearsed == b.After.Rehearsed: // the hash covers the script, which stands for the model
		b.Inputs = append(b.Inputs, Input{Kind: "case", Name: was.Name, Change: "its script, limits, tools, mocks or stages changed"})
	}
	bothConverted := b.Before.Converted && b.After.Converted
	gradersRecorded := native || (bothConverted && len(was.Graders) > 0 && len(now.Graders) > 0)
	if gradersRecorded && !slices.Equal(slices.Sorted(slices.Values(was.Graders)), slices.Sorted(slices.Values(now.Graders))) {
		changed = append(changed, "graders")
	}
	return changed
}

// pairRows pairs the rows of one case across the runs, and sets aside the rows that have no partner.
func (b *builder) pairRows(name string) {
	ofCase := func(r spec.Row) bool { return r.Case == name }
	before := filterRows(b.before.Plan.Rows, ofCase)
	after := filterRows(b.after.Plan.Rows, ofCase)
	paired := map[spec.Cell]bool{}
	for _, now := range after {
		was, ok := partner(now, before, after)
		if !ok {
			b.setAside(name, "on "+Agent(now.Harness, now.Model)+" "+onlyAfter)
			continue
		}
		b.pairs = append(b.pairs, pair{before: was, after: now})
		paired[was.Cell("")] = true
	}
	for _, was := range before {
		if !paired[was.Cell("")] {
			b.setAside(name, "on "+Agent(was.Harness, was.Model)+" "+onlyBefore)
		}
	}
}

// partner returns the row of before to compare with now, if the choice is unambiguous. It tries the row with
// the same harness and model, then the only row on the same harness, and then the only row of all.
func partner(now spec.Row, before, after []spec.Row) (spec.Row, bool) {
	sameAgent := func(r spec.Row) bool { return r.Cell("") == now.Cell("") }
	sameHarness := func(r spec.Row) bool { return r.Harness == now.Harness }
	anyRow := func(spec.Row) bool { return true }
	for _, alike := range []func(spec.Row) bool{sameAgent, sameHarness, anyRow} {
		candidates := filterRows(before, alike)
		if len(candidates) == 1 && len(filterRows(after, alike)) == 1 {
			return candidates[0], true
		}
	}
	return spec.Row{}, false
}

func filterRows(rows []spec.Row, keep func(spec.Row) bool) []spec.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r spec.Row) bool { return !keep(r) })
}
