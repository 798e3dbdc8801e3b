// Package trial runs one trial, from its specification to its record.
package trial

import (
	"context"
	"errors"
	"sync"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Runner runs trials. It holds what differs between machines, and is therefore not in a Spec.
// It is safe for concurrent use if each trial has its own slot, which is the locked folder that a trial runs in.
type Runner struct {
	Harnesses map[string]*harness.Harness
	// Dir is the project's folder. The commands of MCP servers are relative to it.
	Dir string
	// Host is keepcut's own environment, which logins and passed variables come from.
	Host workspace.Env
	// Bases maps each Spec.Base to the folder that holds its files.
	Bases    map[spec.Digest]string
	Redactor *redact.Redactor
	// Packages are the installed dependencies of the plugins that trials may use.
	Packages []Packages
	// Store receives traces, changes and workspaces. If it is nil they are dropped.
	Store Store
	// Spare returns an extra slot for a judge that runs on a harness. The Runner closes the slot.
	Spare func() (*workspace.Slot, error)
	// JudgeAgent holds the settings of that harness, which are the same for every arm and case.
	JudgeAgent spec.Agent

	grader grade.Grader
	logins logins.Manager
	// markers holds a mutex for each cleanup's marker.
	markers sync.Map
}

// A Store holds what a trial leaves behind.
type Store interface {
	Put(data []byte) (spec.Digest, error)
	// Workspace returns an empty folder for a trial's files, and the name by which a Record refers to that folder.
	Workspace(id int) (dir, name string, err error)
	// Owe records, before a trial starts, that its cleanup is due.
	Owe(spec.Debt) error
	// Settled records that a trial's cleanup has succeeded.
	Settled(id int) error
}

// Run makes one attempt at a trial. A failure of the workspace or the agent is reported in the record.
// An error means that the evidence could not be stored; the record is still valid.
func (r *Runner) Run(ctx context.Context, slot *workspace.Slot, s spec.Spec) (spec.Record, error) {
	return r.Observe(ctx, slot, s, nil)
}

// Observe is Run, with a function that sees each request of a rehearsal.
func (r *Runner) Observe(ctx context.Context, slot *workspace.Slot, s spec.Spec, observe func(scripted.Request)) (spec.Record, error) {
	a := r.newAttempt(slot, s)
	a.observe = observe
	var debt *spec.Debt // set if the case has a cleanup to run after the agent; see cleanup.go
	var cleanupErr error
	setupErr := a.build(ctx)
	if setupErr == nil && s.Cleanup != nil {
		unlock := r.lockMarker(s.Cleanup.Marker)
		defer unlock()
		debt, cleanupErr = a.recordDebt(ctx)
		setupErr = cleanupErr
	}
	if setupErr != nil {
		a.setEnd(trace.NoWorkspace, setupErr.Error())
	} else {
		runErr := a.run(ctx)
		a.correctEnd(runErr)
	}
	if a.root != nil {
		defer a.root.Close()
	}
	record := a.grade(ctx)
	if debt != nil {
		cleanupErr = r.Settle(ctx, slot, *s.Cleanup, *debt)
	}
	// Store before marking a failed cleanup. The stored trace then keeps the agent's own ending,
	// which graders need once the cleanup has been redone.
	storeErr := a.store(&record)
	if debt != nil && cleanupErr != nil {
		record = record.WithFailedCleanup(a.Message(cleanupErr.Error()))
	}
	if s.Bounded == nil {
		return record, storeErr
	}

	// Under bounded privacy, neither the record nor the slot may keep any free text of the trial.
	record = bounded.Record(record)
	if cleanupErr != nil {
		record.Attempts[0].Message = "a command of the cleanup failed, or listed resources without its id_key, state_key or marker_key; " +
			"run them by hand"
	}
	wipeErr := slot.Wipe()
	return record, errors.Join(storeErr, wipeErr)
}

// Build makes a trial's workspace, and runs no agent.
func (r *Runner) Build(ctx context.Context, slot *workspace.Slot, s spec.Spec) error {
	a := r.newAttempt(slot, s)
	if err := a.build(ctx); err != nil {
		return errors.New(r.Message(err.Error()))
	}
	return nil
}
