package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/keepcut/keepcut/internal/spec"
)

// minDeliveries is how many times a trial must be offered before a run that no worker could set up is ended. Once this
// many workers have failed to set the run up, the rest of a larger fleet need not try.
const minDeliveries = 12

// A workerError is a problem with this worker and not with the run, so another worker may succeed.
type workerError struct{ error }

// refusals holds the names of the workers that have refused an activity. A value is true if the run itself may be at fault.
type refusals map[string]bool

// runFaults counts the refusals for which the run itself may be at fault.
func (r refusals) runFaults() (n int) {
	for _, fault := range r {
		if fault {
			n++
		}
	}
	return n
}

// otherWorkerAvailable reports whether any other worker has not yet refused this activity, for example because it is busy.
func (w *workerProcess) otherWorkerAvailable(beat *heartbeat) bool {
	declined := *beat.declined.Load()
	all, _ := w.workers(beat.ctx, w.queue) // the list includes this worker, so an empty list means that the server did not answer
	return len(all) == 0 || slices.ContainsFunc(all, func(m workerInfo) bool {
		_, refused := declined[m.Name]
		return !refused && m.Name != w.name
	})
}

// refuse returns the error that hands an activity back for another worker. If no worker is likely
// to do better, the error is not retryable, and ends the run.
func (w *workerProcess) refuse(ctx context.Context, beat *heartbeat, run *workerRun, reason error) error {
	_, workersFault := errors.AsType[workerError](reason)
	declined := maps.Clone(*beat.declined.Load())
	declined[w.name] = !workersFault
	beat.declined.Store(&declined)
	_ = beat.send() // if this heartbeat is lost, this worker is simply asked again
	offers := activity.GetInfo(ctx).Attempt
	manyOffers := offers >= minDeliveries
	// Give up only if the run itself may be at fault, and either many workers or all workers have refused the activity.
	final := !workersFault && manyOffers && (declined.runFaults() >= minDeliveries || !w.otherWorkerAvailable(beat))
	if final {
		// If another worker has set the run up, the fault is this worker's after all.
		_, err := w.depot.Get(ctx, run.runDepot.key("ready", string(run.runRef.Inputs)))
		final = errors.Is(err, fs.ErrNotExist)
	}
	// The delay is random. With equal delays, trials and workers would queue in the same
	// order, and each worker would get the same trial for ever.
	const step, longest = 200 * time.Millisecond, 15 * time.Second
	delay := step + rand.N(min(time.Duration(offers)*step, longest))
	return temporal.NewApplicationErrorWithOptions(
		fmt.Sprintf("the worker %s cannot run it: %.2000s", w.name, run.logRefusal(reason, workersFault)),
		"refused",
		temporal.ApplicationErrorOptions{NonRetryable: final, NextRetryDelay: delay, Category: temporal.ApplicationErrorCategoryBenign},
	)
}

// logRefusal logs the reason for a refusal, and returns the text that may go into the workflow's history: the redacted reason.
// If the run has bounded cases and may itself be at fault, the text only points to the log.
func (run *workerRun) logRefusal(reason error, workersFault bool) string {
	run.mu.Lock()
	defer run.mu.Unlock()
	text := run.worker.redactor.String(reason.Error())
	if run.plan != nil {
		text = run.plan.Project.Redactor().String(text)
	}
	if text != run.lastRefusal {
		run.lastRefusal = text
		run.worker.say(fmt.Sprintf("%s: %s", run.runRef.Run, text))
	}
	if !workersFault && slices.ContainsFunc(run.parcel.Plan.Cases, func(one spec.PlannedCase) bool { return one.Bounded }) {
		return "its log says why"
	}
	return text
}
