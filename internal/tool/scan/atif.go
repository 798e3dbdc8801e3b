package scan

import (
	"github.com/keepcut/keepcut/internal/report/atif"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// trajectory adds an ATIF trajectory. A trajectory that keepcut wrote gives the same counts as its trial in the stored run.
func (s *Scanner) trajectory(r *atif.Reading) {
	var t trace.Trace
	for _, call := range r.Calls {
		if r.Trial == nil && atif.IsShell(call.Tool) {
			call.Tool = trace.Bash
		}
		t.Add(*call)
	}
	totals := &s.Counts.Totals
	s.Counts.Inputs.Trajectories++
	totals.ToolResults += r.Unmatched
	totals.Unmatched += r.Unmatched
	if r.Trial == nil {
		before := totals.Events
		s.trace(&t, false)
		totals.Events = before + r.Steps
		return
	}
	t.Bounded = r.Trial.Bounded
	t.Gaps = r.Trial.Gaps
	if !t.Bounded {
		totals.Events += max(r.Trial.Events-len(t.Events), 0) // those that are not calls
	}
	s.trial(r.Trial.Harness, r.Trial.Outcome, r.Trial.Traced, &t)
}
