package experiment

import (
	"context"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Venue runs an experiment's attempts and supplies its clock. It is either this machine or a fleet.
type Venue interface {
	// Start begins an attempt at a trial.
	Start(spec.Spec)
	// Wait blocks until an attempt ends, and returns that attempt and true. It returns false in two cases: when the time
	// until has come (or somewhat earlier), and once when Err first becomes non-nil. A zero until means no time limit.
	Wait(until time.Time) (Finished, bool)
	Now() time.Time
	// Err returns why the experiment must stop, or nil. The venue itself stops the attempts.
	Err() error
}

// Finished is an attempt that has ended. A Record that has attempts counts even if Err is set. A Record with no
// attempts means that the attempt was not made, and the trial is queued again.
type Finished struct {
	ID     int
	Record spec.Record
	Err    error
}

// Run is RunIn on this machine, with the experiment's Attempt.
func (e Experiment) Run(ctx context.Context) error {
	l := &local{ctx: ctx, interrupted: ctx.Done(), attempt: e.Attempt, results: make(chan workerResult)}
	for worker := e.Jobs - 1; worker >= 0; worker-- {
		l.idle = append(l.idle, worker)
	}
	return e.RunIn(l)
}

// local is the Venue of this machine. It runs each attempt in a goroutine.
type local struct {
	ctx         context.Context
	interrupted <-chan struct{}
	attempt     func(ctx context.Context, worker int, s spec.Spec) (spec.Record, error)
	idle        []int
	results     chan workerResult
}

// A workerResult is a finished attempt, with the worker that is now idle.
type workerResult struct {
	Finished
	worker int
}

func (l *local) Start(s spec.Spec) {
	worker := l.idle[len(l.idle)-1]
	l.idle = l.idle[:len(l.idle)-1]
	go func() {
		record, err := l.attempt(l.ctx, worker, s)
		l.results <- workerResult{Finished: Finished{ID: s.ID, Record: record, Err: err}, worker: worker}
	}()
}

func (l *local) Wait(until time.Time) (Finished, bool) {
	var wake <-chan time.Time
	if !until.IsZero() {
		// A sleeping laptop stops timers but not the provider's clock, so wake at least once a minute.
		wake = time.After(min(time.Until(until), time.Minute))
	}
	select {
	case r := <-l.results:
		l.idle = append(l.idle, r.worker)
		return r.Finished, true
	case <-wake:
	case <-l.interrupted:
		l.interrupted = nil // a nil channel blocks for ever, so the interruption is reported only once
	}
	return Finished{}, false
}

func (*local) Now() time.Time { return time.Now() }

func (l *local) Err() error { return context.Cause(l.ctx) }
