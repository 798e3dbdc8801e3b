package trial

import (
	"cmp"
	"context"
	"os"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// runStages starts the agent for each stage, in one workspace and with no
// conversation carried over, and leaves their joined trace in a.trace. A stage
// that does not complete is the last.
func (a *attempt) runStages(ctx context.Context, root *os.Root) error {
	whole := a.spec
	defer func() { a.spec = whole }()
	a.spec.Stage = a.viaTool(whole.Stage)
	err := a.runAgent(ctx, root)
	limitSize(&a.trace)
	for i, stage := range whole.Then {
		if err != nil || a.trace.End != trace.Completed {
			break
		}
		earlier := a.trace
		if a.spec.Stage, a.spec.Seed = a.viaTool(stage), whole.Seed+uint64(i+1); whole.CostCap > 0 && earlier.Cost != nil {
			a.spec.CostCap = max(whole.CostCap-*earlier.Cost, 1e-6)
		}
		// The CLI saves its conversation in the home, where the next process must not find it.
		if a.trace, err = (trace.Trace{}), a.slot.Forget(); err == nil {
			err = a.runAgent(ctx, root)
		}
		earlier.Stages = append(earlier.Stages, trace.Stage{Prompt: stage.Prompt, After: len(earlier.Events)})
		a.trace, a.started = join(earlier, a.trace, i+1), true
		limitSize(&a.trace)
	}
	return err
}

// join appends the trace of a stage to that of the earlier ones.
func join(t, next trace.Trace, stage int) trace.Trace {
	for _, call := range next.Calls() {
		call.Stage = stage
	}
	for _, gap := range next.Gaps {
		t.Miss(gap)
	}
	t.Events, t.Lines, t.Reply = append(t.Events, next.Events...), t.Lines+next.Lines, next.Reply
	t.End, t.Message, t.ResetsAt, t.Model = next.End, next.Message, next.ResetsAt, cmp.Or(next.Model, t.Model)
	t.Turns, t.Reached, t.Abort = t.Turns+next.Turns, append(t.Reached, next.Reached...), next.Abort
	t.Overage = t.Overage || next.Overage
	if t.Mocked != nil && next.Mocked != nil {
		t.Mocked.Lines += next.Mocked.Lines
	}
	// A sum with an unknown part is unknown.
	if t.Cost != nil && next.Cost != nil {
		*t.Cost += *next.Cost
	} else {
		t.Cost = nil
	}
	if t.Usage != nil && next.Usage != nil {
		t.Usage.Add(*next.Usage)
	} else {
		t.Usage = nil
	}
	return t
}
