// Package experiment runs a strategy. It starts the trials that the strategy asks for, in parallel and within the
// limits, and retries after an outage. It journals every step, so that a run can be resumed however it ended.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Journal is where an experiment writes; *store.Writer is one.
type Journal interface {
	Note(store.Entry) error
	Add(spec.Record) error
}

// Limits bound an experiment. For each cap, zero means none.
type Limits struct {
	Jobs int
	// Budget and MaxTrials include what earlier commands spent on the same run.
	Budget    float64
	MaxTrials int
	// TrialBudget fixes the cap on one trial. If it is 0, the cap follows from the costs seen so far.
	TrialBudget float64
	MaxTime     time.Duration
	Retries     int
	// NoWait stops at a subscription's usage limit instead of waiting for its reset.
	NoWait bool
	// Judged means that trials may ask a judge, which then gets a part of each trial's money.
	Judged bool `json:",omitempty"`
	// OnlyBudget means that Budget is the user's only limit. The experiment then stops if it cannot count the agent's
	// cost.
	OnlyBudget bool `json:",omitempty"`
	// AllowOverage goes on when a subscription bills for usage beyond its allowance.
	AllowOverage bool `json:",omitempty"`
}

// An Experiment is a strategy with the means to run its trials.
type Experiment struct {
	Strategy spec.Strategy
	// Adaptive means that the strategy is an ablation's search, whose verdicts depend on every outcome. A trial is then retried
	// only if the agent cannot have caused the error, and never after the strategy has observed the trial.
	Adaptive bool
	// Distributed means that attempts run on many machines. A retry may then reach a machine with a valid key or free disk
	// space.
	Distributed bool
	Limits
	Journal Journal
	// History holds the trials that the run already has; see ReadHistory.
	History *History

	// Spec turns an order, which is the strategy's request for a trial, into the trial's full specification.
	// Spec is called only between calls of the strategy.
	Spec func(spec.Order) spec.Spec
	// Reuse, if set, may return the record of an earlier trial to use instead of running this trial.
	Reuse func(spec.Spec) (spec.Record, bool, error)
	// Attempt runs a trial once. Run uses Attempt, and RunIn does not. worker is a number from 0 to Jobs-1, and concurrent
	// calls have different numbers. A record that has attempts counts even if the error is not nil.
	Attempt func(ctx context.Context, worker int, s spec.Spec) (spec.Record, error)
	// Capped reports whether a harness stops at a Spec's CostCap.
	Capped func(harness string) bool

	// ShouldYield, if set, is called before each new trial. Once it returns true no new trial starts, the trials already
	// begun are finished with their retries, and the experiment returns ErrYielded.
	ShouldYield func() bool
	// Started is the time from which MaxTime counts. The zero time means now.
	Started time.Time

	// Progress is called for every trial that ends. Say is called with a message for every wait.
	Progress func(Status)
	Say      func(string)
}

// A Status is how far an experiment has come.
type Status struct {
	// Record is the trial that has just ended.
	Record spec.Record
	// Done counts the trials that have ended. Fresh counts those that this command ran, during Elapsed.
	Done, Fresh int
	Elapsed     time.Duration
	// Spent is nil while no cost is known.
	Spent *float64
}

// A task is a trial that has no record yet.
type task struct {
	spec spec.Spec
	// record holds the attempts so far, all of which failed.
	record   spec.Record
	retries  int
	serial   int     // the number of its latest start; see store.Entry
	reserved float64 // the dollars reserved while it runs
}

// ErrYielded is returned when ShouldYield ended the experiment and nothing else stopped it.
var ErrYielded = errors.New("enough for now")

