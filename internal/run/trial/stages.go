package trial

import (
	"cmp"
	"context"
	"os"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// runStages starts the agent once for each stage, and leaves the joined trace in a.trace. A stage is one prompt of a case;
// the stages share a workspace but no conversation. If a stage does not complete, the later stages are skipped.
func (a *attempt) runStages(ctx context.Context, root *os.Root) error {
	whole := a.spec
	defer func() { a.spec = whole }()
	a.spec.Stage = a.withShellTool(whole.Stage)
	err := a.runStage(ctx, root)
	limitSize(&a.trace)
	for i, stage := range whole.Then {
		if err != nil || a.trace.End != trace.Completed {
			break
		}
		earlier := a.trace
		a.spec.Stage = a.withShellTool(stage)
		a.spec.Seed = whole.Seed + uint64(i+1)
		if whole.CostCap > 0 && earlier.Cost != nil {
			a.spec.CostCap = max(whole.CostCap-*earlier.Cost, 1e-6) // a cap of 0 would mean none
		}
		a.trace = trace.Trace{}
		// The CLI saves its conversation in the home, where the next process must not find it.
		err = a.slot.Forget()
		if err == nil {
			err = a.runStage(ctx, root)
		}
		earlier.Stages = append(earlier.Stages, trace.Stage{Prompt: stage.Prompt, After: len(earlier.Events)})
		a.trace = join(earlier, a.trace, i+1)
		a.started = true
		limitSize(&a.trace)
	}
	return err
}

// runStage runs the agent for a.spec.Stage.
func (a *attempt) runStage(ctx context.Context, root *os.Root) error {
	err := a.runAgent(ctx, root)
	// CutShort means that the turn limit stops the agent on purpose, so reaching the limit is no failure.
	if a.spec.Stage.CutShort && a.trace.End == trace.MaxTurns {
		a.trace.End = trace.Completed
		a.trace.Message = ""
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
	t.Events = append(t.Events, next.Events...)
	t.Lines += next.Lines
	t.Reply = next.Reply
	t.End = next.End
	t.Message = next.Message
	t.ResetsAt = next.ResetsAt
	t.Model = cmp.Or(next.Model, t.Model)
	t.Turns += next.Turns
	t.Reached = append(t.Reached, next.Reached...)
	t.Abort = next.Abort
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
