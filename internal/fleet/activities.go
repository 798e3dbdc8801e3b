package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// trial is the activity that makes one attempt. However often it is delivered, the agent starts at most once.
func (w *workerProcess) trial(ctx context.Context, a trialInput) (attemptSummary, error) {
	beat, stop := w.startHeartbeat(ctx)
	defer stop()
	run, leave := w.acquireRun(a.runRef)
	defer leave()
	info := activity.GetInfo(ctx)
	received := time.Now()
	key := claimKey(info, info.ActivityID)
	if info.Attempt > 1 {
		if o, err := run.awaitEarlierDelivery(beat, key); err != nil {
			return attemptSummary{}, w.refuse(ctx, beat, run, workerError{err})
		} else if o.Outcome != "" {
			return o, nil
		}
	}
	// This machine's clock may be wrong, so it only measures how far the server's has gone on.
	unwanted := func() bool {
		return beat.ctx.Err() != nil || !a.Deadline.IsZero() && info.StartedTime.Add(time.Since(received)).After(a.Deadline)
	}
	if unwanted() {
		return attemptSummary{}, nil
	}
	// Setting up can take long. What has been cancelled meanwhile, or given to another, or is now late, must not start.
	err := run.ready(beat.ctx)
	if rest := run.checkBackoff(a.Order.Harness); err == nil && rest != nil && w.otherWorkerAvailable(beat) {
		err = workerError{rest}
	}
	if err == nil {
		err = beat.confirm()
	}
	if unwanted() {
		return attemptSummary{}, nil
	} else if err != nil {
		return attemptSummary{}, w.refuse(ctx, beat, run, err)
	}
	release, err := run.claim(beat, key)
	if err != nil {
		return attemptSummary{}, w.refuse(ctx, beat, run, workerError{err})
	}
	defer release()
	_ = beat.send()
	if beat.abandoned.Load() { // this machine may have slept since it asked
		return attemptSummary{}, errors.New("another worker has it")
	}
	slot := <-run.idle
	record, err := run.gate.Run(beat.ctx, slot, run.spec(a))
	run.idle <- slot
	if len(record.Attempts) == 0 { // there was no slot
		release()
		return attemptSummary{}, w.refuse(ctx, beat, run, errors.Join(err, w.depot.Delete(ctx, run.runDepot.key("claims", key))))
	}
	run.recordEnd(a.Order.Harness, record.Last().End)
	done := attempt{Record: record}
	if dir := record.Workspace; dir != "" {
		done.Record.Workspace = ""
		files, readErr := plan.Files(dir)
		err = errors.Join(err, readErr, process.RemoveAll(dir), retryWrite(func(ctx context.Context) (err error) {
			done.Workspace, err = run.runDepot.pack(ctx, "blobs", files)
			return err
		}))
	}
	if err != nil {
		done.Failure = run.lab.Runner.Message(err.Error())
		w.say(done.Failure)
	}
	data, err := json.Marshal(done)
	// No other delivery can write this name, so a record that the workflow has heard of never changes.
	own := fmt.Sprintf("%s-%d", key, info.Attempt)
	if err == nil {
		err = retryWrite(func(ctx context.Context) error {
			return w.depot.Put(ctx, run.runDepot.key("attempts", own), run.lab.Runner.Redactor.JSON(data))
		})
	}
	release()
	if err == nil {
		err = retryWrite(func(ctx context.Context) error { return run.runDepot.save(ctx, own, "claims", key) })
	}
	if err != nil {
		return attemptSummary{}, w.refuse(ctx, beat, run, workerError{err})
	}
	w.say(fmt.Sprintf("%s, trial %d: %s", a.Run, a.Order.ID, record.Outcome))
	return done.summary(own), nil
}

// references finds what stands for messages in a history.
var references = pattern.Lazy(`«[0-9a-f]{12}»`)

