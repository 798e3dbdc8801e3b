package experiment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// These tests run on synctest's clock, so hours pass at once and exactly.

// counter asks for n trials.
type counter struct {
	n, issued int
	observed  []spec.Outcome
}

func (c *counter) Next() (spec.Order, bool) {
	if c.issued == c.n {
		return spec.Order{}, false
	}
	c.issued++
	return spec.Order{ID: c.issued}, true
}

func (c *counter) Observe(o spec.Observation) { c.observed = append(c.observed, o.Outcome) }

type bench struct {
	counter
	history  *History
	records  []spec.Record
	full     error // what the journal returns
	mu       sync.Mutex
	attempts int
	running  int
	// overlap is how many attempts were running when each started.
	overlap []int
	took    time.Duration
}

func (b *bench) Note(store.Entry) error { return b.full }

func (b *bench) Add(r spec.Record) error {
	b.records = append(b.records, r)
	return nil
}

// An agentFunc says how the nth attempt of the run ends, and how long it takes. With no End, it is not made.
type agentFunc func(s spec.Spec, n int) (trace.Summary, time.Duration)

func run(t *testing.T, trials int, e Experiment, agent agentFunc) (b *bench, err error) {
	b = &bench{counter: counter{n: trials}, history: NewHistory()}
	e.Strategy = &b.counter
	e.Journal = b
	e.History = b.history
	e.Jobs = max(e.Jobs, 1)
	e.Spec = func(o spec.Order) spec.Spec { return spec.Spec{Order: o} }
	e.Progress = func(Status) {}
	e.Say = func(string) {}
	if e.Capped == nil {
		e.Capped = func(string) bool { return false }
	}
	e.Attempt = func(_ context.Context, _ int, s spec.Spec) (spec.Record, error) {
		b.mu.Lock()
		b.attempts++
		b.overlap = append(b.overlap, b.running)
		b.running++
		summary, takes := agent(s, b.attempts)
		b.mu.Unlock()
		time.Sleep(takes)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.running--
		if summary.End == "" {
			return spec.Record{}, errors.New("there is no slot")
		}
		outcome := map[trace.End]spec.Outcome{trace.Completed: spec.Pass, trace.Timeout: spec.Fail}[summary.End]
		if outcome == "" {
			outcome = spec.Error
		}
		return spec.Record{Order: s.Order, Outcome: outcome, Attempts: []spec.Attempt{{Summary: summary}}}, nil
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err = e.Run(t.Context())
		b.took = time.Since(start)
	})
	return b, err
}

func always(end trace.End, cost *float64) agentFunc {
	return func(spec.Spec, int) (trace.Summary, time.Duration) {
		return trace.Summary{End: end, Cost: cost, Message: "the CLI's words"}, time.Minute
	}
}

func TestOutcomesAreObservedInOrder(t *testing.T) {
	b, err := run(t, 6, Experiment{Limits: Limits{Jobs: 6}}, func(s spec.Spec, _ int) (trace.Summary, time.Duration) {
		if s.ID <= 2 {
			return trace.Summary{End: trace.Timeout}, time.Hour
		}
		return trace.Summary{End: trace.Completed}, time.Minute
	})
	if got := fmt.Sprint(b.observed); err != nil || got != "[fail fail pass pass pass pass]" || b.records[0].ID <= 2 {
		t.Errorf("observed %s: %v", got, err)
	}
}

func TestBudgetHoldsAtAnyJobs(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		capped := seed%2 == 0
		budget := 3 + 40*rng.Float64()
		e := Experiment{Limits: Limits{Jobs: 1 + rng.IntN(8), Budget: budget, Retries: 2}, Capped: func(string) bool { return capped }}
		b, err := run(t, 1000, e, func(s spec.Spec, _ int) (trace.Summary, time.Duration) {
			summary := trace.Summary{End: trace.Completed, Cost: new(1.0)}
			if capped { // then costs may be anything, as of an agent in a loop
				*summary.Cost = 2 * rng.ExpFloat64()
				if *summary.Cost > s.CostCap {
					summary.End = trace.CostCap
					*summary.Cost = s.CostCap
				}
			} else if rng.IntN(5) == 0 {
				summary.End = trace.APIError // retries count
			}
			return summary, time.Duration(rng.IntN(100)) * time.Second
		})
		ledger := b.history.Ledger
		if err == nil || ledger.Spent() > budget+1e-6 || ledger.Spent() < budget-ledger.Largest-1e-6 {
			t.Fatalf("seed %d: spent %g of %g: %v", seed, ledger.Spent(), budget, err)
		}
	}
}

func TestFirstTrialRunsAlone(t *testing.T) {
	for _, cost := range []*float64{nil, new(0.1)} {
		b, err := run(t, 9, Experiment{Limits: Limits{Jobs: 4, Budget: 20}}, always(trace.Completed, cost))
		if err != nil || b.overlap[1] != 0 || slices.Max(b.overlap) != 3 || b.took != 3*time.Minute {
			t.Errorf("cost %v: overlap %v in %s: %v", cost, b.overlap, b.took, err)
		}
	}
}

func TestCapIsTheSameFromTrialToTrial(t *testing.T) {
	caps := map[float64]bool{}
	e := Experiment{Limits: Limits{Jobs: 4, Budget: 100}, Capped: func(string) bool { return true }}
	_, err := run(t, 40, e, func(s spec.Spec, n int) (trace.Summary, time.Duration) {
		caps[s.CostCap] = true
		return trace.Summary{End: trace.Completed, Cost: new(1 + float64(n)/100)}, time.Minute
	})
	if err != nil || len(caps) != 1 || !caps[LeastTrialCap] {
		t.Errorf("caps %v: %v", caps, err)
	}
}

