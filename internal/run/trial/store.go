package trial

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
)

// store completes the record, and stores the attempt's evidence. Everything leaves a trial through store, which redacts it.
func (a *attempt) store(record *spec.Record) error {
	record.Attempts = []spec.Attempt{a.summarize()}
	if a.Store == nil || !a.started {
		return nil
	}
	// Under bounded privacy, a trial's free text and files are not stored.
	if b := a.spec.Bounded; b != nil {
		a.trace = bounded.Trace(&a.trace, *b)
		a.changes = nil
	}
	var err error
	record.Trace, err = a.storeTrace()
	if err != nil {
		return fmt.Errorf("store a trace: %w", err)
	}
	record.Changes, err = a.storeChanges()
	if err != nil {
		return fmt.Errorf("store a trial's changes: %w", err)
	}
	if record.Outcome != spec.Fail || a.spec.Bounded != nil {
		return nil
	}
	record.Workspace, err = a.keepWorkspace(record.ID)
	if err != nil {
		return fmt.Errorf("keep a workspace: %w", err)
	}
	return nil
}

// summarize returns the attempt as a record holds it, redacted.
func (a *attempt) summarize() spec.Attempt {
	summary := a.trace.Summary
	summary.Message = a.Message(summary.Message)
	summary.Model = a.Message(summary.Model)
	summary.Version = a.Message(cmp.Or(summary.Version, a.spec.Agent.Version))
	if summary.Abort != nil {
		summary.Abort.Reason = a.Message(summary.Abort.Reason)
	}
	estimateCost(a.spec, &summary)
	summary.Reached = append(reached(a.spec, &a.trace), a.startedUnits()...)
	summary.StartFailures = a.startFailures()
	stored := spec.Attempt{
		Summary:   summary,
		Seconds:   a.seconds,
		Started:   a.begun.UTC().Round(time.Millisecond),
		Unstarted: !a.started,
	}
	a.judgeCosts.charge(&stored)
	return stored
}

// storeTrace empties a.trace as it stores it.
func (a *attempt) storeTrace() (spec.Digest, error) {
	data, err := encodeTrace(&a.trace, a.Redactor)
	if err != nil {
		return "", err
	}
	return a.Store.Put(data)
}

// storeChanges returns "" if the agent changed no file.
func (a *attempt) storeChanges() (spec.Digest, error) {
	if len(a.changes) == 0 {
		return "", nil
	}
	// JSON holds the files' contents in base64, where the redactor would not find a secret.
	for i, change := range a.changes {
		a.changes[i].Before = a.Redactor.Bytes(change.Before)
		a.changes[i].After = a.Redactor.Bytes(change.After)
	}
	data, err := encode(a.changes, a.Redactor)
	if err != nil {
		return "", err
	}
	return a.Store.Put(data)
}

// keepWorkspace copies the workspace of a failed trial to the store, and returns its name there.
func (a *attempt) keepWorkspace(id int) (string, error) {
	dir, name, err := a.Store.Workspace(id)
	if err != nil {
		return "", err
	}
	if err := a.before.Keep(a.root, dir, a.Redactor.Bytes); err != nil {
		return "", err
	}
	return name, nil
}

// Message redacts the output of a CLI or a fixture's step. Of a long text it keeps only the start and the end.
func (r *Runner) Message(text string) string {
	const half = 500
	text = r.Redactor.String(text)
	if len(text) > 2*half {
		text = strings.ToValidUTF8(text[:half]+" … "+text[len(text)-half:], "")
	}
	return text
}
