package fleet

import (
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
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

// A runRef identifies a run. Inputs is the hash of the run's parcel: the project's files, packed for the workers.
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
	// Rules has each rule grader's name and outcome. It is set only for an ablation's trial.
	Rules []spec.Finding `json:",omitempty"`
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
