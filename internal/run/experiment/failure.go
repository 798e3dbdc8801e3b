package experiment

import (
	"errors"
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A fate is what becomes of a trial after an attempt.
type fate int

const (
	keep  fate = iota // it is recorded
	retry             // it waits for another attempt
	drop              // it is as if it had not been started
)

const (
	// After so many trials in a row are lost to outages, more would only waste
	// time or money. An agent that has worked before gets twice as many.
	patience = 3
	// maxLimitWaits bounds the waits for a usage limit with no result in between.
	maxLimitWaits = 12
	// longestLimitWait bounds their total length. It covers a five-hour window, but not a week's.
	longestLimitWait = 6 * time.Hour
	// unknownReset is how long to wait for a limit that does not say when it lifts.
	unknownReset = 15 * time.Minute
)

// trouble counts what has gone wrong since an agent's last result.
type trouble struct {
	streaks map[agent]streak
	// unjudged counts, by harness, the trials in a row on which the judge gave no verdict.
	unjudged map[string]streak
	// waits counts the waits for a usage limit, the first of which began at limitedSince.
	waits        int
	limitedSince time.Time
}

var errOverage = errors.New("the subscription's allowance does not cover these trials, and the provider bills them as extra usage; " +
	"wait for the allowance to reset, or pass --allow-overage to pay")

type streak struct {
	n       int
	message string
	worked  bool
}

func (s streak) tooLong() bool { return s.n >= 2*patience || s.n >= patience && !s.worked }

// judge decides the fate of a task whose attempt has just ended.
func (r *runner) judge(t *task) fate {
	last := t.record.Last()
	a := agentOf(t.spec.Cell)
	if r.trouble.streaks == nil {
		r.trouble.streaks = map[agent]streak{}
		r.trouble.unjudged = map[string]streak{}
	}
	if last.Overage && !r.AllowOverage {
		r.overage = errOverage
	}
	r.watchJudge(t)
	switch {
	case t.record.Outcome != spec.Error || t.record.JudgeFailed():
		r.trouble.streaks[a] = streak{worked: true}
		r.trouble.waits = 0
		return keep
	case last.End == trace.Interrupted && r.venue.Err() != nil:
		// Slow trials are the likelier to be cut off, so a search must count this one.
		r.halt(r.venue.Err())
		if r.Adaptive && !last.Unstarted {
			return keep
		}
		return drop
	case r.Adaptive && last.Answered() && last.End.Outage():
		// An attempt that is going badly runs longer, and so meets more outages. Another attempt in its
		// place would erase that evidence, so the search gets this one, and counts it against its verdict.
		r.reactToOutage(t, last)
		return keep
	case r.Scattered && t.retries < r.Retries && last.End.Lasting():
		r.backOff(t, last)
		return retry
	case last.End.Lasting() || last.End == trace.UsageLimit:
		r.reactToOutage(t, last)
		return retry
	case t.retries < r.Retries && (last.End.Outage() || !r.Adaptive && (last.End == trace.Crashed || last.End == trace.CostCap)):
		r.backOff(t, last)
		return retry
	case !last.End.Outage() || last.End == trace.NoWorkspace: // that is one case's fault, and free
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
	s := r.trouble.streaks[a]
	if last.End == trace.NoStart && last.Message != s.message {
		s.n = 0
	}
	s.n++
	s.message = last.Message
	r.trouble.streaks[a] = s
	if s.tooLong() {
		r.halt(fmt.Errorf("%d trials in a row on %s ended in %s: %s", s.n, a.harness, last.End, last.Message))
	}
}

// watchJudge stops the run when a judge that answers its test question keeps giving no verdict on trials.
func (r *runner) watchJudge(t *task) {
	s := r.trouble.unjudged[t.spec.Harness]
	switch {
	case t.record.JudgeFailed():
		s.n++
	case t.record.Judged():
		s = streak{worked: true}
	}
	r.trouble.unjudged[t.spec.Harness] = s
	if s.tooLong() {
		r.halt(fmt.Errorf("the judge gave no verdict on %d trials in a row; the result shows its answers", s.n))
	}
}

// firstDelay returns the wait after a first attempt that ended so.
func firstDelay(end trace.End) time.Duration {
	if end == trace.RateLimited || end == trace.APIError {
		return 2 * time.Second
	}
	return 100 * time.Millisecond
}

// backOff holds back every trial, not only this one: they share the provider.
func (r *runner) backOff(t *task, last spec.Attempt) {
	delay := min(firstDelay(last.End)<<(2*min(t.retries, 8)), 5*time.Minute)
	t.retries++
	r.pause(r.venue.Now().Add(delay))
	if delay >= time.Second {
		r.Say(fmt.Sprintf("%s, %s: %s (%s); trying again in %s", t.spec.Case, t.spec.Arm, last.End, last.Message, delay))
	}
}

func (r *runner) awaitReset(last spec.Attempt) {
	zone := r.venue.Now().Location()
	// The margin is for a clock that runs a little ahead of the provider's.
	until := last.ResetsAt.Add(time.Second)
	when := "it resets at " + last.ResetsAt.In(zone).Format("15:04 MST on Jan 2")
	if last.ResetsAt.IsZero() {
		until = r.venue.Now().Add(unknownReset)
		when = "the CLI did not say when it resets"
	} else if soonest := r.venue.Now().Add(time.Second << min(r.trouble.waits, 10)); until.Before(soonest) {
		until = soonest
	}
	if r.trouble.waits == 0 {
		r.trouble.limitedSince = r.venue.Now()
	}
	first := r.trouble.waits == 0 || r.notBefore.IsZero()
	if first { // several running trials meet the same limit
		r.trouble.waits++
	}
	if r.NoWait || r.trouble.waits > maxLimitWaits || until.Sub(r.trouble.limitedSince) > longestLimitWait {
		r.halt(fmt.Errorf("the subscription's usage limit is reached, and %s", when))
		return
	}
	r.pause(until)
	if first {
		r.Say(
			fmt.Sprintf(
				"The subscription's usage limit is reached, and %s. Waiting until %s; after Ctrl-C, --resume goes on.",
				when,
				until.In(zone).Format("15:04"),
			),
		)
	}
}

// pause starts nothing until a time.
func (r *runner) pause(until time.Time) {
	if until.After(r.notBefore) {
		r.notBefore = until
	}
}
