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
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// The registered names of the workflow and its activities. Stored histories hold these
// names, and the field names of the inputs and results below.
const (
	workflowName = "keepcut"
	trialName    = "trial"
	journalName  = "journal"
	lookupName   = "inquest"
)

// trialQueue returns the task queue for trials. Trials have a separate queue so that a journal write never waits behind a trial.
func trialQueue(queue string) string { return queue + "/trials" }

// A runRef identifies a run and its parcel.
type runRef struct {
	Run    string
	Inputs spec.Digest
}

// A workflowInput is the input of one workflow. A history may hold only 51,200 events, so a long run is a chain
// of workflows, each of which passes an updated workflowInput to the next.
type workflowInput struct {
	runRef
	// Plan has only the fields that the strategy needs. Problem is set only for an ablation.
	Plan    spec.Plan
	Problem *ablate.Problem `json:",omitempty"`
	Limits  experiment.Limits
	// Capped names the harnesses that can stop a trial at a cost limit.
	Capped map[string]bool
	// Silence is the heartbeat timeout, after which a silent worker's trial counts as lost.
	Silence time.Duration
	// Events is the history length after which this workflow starts no new trial.
	Events int

	Started time.Time
	History *experiment.History
	// Segment is the number of the next segment to write.
	Segment int
}

// A trialInput is the input of the trial activity, which makes one attempt.
type trialInput struct {
	runRef
	Order    spec.Order
	CostCap  float64 `json:",omitempty"`
	JudgeCap float64 `json:",omitempty"`
	// Kept has one bit for each unit of an ablation, set if the trial's arm keeps the unit.
	Kept []byte `json:",omitempty"`
	// Deadline is the latest time, by the server's clock, at which the attempt may start. Zero means no deadline.
	Deadline time.Time `json:",omitzero"`
}

// A lookupInput is the input of lookUpAttempt. Activity is the id of the trial activity that returned no result.
type lookupInput struct {
	runRef
	Activity string
}

// An attemptSummary holds the parts of an attempt that the runner's decisions depend on. It is zero if the attempt was not made.
type attemptSummary struct {
	// Key is the depot key of the full attempt. It is "" if the worker was lost.
	Key     string
	Outcome spec.Outcome
	Attempt spec.Attempt
	// Findings has each grader's name, outcome and votes. It is set only for a judged trial, or an ablation's trial that did not pass.
	Findings []spec.Finding `json:",omitempty"`
	// Failed is true if some of the attempt's evidence could not be stored.
	Failed bool `json:",omitempty"`
}

// A journalInput is the input of the journal activity, which writes one segment.
type journalInput struct {
	runRef
	Number  int
	Segment segment
	// Quotes maps each placeholder in the segment's text to the key of the attempt that has the original message.
	Quotes map[string]string `json:",omitempty"`
	// History is sent only with an ablation's last segment, so that the worker can compute the verdicts.
	History *experiment.History `json:",omitempty"`
}

var errCancelled = errors.New("it was cancelled")

// runWorkflow is the workflow. It runs the experiment until the experiment ends or the history is long enough to need a new workflow.
func runWorkflow(ctx workflow.Context, in workflowInput) error {
	c := &coordinator{
		workflowInput: in,
		ctx:           ctx,
		keys:          map[int][]string{},
		quotes:        map[string]string{},
		status:        runProgress{Planned: in.Plan.Trials(), Rehearsed: in.Plan.Rehearsed},
	}
	// Trials that were paid for must reach the journal even after a cancellation.
	c.uncancellable, _ = workflow.NewDisconnectedContext(ctx)
	if c.Started.IsZero() {
		c.Started = workflow.GetInfo(ctx).WorkflowStartTime // not Now: the workflow may have waited a long time for a worker
	}
	c.status.Done = in.History.Done()
	if in.History.Ledger.Priced > 0 {
		c.status.Spent = new(in.History.Ledger.Spent())
	}
	e := experiment.Experiment{
		Strategy: matrix.New(in.Plan), Adaptive: in.Problem != nil, Distributed: true,
		Limits: in.Limits, Journal: c, History: in.History, Started: c.Started,
		Spec:        func(o spec.Order) spec.Spec { return spec.Spec{Order: o} },
		Capped:      func(harness string) bool { return in.Capped[harness] },
		ShouldYield: func() bool { return workflow.GetInfo(ctx).GetCurrentHistoryLength() > in.Events },
		Progress:    c.progress,
		Say:         func(text string) { c.lines = append(c.lines, line{Say: text}) },
	}
	if in.Problem != nil {
		c.search = ablate.New(*in.Problem)
		e.Strategy = c.search
	}
	workflow.Go(c.uncancellable, c.writeSegments)
	stopped := e.RunIn(c)
	if err := workflow.Await(c.uncancellable, func() bool { return len(c.lines) == 0 && !c.writing }); err != nil {
		return err
	}
	if errors.Is(stopped, experiment.ErrYielded) {
		stopped = c.Err()
		if stopped == nil {
			return workflow.NewContinueAsNewError(ctx, workflowName, c.workflowInput)
		}
	}
	end := &ending{}
	if stopped != nil {
		end.Stopped = stopped.Error()
	}
	return c.write(c.uncancellable, segment{End: end})
}

// A coordinator implements experiment.Venue and experiment.Journal inside a workflow.
type coordinator struct {
	workflowInput
	ctx, uncancellable workflow.Context
	search             *ablate.Search

	// ready holds the finished attempts that Wait has not yet returned.
	ready []finished
	// cancelReported is true once Wait has returned because of the cancellation.
	cancelReported bool
	// keys holds the depot keys of each unfinished trial's attempts, by trial id. quotes is as in journalInput.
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
				panic(err) // see writeSegments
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
	news := func() bool { return len(c.ready) > 0 || c.Err() != nil && !c.cancelReported }
	if until.IsZero() {
		_ = workflow.Await(c.uncancellable, news) // nothing cancels that context
	} else {
		_, _ = workflow.AwaitWithTimeout(c.uncancellable, max(until.Sub(c.Now()), time.Millisecond), news)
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
