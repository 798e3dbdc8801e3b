package trial

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
)

// store completes the record. It is the one way out of a trial, and redacts all that passes.
func (a *attempt) store(record *spec.Record) error {
	summary := a.trace.Summary
	summary.Message, summary.Model = a.Message(summary.Message), a.Message(summary.Model)
	summary.Version = a.Message(cmp.Or(summary.Version, a.spec.Agent.Version))
	if summary.Abort != nil {
		summary.Abort.Reason = a.Message(summary.Abort.Reason)
	}
	estimate(a.spec, &summary)
	summary.Reached = append(reached(a.spec, &a.trace), a.startedUnits()...)
	summary.StartFailures = a.startFailures()
	record.Attempts = []spec.Attempt{
		{Summary: summary, Seconds: a.seconds, Started: a.begun.UTC().Round(time.Millisecond), Unstarted: !a.started},
	}
	a.asked.charge(&record.Attempts[0])
	if a.Store == nil || !a.started {
		return nil
	}
	put := func(data []byte, err error) (spec.Digest, error) {
		if err != nil {
			return "", err
		}
		return a.Store.Put(data)
	}
	if b := a.spec.Bounded; b != nil {
		a.trace = bounded.Trace(&a.trace, *b)
		a.changes = nil
	}
	var err error
	if record.Trace, err = put(encodeTrace(&a.trace, a.Redactor)); err != nil {
		return fmt.Errorf("store a trace: %w", err)
	}
	if len(a.changes) > 0 {
		for i, c := range a.changes { // JSON holds these in base64
			a.changes[i].Before, a.changes[i].After = a.Redactor.Bytes(c.Before), a.Redactor.Bytes(c.After)
		}
		if record.Changes, err = put(encode(a.changes, a.Redactor)); err != nil {
			return fmt.Errorf("store a trial's changes: %w", err)
		}
	}
	if record.Outcome != spec.Fail || a.spec.Bounded != nil {
		return nil
	}
	dir, name, err := a.Store.Workspace(record.ID)
	if err == nil {
		err = a.before.Keep(a.root, dir, a.Redactor.Bytes)
	}
	if err != nil {
		return fmt.Errorf("keep a workspace: %w", err)
	}
	record.Workspace = name
	return nil
}

// Message redacts a CLI's or a step's output, and keeps both ends of a long one.
func (r *Runner) Message(text string) string {
	const half = 500
	text = r.Redactor.String(text)
	if len(text) > 2*half {
		text = strings.ToValidUTF8(text[:half]+" … "+text[len(text)-half:], "")
	}
	return text
}