// A runner is the state of one call of RunIn.
type runner struct {
	Experiment
	venue    Venue
	keeper   budgetKeeper
	failures failureState

	running map[int]*task
	// waiting holds the tasks to start next, in order. None starts before notBefore.
	waiting   []*task
	notBefore time.Time

	done, fresh int // as in Status
	paid        int // the trials that count towards MaxTrials
	// asked holds the ids of the trials whose outcomes the strategy has not had yet, in the order of issue. A shard's ids
	// have gaps.
	asked []int
	// early holds the outcomes of trials that finished out of order, until every earlier trial has finished too.
	early map[int]spec.Observation
	// noNewTrials is why no new trial may start, or nil. Retries may still start.
	noNewTrials error
	// stop is why no attempt at all may start, or nil.
	stop error
	// overage is set once a subscription has billed extra usage without AllowOverage. It stops the run only if more trials
	// would start.
	overage error
}

// RunIn runs the experiment in a venue: this machine or a fleet. It returns nil if the strategy finished, and otherwise the reason for
// stopping. When a limit is reached, running trials finish: cutting them off would drop the slow trials, which fail
// more often.
//
// RunIn starts no goroutine and reads no clock, so the same answers from the venue always give the same run.
func (e Experiment) RunIn(v Venue) error {
	r := &runner{Experiment: e, venue: v, running: map[int]*task{}, early: map[int]spec.Observation{}}
	r.keeper = newBudgetKeeper(e.Limits, e.History)
	r.paid = e.History.paid
	if r.Started.IsZero() {
		r.Started = v.Now()
	}
	for {
		r.startTasks()
		if len(r.running) == 0 && (r.stop != nil || len(r.waiting) == 0) {
			return r.close()
		}
		// If a task is held back only by a pause, wake when the pause ends. Otherwise wait for an attempt to finish.
		var wake time.Time
		if r.stop == nil && len(r.waiting) > 0 && len(r.running) < e.Jobs {
			wake = r.notBefore
		}
		f, ok := v.Wait(wake)
		if ok {
			r.finish(f)
		} else {
			r.halt(v.Err())
		}
	}
}

// startTasks starts tasks until every job is busy or no more can start now.
func (r *runner) startTasks() {
	for r.stop == nil && len(r.running) < r.Jobs {
		if !r.queueNext() {
			return
		}
		if !r.start() {
			return
		}
	}
}

// halt records a reason to stop. The first reason wins, and nil is ignored.
func (r *runner) halt(reason error) {
	if r.stop == nil {
		r.stop = reason
	}
}

// queueNext takes orders from the strategy until one needs an attempt, and reports whether a task is waiting to start.
// Orders that the history or an earlier run can answer are answered at once.
func (r *runner) queueNext() bool {
	for len(r.waiting) == 0 && r.stop == nil && r.noNewTrials == nil {
		order, ok := r.Strategy.Next()
		if !ok {
			return false
		}
		r.asked = append(r.asked, order.ID)
		if seen, ok := r.History.seen[order.ID]; ok {
			r.done++
			r.observe(order.ID, seen)
			continue
		}
		if r.ShouldYield != nil && r.ShouldYield() {
			r.noNewTrials = ErrYielded
			return false
		}
		t := &task{spec: r.Spec(order)}
		// This trial was running when keepcut was killed. A search records it as an error, and does not run it again.
		if r.Adaptive && r.History.lost[order.ID] {
			r.record(lostRecord(t.spec))
			continue
		}
		reused := r.reuse(t.spec)
		if reused || r.venue.Err() != nil {
			r.halt(r.venue.Err())
			continue
		}
		if r.MaxTrials > 0 && r.paid >= r.MaxTrials {
			r.noNewTrials = fmt.Errorf("reached --max-trials %d", r.MaxTrials)
			return false
		}
		r.paid++
		r.waiting = append(r.waiting, t)
	}
	return len(r.waiting) > 0 && r.stop == nil
}

// reuse records an earlier trial in place of s, and reports whether there was such a trial.
func (r *runner) reuse(s spec.Spec) bool {
	if r.Reuse == nil || s.Fresh {
		return false
	}
	record, ok, err := r.Reuse(s)
	r.halt(err)
	if ok && err == nil {
		r.record(record)
	}
	return ok
}

