package spec

import (
	"slices"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Answered reports whether the model had begun to answer before the attempt ended.
// Output tokens cannot tell: they include a CLI's side requests, and streams that failed before any content.
func (a Attempt) Answered() bool { return a.Turns > 0 }

// BrokeOff reports whether an attempt ended without an outcome, in a way that the agent may have caused:
// a crash, its cost cap, or an API error after the model had begun to answer.
func (a Attempt) BrokeOff() bool {
	if a.End == trace.APIError {
		return a.Answered()
	}
	return !a.End.Graded() && !a.End.Outage() && a.End != trace.Interrupted
}

// A Limit is something that an agent can run out of.
type Limit string

// The limits that fail a trial.
const (
	TimeLimit Limit = "time"
	TurnLimit Limit = "turns"
)

// DecidingLimit returns the limit that failed a trial, whatever its graders found, or "" if none did.
func (r Record) DecidingLimit() Limit {
	switch end := r.Last().End; {
	case r.Outcome == Fail && end == trace.Timeout:
		return TimeLimit
	case r.Outcome == Fail && end == trace.MaxTurns:
		return TurnLimit
	}
	return ""
}

// JudgeFailed reports whether a trial is an error only because a judge gave no verdict on the agent's finished work.
func (r Record) JudgeFailed() bool {
	if r.Outcome != Error || r.Last().End != trace.Completed {
		return false
	}
	failed := false
	for _, f := range r.Findings {
		if f.Outcome != Error || f.Indicator {
			continue
		}
		if !slices.ContainsFunc(f.Votes, func(v Vote) bool { return v.Outcome == Error }) {
			return false
		}
		failed = true
	}
	return failed
}

// Judged reports whether a judge gave a verdict on a trial.
func (r Record) Judged() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return len(f.Votes) > 0 && f.Outcome != Error })
}

// WithFailedCleanup turns the record of a single attempt into an error. The original outcome and ending are kept in Verdict and
// EndBeforeCleanup.
func (r Record) WithFailedCleanup(message string) Record {
	last := r.Last()
	r.Verdict = r.Outcome
	r.Outcome = Error
	r.EndBeforeCleanup = last.End
	last.End = trace.CleanupFailed
	last.Message = message
	r.Attempts = []Attempt{last}
	return r
}

// CleanedUp returns the record that a trial would have had if its cleanup had not failed.
// It reports false unless the cleanup alone kept the trial from having a verdict.
func (r Record) CleanedUp() (Record, bool) {
	last := r.Last()
	if last.End != trace.CleanupFailed || r.Verdict == Error || r.EndBeforeCleanup == "" {
		return r, false
	}
	last.End = r.EndBeforeCleanup
	last.Message = ""
	r.Attempts = []Attempt{last} // the run has the earlier ones already
	r.Outcome = r.Verdict
	r.Verdict = ""
	r.EndBeforeCleanup = ""
	return r, true
}

// After returns the record with the earlier attempts at the same trial put before its own. An attempt that the record already
// has is not added again.
func (r Record) After(earlier []Attempt) Record {
	var attempts []Attempt
	for _, a := range earlier {
		same := func(b Attempt) bool {
			// An attempt gets its own ending back once its cleanup has been redone.
			return !a.Started.IsZero() && a.Started.Equal(b.Started) && (a.End == b.End || a.End == trace.CleanupFailed)
		}
		if !slices.ContainsFunc(attempts, same) && !slices.ContainsFunc(r.Attempts, same) {
			attempts = append(attempts, a)
		}
	}
	r.Attempts = append(attempts, r.Attempts...)
	return r
}

// RetriedAfter returns how each attempt before the last one ended.
func (r Record) RetriedAfter() []string {
	var ends []string
	for _, a := range r.Attempts[:len(r.Attempts)-1] {
		ends = append(ends, string(a.End))
	}
	return ends
}
