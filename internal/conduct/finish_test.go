package conduct

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// twoCases returns a plan of the cases a and b, with one arm and one trial each.
func twoCases() spec.Plan {
	return spec.Plan{
		Schema:    spec.Schema,
		Command:   "run",
		Arms:      []spec.PlannedArm{{Name: "full"}},
		Cases:     []spec.PlannedCase{{Name: "a"}, {Name: "b"}},
		Harnesses: []spec.PlannedHarness{{Name: "agent"}},
		Rows:      []spec.Row{{Case: "a", Harness: "agent", Runs: 1}, {Case: "b", Harness: "agent", Runs: 1}},
	}
}

// storeRun stores a plan, with one trial for each outcome in the order of the plan's rows.
func storeRun(t *testing.T, p spec.Plan, outcomes ...spec.Outcome) *store.Writer {
	t.Helper()
	run, err := store.Create(t.TempDir(), p, nil, redact.New())
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, run.Close()) })
	for i, outcome := range outcomes {
		testkit.Check(t, run.Add(spec.Record{
			Order:    spec.Order{ID: i + 1, Cell: p.Rows[i].Cell("full"), Repeat: 1},
			Outcome:  outcome,
			Findings: []spec.Finding{{Grader: "g", Outcome: outcome}},
			Attempts: []spec.Attempt{{}},
		}))
	}
	return run
}

// describe returns an error's kind and message.
func describe(err error) string {
	if err == nil {
		return "ok"
	}
	if _, ok := errors.AsType[GateError](err); ok {
		return "[gate] " + err.Error()
	}
	if _, ok := errors.AsType[IncompleteError](err); ok {
		return "[incomplete] " + err.Error()
	}
	return "[other] " + err.Error()
}

func TestFinish(t *testing.T) {
	contracts := twoCases()
	contracts.Contracts = true
	oneFailed := []spec.Outcome{spec.Pass, spec.Fail}
	failToShow := func(*result.Document) error { return errors.New("disk full") }

	for _, tt := range []struct {
		name     string
		plan     spec.Plan
		outcomes []spec.Outcome
		ending   Ending
		want     string
	}{
		{name: "no gate", plan: twoCases(), outcomes: oneFailed, want: "ok"},
		{name: "a gate fails", plan: contracts, outcomes: oneFailed, want: "[gate] failed: b on agent"},
		{name: "gates are skipped", plan: contracts, outcomes: oneFailed, ending: Ending{SkipGates: true}, want: "ok"},
		{
			name: "a soft contract", plan: contracts, outcomes: []spec.Outcome{spec.Pass, spec.Soft},
			want: "[incomplete] soft, so neither a pass nor a fail: b on agent",
		},
		{
			name: "a missing trial comes before a gate", plan: contracts, outcomes: []spec.Outcome{spec.Fail},
			want: "[incomplete] incomplete: some trials did not run, or stayed in error.",
		},
		{
			name: "a trial in error", plan: twoCases(), outcomes: []spec.Outcome{spec.Pass, spec.Error},
			ending: Ending{resumeCommand: "RESUME"},
			want:   "[incomplete] incomplete: some trials stayed in error; RESUME tries them again",
		},
		{
			name: "an early stop", plan: twoCases(), outcomes: []spec.Outcome{spec.Pass},
			ending: Ending{stopped: errors.New("a cap"), resumeCommand: "RESUME"},
			want:   "[incomplete] stopped early: a cap\nRESUME goes on from here, and accepts higher caps",
		},
		{
			name: "a run cannot print", plan: twoCases(), outcomes: oneFailed, ending: Ending{Show: failToShow},
			want: "[incomplete] stopped early: disk full",
		},
		{
			name: "a report cannot print", plan: twoCases(), outcomes: oneFailed, ending: Ending{Show: failToShow, ReportOnly: true},
			want: "[other] disk full",
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			e := tt.ending
			e.Run = &storeRun(t, tt.plan, tt.outcomes...).Run
			if e.Show == nil {
				e.Show = func(*result.Document) error { return nil }
			}
			if got := describe(Finish(Console{}, e)); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestOnlyTheFilesOfTheCasesOwnToolAreWritten(t *testing.T) {
	setups := map[string]func(*spec.Plan){
		"matrix.md":        func(p *spec.Plan) { p.Contracts = true },
		"summary.json":     func(p *spec.Plan) { p.Teaching = true },
		spec.AggregateFile: func(p *spec.Plan) { p.Cases[0].Imported = &spec.Imported{} },
	}
	for wanted, setup := range setups {
		p := twoCases()
		setup(&p)
		run := storeRun(t, p, spec.Pass, spec.Pass)
		e := Ending{Run: &run.Run, Writer: run, Show: func(*result.Document) error { return nil }}
		testkit.Check(t, Finish(Console{Stderr: io.Discard}, e))
		for file := range setups {
			_, err := os.Stat(filepath.Join(run.Dir, file))
			if written := err == nil; written != (file == wanted) {
				t.Errorf("in the run that should write only %s, %s was written: %t", wanted, file, written)
			}
		}
	}
}

func TestThresholdGate(t *testing.T) {
	p := twoCases()
	p.Request.Flags = map[string]string{"threshold": "0.8"}
	cell := func(name, arm string, score *float64) result.Cell {
		return result.Cell{Cell: spec.Cell{Case: name, Arm: arm}, Score: score}
	}
	doc := &result.Document{Cells: []result.Cell{
		cell("rounded", "full", new(0.7999999)),
		cell("low", "full", new(0.5)),
		cell("unscored", "full", nil),
		cell("other arm", "bare", new(0.0)),
	}}
	const want = "[gate] below the threshold of 0.8: low (0.50), unscored (no score)"
	if got := describe(applyGates(p, doc)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRegressionGate(t *testing.T) {
	for _, tt := range []struct {
		gate result.Gate
		want string
	}{
		{gate: result.Gate{Failed: true}, want: "ok"}, // without --fail-on
		{gate: result.Gate{FailOn: "regression"}, want: "ok"},
		{gate: result.Gate{FailOn: "regression", Failed: true, Summary: "worse"}, want: "[gate] worse"},
		{gate: result.Gate{FailOn: "regression", Blind: true, Summary: "too few"}, want: "[incomplete] too few"},
	} {
		if got := describe(applyGates(twoCases(), &result.Document{Gate: &tt.gate})); got != tt.want {
			t.Errorf("%+v: got %q, want %q", tt.gate, got, tt.want)
		}
	}
}
