package fleet

import (
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A doubt is what a worker's attempts on one harness say of the worker. One with no key or no network
// fails at once, and so is always free: unless it rests, it takes every trial and every retry.
type backoff struct {
	// worked means that an attempt has been graded here. failures and rests count since the last that was.
	worked           bool
	failures, pauses int
	// end is how the attempt ended that began the last rest, and until is when that is over.
	end   trace.End
	until time.Time
}

// after returns the doubt once another attempt has ended.
func (d backoff) after(end trace.End, now time.Time) backoff {
	const patience, longest = 3, 5
	own := end.Lasting()
	switch {
	case end.Graded():
		return backoff{worked: true}
	case now.Before(d.until): // it was begun before the rest, or nobody else could take it
	case own || end == trace.NoStart || end == trace.APIError:
		d.failures++
		if own || !d.worked || d.failures >= patience {
			d.end = end
			d.until = now.Add(time.Minute << min(d.pauses, longest))
			d.pauses++
		}
	}
	return d
}

func (run *workerRun) recordEnd(harness string, end trace.End) {
	run.mu.Lock()
	defer run.mu.Unlock()
	run.backoffs[harness] = run.backoffs[harness].after(end, time.Now())
}

// resting returns why this worker should leave a harness's trials to others for now, or nil.
func (run *workerRun) checkBackoff(harness string) error {
	run.mu.Lock()
	defer run.mu.Unlock()
	if d := run.backoffs[harness]; time.Now().Before(d.until) {
		return fmt.Errorf("its last trial on %s ended in %s, so it leaves them to other workers for a while", harness, d.end)
	}
	return nil
}
