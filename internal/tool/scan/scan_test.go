package scan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
)

const (
	call   = `{"type":"tool_call","callId":"a","tool":"bash"}` + "\n"
	result = `{"type":"tool_result","callId":"a","result":"Hint (é): no\nHint (x): yes"}` + "\n"
)

func scanText(t *testing.T, text string) (Counts, error) {
	s := New(nil)
	err := s.log(t.Context(), strings.NewReader(text), false)
	return s.Counts, err
}

func TestARespeltExitCodeIsNoSuccess(t *testing.T) {
	for _, event := range []string{
		`{"type":"item.completed","item":{"id":"a","type":"command_execution","exit_code":%s}}`,
		`{"type":"tool_use","part":{"callID":"a","tool":"bash","state":{"metadata":{"exit":%s}}}}`,
	} {
		for code, failed := range map[string]int{`3`: 1, `3.0`: 1, `"3"`: 1, `null`: 0, `"killed"`: 0, `{}`: 0} {
			got, err := scanText(t, fmt.Sprintf(event, code))
			if err != nil || got.Exits.Failed != failed || got.Exits.Unknown != 1-failed {
				t.Errorf("%s in %s: %+v, %v", code, event, got.Exits, err)
			}
		}
	}
}

// Each recorded stream counts as the trace that its harness makes of it.
func TestLogsCountAsTraces(t *testing.T) {
	for _, h := range registry.CLIs() {
		if h.Name == "dsh" {
			continue // it has no recordings
		}
		names, _ := filepath.Glob("../../harness/" + h.Name + "/testdata/*.jsonl")
		shellResults := 0
		for _, name := range names {
			data, _ := os.ReadFile(name)
			got, err := scanText(t, string(data))
			if err != nil || got.Inputs.Unrecognized > 0 {
				t.Errorf("%s: %v, %+v", name, err, got.Inputs)
			}
			stream := harness.Stream{Parser: h.NewParser(harness.Launch{})}
			_, _ = stream.Write(data)
			want := New(nil)
			want.trace(new(stream.End(harness.Exit{})), true)
			// A trace has other events, and a call for each file of a patch.
			got.Inputs = want.Counts.Inputs
			got.Totals.Events = want.Counts.Totals.Events
			if h.Name == "codex" || h.Name == "opencode" {
				got.Totals.ToolCalls = want.Counts.Totals.ToolCalls
				got.Totals.ToolResults = want.Counts.Totals.ToolResults
			}
			if diff := cmp.Diff(want.Counts, got); diff != "" {
				t.Errorf("%s:\n%s", name, diff)
			}
			shellResults += got.Totals.ShellResults
		}
		if shellResults == 0 {
			t.Errorf("%s: no shell result in any recording", h.Name)
		}
	}
}

func TestFilesAsSaved(t *testing.T) {
	want, _ := scanText(t, call+result)
	if want.Hints.IDs["x"] != 1 {
		t.Fatalf("%+v", want)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(result + call)
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte("["+call+","+result+"]"), "", " ")
	long := strings.Replace(result, `"result":"`, `"result":"`+strings.Repeat(`}\"\\`, 1<<18)+`\n`, 1)
	for name, text := range map[string]string{
		"BOM and CRLF": bom + strings.ReplaceAll(call+"\n"+bom+result, "\n", "\r\n"),
		"no last end":  strings.TrimSpace(call + result),
		"UTF-16":       wide,
		"result first": result + call,
		"array":        indented.String(),
		"long line":    long + call,
		"long item":    "[" + call + "," + long + "]",
	} {
		got, err := scanText(t, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"SECRET":                        "line 1: not valid JSON",
		call + "\n" + `{"type":"SECRET`: "line 3: not valid JSON",
		`{"type":"text","a":[` + "\n" + call + result: "line 1: not valid JSON",
		call + `{"type":"text"} SECRET`:               "line 2: not valid JSON",
		"{\n\"type\":\"text\"}":                       "line 1: not valid JSON",
		"[" + call + "," + result:                     "line 3: not valid JSON",
		"[" + call + result + "]":                     "line 2: not valid JSON",
		call + `{"a":` + strings.Repeat("[", 1<<23):   "line 2: not valid JSON",
		`["SECRET"]`:                                     "line 1: an array holds",
		call + "null":                                    "line 2: an event has no type",
		`{"type":3}`:                                     "line 1: an event has no type",
		`{"SECRET":1}`:                                   "line 1: an event has no type",
		`{"stdout":""}` + "\n" + call:                    "line 1: an event has no type",
		`{"stdout":null}`:                                "line 1: a sample's stdout is not a string",
		`{"stdout":"\n{\"stdout\":\"\"}"}`:               "stdout line 2: an event has no type",
		`{"type":"tool_call","tool":"SECRET"}`:           "line 1: a tool event has no callId",
		`{"type":"tool_result","callId":1}`:              "line 1: a tool event has no callId",
		`{"type":"tool_call","callId":"SECRET"}`:         "line 1: a call has no tool",
		`{"type":"tool_result","callId":"a"}`:            "line 1: a result is not a string",
		`{"type":"tool_result","callId":"a","result":1}`: "line 1: a result is not a string",
		call + result + call:                             "line 3: duplicate call id",
		result + result:                                  "line 2: duplicate result id",
	} {
		if _, err := scanText(t, text); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestJoinInAnyOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var lines []string
		var want Counts
		for id, kind := range rapid.SliceOf(rapid.IntRange(0, 2)).Draw(r, "kinds") {
			pair := []string{call, result}
			switch kind {
			case 0:
				want.Totals.ShellResults++
			case 1:
				pair = pair[:1]
				want.Totals.Unanswered++
			case 2:
				pair = pair[1:]
				want.Totals.Unmatched++
			}
			for _, line := range pair {
				lines = append(lines, strings.Replace(line, `"a"`, fmt.Sprintf(`"%d"`, id), 1))
			}
		}
		w := &want.Totals
		w.Events = len(lines)
		w.ToolCalls = w.ShellResults + w.Unanswered
		w.ShellCalls = w.ShellResults + w.Unanswered
		w.ToolResults = w.ShellResults + w.Unmatched
		got, err := scanText(t, strings.Join(rapid.Permutation(lines).Draw(r, "order"), ""))
		if err != nil || got.Totals != want.Totals || got.Hints.IDs["x"] != w.ShellResults {
			r.Fatalf("%v: got %+v, want %+v", err, got, want.Totals)
		}
	})
}

func TestIDsSurviveGrowth(t *testing.T) {
	j := newJoin(New(nil))
	for _, fresh := range []bool{true, false} {
		for id := range 50_000 {
			if j.Call(fmt.Sprint(id), "read") != fresh {
				t.Fatalf("id %d: new is %v", id, !fresh)
			}
		}
	}
}

func TestIDsSortByLocale(t *testing.T) {
	got, _ := json.Marshal(IDs{"nu::a::b": 1, "nu::a_b::c": 2, "nu::a1::c": 3, "nu::ab::c": 4})
	if want := `{"nu::a_b::c":2,"nu::a::b":1,"nu::a1::c":3,"nu::ab::c":4}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

// bom is a byte order mark.
const bom = "\ufeff"
