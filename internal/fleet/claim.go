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

// Temporal may deliver one activity to workers several times, but an attempt must be paid for only once. So the worker that
// begins an attempt first writes a claim to the depot. A later delivery finds the claim, and waits for that worker's result.

// claimKey returns the key of an activity's claim. The key is the same for every delivery of the activity.
func claimKey(info activity.Info, activityID string) string {
	return info.WorkflowExecution.RunID + "-" + activityID
}

// claim records in the depot that an attempt has begun. Until release is called, the claim holds a counter
// that keeps rising, which shows other workers that this worker is alive.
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
		_ = mark() // the next write may succeed
		// The server sends no cancellation to a delivery that it has abandoned, so ask the depot whether the run has ended.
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

// watchForCancel sends extra heartbeats once the depot shows that the run was cancelled. Temporal reports a
// cancellation only in the reply to a heartbeat, and the trial keeps costing money until then.
func (run *workerRun) watchForCancel(beat *heartbeat) (stop func()) {
	read := func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(beat.ctx, beat.silence/4)
		defer cancel()
		return run.runDepot.depot.Get(ctx, run.runDepot.key(cancelKey))
	}
	before, _ := read() // a resumed run may have the object from an earlier cancellation
	return every(min(beat.silence/4, 3*time.Second), func() {
		if now, err := read(); err == nil && !bytes.Equal(now, before) {
			_ = beat.send() // the next heartbeat may succeed
		}
	})
}

// ended reports whether the run has ended, judging by whether its inputs have been deleted.
func (run *workerRun) ended(ctx context.Context) bool {
	_, err := run.runDepot.depot.Get(ctx, run.runDepot.key("open", string(run.runRef.Inputs)))
	return errors.Is(err, fs.ErrNotExist)
}

// readClaim returns the summary of the attempt with the given claim key. The summary is empty if there is no
// claim. If the claim still holds a counter, readClaim returns the counter and the summary of a lost attempt; a
// counter that changes later shows that the attempt is still running.
func (run *workerRun) readClaim(ctx context.Context, key string) (summary attemptSummary, counter []byte, err error) {
	var finished string
	data, err := run.runDepot.depot.Get(ctx, run.runDepot.key("claims", key))
	switch {
	case errors.Is(err, fs.ErrNotExist): // a missing claim proves nothing unless this is the run's store
		return summary, nil, run.checkStore(ctx)
	case err != nil:
		return summary, nil, err
		// A finished attempt's claim is a JSON string: the name of its record. Anything else is still the counter.
	case json.Unmarshal(data, &finished) != nil:
		return lost(), data, nil
	}
	done, err := run.runDepot.attempt(ctx, finished)
	if err != nil {
		return summary, nil, err
	}
	return done.summary(finished), nil, nil
}

// awaitEarlierDelivery waits until the attempt begun by an earlier delivery has finished, or its
// claim has stopped changing, and returns the attempt's summary.
func (run *workerRun) awaitEarlierDelivery(beat *heartbeat, key string) (attemptSummary, error) {
	var last []byte
	changed := time.Now()
	for {
		summary, counter, err := run.readClaim(context.WithoutCancel(beat.ctx), key)
		if !bytes.Equal(counter, last) {
			last, changed = counter, time.Now()
		}
		if counter == nil || beat.ctx.Err() != nil || time.Since(changed) >= beat.silence*3/4 {
			return summary, err
		}
		time.Sleep(min(beat.silence/8, 2*time.Second))
	}
}

// lookUpAttempt is the activity that finds out what became of a trial activity that returned no result. It does not wait for a
// worker that is still running the attempt, because that worker stops only after the run has ended.
func (w *workerProcess) lookUpAttempt(ctx context.Context, in lookupInput) (attemptSummary, error) {
	beat, stop := w.startHeartbeat(ctx)
	defer stop()
	run, leave := w.acquireRun(in.runRef)
	defer leave()
	summary, _, err := run.readClaim(ctx, claimKey(activity.GetInfo(ctx), in.Activity))
	if err != nil {
		return summary, w.refuse(ctx, beat, run, workerError{err})
	}
	return summary, nil
}
