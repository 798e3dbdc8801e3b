// Package experiment runs a strategy: it starts the trials that the strategy
// asks for, as many at once as it may and within the caps, tries again after an
// outage, and journals every step so that a run can go on after any ending.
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
	// Budget and MaxTrials count what earlier commands spent on the run too.
	Budget    float64
	MaxTrials int
	// TrialBudget fixes the cap on one trial; with 0 it follows from the costs seen.
	TrialBudget float64
	MaxTime     time.Duration
	Retries     int
	// NoWait stops at a subscription's usage limit instead of waiting for its reset.
	NoWait bool
	// Judged means that trials may ask a judge, which then gets a part of each trial's money.
	Judged bool `json:",omitempty"`
	// OnlyBudget means that the user was promised Budget, and has no other cap. The experiment stops if it cannot count the agent's cost.
	OnlyBudget bool `json:",omitempty"`
	// AllowOverage goes on when a subscription bills for usage beyond its allowance.
	AllowOverage bool `json:",omitempty"`
}

// An Experiment is a strategy with the means to run its trials.
type Experiment struct {
	Strategy spec.Strategy
	// Adaptive means that the strategy's claims rest on each outcome, so a trial is
	// run again only if the agent cannot have caused its loss, and never once observed.
	Adaptive bool
	// Scattered means that attempts run on many machines, so that a retry may find a good key, or room on the disk.
	Scattered bool
	Limits
	Journal Journal
	// History is what the run holds already; see Recall.
	History *History

	// Spec turns an order into a trial. It is called only between calls of the strategy.
	Spec func(spec.Order) spec.Spec
	// Reuse, if set, may return an earlier trial to stand in for one.
	Reuse func(spec.Spec) (spec.Record, bool, error)
	// Attempt, for Run, runs a trial once. No two calls at a time have the same worker,
	// which is below Jobs. With an error, a record that has attempts still counts.
	Attempt func(ctx context.Context, worker int, s spec.Spec) (spec.Record, error)
	// Capped reports whether a harness stops at a Spec's CostCap.
	Capped func(harness string) bool

	// Enough, if set, is asked before each new trial. After a yes those in hand are finished, retries and all.
	Enough func() bool
	// Started is what MaxTime counts from; zero is now.
	Started time.Time

	// Progress is told of every trial that ends, and Say of every wait.
	Progress func(Status)
	Say      func(string)
}

// A Status is how far an experiment has come.
type Status struct {
	// Record is the trial that has just ended.
	Record spec.Record
	// Done counts the trials that have ended, and Fresh those of them that took the time Elapsed.
	Done, Fresh int
	Elapsed     time.Duration
	// Spent is nil while no cost is known.
	Spent *float64
}

// A task is a trial that has no record yet.
type task struct {
	spec spec.Spec
	// record is of the attempts so far, all of which failed.
	record  spec.Record
	retries int
	serial  int     // of its last start; see store.Entry
	held    float64 // of the budget, while it runs
}

// ErrEnough is why an experiment ends when its Enough says so, and nothing else has stopped it.
var ErrEnough = errors.New("enough for now")

type runner struct {
	Experiment
	venue   Venue
	purse   purse
	trouble trouble

	running map[int]*task
	// waiting are to start next, in order, but not before notBefore.
	waiting   []*task
	notBefore time.Time

	done, fresh, paid int
	// asked holds the trials that the strategy has had no outcome of, in its order. A shard's ids have gaps.
	asked []int
	// early holds outcomes that wait for those of earlier trials.
	early map[int]spec.Observation
	// full means that no new trial may start, and stop that no attempt may.
	full, stop error
	// overage is set once a subscription has billed unasked. It stops the run only if there is more to start.
	overage error
}

