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
	"go.temporal.io/sdk/converter"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A state is what the Temporal server knows about a run's workflow.
type state struct {
	known, running, cancelled bool
	// inFlight counts the trials that workers are running, and queued counts the trials waiting for a worker.
	inFlight, queued int
	// waitReason says why the run is waiting: a worker refused an activity, or there is no worker. It is "" otherwise.
	waitReason string
	// store and inputs come from the workflow's memo: the address of the run's store, and the hash of its parcel.
	store  string
	inputs spec.Digest
}

// describe asks the server about a run. The state is zero if the server does not know the run.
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
	s.known = true
	s.cancelled = d.GetWorkflowExtendedInfo().GetCancelRequested()
	s.running = info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING ||
		info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
	for name, to := range map[string]any{"store": &s.store, "inputs": &s.inputs} {
		_ = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[name], to) // without a memo, --store must be given
	}
	for _, a := range d.GetPendingActivities() {
		waits := a.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED
		if waits && a.GetLastFailure().GetApplicationFailureInfo() != nil {
			s.waitReason = a.GetLastFailure().GetMessage()
		}
		isTrial := a.GetActivityType().GetName() == trialName
		if isTrial && waits {
			s.queued++
		} else if isTrial {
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

// find returns a run's part of the depot, and the run's state. Unless --store was given, the store is the one in the workflow's memo.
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

// Open returns a run's folder under root, creating the folder if necessary. Follow fills it with trials.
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

// Collect brings a run's folder up to date with the depot. It returns an error if the run is still going.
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

// Follow copies a run into its folder until the run ends, and waits through outages of the server and the store. stopped is
// the reason why the run ended early, or nil. If err is not nil, the run may still be going.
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
	sayOnce := func(text string) {
		if !said[text] {
			said[text] = true
			w.Say(text)
		}
	}
	const maxOutage = 10 * time.Minute
	lastNews := time.Now() // from either the store or the server
	lastRead := time.Now() // the last read of the store that succeeded
	workflowOver := false
	for {
		newSegments, err := r.catchUp(ctx)
		w.Stage(r.status.Stage)
		if err == nil {
			lastRead = time.Now()
		}
		outageTooLong := err != nil && time.Since(lastRead) > maxOutage
		switch {
		case ctx.Err() != nil || errors.Is(err, errDiverged) || outageTooLong:
			return nil, cmp.Or(context.Cause(ctx), err)
		case err != nil:
			sayOnce("Trying again: " + err.Error())
		case r.end != nil && r.end.Stopped != "":
			return errors.New(r.end.Stopped), nil
		case r.end != nil:
			return nil, nil
		case workflowOver && newSegments == 0:
			return errors.New("its workflow is gone without having finished"), nil
		case newSegments > 0:
			lastNews = time.Now()
		case time.Since(lastNews) > 3*time.Second: // the depot has been quiet, so ask the server why
			s, err := f.describe(ctx, r.run)
			lastNews = time.Now()
			workflowOver = err == nil && !s.running
			switch {
			case err != nil:
				sayOnce("The server does not answer; waiting for it.")
			case workflowOver && s.inputs != "":
				_ = r.deleteInputs(ctx, s.inputs) // keepcut-fleet cancel tries again
			case s.inFlight == 0 && s.waitReason != "":
				sayOnce("Waiting, since " + s.waitReason)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(200 * time.Millisecond):
		}
	}
}
