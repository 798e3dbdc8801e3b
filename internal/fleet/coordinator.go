package fleet

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A coordinator lets the experiment's runner work inside a Temporal workflow. As the experiment.Venue, it runs each attempt
// as an activity on some worker. As the experiment.Journal, it sends the run's records to the depot, the fleet's shared storage.
type coordinator struct {
	workflowInput
	ctx, uncancellable workflow.Context
	search             *ablate.Search

	// ready holds the finished attempts that Wait has not yet returned.
	ready []finished
	// cancelReported is true once Wait has returned because of the cancellation.
	cancelReported bool
	// keys holds the depot keys of each unfinished trial's attempts, by trial id.
	// Error messages are kept out of Temporal: quotes maps a message's placeholder to the key of the attempt with the real text.
	keys   map[int][]string
	quotes map[string]string
	// lastKey is the key of the attempt that Wait returned last.
	lastKey string

	// lines holds the journal lines that have not been sent yet, and writing is true while a segment is being written.
	lines   []line
	writing bool
	status  runProgress
}

type finished struct {
	experiment.Finished
	key string
}

func (c *coordinator) Now() time.Time { return workflow.Now(c.ctx).UTC() }

func (c *coordinator) Err() error {
	if c.ctx.Err() != nil {
		return errCancelled
	}
	return nil
}

// Start schedules an attempt. Temporal may deliver the activity any number of times at no cost, because a worker never starts an
// attempt that another worker has begun. Only the runner decides on retries that cost money.
func (c *coordinator) Start(s spec.Spec) {
	a := trialInput{runRef: c.runRef, Order: s.Order, CostCap: s.CostCap, JudgeCap: s.JudgeCap}
	if c.search != nil {
		a.Kept = packBits(c.search.Kept(s.Arm))
	}
	if c.Limits.MaxTime > 0 {
		a.Deadline = c.Started.Add(c.Limits.MaxTime)
	}
	future := workflow.ExecuteActivity(workflow.WithActivityOptions(c.ctx, workflow.ActivityOptions{
		TaskQueue: trialQueue(workflow.GetInfo(c.ctx).TaskQueueName), WaitForCancellation: true,
		StartToCloseTimeout: 7 * 24 * time.Hour, HeartbeatTimeout: c.Silence,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 500 * time.Millisecond, BackoffCoefficient: 1.2, MaximumInterval: 10 * time.Second},
	}), trialName, a)
	workflow.Go(c.uncancellable, func(ctx workflow.Context) {
		var summary attemptSummary
		result := experiment.Finished{ID: s.ID}
		err := future.Get(ctx, &summary)
		// The activity failed, but an earlier delivery may have begun the attempt without the server knowing. Ask the depot.
		if unanswered, ok := errors.AsType[*temporal.ActivityError](err); ok {
			lookup := c.startDepotActivity(ctx, lookupName, lookupInput{c.runRef, unanswered.ActivityID()})
			if err := lookup.Get(ctx, &summary); err != nil {
				panic(err) // unexpected, as the activity is retried for ever; a panic leaves the workflow open for inspection
			}
		}
		refusal, refused := errors.AsType[*temporal.ApplicationError](err)
		switch {
		case summary.Failed:
			result.Err = errors.New("a worker could not store a trial's evidence")
		case c.Err() != nil: // the cancellation is the reason, whatever a worker reported
		case refused:
			result.Err = errors.New(refusal.Message())
		default:
			result.Err = err
		}
		workerLost := summary.Attempt.End == trace.Crashed && summary.Key == ""
		if workerLost && c.Err() != nil {
			summary.Attempt.End = trace.Interrupted
		}
		if summary.Outcome != "" {
			result.Record = spec.Record{
				Schema:   spec.Schema,
				Order:    s.Order,
				Outcome:  summary.Outcome,
				Findings: summary.Findings,
				Rules:    summary.Rules,
				Attempts: []spec.Attempt{summary.Attempt},
			}
		}
		c.ready = append(c.ready, finished{result, summary.Key})
	})
}

// startDepotActivity starts an activity that needs only the depot. The activity is retried for ever.
func (c *coordinator) startDepotActivity(ctx workflow.Context, name string, input any) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: c.Silence, RetryPolicy: &temporal.RetryPolicy{MaximumInterval: 10 * time.Second},
	}), name, input)
}

// lost returns the summary of an attempt whose worker died. The cost is unknown, and the agent may have caused the death.
func lost() attemptSummary {
	crash := trace.Summary{End: trace.Crashed, Message: "its worker was lost"}
	return attemptSummary{Outcome: spec.Error, Attempt: spec.Attempt{Summary: crash}}
}

// Wait returns the next finished attempt. It returns false when until passes, and once when the run is cancelled.
func (c *coordinator) Wait(until time.Time) (experiment.Finished, bool) {
	hasNews := func() bool { return len(c.ready) > 0 || c.Err() != nil && !c.cancelReported }
	if until.IsZero() {
		_ = workflow.Await(c.uncancellable, hasNews) // nothing cancels that context
	} else {
		_, _ = workflow.AwaitWithTimeout(c.uncancellable, max(until.Sub(c.Now()), time.Millisecond), hasNews)
	}
	if len(c.ready) == 0 {
		c.cancelReported = c.Err() != nil
		return experiment.Finished{}, false
	}
	result := c.ready[0]
	c.ready = c.ready[1:]
	if len(result.Record.Attempts) > 0 {
		c.keys[result.ID] = append(c.keys[result.ID], result.key)
	}
	if result.key != "" && result.Record.Last().Message != "" {
		c.quotes[result.Record.Last().Message] = result.key
	}
	c.lastKey = result.key
	return result.Finished, true
}

// packBits packs booleans eight to a byte. unpackBits returns the first n of them.
func packBits(marks []bool) []byte {
	packed := make([]byte, (len(marks)+7)/8)
	for i, marked := range marks {
		if marked {
			packed[i/8] |= 1 << (i % 8)
		}
	}
	return packed
}

func unpackBits(packed []byte, n int) []bool {
	all := make([]bool, n)
	for i := range all {
		all[i] = packed[i/8]&(1<<(i%8)) != 0
	}
	return all
}
