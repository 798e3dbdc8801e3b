package hook

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestFold(t *testing.T) {
	no := banner.Refusal("no", "No.")
	hint := banner.Hint("h", "Try.")
	ok := trace.Result{Status: trace.OK, Text: "out", Exit: new(0)}
	rejected := trace.Result{Status: trace.Refused, Text: "bad input"}
	blocked := trace.Result{Status: trace.Failed, Text: "Tool execution blocked: " + no}
	call := func(id, command string, result ...trace.Result) trace.Call {
		c := trace.Call{ID: id, Tool: trace.Bash, Input: json.RawMessage(fmt.Sprintf(`{"command":%q}`, command))}
		if len(result) > 0 {
			c.Result = &result[0]
		}
		return c
	}
	for name, row := range map[string]struct {
		log     []entry
		calls   []trace.Call
		stopped bool
		want    []string
		err     string
	}{
		"parallel calls, logged in another order": {
			log:   []entry{{ID: "2", Command: "a"}, {ID: "1", Command: "a", Rule: "no", Told: no}},
			calls: []trace.Call{call("1", "a", blocked), call("2", "a", ok)},
			want:  []string{"a rule=no refused [no] 0", "a rule= ok [] 0"},
		},
		"one command rejected, refused and allowed, with no ids": {
			log:   []entry{{Command: "a"}, {Command: "a", Rule: "no", Told: no}, {After: true, Command: "a", Told: hint}},
			calls: []trace.Call{call("1", "a", rejected), call("2", "a", blocked), call("3", "a", ok)},
			want:  []string{"a refused [] 0", "a rule=no refused [no] 0", "a rule= ok [] 1"},
		},
		"a refusal that the stream left out keeps its place": {
			log:   []entry{{ID: "1", Command: "a", Rule: "no", Told: no}, {ID: "2", Command: "b"}, {ID: "3", Command: "c", Rule: "no", Told: no}},
			calls: []trace.Call{call("2", "b", ok)},
			want:  []string{"a rule=no refused [no] 0", "b rule= ok [] 0", "c rule=no refused [no] 0"},
		},
		"a hint that the stream shows": {
			log:   []entry{{ID: "1", Command: "a"}, {After: true, ID: "1", Told: hint}},
			calls: []trace.Call{call("1", "a", trace.Result{Status: trace.OK, Text: hint})},
			want:  []string{"a rule= ok [] 1"},
		},
		"a requoted command": {
			log: []entry{{ID: "x", Command: "a"}}, calls: []trace.Call{call("1", "sh -c a", ok)}, want: []string{"sh -c a rule= ok [] 0"},
		},
		"calls that were cut off": {
			log: []entry{{ID: "1", Command: "a", Failure: "killed", Told: harness.GuardFailure}}, stopped: true,
			calls: []trace.Call{call("1", "a"), call("2", "b"), call("3", "c", trace.Result{Status: trace.OK})},
			want:  []string{"a", "b", "c ok [] 0"},
		},
		"unseen":  {log: []entry{{Command: "a"}}, calls: []trace.Call{call("1", "a", ok), call("2", "a", ok)}, err: "never saw"},
		"ignored": {log: []entry{{Command: "a", Rule: "no", Told: no}}, calls: []trace.Call{call("1", "a", ok)}, err: "although"},
		"failed": {
			log:   []entry{{Command: "a", Failure: "no nu", Told: harness.GuardFailure}},
			calls: []trace.Call{call("1", "a", rejected)},
			err:   "no nu",
		},
		"no hints": {
			log:   []entry{{Command: "a"}, {After: true, Command: "a", Failure: "slow"}},
			calls: []trace.Call{call("1", "a", ok)},
			err:   "slow",
		},
		"no log": {calls: []trace.Call{call("1", "a", trace.Result{Status: trace.Refused, Text: harness.GuardFailure})}, err: "write its log"},
	} {
		t.Run(name, func(t *testing.T) {
			s := Setup{Log: filepath.Join(t.TempDir(), "log")}
			for _, e := range row.log {
				if err := s.note(e); err != nil {
					t.Fatal(err)
				}
			}
			var tr trace.Trace
			tr.End = trace.Completed
			if row.stopped {
				tr.End = trace.Timeout
			}
			for _, c := range row.calls {
				tr.Add(c)
			}
			if err := s.Fold(&tr); row.err != "" || err != nil {
				if row.err == "" || !strings.Contains(fmt.Sprint(err), row.err) {
					t.Errorf("got %v, want %q", err, row.err)
				}
				return
			}
			var got []string
			for _, c := range tr.Calls() {
				line := command(c)
				if c.Check != nil {
					line += " rule=" + c.Check.Rule
				}
				if r := c.Result; r != nil {
					line += fmt.Sprintf(" %s %v %d", r.Status, banner.Read(r.Text).Refusals, strings.Count(r.Text, hint))
				}
				got = append(got, line)
			}
			if d := cmp.Diff(row.want, got); d != "" {
				t.Error(d)
			}
		})
	}
}

func TestAShellToolsFailureShowsThatItRanUnseen(t *testing.T) {
	s := Setup{Shell: spec.Shell{Tool: "mcp__nu__run"}, Log: filepath.Join(t.TempDir(), "log")}
	for text, ran := range map[string]bool{"oops\n[exit code: 1]": true, "the server has gone": false} {
		var tr trace.Trace
		tr.End = trace.Completed
		tr.Add(trace.Call{Tool: s.Shell.Tool, Input: json.RawMessage(`{"command":"a"}`), Result: &trace.Result{Status: trace.Failed, Text: text}})
		if err := s.Fold(&tr); (err != nil) != ran {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAHookWithoutItsSettingsRefuses(t *testing.T) {
	answer, err := json.Marshal(
		serve(harness.ToolUseHook(), false, filepath.Join(t.TempDir(), "gone"), strings.NewReader(`{"tool_input":{"command":"ls"}}`)),
	)
	if err != nil || !strings.Contains(string(answer), `"deny"`) {
		t.Errorf("%s, %v", answer, err)
	}
}
