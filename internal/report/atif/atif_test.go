package atif

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func faults(t rapid.TB, text string) []string {
	var v any
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	var c checker
	c.trajectory(v)
	return c.faults
}

// write returns a trace's trajectory, having checked that it keeps the rules and loses no call or result.
func write(t rapid.TB, tr *trace.Trace) string {
	t.Helper()
	plan := spec.Plan{Run: "r", Cases: []spec.PlannedCase{{Name: "c", Prompt: "the prompt"}}}
	record := spec.Record{Order: spec.Order{ID: 1, Cell: spec.Cell{Case: "c", Harness: "h"}}, Attempts: []spec.Attempt{{Summary: tr.Summary}}}
	data, err := json.Marshal(New(plan, true, record, tr))
	if err != nil {
		t.Fatal(err)
	}
	if faults := faults(t, string(data)); faults != nil {
		t.Fatalf("%q in %s", faults, data)
	}
	back, err := Read(data)
	if err != nil {
		t.Fatal(err)
	}
	describe := func(calls []*trace.Call) (all []string) {
		for _, c := range calls {
			result, _ := json.Marshal(c.Result)
			all = append(all, c.Tool+string(result))
		}
		return slices.Sorted(slices.Values(all))
	}
	if got, want := describe(back.Calls), describe(tr.Calls()); !slices.Equal(got, want) || back.Unmatched > 0 {
		t.Fatalf("read back %q; want %q", got, want)
	}
	return string(data)
}

func TestRecordedStreams(t *testing.T) {
	streams, subagents := 0, 0
	for _, h := range registry.CLIs() {
		names, _ := filepath.Glob("../../harness/" + h.Name + "/testdata/*.jsonl")
		for _, name := range names {
			streams++
			t.Run(h.Name+"/"+filepath.Base(name), func(t *testing.T) {
				data, _ := os.ReadFile(name)
				stream := harness.Stream{Parser: h.NewParser(harness.Launch{})}
				_, _ = stream.Write(data)
				tr := stream.End(harness.Exit{})
				subagents += strings.Count(write(t, &tr), "subagent_trajectory_ref")
				if text := write(
					t,
					new(bounded.Trace(&tr, spec.Bounded{})),
				); strings.Contains(text, `"content"`) ||
					strings.Contains(text, "the prompt") {
					t.Errorf("a bounded trace has text: %s", text)
				}
			})
		}
	}
	if streams < 80 || subagents == 0 {
		t.Errorf("only %d streams, with %d subagents", streams, subagents)
	}
}

// Ids repeat or are missing, parents are missing or nested, and inputs are of any type.
func TestAnyTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tr trace.Trace
		id := rapid.SampledFrom([]string{"", "a", "b", "a-2", "call-2"})
		for i := range rapid.IntRange(0, 12).Draw(t, "events") {
			if kind := rapid.SampledFrom([]trace.Kind{trace.Called, trace.Called, trace.Text, trace.Thinking, trace.Notice, trace.Unknown}).
				Draw(t, "kind"); kind != trace.Called {
				tr.Say(kind, id.Draw(t, "text"))
				continue
			}
			c := tr.Add(trace.Call{
				ID: id.Draw(t, "id"), Parent: id.Draw(t, "parent"), Tool: fmt.Sprint("tool", i), Stage: i / 8,
				Input: json.RawMessage(rapid.SampledFrom([]string{"", "null", `"text"`, "[1]", ` {"prompt":"p"}`}).Draw(t, "input")),
			})
			if rapid.Bool().Draw(t, "answered") {
				c.Result = &trace.Result{Status: trace.Failed, Text: id.Draw(t, "result"), Exit: new(i)}
			}
		}
		write(t, &tr)
	})
}

func TestTotals(t *testing.T) {
	if text := write(
		t,
		&trace.Trace{Reply: "only a reply"},
	); strings.Contains(text, "_tokens") || strings.Contains(text, "cost") ||
		!strings.Contains(text, "only a reply") {
		t.Errorf("with nothing known: %s", text)
	}
	text := write(
		t,
		&trace.Trace{Summary: trace.Summary{Cost: new(0.0), Usage: &trace.Usage{Input: 1, CacheRead: 20, CacheWrite: 300, Output: 4}}},
	)
	if want := `"total_prompt_tokens":321,"total_completion_tokens":4,"total_cached_tokens":20,"total_cost_usd":0,`; !strings.Contains(
		text,
		want,
	) {
		t.Errorf("%s lacks %s", text, want)
	}
	if text := write(
		t,
		&trace.Trace{Summary: trace.Summary{Usage: &trace.Usage{Input: 9, Lumped: trace.LumpedAll}}},
	); strings.Contains(
		text,
		"_tokens",
	) {
		t.Errorf("with only a total known: %s", text)
	}
}

func TestTheCheckerFindsFaults(t *testing.T) {
	var tr trace.Trace
	tr.Add(trace.Call{ID: "a", Tool: trace.Agent, Result: &trace.Result{Status: trace.OK}})
	tr.Add(trace.Call{ID: "b", Tool: trace.Bash, Parent: "a"})
	good := write(t, &tr)
	for from, to := range map[string]string{
		`"step_id":2`: `"step_id":3`, `"source_call_id":"a"`: `"source_call_id":"b"`, `"arguments":{}`: `"arguments":[]`, `"notes"`: `"note"`,
		`"source":"agent"`: `"source":"user"`, `[{"trajectory_id":"r/1/1"`: `[{"trajectory_id":"x"`, `"message":"",`: ``,
	} {
		if faults(t, strings.Replace(good, from, to, 1)) == nil {
			t.Errorf("%s for %s passes", to, from)
		}
	}
}

func TestStages(t *testing.T) {
	tr := trace.Trace{Reply: "third reply", Stages: []trace.Stage{{Prompt: "second", After: 1}, {Prompt: "third", After: 3}}}
	tr.Say(trace.Text, "first reply")
	tr.Say(trace.Text, "second reply")
	tr.Add(trace.Call{ID: "a", Tool: "mcp__plan__get", Stage: 1})
	steps := func(tr trace.Trace) (all []string) {
		var back Trajectory
		if err := json.Unmarshal([]byte(write(t, &tr)), &back); err != nil {
			t.Fatal(err)
		}
		for _, s := range back.Steps {
			all = append(all, fmt.Sprintf("%s %q, %d calls, stage %d", s.Source, s.Message, len(s.Calls), s.Extra.Keepcut.Stage))
		}
		return all
	}
	want := []string{
		`user "the prompt", 0 calls, stage 0`, `agent "first reply", 0 calls, stage 0`,
		`user "second", 0 calls, stage 2`, `agent "second reply", 1 calls, stage 0`,
		`user "third", 0 calls, stage 3`, `agent "third reply", 0 calls, stage 0`,
	}
	if got := steps(tr); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	want = []string{
		`system "The prompt was not stored.", 0 calls, stage 0`,
		`system "The prompt was not stored.", 0 calls, stage 2`,
		`agent "", 1 calls, stage 0`,
	}
	if got := steps(bounded.Trace(&tr, spec.Bounded{})); !slices.Equal(got, want) {
		t.Errorf("bounded: got %q", got)
	}
}
