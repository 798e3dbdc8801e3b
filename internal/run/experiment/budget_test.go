package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// spend runs up to 1,000 trials that each take a minute, and returns their history.
func spend(t *testing.T, limits Limits, capped bool, attempt func(spec.Spec) spec.Attempt) (history *History, err error) {
	b := &bench{counter: counter{n: 1000}}
	e := Experiment{
		Strategy: &b.counter, Journal: b, History: NewHistory(), Limits: limits,
		Spec:     func(o spec.Order) spec.Spec { return spec.Spec{Order: o} },
		Capped:   func(string) bool { return capped },
		Progress: func(Status) {},
		Say:      func(string) {},
	}
	e.Attempt = func(_ context.Context, _ int, s spec.Spec) (spec.Record, error) {
		time.Sleep(time.Minute)
		b.mu.Lock()
		defer b.mu.Unlock()
		ended := attempt(s)
		ended.End = trace.Completed
		return spec.Record{Order: s.Order, Outcome: spec.Pass, Attempts: []spec.Attempt{ended}}, nil
	}
	synctest.Test(t, func(t *testing.T) { err = e.Run(t.Context()) })
	return e.History, err
}

func TestAgentAndJudgesTogetherKeepToTheCaps(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		limits := Limits{Jobs: 1 + rng.IntN(8), Budget: 1 + 40*rng.Float64(), TrialBudget: 2, Judged: true}
		history, _ := spend(t, limits, true, func(s spec.Spec) spec.Attempt {
			if s.CostCap <= 0 || s.JudgeCap <= 0 || s.CostCap+s.JudgeCap > limits.TrialBudget+1e-5 {
				t.Errorf("seed %d: $%g for the agent, and $%g for its judges", seed, s.CostCap, s.JudgeCap)
			}
			agent := min(rng.ExpFloat64(), s.CostCap)
			judges := min(rng.ExpFloat64(), s.JudgeCap+s.CostCap-agent)
			return spec.Attempt{Summary: trace.Summary{Cost: new(agent + judges)}, JudgeCost: judges}
		})
		if spent := history.Ledger.Spent(); spent > limits.Budget+1e-4 || spent < limits.Budget-limits.TrialBudget {
			t.Errorf("seed %d: spent $%g of $%g", seed, spent, limits.Budget)
		}
	}
}

func TestJudgesCostsDoNotMoveTheAgentsCap(t *testing.T) {
	caps := map[float64]bool{}
	_, _ = spend(t, Limits{Jobs: 4, Budget: 100, MaxTrials: 40, Judged: true}, true, func(s spec.Spec) spec.Attempt {
		caps[s.CostCap] = true
		judges := float64(s.ID) / 100
		return spec.Attempt{Summary: trace.Summary{Cost: new(1 + judges)}, JudgeCost: judges}
	})
	if len(caps) != 1 || !caps[4] {
		t.Errorf("caps %v", caps)
	}
}

func TestBudgetCountsEveryKindOfCost(t *testing.T) {
	for name, attempt := range map[string]spec.Attempt{
		"an agent at an assumed price":    {Summary: trace.Summary{AssumedCost: 1}},
		"a judge at an assumed price":     {Summary: trace.Summary{Cost: new(0.25)}, JudgeAssumedCost: 0.75},
		"both at an assumed price":        {Summary: trace.Summary{AssumedCost: 0.5}, JudgeAssumedCost: 0.5},
		"a judge beside an unknown agent": {JudgeCost: 1},
	} {
		history, err := spend(t, Limits{Jobs: 4, Budget: 10.5, Judged: true}, false, func(spec.Spec) spec.Attempt { return attempt })
		if ledger := history.Ledger; err == nil || ledger.Starts != 10 || ledger.Spent() != 10 {
			t.Errorf("%s: %d trials for $%g: %v", name, ledger.Starts, ledger.Spent(), err)
		}
		// The fleet carries a history from one workflow to the next.
		var carried History
		data, err := json.Marshal(history)
		err = errors.Join(err, json.Unmarshal(data, &carried))
		if err != nil || carried.Ledger.Spent() != 10 || !reflect.DeepEqual(carried.peakCosts, history.peakCosts) {
			t.Errorf("%s: carried %s: %v", name, data, err)
		}
	}
}

func TestRunStopsIfItsOnlyCapCannotBind(t *testing.T) {
	history, err := spend(t, Limits{Jobs: 1, Budget: 1, OnlyBudget: true}, false, func(spec.Spec) spec.Attempt { return spec.Attempt{} })
	if !errors.Is(err, errUncounted) || history.Ledger.Starts != maxUncounted {
		t.Errorf("%d trials: %v", history.Ledger.Starts, err)
	}
}
