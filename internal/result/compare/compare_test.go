package compare

import (
	"testing"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// ablation returns one with a verdict on a unit, and a case that bears on it for each model.
func ablation(verdict ablate.Verdict, models ...string) *side {
	s := &side{
		Run: &store.Run{},
		doc: &result.Document{Ablation: &result.Ablation{Certified: true, Units: []ablate.Ruling{{ID: "A.md#a", Verdict: verdict}}}},
	}
	s.Plan = spec.Plan{
		Cases: []spec.PlannedCase{{Name: "c", Prompt: "Go."}}, Units: []spec.PlannedUnit{{ID: "A.md#a", Bytes: 5}},
		Arms: []spec.PlannedArm{{Name: "full", Files: []spec.PlannedFile{{Path: "A.md", Hash: "1"}}}},
	}
	for _, model := range models {
		s.Plan.Rows = append(s.Plan.Rows, spec.Row{Case: "c", Harness: "h", Model: model})
		with := ablate.Tally{Pass: 8}
		without := ablate.Tally{Pass: 8}
		if verdict == ablate.Keep {
			without = ablate.Tally{Fail: 8}
		}
		s.doc.Covered = append(s.doc.Covered, ablate.Coverage{Case: "c", Harness: "h", Model: model, Full: with, Candidate: without})
		s.doc.Units[0].Evidence = append(
			s.doc.Units[0].Evidence,
			ablate.Evidence{Case: "c", Harness: "h", Model: model, With: with, Without: without},
		)
	}
	return s
}

func changedUnits(before, after *side) []Unit {
	b := &builder{before: before, after: after, Document: &Document{Before: before.describe(), After: after.describe()}}
	b.pairCases()
	b.verdicts()
	return b.Units
}

func changed(before, after *side) Unit { return append(changedUnits(before, after), Unit{})[0] }

func TestOnlyKeepAndCutMakeAClaim(t *testing.T) {
	verdicts := []ablate.Verdict{ablate.Keep, ablate.Harmful, ablate.Cut, ablate.Untested, ablate.Undecided, ablate.Pinned, ablate.Undelivered}
	for _, was := range verdicts {
		for _, now := range verdicts {
			got := changed(ablation(was, "old"), ablation(now, "new")).Reading
			if (got == NoLongerNeeded) != (was == ablate.Keep && now == ablate.Cut) ||
				(got == NowNeeded) != (was == ablate.Cut && now == ablate.Keep) ||
				(got == "") != (was == now) {
				t.Errorf("%s to %s reads %q", was, now, got)
			}
		}
	}
}

func TestACutOfAnotherQuestionIsNoClaim(t *testing.T) {
	for name, spoil := range map[string]func(before, after *side){
		"not certified":         func(_, s *side) { s.doc.Certified = false },
		"rehearsed":             func(_, s *side) { s.doc.Rehearsed = true },
		"the case is set aside": func(_, s *side) { s.doc.Covered = nil },
		"the case is gone":      func(_, s *side) { s.Plan.Cases = nil },
		"another prompt":        func(_, s *side) { s.Plan.Cases[0].Prompt = "Stop." },
		"another fixture":       func(_, s *side) { s.Plan.Cases[0].Start = "2" },
		"other graders":         func(_, s *side) { s.Plan.Cases[0].Graders = []spec.Digest{"2"} },
		"other stages":          func(_, s *side) { s.Plan.Cases[0].Hash = "2" },
		"another repository": func(b, s *side) {
			b.Plan.Cases[0].Repo = true
			s.Plan.Base = "2"
		},
		"kept for one model more":   func(b, _ *side) { *b = *ablation(ablate.Keep, "old", "new") },
		"two models could be meant": func(_, s *side) { *s = *ablation(ablate.Cut, "new", "newer") },
	} {
		before := ablation(ablate.Keep, "old")
		after := ablation(ablate.Cut, "new")
		spoil(before, after)
		if got := changed(before, after).Reading; got == NoLongerNeeded || got == "" {
			t.Errorf("%s: reads %q", name, got)
		}
	}
}

func TestAReversalIsAClaimOnlyIfTheTrialsDiffer(t *testing.T) {
	for name, c := range map[string]struct {
		edit  func(kept *ablate.Evidence, cutting *result.Document)
		claim bool
	}{
		"the case passes without the unit": {claim: true, edit: func(*ablate.Evidence, *result.Document) {}},
		"the case fails with the unit too": {claim: true, edit: func(kept *ablate.Evidence, cutting *result.Document) {
			half := ablate.Tally{Pass: 30, Fail: 30}
			kept.With = ablate.Tally{Pass: 60}
			kept.Without = half
			cutting.Covered[0].Full = half
			cutting.Covered[0].Candidate = half
		}},
		"the rates are alike": {edit: func(kept *ablate.Evidence, _ *result.Document) {
			kept.Without = ablate.Tally{Pass: 20, Fail: 7}
		}},
		"lost trials could hide the failures": {edit: func(_ *ablate.Evidence, cutting *result.Document) {
			cutting.Covered[0].Candidate.Lost = 20
		}},
		"a twin does the work": {edit: func(_ *ablate.Evidence, cutting *result.Document) {
			cutting.Units = append(cutting.Units, ablate.Ruling{ID: "A.md#twin", Verdict: ablate.Keep, Evidence: cutting.Units[0].Evidence})
		}},
	} {
		keeping := ablation(ablate.Keep, "m")
		cutting := ablation(ablate.Cut, "m")
		c.edit(&keeping.doc.Units[0].Evidence[0], cutting.doc)
		forwards := changed(keeping, cutting).Reading
		backwards := changed(cutting, keeping).Reading
		if (forwards == NoLongerNeeded) != c.claim || (backwards == NowNeeded) != c.claim {
			t.Errorf("%s: reads %q, and backwards %q", name, forwards, backwards)
		}
	}
}

func TestAUnitsText(t *testing.T) {
	for _, c := range []struct {
		was, now, file spec.Digest
		bytes          int
		want           Text
	}{
		{"a", "a", "2", 5, SameText},
		{"a", "b", "2", 5, ChangedText},
		{"", "a", "1", 5, SameText},
		{"", "a", "2", 5, UnknownText},
		{"", "a", "2", 6, ChangedText},
	} {
		before := ablation(ablate.Keep, "m")
		after := ablation(ablate.Cut, "m")
		before.Plan.Units[0].Hash = c.was
		after.Plan.Units[0].Hash = c.now
		after.Plan.Units[0].Bytes = c.bytes
		after.Plan.Arms[0].Files[0].Hash = c.file
		if got := changed(before, after).Text; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
