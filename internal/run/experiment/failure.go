package experiment

import (
	"errors"
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A disposition is what happens to a trial after an attempt.
type disposition int

const (
	keep  disposition = iota // it is recorded
	retry                    // it waits for another attempt
	drop                     // it is as if it had not been started
)

const (
	// maxLossStreak is the number of trials in a row that may be lost to outages before the run stops. An agent that has
	// worked before gets twice as many.
	maxLossStreak = 3
	// maxLimitWaits bounds the waits for a usage limit with no result in between.
	maxLimitWaits = 12
	// longestLimitWait bounds the total length of those waits. It covers a five-hour usage window, but not a weekly one.
	longestLimitWait = 6 * time.Hour
	// unknownReset is how long to wait for a limit that does not say when it lifts.
	unknownReset = 15 * time.Minute
)

// failureState counts what has gone wrong since the last successful attempt.
type failureState struct {
	streaks map[agent]streak
	// unjudged counts, by harness, the trials in a row on which the judge gave no verdict.
	unjudged map[string]streak
	// waits counts the waits for a usage limit, the first of which began at limitedSince.
	waits        int
	limitedSince time.Time
}

var errOverage = errors.New("the subscription's allowance does not cover these trials, and the provider bills them as extra usage; " +
	"wait for the allowance to reset, or pass --allow-overage to pay")

// A streak counts consecutive failures.
type streak struct {
	n       int
	message string // of the latest failure
	worked  bool   // there was a success before the streak
}

func (s streak) tooLong() bool {
	if s.worked {
		return s.n >= 2*maxLossStreak
	}
	return s.n >= maxLossStreak
}

// decide returns the disposition of a task whose attempt has just ended, and pauses or stops the run if the failure
// calls for that.
func (r *runner) decide(t *task) disposition {
	last := t.record.Last()
	a := agentOf(t.spec.Cell)
	if r.failures.streaks == nil {
		r.failures.streaks = map[agent]streak{}
		r.failures.unjudged = map[string]streak{}
	}
	if last.Overage && !r.AllowOverage {
		r.overage = errOverage
	}
	r.watchJudge(t)
	retryable := last.End.Outage() || (!r.Adaptive && (last.End == trace.Crashed || last.End == trace.CostCap))
	switch {
	case t.record.Outcome != spec.Error || t.record.JudgeFailed():
		r.failures.streaks[a] = streak{worked: true}
		r.failures.waits = 0
		return keep
	case last.End == trace.Interrupted && r.venue.Err() != nil:
		// Slow trials are more likely to be interrupted, so dropping this trial would bias a search.
		r.halt(r.venue.Err())
		if r.Adaptive && !last.Unstarted {
			return keep
		}
		return drop
	case r.Adaptive && last.Answered() && last.End.Outage():
		// An attempt that is going badly runs longer, and so meets more outages. A retry would erase that evidence. The search
		// therefore gets this attempt as a lost trial, which counts against the claim under test.
		r.reactToOutage(t, last)
		return keep
		// A lasting failure, such as a refused key, recurs on this machine until someone fixes it. A fleet can try another machine.
	case r.Distributed && t.retries < r.Retries && last.End.Lasting():
		r.backOff(t, last)
		return retry
	case last.End.Lasting() || last.End == trace.UsageLimit:
		r.reactToOutage(t, last)
		return retry
	case retryable && t.retries < r.Retries:
		r.backOff(t, last)
		return retry
	case !last.End.Outage() || last.End == trace.NoWorkspace: // a workspace that fails affects only one case, and costs nothing
		return keep
	}
	r.countLoss(a, last)
	return keep
}

// reactToOutage stops or holds back the trials that would meet the same outage.
func (r *runner) reactToOutage(t *task, last spec.Attempt) {
	switch last.End {
	case trace.BadLogin:
		r.halt(fmt.Errorf("%s is not logged in, or its key was refused: %s", t.spec.Harness, last.Message))
	case trace.NoCredit:
		r.halt(fmt.Errorf("%s has no credit left with its provider: %s", t.spec.Harness, last.Message))
	case trace.NoJudge:
		r.halt(fmt.Errorf("the judge did not answer a test question, so the agent was not started: %s\n"+
			"Check the judge's key, or choose another with --judge-model or with judge in keepcut.yaml", last.Message))
	case trace.DiskFull:
		r.halt(fmt.Errorf("the disk is full: %s", last.Message))
	case trace.UsageLimit:
		r.awaitReset(last)
	default:
		r.pause(r.venue.Now().Add(firstDelay(last.End)))
		r.countLoss(agentOf(t.spec.Cell), last)
	}
}

// countLoss notes a trial that was lost to an outage, and stops the run after too many in a row.
func (r *runner) countLoss(a agent, last spec.Attempt) {
	s := r.failures.streaks[a]
	// Failures to start form a streak only while they have the same message.
	if last.End == trace.NoStart && last.Message != s.message {
		s.n = 0
	}
	s.n++
	s.message = last.Message
	r.failures.streaks[a] = s
	if s.tooLong() {
		r.halt(fmt.Errorf("%d trials in a row on %s ended in %s: %s", s.n, a.harness, last.End, last.Message))
	}
}

// watchJudge stops the run when the judge gives no verdict on too many trials in a row. A judge is asked a test question
// before the first trial, but may answer that and still fail on real trials.
func (r *runner) watchJudge(t *task) {
	s := r.failures.unjudged[t.spec.Harness]
	switch {
	case t.record.JudgeFailed():
		s.n++
	case t.record.Judged():
		s = streak{worked: true}
	}
	r.failures.unjudged[t.spec.Harness] = s
	if s.tooLong() {
		r.halt(fmt.Errorf("the judge gave no verdict on %d trials in a row; the result shows its answers", s.n))
	}
}

// firstDelay returns how long to wait before the first retry.
func firstDelay(end trace.End) time.Duration {
	if end == trace.RateLimited || end == trace.APIError {
		return 2 * time.Second
	}
	return 100 * time.Millisecond
}

// backOff delays all trials, not only this one, because they share the provider.
func (r *runner) backOff(t *task, last spec.Attempt) {
	// Each retry waits four times as long as the one before.
	delay := min(firstDelay(last.End)<<(2*min(t.retries, 8)), 5*time.Minute)
	t.retries++
	r.pause(r.venue.Now().Add(delay))
	if delay >= time.Second {
		r.Say(fmt.Sprintf("%s, %s: %s (%s); trying again in %s", t.spec.Case, t.spec.Arm, last.End, last.Message, delay))
	}
}

// awaitReset pauses the run until a subscription's usage limit resets, or stops the run if the wait is too long.
func (r *runner) awaitReset(last spec.Attempt) {
	zone := r.venue.Now().Location()
	// The margin is for a clock that runs a little ahead of the provider's.
	until := last.ResetsAt.Add(time.Second)
	when := "it resets at " + last.ResetsAt.In(zone).Format("15:04 MST on Jan 2")
	if last.ResetsAt.IsZero() {
		until = r.venue.Now().Add(unknownReset)
		when = "the CLI did not say when it resets"
	} else {
		// The stated reset may already be past. Wait at least a second then, and twice as long each further time.
		soonest := r.venue.Now().Add(time.Second << min(r.failures.waits, 10))
		if until.Before(soonest) {
			until = soonest
		}
	}
	if r.failures.waits == 0 {
		r.failures.limitedSince = r.venue.Now()
	}
	startsNewWait := r.failures.waits == 0 || r.notBefore.IsZero()
	if startsNewWait { // several running trials may meet the same limit, and count as one wait
		r.failures.waits++
	}
	if r.NoWait || r.failures.waits > maxLimitWaits || until.Sub(r.failures.limitedSince) > longestLimitWait {
		r.halt(fmt.Errorf("the subscription's usage limit is reached, and %s", when))
		return
	}
	r.pause(until)
	if startsNewWait {
		const format = "The subscription's usage limit is reached, and %s. Waiting until %s; after Ctrl-C, --resume goes on."
		r.Say(fmt.Sprintf(format, when, until.In(zone).Format("15:04")))
	}
}

// pause keeps attempts from starting before until.
func (r *runner) pause(until time.Time) {
	if until.After(r.notBefore) {
		r.notBefore = until
	}
}
