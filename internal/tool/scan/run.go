package scan

import (
	"context"
	"errors"
	"fmt"

	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// ErrDamagedRun replaces the store's errors, which name paths that a scan must not print.
var ErrDamagedRun = errors.New("the run cannot be read; keepcut report on it says why")

// Run adds the trials of a stored run.
func (s *Scanner) Run(ctx context.Context, run *store.Run) error {
	s.Counts.Inputs.Runs++
	var failure error
	err := run.Records(func(record spec.Record) {
		if failure != nil || ctx.Err() != nil {
			return
		}
		var t trace.Trace
		if record.Trace != "" && run.Blob(record.Trace, &t) != nil {
			failure = fmt.Errorf("the trace of trial %d is damaged or missing; restore the run from a copy", record.ID)
			return
		}
		s.trial(record.Harness, record.Outcome, record.Trace != "", &t)
	})
	if err != nil {
		return ErrDamagedRun
	}
	return errors.Join(failure, ctx.Err())
}

func (s *Scanner) trial(harness string, outcome spec.Outcome, traced bool, t *trace.Trace) {
	if outcome == spec.Error {
		s.Counts.Inputs.Errors++
	}
	s.Counts.Inputs.Trials++
	switch {
	case t.Bounded:
		s.Counts.Inputs.Bounded++
		return
	case !traced || t.Unseen(trace.Bash, false) != "":
		s.Counts.Inputs.Incomplete++
	}
	s.trace(t, !registry.InfersExit(harness))
}

func (s *Scanner) trace(t *trace.Trace, trustExit bool) {
	c := &s.Counts
	c.Totals.Events += len(t.Events)
	for _, call := range t.Calls() {
		shell := call.Tool == trace.Bash || s.shellTools[call.Tool]
		c.call(shell)
		if call.Result == nil {
			continue
		}
		c.Totals.Events++ // a log has a separate event for the result
		c.Totals.ToolResults++
		switch {
		case shell && trustExit:
			c.shellResult(banner.ReadResult(call.Result.Text, call.Result.Exit))
		case shell:
			c.shellResult(banner.ReadResult(call.Result.Text, nil))
		}
	}
}
