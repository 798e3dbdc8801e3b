package scan

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/report/atif"
	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

func TestTrajectoriesCountAsTheirRun(t *testing.T) {
	w, err := store.Create(t.TempDir(), spec.Plan{Schema: spec.Schema}, nil, redact.New())
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	var lines strings.Builder
	id := 0
	add := func(harness string, outcome spec.Outcome, tr *trace.Trace) {
		id++
		r := spec.Record{Order: spec.Order{ID: id, Cell: spec.Cell{Harness: harness}}, Outcome: outcome, Attempts: []spec.Attempt{{}}}
		if tr != nil {
			data, _ := json.Marshal(tr)
			r.Trace, err = w.Put(data)
		}
		if err := errors.Join(err, w.Add(r), json.NewEncoder(&lines).Encode(atif.New(w.Plan, true, r, tr))); err != nil {
			t.Fatal(err)
		}
	}
	for _, h := range registry.CLIs() {
		names, _ := filepath.Glob("../../harness/" + h.Name + "/testdata/*.jsonl")
		for _, name := range names {
			data, _ := os.ReadFile(name)
			stream := harness.Stream{Parser: h.NewParser(harness.Launch{})}
			_, _ = stream.Write(data)
			add(h.Name, spec.Pass, new(stream.End(harness.Exit{})))
		}
	}
	var ran trace.Trace
	for _, tool := range []string{trace.Bash, "shell", "mcp__nu__run"} {
		ran.Add(trace.Call{Tool: tool, Result: &trace.Result{Text: "Hint (x): y", Exit: new(0)}})
	}
	add("dsh", spec.Fail, &ran)
	add("claude", spec.Pass, new(bounded.Trace(&ran, spec.Bounded{})))
	add("claude", spec.Error, nil)

	want := New([]string{"mcp__nu__run"})
	got := New([]string{"mcp__nu__run"})
	if err := errors.Join(want.Run(t.Context(), &w.Run), got.log(t.Context(), strings.NewReader(lines.String()), false)); err != nil {
		t.Fatal(err)
	}
	in := &want.Counts.Inputs
	in.Runs = 0
	in.JSONL = 1
	in.Trajectories = id
	if diff := cmp.Diff(want.Counts, got.Counts); diff != "" || want.Counts.Exits.Failed == 0 {
		t.Errorf("%+v\n%s", want.Counts, diff)
	}
}

const foreign = `{
  "agent": {"name": "other", "version": "1"}, "extra": {"keepcut": 5}, "newer": true,
  "steps": [
    {"source": "agent", "is_copied_context": true, "tool_calls": [{"tool_call_id": "old", "function_name": "bash"}]},
    {"source": "system", "observation": {"results": [{"content": "reset"}]}},
    {"source": "agent", "tool_calls": [{"tool_call_id": "a", "function_name": "bash_command"}],
     "observation": {"results": [{"content": "[exit code: 2]"}]}},
    {"source": "agent", "tool_calls": [{"tool_call_id": "a", "function_name": "execute_bash"},
                                       {"tool_call_id": "b", "function_name": "view"}],
     "observation": {"results": [{"source_call_id": "a", "content": [{"type": "text", "text": "Hint (x): y"}]},
                                 {"source_call_id": "c", "content": null}]}}
  ],
  "schema_version": "ATIF-v1.2"
}`

func TestOtherToolsTrajectories(t *testing.T) {
	line := strings.ReplaceAll(foreign, "\n", "") + "\n"
	for name, c := range map[string]struct {
		text string
		n    int
	}{
		"spread": {foreign, 1}, "as Windows saves it": {bom + strings.ReplaceAll(foreign, "\n", "\r\n"), 1},
		"lines": {line + line, 2}, "array": {"[" + foreign + ",\n" + foreign + "]", 2}, "joined": {foreign + "\n" + foreign, 2},
	} {
		got, err := scanText(t, c.text)
		if n := c.n; err != nil || got.Inputs.Trajectories != n || got.Inputs.Unrecognized+got.Inputs.Trials > 0 ||
			got.Totals.Events != 3*n || got.Totals.ToolCalls != 3*n ||
			got.Totals.ShellResults != 2*n || got.Totals.Unmatched != n || got.Exits.Failed != n ||
			got.Hints.IDs["x"] != n {
			t.Errorf("%s: %v, %+v", name, err, got)
		}
	}
	for _, c := range []struct{ from, to, want string }{
		{"ATIF-v1.2", "ATIF-v10.0", "line 1: this version of ATIF"},
		{`"steps"`, `"secret"`, "has no steps"},
		{`"view"`, `""`, "a call in step 4 has no id or no tool"},
		{`"view"`, `["secret"]`, "function_name has the wrong type"},
		{`"reset"`, `{"secret":1}`, "wrong type"},
		{`"keepcut": 5`, `"keepcut": {"trial": "secret"}`, "extra.keepcut has the wrong type"},
		{"\n}", "", "not valid JSON"},
	} {
		if _, err := scanText(
			t,
			strings.Replace(foreign, c.from, c.to, 1),
		); err == nil || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("with %s: %v; want %s", c.to, err, c.want)
		}
	}
}
