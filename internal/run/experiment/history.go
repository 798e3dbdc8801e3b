package experiment

import (
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A History is what a run holds when a command starts on it. An experiment
// plays its strategy from the beginning, and answers from the History where it
// can, which restores a search's evidence and its spent error rates exactly.
type History struct {
	Ledger *store.Ledger
	// Origins are the earlier trials that the run has reused.
	Origins map[string]bool

	seen map[int]spec.Observation
	// lost are the trials that were running when keepcut was killed.
	lost    map[int]bool
	paid    int
	dearest map[agent]costs
}

// NewHistory returns the history of a new run.
func NewHistory() *History {
	return &History{
		Ledger: store.NewLedger(), Origins: map[string]bool{},
		seen: map[int]spec.Observation{}, lost: map[int]bool{}, dearest: map[agent]costs{},
	}
}

// Recall reads a run's history. Unless the run is adaptive, its errors are to be
// run again, but for those in which only the cleanup failed.
func Recall(run *store.Run, adaptive bool) (h *History, err error) {
	h = NewHistory()
	if h.Ledger, err = run.Ledger(); err != nil {
		return nil, err
	}
	for _, id := range h.Ledger.Abandon() {
		h.lost[id] = true
	}
	return h, run.Records(func(r spec.Record) {
		for _, attempt := range r.Attempts {
			learn(h.dearest, agentOf(r.Cell), attempt)
		}
		_, onlyCleanupFailed := r.CleanedUp()
		if r.Outcome == spec.Error && !adaptive && !onlyCleanupFailed {
			return
		}
		h.Keep(r, adaptive)
		if r.Origin != "" && !run.Plan.Reused(r) {
			h.paid++ // by one of the run's shards
		}
	})
}

// Keep notes that a trial is not to be run again. Only a search needs to know how it went.
func (h *History) Keep(r spec.Record, adaptive bool) {
	h.seen[r.ID] = r.Observation()
	if !adaptive {
		h.seen[r.ID] = spec.Observation{Outcome: spec.Pass}
	}
	if r.Origin == "" {
		h.paid++
	} else {
		h.Origins[r.Origin] = true
	}
}

// Replay plays a strategy as far as the history goes.
func (h *History) Replay(s spec.Strategy) {
	for order, ok := s.Next(); ok && h.Has(order.ID); order, ok = s.Next() {
		s.Observe(h.seen[order.ID])
	}
}

// Done returns the number of trials that will not be run again.
func (h *History) Done() int { return len(h.seen) }

// Has reports whether a trial is one of those.
func (h *History) Has(id int) bool { return h.seen[id].Outcome != "" }

// lostRecord stands for a trial that a kill cut off.
func lostRecord(s spec.Spec) spec.Record {
	return spec.Record{
		Schema: spec.Schema, Order: s.Order, Key: s.Key(), Outcome: spec.Error,
		Attempts: []spec.Attempt{{Summary: trace.Summary{End: trace.Interrupted, Message: "keepcut was killed while it ran"}}},
	}
}
