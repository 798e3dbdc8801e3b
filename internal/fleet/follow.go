package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A state is what the server knows of a run.
type state struct {
	known, running, cancelled bool
	// inFlight counts the trials that workers have, and queued those that wait for one.
	inFlight, queued int
	// obstacle is why a worker has handed one of those back, or that there is no worker, or "".
	waitReason string
	store      string
	inputs     spec.Digest
}

func (f *Fleet) describe(ctx context.Context, run string) (s state, err error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	described, err := f.client.DescribeWorkflow(ctx, workflowID(run), "")
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return s, nil
	}
	if err != nil {
		return s, f.explain(err)
	}
	d := described.RawResponse
	info := d.GetWorkflowExecutionInfo()
	s.known, s.cancelled = true, d.GetWorkflowExtendedInfo().GetCancelRequested()
	s.running = info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING ||
		info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
	for name, to := range map[string]any{"store": &s.store, "inputs": &s.inputs} {
		_ = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[name], to) // without it, a flag must say
	}
	for _, a := range d.GetPendingActivities() {
		waits := a.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED
		if waits && a.GetLastFailure().GetApplicationFailureInfo() != nil {
			s.waitReason = a.GetLastFailure().GetMessage()
		}
		if trial := a.GetActivityType().GetName() == trialName; trial && waits {
			s.queued++
		} else if trial {
			s.inFlight++
		}
	}
	if s.running && s.inFlight == 0 {
		if all, err := f.workers(ctx, info.GetTaskQueue()); err == nil && all == nil {
			s.waitReason = fmt.Sprintf("no worker is on %s; start one of that version, with that --queue", info.GetTaskQueue())
		}
	}
	return s, nil
}

// find returns a run's shelf, in the store that the run names unless another was given.
func (f *Fleet) find(ctx context.Context, run string) (runDepot, state, error) {
	s, err := f.describe(ctx, run)
	if err == nil && f.depot == nil && s.store != "" {
		err = f.open(ctx, s.store)
	}
	if err != nil {
		return runDepot{}, s, err
	}
	if !filepath.IsLocal(run) || f.depot == nil {
		return runDepot{}, s, fmt.Errorf(
			"the server knows no run %q; keepcut-fleet status lists those that are going, and --store finds an older one",
			run,
		)
	}
	stored := runDepot{f.depot, run}
	_, err = f.depot.Get(ctx, stored.key("journal", segmentName(0)))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no run %q in %s; check its id, and --store", run, f.place)
	}
	return stored, s, err
}

// Open returns a run's folder under root, which it creates if need be. Follow fills it.
func (f *Fleet) Open(ctx context.Context, run, root string, redactor *redact.Redactor) (*store.Writer, error) {
	stored, _, err := f.find(ctx, run)
	if err != nil {
		return nil, err
	}
	return stored.restore(ctx, root, redactor)
}

func (s runDepot) restore(ctx context.Context, root string, redactor *redact.Redactor) (*store.Writer, error) {
	var h runHeader
	if err := s.load(ctx, &h, "run"); err != nil {
		return nil, err
	}
	documents := map[string]any{}
	for name, document := range h.Documents {
		documents[filepath.Base(name)] = document
	}
	return store.Restore(root, h.Plan, documents, redactor)
}

// Collect brings a folder up to date with a run that has ended. It is an error if the run has not.
func (f *Fleet) Collect(ctx context.Context, to *store.Writer) error {
	s, err := f.describe(ctx, to.Plan.Run)
	if err == nil && s.running {
		err = stillRunning(to.Plan.Run)
	}
	if err != nil {
		return err
	}
	r, err := runDepot{f.depot, to.Plan.Run}.reader(to)
	if err == nil {
		_, err = r.catchUp(ctx)
	}
	return err
}

// A Watcher is told how a run is going.
type Watcher interface {
	Trial(experiment.Status)
	Say(text string)
	Stage(stage string)
}

// Follow fills a run's folder until the run ends, and returns why it stopped early, if it did. It waits
// through outages of the server and the store. An error means that the run may still be going.
func (f *Fleet) Follow(ctx context.Context, to *store.Writer, w Watcher) (stopped, err error) {
	r, err := runDepot{f.depot, to.Plan.Run}.reader(to)
	if err != nil {
		return nil, err
	}
	begun := time.Now()
	fresh := 0
	said := map[string]bool{"": true}
	r.say = w.Say
	r.trial = func(record spec.Record, done int) {
		fresh++
		w.Trial(experiment.Status{Record: record, Done: done, Fresh: fresh, Elapsed: time.Since(begun), Spent: r.status.Spent})
	}
	once := func(text string) {
		if !said[text] {
			said[text] = true
			w.Say(text)
		}
	}
	const patience = 10 * time.Minute
	for asked, worked, over := time.Now(), time.Now(), false; ; {
		n, err := r.catchUp(ctx)
		w.Stage(r.status.Stage)
		if err == nil {
			worked = time.Now()
		}
		switch {
		case ctx.Err() != nil || errors.Is(err, errDiverged) || err != nil && time.Since(worked) > patience:
			return nil, cmp.Or(context.Cause(ctx), err)
		case err != nil:
			once("Trying again: " + err.Error())
		case r.end != nil && r.end.Stopped != "":
			return errors.New(r.end.Stopped), nil
		case r.end != nil:
			return nil, nil
		case over && n == 0:
			return errors.New("its workflow is gone without having finished"), nil
		case n > 0:
			asked = time.Now()
		case time.Since(asked) > 3*time.Second:
			s, err := f.describe(ctx, r.run)
			asked = time.Now()
			over = err == nil && !s.running
			if err != nil {
				once("The server does not answer; waiting for it.")
			} else if over && s.inputs != "" {
				_ = r.deleteInputs(ctx, s.inputs) // cancel tries again
			} else if s.inFlight == 0 && s.waitReason != "" {
				once("Waiting, since " + s.waitReason)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// A Status says where a run is.
type Status struct {
	Run string `json:"run"`
	// State is running, cancelling, finished, stopped (early), or gone (its workflow, unfinished).
	State string `json:"state"`
	runProgress
	InFlight int `json:"in_flight"`
	Queued   int `json:"queued"`
	// Reason says why it stopped, or why it waits.
	Reason string `json:"reason,omitempty"`
}

// Status returns that of a run.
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

// Cancel asks a run to end its trials and stop, and reports whether it was going.
// Of one that was not, it deletes any inputs that are left.
func (f *Fleet) Cancel(ctx context.Context, run string) (bool, error) {
	s, err := f.describe(ctx, run)
	if err == nil && s.running {
		if err := f.client.CancelWorkflow(ctx, workflowID(run), ""); err != nil {
			return false, f.explain(err)
		}
		// This only hurries the workers, who otherwise hear of it at their next beat.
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