// outline leaves out all text but the names of graders. Equal messages have equal references.
func (a attempt) summary(key string) attemptSummary {
	last := a.Record.Last()
	o := attemptSummary{Key: key, Outcome: a.Record.Outcome, Failed: a.Failure != "", Attempt: spec.Attempt{
		Summary: trace.Summary{
			End: last.End, Turns: last.Turns, Usage: last.Usage, Reached: last.Reached, ResetsAt: last.ResetsAt,
			Cost: last.Cost, Estimated: last.Estimated, AssumedCost: last.AssumedCost,
		},
		JudgeCost: last.JudgeCost, JudgeEstimated: last.JudgeEstimated, JudgeAssumedCost: last.JudgeAssumedCost,
		Unstarted: last.Unstarted,
	}}
	o.Attempt.Overage = last.Overage
	o.Attempt.JudgeTestCost = last.JudgeTestCost
	o.Attempt.JudgeTestAssumedCost = last.JudgeTestAssumedCost
	searchAsks := a.Record.Step != "" && a.Record.Outcome != spec.Pass
	if searchAsks || a.Record.Judged() || a.Record.JudgeFailed() {
		for _, finding := range a.Record.Findings {
			brief := spec.Finding{Grader: finding.Grader, Outcome: finding.Outcome, Indicator: finding.Indicator}
			for _, vote := range finding.Votes {
				brief.Votes = append(brief.Votes, spec.Vote{Outcome: vote.Outcome})
			}
			o.Findings = append(o.Findings, brief)
		}
	}
	if last.Message != "" {
		o.Attempt.Message = fmt.Sprintf("«%.12s»", spec.Hash([]byte(last.Message)))
	}
	return o
}

// journal is the activity that writes a segment. With the last one, it removes the run's inputs.
func (w *workerProcess) journal(ctx context.Context, d journalInput) error {
	beat, stop := w.startHeartbeat(ctx)
	defer stop()
	run, leave := w.acquireRun(d.runRef)
	defer leave()
	if err := run.write(ctx, beat, d); err != nil {
		return w.refuse(ctx, beat, run, workerError{err})
	}
	return nil
}

func (run *workerRun) write(ctx context.Context, beat *heartbeat, d journalInput) error {
	// A worker with another store must not take a segment away from the run's.
	if before, err := run.runDepot.depot.Get(ctx, run.runDepot.key("journal", segmentName(d.Number-1))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(before) == 0 {
		return errOtherStore
	}
	for reference, key := range d.Quotes {
		quoted, err := run.runDepot.attempt(ctx, key)
		if err != nil {
			return err
		}
		for _, text := range d.Segment.texts() {
			*text = strings.ReplaceAll(*text, reference, quoted.Record.Last().Message)
		}
	}
	if d.Segment.End == nil {
		return run.runDepot.save(ctx, d.Segment, "journal", segmentName(d.Number))
	}
	written, err := run.runDepot.segment(ctx, d.Number)
	if err == nil && written == nil && d.History != nil {
		d.Segment.End.Verdicts, err = run.verdicts(ctx, beat, d)
	}
	if err == nil && written == nil {
		err = run.runDepot.save(ctx, d.Segment, "journal", segmentName(d.Number))
	}
	if err != nil {
		return err
	}
	return run.runDepot.deleteInputs(ctx, run.runRef.Inputs)
}

// verdicts returns the document that a search ends with. If no worker can make the plan there is
// none, and readers work the verdicts out from the journal, with no patch.
func (run *workerRun) verdicts(ctx context.Context, beat *heartbeat, d journalInput) (json.RawMessage, error) {
	run.mu.Lock()
	defer run.mu.Unlock()
	if err := run.unpack(ctx); err != nil {
		_, passing := errors.AsType[workerError](err)
		if passing && activity.GetInfo(ctx).Attempt < minDeliveries || run.worker.otherWorkerAvailable(beat) {
			return nil, err
		}
		return nil, nil
	}
	search := ablate.New(run.search.Problem)
	d.History.Replay(search)
	v, err := run.search.Verdicts(search.Conclusion(), d.History.Done())
	if err != nil {
		d.Segment.End.Stopped = strings.TrimSpace(d.Segment.End.Stopped + "\n" + run.plan.Redactor().String(err.Error()))
	}
	v.Patch.Dir = run.parcel.PatchDir
	data, err := json.Marshal(v)
	return run.plan.Redactor().JSON(data), err
}
