package scan

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

func TestRun(t *testing.T) {
	w, err := store.Create(t.TempDir(), spec.Plan{Schema: spec.Schema}, nil, redact.New())
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	var ran trace.Trace
	ran.Add(trace.Call{Tool: trace.Bash, Result: &trace.Result{Exit: new(0)}})
	for i, trial := range []struct {
		harness string
		trace   trace.Trace
	}{
		{"claude", ran},
		{"dsh", ran}, // its log does not say that the command succeeded
		{"claude", trace.Trace{Bounded: true}},
		{"codex", trace.Trace{Gaps: []trace.Gap{{Tool: trace.Bash, Reason: "a script"}}}},
	} {
		data, _ := json.Marshal(trial.trace)
		digest, err := w.Put(data)
		order := spec.Order{ID: i + 1, Cell: spec.Cell{Harness: trial.harness}}
		if err := errors.Join(err, w.Add(spec.Record{Order: order, Attempts: []spec.Attempt{{}}, Trace: digest})); err != nil {
			t.Fatal(err)
		}
	}
	s := New(nil)
	err = s.Run(t.Context(), &w.Run)
	if c := s.Counts; err != nil || c.Inputs.Trials != 4 || c.Inputs.Bounded != 1 || c.Inputs.Incomplete != 1 || c.Exits.Succeeded != 1 ||
		c.Exits.Unknown != 1 {
		t.Errorf("%v: %+v", err, c)
	}
}
