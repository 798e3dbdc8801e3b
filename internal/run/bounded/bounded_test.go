package bounded

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestTrace(t *testing.T) {
	full := trace.Trace{Reply: "SECRET", Lines: "SECRET", Gaps: []trace.Gap{{Reason: "SECRET"}}}
	full.Say(trace.Text, "SECRET")
	add := func(tool, input string, status trace.Status, text string) {
		full.Add(trace.Call{ID: "SECRET", Tool: tool, Input: []byte(input), Result: &trace.Result{Status: status, Text: text}})
	}
	add("Bash", `{"id":"SECRET"}`, trace.OK, "SECRET")
	add("mcp__a__w", `{"id":7,"text":"SECRET","scope":{"ids":["x"],"note":"SECRET"}}`, trace.Failed, `{"error":"draft","why":"SECRET"} SECRET`)
	add("mcp__ab__w", `{"id":"SECRET"}`, trace.OK, "")
	add("mcp__a__w", `{"id":{"in":"SECRET"},"scope":{"ids":[{"in":"SECRET"}]}}`, trace.Failed, `{"error":"secret"}`)
	add("mcp__a__SECRET", `"SECRET"`, trace.Refused, "SECRET")
	got, _ := json.Marshal(Trace(&full, spec.Bounded{Servers: []string{"a"}, Inputs: []string{"id", "scope.ids"}, Errors: []string{"draft"}}))
	want := `{"events":[` +
		`{"kind":"call","call":{"id":"2","tool":"mcp__a__w","input":{"id":7,"scope.ids":["x"]},"result":{"status":"failed","code":"draft"}}},` +
		`{"kind":"call","call":{"id":"4","tool":"mcp__a__w","input":{},"result":{"status":"failed","code":"other"}}},` +
		`{"kind":"call","call":{"id":"5","tool":"mcp__a__?","input":{},"result":{"status":"refused"}}}],"reply":"","bounded":true}`
	if d := cmp.Diff(want, string(got)); d != "" {
		t.Error(d)
	}
}
