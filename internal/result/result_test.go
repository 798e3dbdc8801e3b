package result

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// build stores a run of the arms full and bare, and reads it back. Each case
// gives the two arms' outcomes, a letter a trial: Pass, Fail, Soft or Error.
func build(t *testing.T, cost *float64, cases ...[2]string) *Document {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p := spec.Plan{Schema: spec.Schema, Command: "run", Arms: []spec.PlannedArm{{Name: "full"}, {Name: "bare"}}}
	for i, c := range cases {
		p.Rows = append(p.Rows, spec.Row{Case: string(rune('a' + i)), Harness: "claude", Runs: len(c[0])})
	}
	w, err := store.Create(t.TempDir(), p, nil, redact.New())
	check(err)
	outcomes := map[rune]spec.Outcome{'P': spec.Pass, 'F': spec.Fail, 'S': spec.Soft, 'E': spec.Error}
	id := 0
	for i, c := range cases {
		for j, letters := range c {
			for n, letter := range letters {
				id++
				attempt := spec.Attempt{Summary: trace.Summary{End: trace.Completed, Turns: 2, Cost: cost}, Seconds: 1}
				findings := []spec.Finding{{Grader: "tested", Outcome: outcomes[letter]}}
				if letter == 'E' {
					attempt.End = trace.APIError
					attempt.Seconds = 100
					findings = nil
				}
				check(w.Note(store.Entry{Schema: spec.Schema, ID: id, Ended: &attempt}))
				check(w.Add(spec.Record{
					Schema: spec.Schema, Order: spec.Order{ID: id, Cell: p.Rows[i].Cell(p.Arms[j].Name), Repeat: n + 1},
					Outcome: outcomes[letter], Attempts: []spec.Attempt{attempt}, Findings: findings,
				}))
			}
		}
	}
	check(w.Close())
	run, err := store.Open(w.Dir)
	check(err)
	d, err := Build(run)
	check(err)
	return d
}

func near(got *float64, want float64) bool { return got != nil && math.Abs(*got-want) < 5e-5 }

func show(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func TestReadings(t *testing.T) {
	for _, tt := range []struct {
		full, bare string
		diff, p    float64
		reading    Reading
	}{
		{"PPF", "FFF", -2.0 / 3, 0.4, TooFew},
		{"PPPPPFF", "PFFFFFF", -4.0 / 7, 0.1026, NotShown},
		{"PPPP", "FFFF", -1, 0.0286, Worse},
		{"FFFF", "PPPP", 1, 0.0286, Better},
		{"PPFES", "FFFEE", -2.0 / 3, 0.4, TooFew},
	} {
		d := build(t, nil, [2]string{tt.full, tt.bare})
		for _, c := range []Comparison{d.Comparisons[0], d.Overall[0]} {
			claim := tt.reading == Better || tt.reading == Worse
			if !near(c.Diff, tt.diff) || !near(c.P, tt.p) || c.Reading != tt.reading || (c.RunsNeeded == 0) != claim {
				t.Errorf("%s against %s: %s", tt.full, tt.bare, show(c))
			}
		}
	}
}

func TestHolmDecidesTheWording(t *testing.T) {
	d := build(t, nil, [2]string{"PPPP", "FFFF"}, [2]string{"PPPP", "PPPP"})
	if c := d.Comparisons[0]; !near(c.P, 0.0286) || !near(c.Adjusted, 0.0571) || c.Reading != TooFew || c.RunsNeeded != 5 {
		t.Errorf("got %s", show(c))
	}
	if c := d.Overall[0]; !near(c.Diff, -0.5) || !near(c.P, 0.0286) || c.Reading != Worse {
		t.Errorf("over all cases, got %s", show(c))
	}
}

func TestErrorsAndSoftsNeverCount(t *testing.T) {
	d := build(t, nil, [2]string{"PFSE", "EESS"})
	if c := d.Cells[0]; c.Pass != 1 || c.Fail != 1 || c.Soft != 1 || c.Error != 1 || !near(c.Rate, 0.5) || !near(c.Metrics.Seconds, 3) {
		t.Errorf("got %s", show(c))
	}
	if c := d.Comparisons[0]; d.Cells[1].Rate != nil || c.Reading != NoData || c.Diff != nil || c.P != nil {
		t.Errorf("an arm without a result gave %s and %s", show(d.Cells[1]), show(c))
	}
	if d.Complete || d.Trials != 8 {
		t.Errorf("complete is %v after %d trials", d.Complete, d.Trials)
	}
}

func TestUnknownCostStaysNull(t *testing.T) {
	d := build(t, nil, [2]string{"PP", "PF"})
	for _, want := range []string{`"spend_usd":null`, `"unknown_costs":4`, `"cost_usd":null`, `"tokens":null`} {
		if !strings.Contains(show(d), want) {
			t.Errorf("no %s in %s", want, show(d))
		}
	}
	// What an error cost is spent, though it is no part of a cell's totals.
	d = build(t, new(0.25), [2]string{"PE", "PF"})
	if !near(d.Spend, 1) || !near(d.Cells[0].Metrics.Cost, 0.25) {
		t.Errorf("got %s", show(d))
	}
}

func TestFailuresNameTheirGrader(t *testing.T) {
	d := build(t, nil, [2]string{"PPP", "PFF"})
	if len(d.Problems) != 1 || !d.Complete {
		t.Fatalf("got %s", show(d))
	}
	if p := d.Problems[0]; p.Arm != "bare" || p.Grader != "tested" || p.Count != 2 || p.Trial != 5 {
		t.Errorf("got %s", show(p))
	}
}

func TestOneRunIsASmokeTest(t *testing.T) {
	if d := build(t, nil, [2]string{"P", "F"}); !strings.Contains(show(d.Notes), "smoke test") {
		t.Errorf("got %q", d.Notes)
	}
}
