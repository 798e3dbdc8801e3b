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

// The names of the workflow and its activities.
const (
	workflowName = "keepcut"
	trialName    = "trial"
	journalName  = "journal"
	lookupName   = "inquest"
)

// trialQueue returns the queue for trials. They have their own, so that no journal waits behind one.
func trialQueue(queue string) string { return queue + "/trials" }

// A ticket names a run and its inputs.
type runRef struct {
	Run    string
	Inputs spec.Digest
}

// A leg is the input of one workflow. A long run is a chain of them, since a history may hold only 51,200 events.
type workflowInput struct {
	runRef
	// Plan has only what its strategy needs. Problem is nil unless that is a search.
	Plan    spec.Plan
	Problem *ablate.Problem `json:",omitempty"`
	Limits  experiment.Limits
	// Capped names the harnesses that stop at a cost.
	Capped map[string]bool
	// Silence is how long a worker may go unheard before its trial counts as lost.
	Silence time.Duration
	// Events is the length of history after which no new trial starts.
	Events int

	Started time.Time
	History *experiment.History
	// Segment is the number of the next one.
	Segment int
}

// An assignment asks for one attempt.
type trialInput struct {
	runRef
	Order    spec.Order
	CostCap  float64 `json:",omitempty"`
	JudgeCap float64 `json:",omitempty"`
	// Kept has a bit for each unit of a search.
	Kept []byte `json:",omitempty"`
	// Deadline, unless it is zero, is when it becomes too late to start, by the server's clock.
	Deadline time.Time `json:",omitzero"`
}

// An inquiry asks what became of an assignment to which no worker gave an answer.
type lookupInput struct {
	runRef
	Activity string
}

// An outline is as much of an attempt as the runner decides by. It is zero if the attempt was not made.
type attemptSummary struct {
	// Key names the whole of it in the depot. It is "" if the worker was lost.
	Key     string
	Outcome spec.Outcome
	Attempt spec.Attempt
	// Findings has each grader's name, outcome and votes, for a search's trial that did not pass and for a trial that was judged.
	Findings []spec.Finding `json:",omitempty"`
	// Failed means that its evidence could not all be stored.
	Failed bool `json:",omitempty"`
}

// A dispatch asks for a segment to be written.
type journalInput struct {
	runRef
	Number  int
	Segment segment
	// Quotes are the keys of the attempts whose messages its text refers to, by reference.
	Quotes map[string]string `json:",omitempty"`
	// History goes with the last segment of a search, which gets its verdicts.
	History *experiment.History `json:",omitempty"`
}

var errCancelled = errors.New("it was cancelled")

// conduct is the workflow.
func runWorkflow(ctx workflow.Context, in workflowInput) error {
	c := &coordinator{
		workflowInput: in,
		ctx:           ctx,
		keys:          map[int][]string{},
		quotes:        map[string]string{},
		status:        runProgress{Planned: in.Plan.Trials(), Rehearsed: in.Plan.Rehearsed},
	}
	// What was paid for is journalled even after a cancellation.
	c.uncancellable, _ = workflow.NewDisconnectedContext(ctx)
	if c.Started.IsZero() {
		c.Started = workflow.GetInfo(ctx).WorkflowStartTime // there may have been no worker for long
	}
	c.status.Done = in.History.Done()
	if in.History.Ledger.Priced > 0 {
		c.status.Spent = new(in.History.Ledger.Spent())
	}
	e := experiment.Experiment{
		Strategy: matrix.New(in.Plan), Adaptive: in.Problem != nil, Distributed: true,
		Limits: in.Limits, Journal: c, History: in.History, Started: c.Started,
		Spec: func(o spec.Order) spec.Spec { return spec.Spec{Order: o} }, Capped: func(harness string) bool { return in.Capped[harness] },
		ShouldYield: func() bool { return workflow.GetInfo(ctx).GetCurrentHistoryLength() > in.Events },
		Progress:    c.progress, Say: func(text string) { c.lines = append(c.lines, line{Say: text}) },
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

// A conductor is the venue and the journal of an experiment that runs as a workflow.
type coordinator struct {
	workflowInput
	ctx, uncancellable workflow.Context
	search             *ablate.Search

	ready []finished
	// heeded means that Wait has told of the cancellation.
	cancelReported bool
	// keys holds those of each open trial's attempts, and quotes those of messages.
	keys   map[int][]string
	quotes map[string]string
	// last is the key of the attempt that Wait returned last.
	last string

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

// Start schedules an attempt. Temporal may deliver it any number of times, which costs
// nothing: a worker never starts an attempt that another has begun. Paid retries are the runner's.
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
		var o attemptSummary
		f := experiment.Finished{ID: s.ID}
		err := future.Get(ctx, &o)
		// An earlier delivery may have begun the attempt, and the server does not know.
		if unanswered, ok := errors.AsType[*temporal.ActivityError](err); ok {
			if err := c.startDepotActivity(ctx, lookupName, lookupInput{c.runRef, unanswered.ActivityID()}).Get(ctx, &o); err != nil {
				panic(err) // as in scribe
			}
		}
		switch refusal, refused := errors.AsType[*temporal.ApplicationError](err); {
		case o.Failed:
			f.Err = errors.New("a worker could not store a trial's evidence")
		case c.Err() != nil: // that is the reason, whatever a worker said
		case refused:
			f.Err = errors.New(refusal.Message())
		default:
			f.Err = err
		}
		if o.Attempt.End == trace.Crashed && o.Key == "" && c.Err() != nil {
			o.Attempt.End = trace.Interrupted
		}
		if o.Outcome != "" {
			f.Record = spec.Record{
				Schema:   spec.Schema,
				Order:    s.Order,
				Outcome:  o.Outcome,
				Findings: o.Findings,
				Attempts: []spec.Attempt{o.Attempt},
			}
		}
		c.ready = append(c.ready, finished{f, o.Key})
	})
}

// chore starts an activity that needs only the depot, and is retried for ever.
func (c *coordinator) startDepotActivity(ctx workflow.Context, name string, input any) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: c.Silence, RetryPolicy: &temporal.RetryPolicy{MaximumInterval: 10 * time.Second},
	}), name, input)
}

// lost stands for an attempt whose worker died. It may have cost anything, and the agent may be the cause.
func lost() attemptSummary {
	return attemptSummary{Outcome: spec.Error, Attempt: spec.Attempt{Summary: trace.Summary{End: trace.Crashed, Message: "its worker was lost"}}}
}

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
	f := c.ready[0]
	c.ready = c.ready[1:]
	if len(f.Record.Attempts) > 0 {
		c.keys[f.ID] = append(c.keys[f.ID], f.key)
	}
	if f.key != "" && f.Record.Last().Message != "" {
		c.quotes[f.Record.Last().Message] = f.key
	}
	c.last = f.key
	return f.Finished, true
}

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