// RunIn runs the experiment. It returns nil if the strategy came to its end, and
// otherwise the reason why not. At a cap, running trials finish: cutting them
// off would drop the slow ones, which fail more often.
//
// It starts no goroutine and reads no clock, so the same answers from the venue always give the same run.
func (e Experiment) RunIn(v Venue) error {
	r := &runner{Experiment: e, venue: v, running: map[int]*task{}, early: map[int]spec.Observation{}}
	r.purse = newPurse(e.Limits, e.History)
	r.paid = e.History.paid
	if r.Started.IsZero() {
		r.Started = v.Now()
	}
	for {
		for r.stop == nil && len(r.running) < e.Jobs && r.next() && r.start() {
		}
		if len(r.running) == 0 && (r.stop != nil || len(r.waiting) == 0) {
			return r.close()
		}
		var wake time.Time
		if r.stop == nil && len(r.waiting) > 0 && len(r.running) < e.Jobs {
			wake = r.notBefore
		}
		if f, ok := v.Wait(wake); ok {
			r.finish(f)
		} else {
			r.halt(v.Err())
		}
	}
}

// halt keeps the first reason to stop.
func (r *runner) halt(reason error) {
	if r.stop == nil {
		r.stop = reason
	}
}

// next reports whether a task is waiting, after passing over the orders that need no trial.
func (r *runner) next() bool {
	for len(r.waiting) == 0 && r.stop == nil && r.full == nil {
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
		if r.Enough != nil && r.Enough() {
			r.full = ErrEnough
			return false
		}
		t := &task{spec: r.Spec(order)}
		if r.Adaptive && r.History.lost[order.ID] {
			r.record(lostRecord(t.spec))
			continue
		}
		if r.reuse(t.spec) || r.venue.Err() != nil {
			r.halt(r.venue.Err())
			continue
		}
		if r.MaxTrials > 0 && r.paid >= r.MaxTrials {
			r.full = fmt.Errorf("reached --max-trials %d", r.MaxTrials)
			return false
		}
		r.paid++
		r.waiting = append(r.waiting, t)
	}
	return len(r.waiting) > 0 && r.stop == nil
}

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
	t, now := r.waiting[0], r.venue.Now()
	if !now.Before(r.notBefore) {
		r.notBefore = time.Time{}
	}
	if deadline := r.Started.Add(r.MaxTime); r.MaxTime > 0 && (now.After(deadline) || r.notBefore.After(deadline)) {
		r.halt(fmt.Errorf("reached --max-time %s", r.MaxTime))
	}
	r.halt(r.overage)
	r.halt(r.venue.Err())
	if r.stop != nil || !r.notBefore.IsZero() {
		return false
	}
	entry, ok, err := r.purse.admit(t, r.Capped(t.spec.Harness))
	if ok {
		err = r.note(entry)
	}
	r.halt(err)
	if !ok || err != nil {
		return false
	}
	t.serial = r.purse.ledger.Starts
	r.waiting = r.waiting[1:]
	r.running[t.spec.ID] = t
	r.venue.Start(t.spec)
	return true
}

func (r *runner) note(e store.Entry) error {
	e.Schema = spec.Schema
	r.purse.ledger.Add(e)
	return r.Journal.Note(e)
}

func (r *runner) finish(f Finished) {
	t := r.running[f.ID]
	delete(r.running, f.ID)
	r.halt(f.Err)
	last := spec.Attempt{Unstarted: true}
	if len(f.Record.Attempts) > 0 {
		last = f.Record.Last()
		earlier := t.record.Attempts
		t.record = f.Record
		t.record.Attempts = slices.Concat(earlier, []spec.Attempt{last})
		t.record.Serial = t.serial
	}
	r.purse.release(t, last)
	end := store.Entry{Schema: spec.Schema, ID: t.spec.ID, Ended: &last}
	r.purse.ledger.Add(end)
	// The record goes to disk before the attempt's end: a kill between the two then loses nothing.
	next := retry
	if len(f.Record.Attempts) > 0 {
		next = r.judge(t)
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
	if r.purse.ledger.Priced > 0 {
		status.Spent = new(r.purse.ledger.Spent())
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

// close records the trials that were waiting for another attempt, so that their
// errors are seen. A search leaves them open instead: an outcome there is final.
func (r *runner) close() error {
	for _, t := range r.waiting {
		if len(t.record.Attempts) > 0 && !r.Adaptive {
			r.record(t.record)
		}
	}
	if stop := cmp.Or(r.stop, r.overage); stop != nil && errors.Is(r.full, ErrEnough) {
		return stop
	}
	return errors.Join(r.stop, r.full)
}
