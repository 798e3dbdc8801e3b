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
	"github.com/keepcut/keepcut/internal/fleet/parcel"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// trial is the activity that makes one attempt at a trial. Temporal may deliver the activity many times, but the
// agent starts at most once. An empty summary means that the attempt was not made.
func (w *workerProcess) trial(ctx context.Context, in trialInput) (attemptSummary, error) {
	beat, stop := w.startHeartbeat(ctx)
	defer stop()
	run, leave := w.acquireRun(in.runRef)
	defer leave()
	info := activity.GetInfo(ctx)
	received := time.Now()
	key := claimKey(info, info.ActivityID)
	if info.Attempt > 1 {
		earlier, err := run.awaitEarlierDelivery(beat, key)
		if err != nil {
			return attemptSummary{}, w.refuse(ctx, beat, run, workerError{err})
		}
		if earlier.Outcome != "" {
			return earlier, nil
		}
	}
	// This machine's clock may be wrong. The server's time is therefore estimated as the activity's start plus the time elapsed here.
	unwanted := func() bool {
		serverTime := info.StartedTime.Add(time.Since(received))
		late := !in.Deadline.IsZero() && serverTime.After(in.Deadline)
		return late || beat.ctx.Err() != nil
	}
	if unwanted() {
		return attemptSummary{}, nil
	}
	// Setting up can take a long time. The attempt must not start if, meanwhile, the run was cancelled,
	// the activity was given to another worker, or the deadline passed.
	err := run.ready(beat.ctx)
	paused := run.checkBackoff(in.Order.Harness)
	if err == nil && paused != nil && w.otherWorkerAvailable(beat) {
		err = workerError{paused}
	}
	if err == nil {
		err = beat.confirm()
	}
	if unwanted() {
		return attemptSummary{}, nil
	}
	if err != nil {
		return attemptSummary{}, w.refuse(ctx, beat, run, err)
	}
	release, err := run.claim(beat, key)
	if err != nil {
		return attemptSummary{}, w.refuse(ctx, beat, run, workerError{err})
	}
	defer release()
	_ = beat.send()
	if beat.abandoned.Load() { // this machine may have been suspended since the last heartbeat
		return attemptSummary{}, errors.New("another worker has it")
	}
	slot := <-run.idle
	record, err := run.gate.Run(beat.ctx, slot, run.spec(in))
	run.idle <- slot
	if len(record.Attempts) == 0 { // no workspace slot could be acquired, so the agent never started
		release()
		deleteErr := w.depot.Delete(ctx, run.runDepot.key("claims", key))
		return attemptSummary{}, w.refuse(ctx, beat, run, errors.Join(err, deleteErr))
	}
	run.recordEnd(in.Order.Harness, record.Last().End)
	// The record's key includes the delivery's number, so no later delivery can overwrite a record that the workflow has seen.
	recordKey := fmt.Sprintf("%s-%d", key, info.Attempt)
	done, err := run.storeAttempt(recordKey, record, err)
	release()
	if err == nil {
		err = retryWrite(func(ctx context.Context) error { return run.runDepot.save(ctx, recordKey, "claims", key) })
	}
	if err != nil {
		return attemptSummary{}, w.refuse(ctx, beat, run, workerError{err})
	}
	w.say(fmt.Sprintf("%s, trial %d: %s", in.Run, in.Order.ID, record.Outcome))
	return done.summary(recordKey), nil
}

// storeAttempt writes a finished attempt, and any workspace that it kept, to the depot. runErr is the error
// from running the attempt. It is stored as the attempt's Failure, as is any error in storing the workspace.
func (run *workerRun) storeAttempt(key string, record spec.Record, runErr error) (attempt, error) {
	done := attempt{Record: record}
	done.Record.Workspace = ""
	var workspaceErr error
	if record.Workspace != "" {
		done.Workspace, workspaceErr = run.storeWorkspace(record.Workspace)
	}
	if failure := errors.Join(runErr, workspaceErr); failure != nil {
		done.Failure = run.lab.Runner.Message(failure.Error())
		run.worker.say(done.Failure)
	}
	data, err := json.Marshal(done)
	if err != nil {
		return done, err
	}
	err = retryWrite(func(ctx context.Context) error {
		return run.runDepot.depot.Put(ctx, run.runDepot.key("attempts", key), run.lab.Runner.Redactor.JSON(data))
	})
	return done, err
}

// storeWorkspace moves the files in dir to a blob in the depot. After a read error, it still stores whatever was read.
func (run *workerRun) storeWorkspace(dir string) (spec.Digest, error) {
	files, readErr := parcel.ReadFiles(dir)
	removeErr := process.RemoveAll(dir)
	var digest spec.Digest
	storeErr := retryWrite(func(ctx context.Context) (err error) {
		digest, err = run.runDepot.pack(ctx, "blobs", files)
		return err
	})
	return digest, errors.Join(readErr, removeErr, storeErr)
}

// references matches the placeholders, such as «0123456789ab», that replace error messages in a workflow's history.
var references = pattern.Lazy(`«[0-9a-f]{12}»`)

