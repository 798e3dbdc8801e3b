package fleet

import (
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A backoff tracks one worker's recent failures on one harness. A worker with no key or no network fails at once and is therefore
// always free. Unless it pauses, it takes every trial and every retry away from the healthy workers.
type backoff struct {
	// worked is true if this worker has produced a graded attempt. failures and pauses are counted since the last graded attempt.
	worked           bool
	failures, pauses int
	// end is the failure that caused the last pause, and until is when that pause ends.
	end   trace.End
	until time.Time
}

// after returns the backoff updated with the end of another attempt.
func (b backoff) after(end trace.End, now time.Time) backoff {
	const (
		maxFailures  = 3 // in a row, for a worker that has worked before
		maxDoublings = 5 // of a one-minute pause
	)
	lasting := end.Lasting()
	switch {
	case end.Graded():
		return backoff{worked: true}
	case now.Before(b.until): // the attempt began before the pause, or no other worker could take it
	case lasting || end == trace.NoStart || end == trace.APIError:
		b.failures++
		if lasting || !b.worked || b.failures >= maxFailures {
			b.end = end
			b.until = now.Add(time.Minute << min(b.pauses, maxDoublings))
			b.pauses++
		}
	}
	return b
}

// recordEnd updates a harness's backoff with the end of an attempt.
func (run *workerRun) recordEnd(harness string, end trace.End) {
	run.mu.Lock()
	defer run.mu.Unlock()
	run.backoffs[harness] = run.backoffs[harness].after(end, time.Now())
}

// checkBackoff returns an error while this worker should leave a harness's trials to other workers.
func (run *workerRun) checkBackoff(harness string) error {
	run.mu.Lock()
	defer run.mu.Unlock()
	if b := run.backoffs[harness]; time.Now().Before(b.until) {
		return fmt.Errorf("its last trial on %s ended in %s, so it leaves them to other workers for a while", harness, b.end)
	}
	return nil
}
