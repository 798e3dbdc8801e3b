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

// The SDK's own heartbeats cancel an activity when the server is unreachable, which would waste a trial that is being paid for. A
// worker therefore sends heartbeats itself, to both the server and the depot (see claim). If the server gives the trial to a second
// worker meanwhile, the second worker sees in the depot that the first is alive, and waits for the first worker's result.

// A heartbeat tells the server that an activity is alive.
type heartbeat struct {
	// ctx ends when the run is cancelled.
	ctx    context.Context
	cancel func()
	// silence is the heartbeat timeout: how long the server waits before it abandons the delivery.
	silence time.Duration
	// abandoned is true once the server has given up on this delivery.
	abandoned atomic.Bool
	send      func() error
	// declined lists the workers that have refused this activity. It is sent with each heartbeat, and the server passes it
	// on to the activity's next delivery.
	declined atomic.Pointer[refusals]
}

// every calls do at each interval until stop is called. stop waits for a call in progress.
func every(interval time.Duration, do func()) (stop func()) {
	var calling sync.WaitGroup
	stopped := make(chan struct{})
	calling.Go(func() {
		tick := time.Tick(interval)
		for {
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

// beatInterval returns the time between heartbeats. Temporal Cloud bills each one, so the interval
// is long, but one lost heartbeat still does not cause a timeout.
func beatInterval(silence time.Duration) time.Duration { return silence * 2 / 5 }

// startHeartbeat sends heartbeats for the current activity until stop is called.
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

// confirm sends a heartbeat, and returns an error unless the server confirms that this worker still has the delivery.
func (beat *heartbeat) confirm() error {
	if err := beat.send(); err != nil {
		return workerError{err}
	}
	return nil
}
