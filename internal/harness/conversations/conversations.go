// Package conversations reads the conversations that agent CLIs have saved, and makes a trace of each.
//
// It reads in two passes. The first reads the head of every log, to learn which logs are parts or copies of one conversation.
// The second reads one conversation's logs at a time on each worker, so that only a few conversations are in memory.
package conversations

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Options says which conversations to read.
type Options struct {
	// Paths are logs, or folders to search for logs. If there are none, Read finds the user's logs for Repository and its worktrees.
	Paths []string
	// Repository is the root of the user's checkout.
	Repository string
	// Env is the user's environment, which says where the CLIs keep their logs.
	Env workspace.Env
	// Since leaves out the conversations that ended before it.
	Since time.Time
	// Progress, if set, is told how many of the conversations have been read. It is called by one goroutine at a time.
	Progress func(done, total int)
}

// maxWorkers limits how many conversations are in memory at once.
const maxWorkers = 6

// Read calls visit once for each conversation in which the model replied. It calls visit from several goroutines at once, in no
// fixed order. What cannot be read is counted in the Tally; it is an error only if one of options.Paths does not exist.
func Read(ctx context.Context, options Options, visit func(*trace.Trace)) (Tally, error) {
	reading := &reading{options: options, checkout: newCheckout(options.Repository), visit: visit}
	groups, err := reading.findGroups(ctx)
	if err != nil {
		return Tally{}, err
	}
	reading.total = len(groups)
	reading.claims = newClaims(len(groups))
	inParallel(len(groups), func(i int) { reading.readGroup(ctx, i, groups[i]) })
	return reading.counter.result(), ctx.Err()
}

// A reading is one call of Read.
type reading struct {
	options  Options
	checkout checkout
	visit    func(*trace.Trace)
	counter  counter
	claims   *claims

	progress    sync.Mutex
	done, total int
}

// readGroup merges the logs of one conversation, and visits its trace. place is the conversation's rank by start time:
// a reply that several conversations repeat counts for the earliest.
func (r *reading) readGroup(ctx context.Context, place int, logs []*head) {
	whole := newTranscript()
	for _, log := range logs {
		whole.now = time.Time{}
		whole.Session(log.session)
		problems := log.source.read(ctx, whole, func() bool { return false })
		r.counter.addLog(log.source, problems)
	}
	r.claims.dropClaimed(place, whole)
	tooOld := whole.end.Before(r.options.Since)
	if len(whole.requests) > 0 && !tooOld && ctx.Err() == nil {
		t := whole.trace(logs[0])
		r.checkout.relativize(t)
		r.counter.addConversation(t)
		r.visit(t)
	}
	r.reportProgress()
}

func (r *reading) reportProgress() {
	r.progress.Lock()
	defer r.progress.Unlock()
	r.done++
	if r.options.Progress != nil {
		r.options.Progress(r.done, r.total)
	}
}

// inParallel calls work for each number below count, and starts the calls in order.
// There are more workers than cores, because a worker may have to wait for the one before it.
func inParallel(count int, work func(i int)) {
	var started atomic.Int64
	var workers sync.WaitGroup
	for range min(2*runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			for {
				i := int(started.Add(1)) - 1
				if i >= count {
					return
				}
				work(i)
			}
		})
	}
	workers.Wait()
}
