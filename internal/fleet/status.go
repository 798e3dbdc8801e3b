package fleet

import (
	"context"
	"path/filepath"
	"time"

	"go.temporal.io/api/workflowservice/v1"
)

// A Status says how far a run has come.
type Status struct {
	Run string `json:"run"`
	// State is "running", "cancelling", "finished", "stopped" (ended early) or "gone" (the workflow vanished without finishing).
	State string `json:"state"`
	runProgress
	InFlight int `json:"in_flight"`
	Queued   int `json:"queued"`
	// Reason says why the run stopped or is waiting.
	Reason string `json:"reason,omitempty"`
}

// Status returns a run's status.
func (f *Fleet) Status(ctx context.Context, run string) (Status, error) {
	stored, s, err := f.find(ctx, run)
	var last *segment
	if err == nil {
		last, err = stored.latest(ctx)
	}
	if err != nil {
		return Status{}, err
	}
	status := Status{Run: run, State: "gone", runProgress: last.Status, InFlight: s.inFlight, Queued: s.queued, Reason: s.waitReason}
	switch {
	case last.End != nil && last.End.Stopped != "":
		status.State = "stopped"
		status.Reason = last.End.Stopped
	case last.End != nil:
		status.State = "finished"
	case s.running && s.cancelled:
		status.State = "cancelling"
	case s.running:
		status.State = "running"
	}
	return status, nil
}

// Running returns the ids of the runs that are going, the newest first.
func (f *Fleet) Running(ctx context.Context) (runs []string, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = '" + workflowName + "' AND ExecutionStatus = 'Running'"}
	for {
		page, err := f.client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, f.explain(err)
		}
		for _, w := range page.GetExecutions() {
			runs = append(runs, filepath.Base(w.GetExecution().GetWorkflowId()))
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 {
			return runs, nil
		}
	}
}

// Cancel asks a run to end its trials and stop, and reports whether the run was still going. If the run
// had already ended, Cancel deletes any inputs that it left behind.
func (f *Fleet) Cancel(ctx context.Context, run string) (bool, error) {
	s, err := f.describe(ctx, run)
	if err == nil && s.running {
		if err := f.client.CancelWorkflow(ctx, workflowID(run), ""); err != nil {
			return false, f.explain(err)
		}
		// This write only makes the workers stop sooner. Without it, they learn of the cancellation at their next heartbeat.
		if stored, _, err := f.find(ctx, run); err == nil {
			_ = stored.save(ctx, time.Now(), cancelKey)
		}
		return true, nil
	}
	stored, _, err := f.find(ctx, run)
	if err == nil && s.inputs != "" {
		err = stored.deleteInputs(ctx, s.inputs)
	}
	return false, err
}
