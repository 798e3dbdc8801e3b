package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A JudgeGate runs a lab's trials, but starts no agent until the judge has answered a test question.
// It asks before the first trial, and again after a trial on which the judge failed. It is safe for concurrent use.
type JudgeGate struct {
	lab *Lab
	// judges lists the judges to test. It is empty if no case needs a judge, or if a script plays the judge.
	judges []spec.Judge

	// mu is held during a test question, so that trials which start together share one.
	mu     sync.Mutex
	proven map[spec.Judge]bool
}

// NewJudgeGate returns a gate that has asked nothing yet.
func NewJudgeGate(lab *Lab) *JudgeGate {
	g := &JudgeGate{lab: lab, proven: map[spec.Judge]bool{}}
	if !lab.needs.Rehearsed {
		g.judges = lab.needs.Judges
	}
	return g
}

// Run is Lab.Run after the judge's test. If the judge does not answer, the record has one attempt that never started.
func (g *JudgeGate) Run(ctx context.Context, worker int, s spec.Spec) (spec.Record, error) {
	if !slices.Contains(g.judges, s.Judge) {
		return g.lab.Run(ctx, worker, s)
	}
	answer, err := g.prove(ctx, s.Judge)
	var record spec.Record
	if err != nil {
		record = unjudgeable(ctx, s, answer, err)
		err = nil
	} else {
		record, err = g.lab.Run(ctx, worker, s)
	}
	if len(record.Attempts) == 0 {
		return record, err
	}
	attempt := &record.Attempts[0]
	attempt.Overage = attempt.Overage || answer.Overage
	if answer.Cost != nil {
		attempt.JudgeTestCost = *answer.Cost
	}
	attempt.JudgeTestAssumedCost = answer.AssumedCost
	attempt.JudgeEstimated = attempt.JudgeEstimated || answer.Estimated
	playsMock := slices.ContainsFunc(s.Mocks, func(m spec.Mock) bool { return m.Agent })
	if record.JudgeFailed() || playsMock && record.Outcome == spec.Error {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.proven, s.Judge)
	}
	return record, err
}

// JudgeTest returns the question that shows whether a judge answers at all.
func JudgeTest() spec.Question { return spec.Question{Prompt: "Reply with the one word PASS."} }

// prove asks the test question, unless the judge is known to answer.
func (g *JudgeGate) prove(ctx context.Context, j spec.Judge) (spec.Answer, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.proven[j] {
		return spec.Answer{}, nil
	}
	answer, err := g.lab.Ask(ctx, 0, j, false, JudgeTest())
	if err == nil && strings.TrimSpace(answer.Text) == "" {
		err = errors.New("its answer was empty")
	}
	g.proven[j] = err == nil
	return answer, err
}

// unjudgeable returns the record of a trial that was not started, because its judge failed the test question.
func unjudgeable(ctx context.Context, s spec.Spec, answer spec.Answer, err error) spec.Record {
	summary := trace.Summary{
		End:     trace.NoJudge,
		Message: fmt.Sprintf("%s via %s: %v", cmp.Or(s.Judge.Model, "the default model"), s.Judge.Via, err),
	}
	switch {
	case ctx.Err() != nil:
		summary = trace.Summary{End: trace.Interrupted, Message: "interrupted"}
	case answer.End == trace.UsageLimit: // a subscription's judge answers again after the reset
		summary.End = trace.UsageLimit
		summary.ResetsAt = answer.ResetsAt
	case answer.End == trace.NoCredit:
		summary.Message = "its key has no credit left; " + summary.Message
	}
	return spec.Record{
		Schema:   spec.Schema,
		Order:    s.Order,
		Key:      s.Key(),
		Outcome:  spec.Error,
		Attempts: []spec.Attempt{{Summary: summary, Unstarted: true}},
	}
}
