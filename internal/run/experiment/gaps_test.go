package experiment

import (
	"context"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// gapped asks for every third id, as a shard might.
type gapped struct{ counter }

func (g *gapped) Next() (spec.Order, bool) {
	o, ok := g.counter.Next()
	o.ID *= 3
	return o, ok
}

func TestGapsInIDsHoldNoOutcomeBack(t *testing.T) {
	strategy := &gapped{counter{n: 50}}
	err := Experiment{
		Strategy: strategy, Limits: Limits{Jobs: 4}, Journal: &bench{}, History: NewHistory(),
		Spec:   func(o spec.Order) spec.Spec { return spec.Spec{Order: o} },
		Capped: func(string) bool { return false }, Progress: func(Status) {},
		Attempt: func(_ context.Context, _ int, s spec.Spec) (spec.Record, error) {
			return spec.Record{Order: s.Order, Outcome: spec.Pass, Attempts: []spec.Attempt{{Summary: trace.Summary{End: trace.Completed}}}}, nil
		},
	}.Run(t.Context())
	if err != nil || len(strategy.observed) != 50 {
		t.Errorf("%d of 50 outcomes were passed on: %v", len(strategy.observed), err)
	}
}
