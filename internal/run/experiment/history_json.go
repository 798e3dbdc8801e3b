package experiment

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A savedHistory is the JSON form of a History, taken while no attempt is running. For a fixed plan its size does not
// grow with the number of trials.
type savedHistory struct {
	Ledger *store.Ledger
	Kinds  []savedObservation // the distinct observations
	// RuleNames names every rule grader that has an outcome in Kinds.
	RuleNames []string `json:",omitempty"`
	// Spans is a run-length encoding of the trials. Each span holds its first id, its length, and the index in Kinds of
	// the observation that its trials share.
	// For example, {1, 40, 0} means that trials 1 to 40 all had the observation Kinds[0].
	Spans   [][3]int
	Lost    []int
	Paid    int
	Dearest []savedCost // History.peakCosts
}

// A savedObservation has its rule graders' outcomes as letters. With their names in every trial, a long search would outgrow
// a workflow's input.
type savedObservation struct {
	spec.Observation
	RuleLetters string `json:",omitempty"`
}

type savedCost struct {
	Harness, Model string
	Cost           float64
	JudgeCost      float64 `json:",omitempty"`
}

// MarshalJSON gives the same bytes for the same history.
func (h *History) MarshalJSON() ([]byte, error) {
	s := savedHistory{Ledger: h.Ledger, Lost: slices.Sorted(maps.Keys(h.lost)), Paid: h.paid}
	s.RuleNames = h.ruleNames()
	kinds := map[string]int{} // by the JSON of an observation
	for _, id := range slices.Sorted(maps.Keys(h.seen)) {
		seen := savedObservation{Observation: h.seen[id]}
		seen.RuleLetters = spec.PackRules(s.RuleNames, seen.Rules)
		seen.Rules = nil
		text, err := json.Marshal(seen)
		if err != nil {
			return nil, err
		}
		kind, known := kinds[string(text)]
		if !known {
			kind = len(s.Kinds)
			kinds[string(text)] = kind
			s.Kinds = append(s.Kinds, seen)
		}
		s.addTrial(id, kind)
	}
	for a, cost := range h.peakCosts {
		s.Dearest = append(s.Dearest, savedCost{Harness: a.harness, Model: a.model, Cost: cost.agent, JudgeCost: cost.judges})
	}
	slices.SortFunc(s.Dearest, func(a, b savedCost) int {
		return cmp.Or(cmp.Compare(a.Harness, b.Harness), cmp.Compare(a.Model, b.Model))
	})
	return json.Marshal(s)
}

// ruleNames returns the sorted names of the rule graders that any trial reports.
func (h *History) ruleNames() []string {
	names := map[string]bool{}
	for _, seen := range h.seen {
		for name := range seen.Rules {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// addTrial adds a trial to the last span if the trial continues that span, and otherwise starts a span.
func (s *savedHistory) addTrial(id, kind int) {
	if len(s.Spans) > 0 {
		last := &s.Spans[len(s.Spans)-1]
		nextID := last[0] + last[1]
		if id == nextID && kind == last[2] {
			last[1]++
			return
		}
	}
	s.Spans = append(s.Spans, [3]int{id, 1, kind})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (h *History) UnmarshalJSON(data []byte) error {
	*h = *NewHistory()
	s := savedHistory{Ledger: h.Ledger}
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	h.paid = s.Paid
	for _, span := range s.Spans {
		seen := s.Kinds[span[2]]
		seen.Rules = spec.UnpackRules(s.RuleNames, seen.RuleLetters)
		for id := span[0]; id < span[0]+span[1]; id++ {
			h.seen[id] = seen.Observation
		}
	}
	for _, id := range s.Lost {
		h.lost[id] = true
	}
	for _, c := range s.Dearest {
		h.peakCosts[agent{c.Harness, c.Model}] = costs{agent: c.Cost, judges: c.JudgeCost}
	}
	return nil
}
