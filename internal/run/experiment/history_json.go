package experiment

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A savedHistory is all of a History that an experiment needs, at a time when no attempt is running.
// That of a fixed plan does not grow with its trials.
type savedHistory struct {
	Ledger *store.Ledger
	Kinds  []spec.Observation
	// Spans are the first id of some trials in a row, their number, and the place in Kinds of what each showed.
	Spans   [][3]int
	Lost    []int
	Paid    int
	Dearest []savedCost
}

type savedCost struct {
	Harness, Model string
	Cost           float64
	JudgeCost      float64 `json:",omitempty"`
}

// MarshalJSON gives the same bytes for the same history.
func (h *History) MarshalJSON() ([]byte, error) {
	s := savedHistory{Ledger: h.Ledger, Lost: slices.Sorted(maps.Keys(h.lost)), Paid: h.paid}
	kinds := map[string]int{} // by the JSON of an observation
	for _, id := range slices.Sorted(maps.Keys(h.seen)) {
		seen := h.seen[id]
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
		if last := len(s.Spans) - 1; last >= 0 && s.Spans[last][0]+s.Spans[last][1] == id && s.Spans[last][2] == kind {
			s.Spans[last][1]++
		} else {
			s.Spans = append(s.Spans, [3]int{id, 1, kind})
		}
	}
	for a, cost := range h.dearest {
		s.Dearest = append(s.Dearest, savedCost{a.harness, a.model, cost.agent, cost.judges})
	}
	slices.SortFunc(s.Dearest, func(a, b savedCost) int {
		return cmp.Or(cmp.Compare(a.Harness, b.Harness), cmp.Compare(a.Model, b.Model))
	})
	return json.Marshal(s)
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
		for id := span[0]; id < span[0]+span[1]; id++ {
			h.seen[id] = s.Kinds[span[2]]
		}
	}
	for _, id := range s.Lost {
		h.lost[id] = true
	}
	for _, c := range s.Dearest {
		h.dearest[agent{c.Harness, c.Model}] = costs{agent: c.Cost, judges: c.JudgeCost}
	}
	return nil
}
