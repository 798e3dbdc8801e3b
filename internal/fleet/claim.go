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
func (s *site) claim(p *pulse, key string) (release func(), err error) {
	beats := 0
	mark := func() error {
		ctx, cancel := context.WithTimeout(p.ctx, p.silence)
		defer cancel()
		beats++
		return s.shelf.depot.Put(ctx, s.shelf.key("claims", key), []byte(strconv.Itoa(beats)))
	}
	if err := mark(); err != nil {
		return nil, err
	}
	stopWatching := s.watchForCancel(p)
	stopMarking := every(p.silence/4, func() {
		_ = mark() // the next may get through
		// No cancellation can reach a delivery that the server has forgotten.
		if p.disowned.Load() && s.ended(p.ctx) {
			p.cancel()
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
func (s *site) watchForCancel(p *pulse) (stop func()) {
	read := func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(p.ctx, p.silence/4)
		defer cancel()
		return s.shelf.depot.Get(ctx, s.shelf.key(cancelKey))
	}
	before, _ := read() // a run that was resumed has one already
	return every(min(p.silence/4, 3*time.Second), func() {
		if now, err := read(); err == nil && !bytes.Equal(now, before) {
			_ = p.send() // the next may get through
		}
	})
}

// ended reports whether the run's inputs have been withdrawn.
func (s *site) ended(ctx context.Context) bool {
	_, err := s.shelf.depot.Get(ctx, s.shelf.key("open", string(s.ticket.Inputs)))
	return errors.Is(err, fs.ErrNotExist)
}

// examine returns an attempt's outline, and its claim if that is still a counter: then it is lost, unless the claim changes.
func (s *site) examine(ctx context.Context, key string) (o outline, counter []byte, err error) {
	var finished string
	switch data, err := s.shelf.depot.Get(ctx, s.shelf.key("claims", key)); {
	case errors.Is(err, fs.ErrNotExist): // which in another store would mean nothing
		return o, nil, s.stocked(ctx)
	case err != nil:
		return o, nil, err
	case json.Unmarshal(data, &finished) != nil:
		return lost(), data, nil
	}
	done, err := s.shelf.attempt(ctx, finished)
	if err != nil {
		return o, nil, err
	}
	return done.outline(finished), nil, nil
}

// earlier returns what became of an attempt in an earlier delivery, once that is known.
func (s *site) earlier(p *pulse, key string) (outline, error) {
	var last []byte
	for changed := time.Now(); ; time.Sleep(min(p.silence/8, 2*time.Second)) {
		o, counter, err := s.examine(context.WithoutCancel(p.ctx), key)
		if !bytes.Equal(counter, last) {
			last, changed = counter, time.Now()
		}
		if counter == nil || p.ctx.Err() != nil || time.Since(changed) >= p.silence*3/4 {
			return o, err
		}
	}
}

// inquest is the activity that answers an inquiry. It does not wait for a worker that is
// still at the attempt, since that one stops only when the run has ended.
func (c *crew) inquest(ctx context.Context, q inquiry) (outline, error) {
	p, stop := c.beat(ctx)
	defer stop()
	s, leave := c.enter(q.ticket)
	defer leave()
	o, _, err := s.examine(ctx, claimKey(activity.GetInfo(ctx), q.Activity))
	if err != nil {
		return o, c.refuse(ctx, p, s, misfit{err})
	}
	return o, nil
}
