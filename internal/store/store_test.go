package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func create(t *testing.T) *Writer {
	w, err := Create(t.TempDir(), spec.Plan{Schema: spec.Schema, Command: "run", Created: time.Now()}, nil, redact.New())
	testkit.Check(t, err)
	return w
}

func record(id int, outcome spec.Outcome) spec.Record {
	return spec.Record{Schema: spec.Schema, Order: spec.Order{ID: id}, Outcome: outcome, Attempts: []spec.Attempt{{}}}
}

func outcomes(t *testing.T, r *Run) map[int]spec.Outcome {
	got := map[int]spec.Outcome{}
	testkit.Check(t, r.Records(func(r spec.Record) {
		if got[r.ID] != "" {
			t.Errorf("trial %d was visited twice", r.ID)
		}
		got[r.ID] = r.Outcome
	}))
	return got
}

func appendTo(t *testing.T, r *Run, text string) {
	f, err := os.OpenFile(filepath.Join(r.Dir, trialsFile), os.O_APPEND|os.O_WRONLY, 0)
	testkit.Check(t, err)
	_, err = f.WriteString(text)
	testkit.Check(t, err)
	testkit.Check(t, f.Close())
}

func TestTornLineIsAsIfNeverWritten(t *testing.T) {
	w := create(t)
	testkit.Check(t, w.Add(record(1, spec.Pass)))
	testkit.Check(t, w.Add(record(2, spec.Error)))
	testkit.Check(t, w.Close())
	appendTo(t, &w.Run, `{"schema":1,"id":3,"outc`+strings.Repeat("x", 10_000))
	if d := cmp.Diff(map[int]spec.Outcome{1: spec.Pass, 2: spec.Error}, outcomes(t, &w.Run)); d != "" {
		t.Error(d)
	}
	w, err := Continue(&w.Run, redact.New())
	testkit.Check(t, err)
	testkit.Check(t, w.Add(record(2, spec.Fail)))
	testkit.Check(t, w.Close())
	if d := cmp.Diff(map[int]spec.Outcome{1: spec.Pass, 2: spec.Fail}, outcomes(t, &w.Run)); d != "" {
		t.Error(d)
	}
}

func TestRefusals(t *testing.T) {
	w := create(t)
	if _, err := Continue(&w.Run, redact.New()); err == nil || !strings.Contains(err.Error(), "another keepcut") {
		t.Errorf("a second writer: %v", err)
	}
	appendTo(t, &w.Run, "garbage\n")
	if err := w.Records(func(spec.Record) {}); err == nil || !strings.Contains(err.Error(), "trials.jsonl:1: damaged") {
		t.Errorf("a damaged line: %v", err)
	}
	testkit.Check(t, w.Save(planFile, spec.Plan{Schema: spec.Schema + 1}))
	if _, err := Open(w.Dir); err == nil || !strings.Contains(err.Error(), "upgrade keepcut") {
		t.Errorf("a newer format: %v", err)
	}
	testkit.Check(t, w.Close())
}

func TestLedger(t *testing.T) {
	ended := func(end trace.End, cost *float64) *spec.Attempt {
		return &spec.Attempt{Summary: trace.Summary{End: end, Cost: cost}}
	}
	l := NewLedger()
	for _, e := range []Entry{
		{ID: 1}, {ID: 1}, // lost before any cost was known: counts as the dearest
		{ID: 1, Ended: ended(trace.Completed, new(2.0))},
		{ID: 2, Reserved: new(2.0)}, {ID: 2, Ended: ended(trace.NoStart, nil)}, // never reached the model
		{ID: 2, Reserved: new(2.0)}, {ID: 2, Ended: ended(trace.Completed, new(3.0))},
		{ID: 3, Reserved: new(3.0)}, {ID: 3, Ended: ended(trace.Timeout, nil)},
		{ID: 4, Reserved: new(3.0)},
	} {
		l.Add(e)
	}
	l.Abandon()
	if l.Reported != 5 || l.Assumed() != 9 || l.Unknown() != 4 {
		t.Errorf("reported %g, assumed %g for %d attempts; want 5, 9 and 4", l.Reported, l.Assumed(), l.Unknown())
	}
}
