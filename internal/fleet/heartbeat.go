package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// A trial that is being paid for must not end because the server is away, as it would under the SDK's own
// heartbeats. So a worker beats by itself, to the server and to the depot. If the server gives the trial
// to another worker meanwhile, that one sees the first at work, and waits for its result.

// A pulse tells the server that an activity is alive.
type heartbeat struct {
	// ctx ends when the run is cancelled.
	ctx    context.Context
	cancel func()
	// silence is how long the server waits for a beat.
	silence time.Duration
	// disowned means that the server has given up on this delivery.
	abandoned atomic.Bool
	send      func() error
	// declined goes with each beat, and the server passes it on to the next delivery.
	declined atomic.Pointer[refusals]
}

// every calls do at intervals, until it is stopped. stop waits for a call in progress.
func every(interval time.Duration, do func()) (stop func()) {
	var calling sync.WaitGroup
	stopped := make(chan struct{})
	calling.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-tick:
				do()
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		calling.Wait()
	})
}

// beatInterval returns the time between beats, which Temporal Cloud bills one by one. One beat may be lost in time for the next.
func beatInterval(silence time.Duration) time.Duration { return silence * 2 / 5 }

func (w *workerProcess) startHeartbeat(ctx context.Context) (beat *heartbeat, stop func()) {
	info := activity.GetInfo(ctx)
	beat = &heartbeat{silence: info.HeartbeatTimeout}
	beat.ctx, beat.cancel = context.WithCancel(ctx)
	beating, quit := context.WithCancel(ctx)
	declined := refusals{}
	_ = activity.GetHeartbeatDetails(ctx, &declined) // a first delivery has none
	beat.declined.Store(&declined)
	beat.send = func() error {
		err := w.client.RecordActivityHeartbeat(beating, info.TaskToken, *beat.declined.Load())
		if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
			beat.abandoned.Store(true)
		} else if temporal.IsCanceledError(err) {
			beat.cancel()
		}
		return err
	}
	halt := every(beatInterval(beat.silence), func() { _ = beat.send() })
	return beat, func() {
		quit()
		halt()
		beat.cancel()
	}
}

// confirm returns an error unless the server still holds this worker to the delivery.
func (beat *heartbeat) confirm() error {
	if err := beat.send(); err != nil {
		return workerError{err}
	}
	return nil
}
