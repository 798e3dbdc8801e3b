package lab

import (
	"context"
	"math/rand/v2"

	"github.com/keepcut/keepcut/internal/run/trial"
	"github.com/keepcut/keepcut/internal/spec"
)

// Ask puts a question to a judge; see trial.Runner.Ask. Calls may overlap, and they do not use a worker's slot.
func (l *Lab) Ask(ctx context.Context, _ int, j spec.Judge, rehearsed bool, q spec.Question) (spec.Answer, error) {
	seed := rand.NewPCG(l.needs.Seed, l.questions.Add(1)).Uint64()
	return l.Runner.Ask(ctx, trial.Asking{Judge: j, Prices: l.project.Config.Prices, Rehearsed: rehearsed, Seed: seed}, q)
}

// PrepareJudges prepares the harnesses through which some judges are asked.
func (l *Lab) PrepareJudges(ctx context.Context, judges ...spec.Judge) error {
	for _, j := range judges {
		if h := l.Runner.Harnesses[j.Via]; h != nil {
			if err := l.prepare(ctx, h); err != nil {
				return err
			}
		}
	}
	return nil
}