func TestFailures(t *testing.T) {
	for _, tt := range []struct {
		name              string
		e                 Experiment
		end               trace.End
		attempts, records int
		stop              string
	}{
		{"a failure is never retried", Experiment{}, trace.Timeout, 10, 10, ""},
		{"a bad login stops at once", Experiment{}, trace.BadLogin, 1, 1, "the CLI's words"},
		{"and leaves a search's trial open", Experiment{Adaptive: true}, trace.BadLogin, 1, 0, "not logged in"},
		{"on many machines it is retried first", Experiment{Distributed: true}, trace.BadLogin, 3, 1, "not logged in"},
		{"as is a full disk", Experiment{Distributed: true, Adaptive: true}, trace.DiskFull, 3, 0, "disk is full"},
		{"a lasting outage stops", Experiment{}, trace.RateLimited, 9, 3, "3 trials in a row"},
		{"so do identical start-up errors", Experiment{}, trace.NoStart, 9, 3, "the CLI's words"},
		{"a crash is retried", Experiment{}, trace.Crashed, 30, 10, ""},
		{"but not in a search", Experiment{Adaptive: true}, trace.Crashed, 10, 10, ""},
		{"a refusal is not", Experiment{}, trace.Declined, 10, 10, ""},
		{"a full disk stops", Experiment{Adaptive: true}, trace.DiskFull, 1, 0, "disk is full"},
		{"--no-wait", Experiment{Limits: Limits{NoWait: true}}, trace.UsageLimit, 1, 1, "usage limit"},
		{"a limit that never lifts", Experiment{}, trace.UsageLimit, maxLimitWaits + 1, 1, "usage limit"},
		{"--max-time", Experiment{Limits: Limits{MaxTime: 150 * time.Second}}, trace.Completed, 3, 3, "--max-time"},
		{"--max-time does not wait past its end", Experiment{Limits: Limits{MaxTime: 5 * time.Minute}}, trace.UsageLimit, 1, 1, "--max-time"},
		{"--max-trials lets retries finish", Experiment{Limits: Limits{MaxTrials: 2}}, trace.Crashed, 6, 2, "--max-trials"},
	} {
		tt.e.Retries = 2
		b, err := run(t, 10, tt.e, always(tt.end, nil))
		if b.attempts != tt.attempts || len(b.records) != tt.records || (err == nil) != (tt.stop == "") ||
			!strings.Contains(fmt.Sprint(err), tt.stop) {
			t.Errorf("%s: %d attempts, %d records, %v", tt.name, b.attempts, len(b.records), err)
		}
	}
}

func TestAnErrorIsKeptWhenItsRetryIsNotMade(t *testing.T) {
	b, err := run(t, 2, Experiment{Limits: Limits{Retries: 2}}, func(_ spec.Spec, n int) (trace.Summary, time.Duration) {
		return trace.Summary{End: map[int]trace.End{1: trace.Crashed}[n]}, 0
	})
	if err == nil || b.attempts != 2 || len(b.records) != 1 || len(b.records[0].Attempts) != 1 {
		t.Errorf("%d attempts left %+v: %v", b.attempts, b.records, err)
	}
}

func TestWaitsOutALimitAndBacksOff(t *testing.T) {
	b, err := run(t, 2, Experiment{Limits: Limits{Retries: 2}}, func(_ spec.Spec, n int) (trace.Summary, time.Duration) {
		switch n {
		case 1:
			return trace.Summary{End: trace.UsageLimit, ResetsAt: time.Now().Add(3 * time.Hour)}, 0
		case 2, 3:
			return trace.Summary{End: trace.RateLimited}, 0
		}
		return trace.Summary{End: trace.Completed}, 0
	})
	if want := 3*time.Hour + (1+2+8)*time.Second; err != nil || b.took != want || len(b.records[0].Attempts) != 4 ||
		fmt.Sprint(b.observed) != "[pass pass]" {
		t.Errorf("took %s, want %s; observed %v: %v", b.took, want, b.observed, err)
	}
}

func TestNothingIsSpentThatCannotBeJournalled(t *testing.T) {
	b := &bench{counter: counter{n: 3}, full: errors.New("no space left")}
	err := Experiment{
		Strategy: &b.counter, Journal: b, History: NewHistory(), Limits: Limits{Jobs: 2},
		Spec: func(o spec.Order) spec.Spec { return spec.Spec{Order: o} }, Capped: func(string) bool { return false },
		Attempt: func(context.Context, int, spec.Spec) (spec.Record, error) {
			t.Error("an attempt started")
			return spec.Record{}, nil
		},
	}.Run(t.Context())
	if !errors.Is(err, b.full) {
		t.Errorf("got %v", err)
	}
}

func TestASearchSeesAnAttemptThatWasLostAfterItBeganToAnswer(t *testing.T) {
	for _, end := range []trace.End{trace.APIError, trace.RateLimited, trace.NoAnswer, trace.UsageLimit} {
		for _, tc := range []struct {
			adaptive bool
			turns    int
			want     string
		}{
			{adaptive: true, turns: 3, want: "[error pass]"},
			{adaptive: true, turns: 0, want: "[pass pass]"},
			{adaptive: false, turns: 3, want: "[pass pass]"},
		} {
			e := Experiment{Adaptive: tc.adaptive, Limits: Limits{Retries: 2}}
			b, err := run(t, 2, e, func(_ spec.Spec, n int) (trace.Summary, time.Duration) {
				if n == 1 {
					return trace.Summary{End: end, Turns: tc.turns}, time.Minute
				}
				return trace.Summary{End: trace.Completed}, time.Minute
			})
			if got := fmt.Sprint(b.observed); err != nil || got != tc.want {
				t.Errorf("%s, %+v: observed %s: %v", end, tc, got, err)
			}
		}
	}
}
