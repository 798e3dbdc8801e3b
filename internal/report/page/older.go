package page

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// An olderSearch is an ablation stored by ablate.Version 1, whose verdicts list neither their sets nor their trials.
// Both are reconstructed from the records where possible.
type olderSearch struct {
	focused   bool
	candidate string
	// records are in the order of their ids.
	records []spec.Record
	// sets holds the arms whose units are known: the full set, the candidate, and both arms of a focused search.
	sets map[string]string
}

func newOlderSearch(c ablate.Conclusion, focused bool, records []spec.Record) *olderSearch {
	s := &olderSearch{focused: focused, candidate: c.Arm, records: records}
	s.sets = map[string]string{ablate.Full: strings.Repeat("1", len(c.Units))}
	if c.Arm != "" {
		s.sets[c.Arm] = ""
		for _, u := range c.Units {
			if u.Remove {
				s.sets[c.Arm] += "0"
			} else {
				s.sets[c.Arm] += "1"
			}
		}
	}
	for _, r := range records {
		if focused && r.Arm != ablate.Full {
			s.sets[r.Arm] = "0"
			s.candidate = r.Arm
		}
	}
	return s
}

// find returns the trials that e counts, or nil unless just one choice of trials adds up to e.
func (s *olderSearch) find(verdict ablate.Verdict, e ablate.Evidence) *evidenceTrials {
	trials := slices.DeleteFunc(slices.Clone(s.records), func(r spec.Record) bool {
		return r.Case != e.Case || r.Harness != e.Harness || r.Model != e.Model
	})
	claim := verdict == ablate.Keep || verdict == ablate.Harmful
	if claim {
		trials = slices.DeleteFunc(trials, func(r spec.Record) bool { return r.Step != ablate.Confirm })
	} else if !s.focused {
		trials = slices.DeleteFunc(trials, func(r spec.Record) bool { return r.Step != ablate.Certify })
	}
	if !claim || s.focused {
		return s.between(trials, ablate.Full, s.candidate, e)
	}

	// A confirmation is a series of pairs of the same two arms.
	var found []*evidenceTrials
	for len(trials) >= 2 {
		a, b := trials[0].Arm, trials[1].Arm
		n := 2
		samePair := func(x, y string) bool { return x == a && y == b || x == b && y == a }
		for n+1 < len(trials) && samePair(trials[n].Arm, trials[n+1].Arm) {
			n += 2
		}
		found = append(found, s.between(trials[:n], a, b, e), s.between(trials[:n], b, a, e))
		trials = trials[n:]
	}
	found = slices.DeleteFunc(found, func(b *evidenceTrials) bool { return b == nil })
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// between picks the trials of two arms, and returns nil unless their outcomes add up to e.
func (s *olderSearch) between(trials []spec.Record, with, without string, e ablate.Evidence) *evidenceTrials {
	withIDs, withAgrees := s.pick(trials, with, e.With)
	withoutIDs, withoutAgrees := s.pick(trials, without, e.Without)
	if !withAgrees || !withoutAgrees {
		return nil
	}
	return &evidenceTrials{With: withIDs, Without: withoutIDs}
}

// pick returns as many trials of an arm as want counts, and whether their outcomes add up to want.
// A focused search has a single test, so its first trials are taken. In other searches the last test decided, so the last are taken.
func (s *olderSearch) pick(trials []spec.Record, arm string, want ablate.Tally) ([]int, bool) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(r spec.Record) bool { return r.Arm != arm })
	n := min(max(want.Pass+want.Fail+want.Lost, 0), len(trials))
	if !s.focused {
		trials = trials[len(trials)-n:]
	}
	ids := []int{}
	var got ablate.Tally
	for _, r := range trials[:n] {
		ids = append(ids, r.ID)
		got.Add(r.Outcome)
	}
	return ids, got == want
}
