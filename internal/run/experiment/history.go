package experiment

import (
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A History is what a run already holds when a command starts. An experiment replays its strategy from the beginning,
// and takes outcomes from the History where it can. That restores a search's evidence and its alpha budget exactly.
type History struct {
	Ledger *store.Ledger
	// Origins are the earlier trials that the run has reused.
	Origins map[string]bool

	// seen holds the outcome of each finished trial, by the trial's id.
	seen map[int]spec.Observation
	// lost are the trials that were running when keepcut was killed.
	lost      map[int]bool
	paid      int // the trials that count towards Limits.MaxTrials
	peakCosts map[agent]costs
}

// NewHistory returns the history of a new run.
func NewHistory() *History {
	return &History{
		Ledger: store.NewLedger(), Origins: map[string]bool{},
		seen: map[int]spec.Observation{}, lost: map[int]bool{}, peakCosts: map[agent]costs{},
	}
}

// ReadHistory reads a stored run's history. Unless the run is adaptive, trials that ended in an error are left out so
// that they run again. A trial in which only the cleanup failed is kept.
func ReadHistory(run *store.Run, adaptive bool) (*History, error) {
	ledger, err := run.Ledger()
	if err != nil {
		return nil, err
	}
	h := NewHistory()
	h.Ledger = ledger
	for _, id := range h.Ledger.Abandon() {
		h.lost[id] = true
	}
	err = run.Records(func(r spec.Record) {
		for _, attempt := range r.Attempts {
			updatePeakCosts(h.peakCosts, agentOf(r.Cell), attempt)
		}
		_, onlyCleanupFailed := r.CleanedUp()
		if r.Outcome == spec.Error && !adaptive && !onlyCleanupFailed {
			return
		}
		h.Keep(r, adaptive)
		if r.Origin != "" && !run.Plan.Reused(r) {
			h.paid++ // one of the run's own shards paid for the trial
		}
	})
	return h, err
}

// Keep marks a trial as done. The real outcome is kept only for an adaptive run; a fixed plan ignores outcomes.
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
	for {
		order, ok := s.Next()
		if !ok || !h.Has(order.ID) {
			return
		}
		s.Observe(h.seen[order.ID])
	}
}

// Done returns the number of trials that will not be run again.
func (h *History) Done() int { return len(h.seen) }

// Has reports whether the trial with this id is done.
func (h *History) Has(id int) bool { return h.seen[id].Outcome != "" }

// lostRecord returns the record of a trial that was running when keepcut was killed.
func lostRecord(s spec.Spec) spec.Record {
	return spec.Record{
		Schema: spec.Schema, Order: s.Order, Key: s.Key(), Outcome: spec.Error,
		Attempts: []spec.Attempt{{Summary: trace.Summary{End: trace.Interrupted, Message: "keepcut was killed while it ran"}}},
	}
}
