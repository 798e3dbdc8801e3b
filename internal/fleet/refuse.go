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

// deliveries is how often a trial is offered, at least, before a run that no worker could set up is ended.
// So many workers that fail to are enough, however many more there are.
const minDeliveries = 12

// A misfit is a reason why this worker is not for a run, though another may be.
type workerError struct{ error }

// A roll names the workers that have handed an activity back, with true for those whose reason may be the run's own.
type refusals map[string]bool

func (r refusals) runFaults() (n int) {
	for _, fault := range r {
		if fault {
			n++
		}
	}
	return n
}

// othersMay reports whether some other worker has yet to hand an activity back, as one that is busy or preparing has.
func (w *workerProcess) otherWorkerAvailable(beat *heartbeat) bool {
	declined := *beat.declined.Load()
	all, _ := w.workers(beat.ctx, w.queue) // it is at least this one, unless the server cannot say
	return len(all) == 0 || slices.ContainsFunc(all, func(m workerInfo) bool {
		_, has := declined[m.Name]
		return !has && m.Name != w.name
	})
}

// refuse hands an activity back for another worker, or ends the run if none is likely to do better.
func (w *workerProcess) refuse(ctx context.Context, beat *heartbeat, run *workerRun, reason error) error {
	_, elsewhere := errors.AsType[workerError](reason)
	declined := maps.Clone(*beat.declined.Load())
	declined[w.name] = !elsewhere
	beat.declined.Store(&declined)
	_ = beat.send() // if it is lost, this worker is asked again
	offers := activity.GetInfo(ctx).Attempt
	final := !elsewhere && offers >= minDeliveries && (declined.runFaults() >= minDeliveries || !w.otherWorkerAvailable(beat))
	if final { // unless another worker has shown that the fault is this one's
		_, err := w.depot.Get(ctx, run.runDepot.key("ready", string(run.runRef.Inputs)))
		final = errors.Is(err, fs.ErrNotExist)
	}
	// After equal delays, trials and workers would queue in the same order, and each worker get the same trial for ever.
	const step, longest = 200 * time.Millisecond, 15 * time.Second
	delay := step + rand.N(min(time.Duration(offers)*step, longest))
	return temporal.NewApplicationErrorWithOptions(
		fmt.Sprintf("the worker %s cannot run it: %.2000s", w.name, run.logRefusal(reason, elsewhere)),
		"refused",
		temporal.ApplicationErrorOptions{NonRetryable: final, NextRetryDelay: delay, Category: temporal.ApplicationErrorCategoryBenign},
	)
}

// excuse puts the whole reason for a refusal in this worker's log, and returns what a history may
// have of it: the reason redacted, and of a bounded run's own faults, nothing.
func (run *workerRun) logRefusal(reason error, elsewhere bool) string {
	run.mu.Lock()
	defer run.mu.Unlock()
	text := run.worker.redactor.String(reason.Error())
	if run.plan != nil {
		text = run.plan.Redactor().String(text)
	}
	if text != run.said {
		run.said = text
		run.worker.say(fmt.Sprintf("%s: %s", run.runRef.Run, text))
	}
	if !elsewhere && slices.ContainsFunc(run.parcel.Plan.Cases, func(one spec.PlannedCase) bool { return one.Bounded }) {
		return "its log says why"
	}
	return text
}