// start starts the first waiting task, and reports whether it could.
func (r *runner) start() bool {
	t := r.waiting[0]
	now := r.venue.Now()
	if !now.Before(r.notBefore) {
		r.notBefore = time.Time{}
	}
	deadline := r.Started.Add(r.MaxTime)
	if r.MaxTime > 0 && (now.After(deadline) || r.notBefore.After(deadline)) {
		r.halt(fmt.Errorf("reached --max-time %s", r.MaxTime))
	}
	r.halt(r.overage)
	r.halt(r.venue.Err())
	if r.stop != nil || !r.notBefore.IsZero() {
		return false
	}
	entry, ok, err := r.keeper.admit(t, r.Capped(t.spec.Harness))
	if ok {
		err = r.note(entry)
	}
	r.halt(err)
	if !ok || err != nil {
		return false
	}
	t.serial = r.keeper.ledger.Starts
	r.waiting = r.waiting[1:]
	r.running[t.spec.ID] = t
	r.venue.Start(t.spec)
	return true
}

// note adds an entry to the ledger and to the journal.
func (r *runner) note(e store.Entry) error {
	e.Schema = spec.Schema
	r.keeper.ledger.Add(e)
	return r.Journal.Note(e)
}

// finish handles an attempt that has ended: its trial is recorded, queued for a retry or dropped.
func (r *runner) finish(f Finished) {
	t := r.running[f.ID]
	delete(r.running, f.ID)
	r.halt(f.Err)
	// A record with no attempts means that the attempt was never made. Otherwise, add the attempt to the task's earlier ones.
	last := spec.Attempt{Unstarted: true}
	if len(f.Record.Attempts) > 0 {
		last = f.Record.Last()
		earlier := t.record.Attempts
		t.record = f.Record
		t.record.Attempts = slices.Concat(earlier, []spec.Attempt{last})
		t.record.Serial = t.serial
	}
	r.keeper.release(t, last)
	end := store.Entry{Schema: spec.Schema, ID: t.spec.ID, Ended: &last}
	r.keeper.ledger.Add(end)
	// The record goes to disk before the attempt's end: a kill between the two then loses nothing.
	next := retry
	if len(f.Record.Attempts) > 0 {
		next = r.decide(t)
	}
	switch next {
	case keep:
		r.record(t.record)
	case retry:
		r.waiting = append([]*task{t}, r.waiting...)
	case drop:
	}
	r.halt(r.Journal.Note(end))
}

// record stores a finished trial, and tells the strategy and the progress display.
func (r *runner) record(record spec.Record) {
	if err := r.Journal.Add(record); err != nil {
		r.halt(err)
		return
	}
	r.observe(record.ID, record.Observation())
	r.done++
	if record.Origin == "" {
		r.fresh++
	}
	status := Status{Record: record, Done: r.done, Fresh: r.fresh, Elapsed: r.venue.Now().Sub(r.Started)}
	if r.keeper.ledger.Priced > 0 {
		status.Spent = new(r.keeper.ledger.Spent())
	}
	r.Progress(status)
}

// observe passes outcomes to the strategy in the order in which it asked for them.
func (r *runner) observe(id int, o spec.Observation) {
	r.early[id] = o
	for len(r.asked) > 0 {
		o, ok := r.early[r.asked[0]]
		if !ok {
			return
		}
		delete(r.early, r.asked[0])
		r.asked = r.asked[1:]
		r.Strategy.Observe(o)
	}
}

// close records the trials that were waiting for a retry, so that the user sees their errors, and returns why the
// experiment ended. An adaptive run leaves those trials unrecorded, because a recorded outcome is final for a search.
func (r *runner) close() error {
	for _, t := range r.waiting {
		if len(t.record.Attempts) > 0 && !r.Adaptive {
			r.record(t.record)
		}
	}
	stop := cmp.Or(r.stop, r.overage)
	if stop != nil && errors.Is(r.noNewTrials, ErrYielded) {
		return stop
	}
	return errors.Join(r.stop, r.noNewTrials)
}
