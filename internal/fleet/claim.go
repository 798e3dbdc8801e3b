package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strconv"
	"time"

	"go.temporal.io/sdk/activity"
)

// claimKey names the attempt of one of the workflow's activities, in all its deliveries.
func claimKey(info activity.Info, activityID string) string {
	return info.WorkflowExecution.RunID + "-" + activityID
}

// claim marks an attempt as begun, and keeps changing the mark until it is released.
func (run *workerRun) claim(beat *heartbeat, key string) (release func(), err error) {
	beats := 0
	mark := func() error {
		ctx, cancel := context.WithTimeout(beat.ctx, beat.silence)
		defer cancel()
		beats++
		return run.runDepot.depot.Put(ctx, run.runDepot.key("claims", key), []byte(strconv.Itoa(beats)))
	}
	if err := mark(); err != nil {
		return nil, err
	}
	stopWatching := run.watchForCancel(beat)
	stopMarking := every(beat.silence/4, func() {
		_ = mark() // the next may get through
		// No cancellation can reach a delivery that the server has forgotten.
		if beat.abandoned.Load() && run.ended(beat.ctx) {
			beat.cancel()
		}
	})
	return func() {
		stopWatching()
		stopMarking()
	}, nil
}

// cancelKey names an object that changes whenever a run is cancelled.
const cancelKey = "cancelled"

// watchForCancel beats often once the depot says that the run was cancelled. A cancellation
// arrives only in the answer to a beat, and a trial goes on costing money until then.
func (run *workerRun) watchForCancel(beat *heartbeat) (stop func()) {
	read := func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(beat.ctx, beat.silence/4)
		defer cancel()
		return run.runDepot.depot.Get(ctx, run.runDepot.key(cancelKey))
	}
	before, _ := read() // a run that was resumed has one already
	return every(min(beat.silence/4, 3*time.Second), func() {
		if now, err := read(); err == nil && !bytes.Equal(now, before) {
			_ = beat.send() // the next may get through
		}
	})
}

// ended reports whether the run's inputs have been withdrawn.
func (run *workerRun) ended(ctx context.Context) bool {
	_, err := run.runDepot.depot.Get(ctx, run.runDepot.key("open", string(run.runRef.Inputs)))
	return errors.Is(err, fs.ErrNotExist)
}

// examine returns an attempt's outline, and its claim if that is still a counter: then it is lost, unless the claim changes.
func (run *workerRun) readClaim(ctx context.Context, key string) (o attemptSummary, counter []byte, err error) {
	var finished string
	switch data, err := run.runDepot.depot.Get(ctx, run.runDepot.key("claims", key)); {
	case errors.Is(err, fs.ErrNotExist): // which in another store would mean nothing
		return o, nil, run.checkStore(ctx)
	case err != nil:
		return o, nil, err
	case json.Unmarshal(data, &finished) != nil:
		return lost(), data, nil
	}
	done, err := run.runDepot.attempt(ctx, finished)
	if err != nil {
		return o, nil, err
	}
	return done.summary(finished), nil, nil
}

// earlier returns what became of an attempt in an earlier delivery, once that is known.
func (run *workerRun) awaitEarlierDelivery(beat *heartbeat, key string) (attemptSummary, error) {
	var last []byte
	for changed := time.Now(); ; time.Sleep(min(beat.silence/8, 2*time.Second)) {
		o, counter, err := run.readClaim(context.WithoutCancel(beat.ctx), key)
		if !bytes.Equal(counter, last) {
			last, changed = counter, time.Now()
		}
		if counter == nil || beat.ctx.Err() != nil || time.Since(changed) >= beat.silence*3/4 {
			return o, err
		}
	}
}

// inquest is the activity that answers an inquiry. It does not wait for a worker that is
// still at the attempt, since that one stops only when the run has ended.
func (w *workerProcess) lookUpAttempt(ctx context.Context, q lookupInput) (attemptSummary, error) {
	beat, stop := w.startHeartbeat(ctx)
	defer stop()
	run, leave := w.acquireRun(q.runRef)
	defer leave()
	o, _, err := run.readClaim(ctx, claimKey(activity.GetInfo(ctx), q.Activity))
	if err != nil {
		return o, w.refuse(ctx, beat, run, workerError{err})
	}
	return o, nil
}
