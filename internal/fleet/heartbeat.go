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
type pulse struct {
	// ctx ends when the run is cancelled.
	ctx    context.Context
	cancel func()
	// silence is how long the server waits for a beat.
	silence time.Duration
	// disowned means that the server has given up on this delivery.
	disowned atomic.Bool
	send     func() error
	// declined goes with each beat, and the server passes it on to the next delivery.
	declined atomic.Pointer[roll]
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

func (c *crew) beat(ctx context.Context) (p *pulse, stop func()) {
	info := activity.GetInfo(ctx)
	p = &pulse{silence: info.HeartbeatTimeout}
	p.ctx, p.cancel = context.WithCancel(ctx)
	beating, quit := context.WithCancel(ctx)
	declined := roll{}
	_ = activity.GetHeartbeatDetails(ctx, &declined) // a first delivery has none
	p.declined.Store(&declined)
	p.send = func() error {
		err := c.client.RecordActivityHeartbeat(beating, info.TaskToken, *p.declined.Load())
		if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
			p.disowned.Store(true)
		} else if temporal.IsCanceledError(err) {
			p.cancel()
		}
		return err
	}
	halt := every(beatInterval(p.silence), func() { _ = p.send() })
	return p, func() {
		quit()
		halt()
		p.cancel()
	}
}

// confirm returns an error unless the server still holds this worker to the delivery.
func (p *pulse) confirm() error {
	if err := p.send(); err != nil {
		return misfit{err}
	}
	return nil
}