// summary returns the part of an attempt that may go into the workflow's history: no text except the names of graders. The error
// message is replaced by a placeholder made from its hash, so equal messages still compare equal.
func (a attempt) summary(key string) attemptSummary {
	last := a.Record.Last()
	summary := attemptSummary{Key: key, Outcome: a.Record.Outcome, Failed: a.Failure != "", Attempt: spec.Attempt{
		Summary: trace.Summary{
			End: last.End, Turns: last.Turns, Usage: last.Usage, Reached: last.Reached, ResetsAt: last.ResetsAt,
			Cost: last.Cost, Estimated: last.Estimated, AssumedCost: last.AssumedCost,
		},
		JudgeCost: last.JudgeCost, JudgeEstimated: last.JudgeEstimated, JudgeAssumedCost: last.JudgeAssumedCost,
		Unstarted: last.Unstarted,
	}}
	summary.Attempt.Overage = last.Overage
	summary.Attempt.JudgeTestCost = last.JudgeTestCost
	summary.Attempt.JudgeTestAssumedCost = last.JudgeTestAssumedCost
	searchAsks := a.Record.Step != "" && a.Record.Outcome != spec.Pass
	if searchAsks || a.Record.Judged() || a.Record.JudgeFailed() {
		for _, finding := range a.Record.Findings {
			brief := spec.Finding{Grader: finding.Grader, Outcome: finding.Outcome, Indicator: finding.Indicator}
			for _, vote := range finding.Votes {
				brief.Votes = append(brief.Votes, spec.Vote{Outcome: vote.Outcome})
			}
			summary.Findings = append(summary.Findings, brief)
		}
	}
	if a.Record.Step != "" {
		for _, finding := range a.Record.Rules {
			summary.Rules = append(summary.Rules, spec.Finding{Grader: finding.Grader, Outcome: finding.Outcome})
		}
	}
	if last.Message != "" {
		summary.Attempt.Message = fmt.Sprintf("«%.12s»", spec.Hash([]byte(last.Message)))
	}
	return summary
}

// journal is the activity that writes one segment of the run's journals. After the last segment, it deletes the run's inputs.
func (w *workerProcess) journal(ctx context.Context, in journalInput) error {
	beat, stop := w.startHeartbeat(ctx)
	defer stop()
	run, leave := w.acquireRun(in.runRef)
	defer leave()
	if err := run.write(ctx, beat, in); err != nil {
		return w.refuse(ctx, beat, run, workerError{err})
	}
	return nil
}

// write stores a segment, with the original error messages in place of their placeholders.
func (run *workerRun) write(ctx context.Context, beat *heartbeat, in journalInput) error {
	// If the previous segment is missing, this worker was given a different store. A segment written there would be lost to the run.
	previous, err := run.runDepot.depot.Get(ctx, run.runDepot.key("journal", segmentName(in.Number-1)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(previous) == 0 {
		return errOtherStore
	}
	for reference, key := range in.Quotes {
		quoted, err := run.runDepot.attempt(ctx, key)
		if err != nil {
			return err
		}
		for _, text := range in.Segment.texts() {
			*text = strings.ReplaceAll(*text, reference, quoted.Record.Last().Message)
		}
	}
	if in.Segment.End == nil {
		return run.runDepot.save(ctx, in.Segment, "journal", segmentName(in.Number))
	}
	written, err := run.runDepot.segment(ctx, in.Number)
	if err == nil && written == nil && in.History != nil {
		in.Segment.End.Verdicts, err = run.verdicts(ctx, beat, in)
	}
	if err == nil && written == nil {
		err = run.runDepot.save(ctx, in.Segment, "journal", segmentName(in.Number))
	}
	if err != nil {
		return err
	}
	return run.runDepot.deleteInputs(ctx, run.runRef.Inputs)
}

// verdicts returns the verdicts document of a finished ablation. It returns nil if no worker can rebuild the
// plan. Readers then compute the verdicts from the journal, and get no patch.
func (run *workerRun) verdicts(ctx context.Context, beat *heartbeat, in journalInput) (json.RawMessage, error) {
	run.mu.Lock()
	defer run.mu.Unlock()
	if err := run.unpack(ctx); err != nil {
		_, workersFault := errors.AsType[workerError](err)
		worthRetrying := workersFault && activity.GetInfo(ctx).Attempt < minDeliveries
		if worthRetrying || run.worker.otherWorkerAvailable(beat) {
			return nil, err
		}
		return nil, nil
	}
	search := ablate.New(run.search.Problem)
	in.History.Replay(search)
	v, err := result.VerdictsOf(run.search, search.Conclusion(), in.History.Done())
	if err != nil {
		in.Segment.End.Stopped = strings.TrimSpace(in.Segment.End.Stopped + "\n" + run.plan.Project.Redactor().String(err.Error()))
	}
	if v.Patch != nil { // a certification has none
		run.parcel.AdaptPatch(v.Patch)
	}
	data, err := json.Marshal(v)
	return run.plan.Project.Redactor().JSON(data), err
}
