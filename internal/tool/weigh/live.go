package weigh

import (
	"context"
	"fmt"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Live is what the provider counted for one real call.
type Live struct {
	Tokens int         `json:"context_tokens"`
	Diff   int         `json:"diff"`
	Usage  trace.Usage `json:"usage"`
	Cost   *float64    `json:"cost_usd"`
}

// AddLive makes one real call for each arm of p's folder, which must already be in d.Loads.
// It stops at the first call that fails. The results of earlier calls stay in the document.
func (d *Document) AddLive(ctx context.Context, p *plan.Plan, lab *lab.Lab) error {
	for _, load := range d.Loads {
		if load.Folder != input.Display(p.Project.Config.Dir) {
			continue
		}
		for i := range load.Arms { // in the order of p.Resolved; the others are compared with the first
			s := p.OneTurnSpec(load.Harness, p.Resolved[i])
			s.Rehearsed = false
			const worker = 0
			record, err := lab.Run(ctx, worker, s)
			if err != nil {
				return err
			}
			last := record.Last()
			if last.Usage == nil || !last.End.Graded() {
				return fmt.Errorf("%s gave no token count for the arm %s (%s) %s", load.Harness, s.Arm, last.End, last.Message)
			}
			live := &Live{Tokens: last.Usage.First, Usage: *last.Usage, Cost: last.Cost}
			if live.Tokens == 0 { // the harness does not give the first request's size, and the trial has only one
				live.Tokens = last.Usage.Context()
			}
			load.Arms[i].Live = live
			live.Diff = live.Tokens - load.Arms[0].Live.Tokens
		}
	}
	return nil
}
