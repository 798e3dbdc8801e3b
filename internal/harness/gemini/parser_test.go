package gemini

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func parse(l harness.Launch, stream string, exit harness.Exit) trace.Trace {
	s := &harness.Stream{Parser: newParser(l)}
	_, _ = s.Write([]byte(stream))
	return s.End(exit)
}

func recorded(t testing.TB) map[string]string {
	names, _ := filepath.Glob("testdata/*.jsonl")
	streams := map[string]string{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		streams[strings.TrimSuffix(filepath.Base(name), ".jsonl")] = string(data)
	}
	return streams
}

func TestRecordedStreams(t *testing.T) {
	// Each request that was answered used 1000 tokens in, 400 of them cached, and 50 out, 20 of them thinking.
	const noUsage = -1
	rows := map[string]struct {
		exit            int
		end             trace.End
		requests, turns int
		reply, calls    string
	}{
		"401":              {145, trace.BadLogin, 0, 0, "", ""},
		"429":              {173, trace.RateLimited, 0, 0, "", ""},
		"auto-model":       {0, trace.Completed, 2, 1, "Done.", ""},
		"default-approval": {0, trace.Completed, 4, 4, "Done.", "Bash:refused Write:refused mcp__lab__echo:refused"},
		"hook-deny":        {0, trace.Completed, 3, 3, "Done.", "Bash:refused Bash:refused"},
		"loop":             {0, trace.Crashed, 4, 4, "", "Bash:ok Bash:ok Bash:ok Bash:ok"},
		"max-tokens":       {0, trace.Completed, 1, 1, "partial", ""}, // the stream has no sign of the limit
		"no-auth-setting":  {41, trace.BadLogin, noUsage, 0, "", ""},
		"resume":           {0, trace.Completed, 1, 1, "Done.", ""},
		"safety":           {0, trace.Declined, 4, 0, "", ""},
		"tools": {0, trace.Completed, 10, 10, "Done.",
			"Bash:ok Bash:ok Write:ok Edit:ok Read:ok mcp__lab__echo:ok mcp__lab__echo:failed Skill:ok nope:refused"},
		"truncated":  {0, trace.APIError, 0, 1, "", ""},
		"turn-limit": {53, trace.MaxTurns, 2, 2, "", "Bash:ok Bash:ok"},
		"untrusted":  {55, trace.NoStart, noUsage, 0, "", ""},
	}
	streams := recorded(t)
	if len(streams) != len(rows) {
		t.Errorf("%d streams and %d rows", len(streams), len(rows))
	}
	for name, stream := range streams {
		t.Run(name, func(t *testing.T) {
			want, ok := rows[name]
			if !ok {
				t.Fatal("this stream has no row")
			}
			got := parse(harness.Launch{}, stream, harness.Exit{Code: want.exit})
			var calls []string
			for _, c := range got.Calls() {
				calls = append(calls, fmt.Sprint(c.Tool, ":", c.Result.Status))
				if c.Result.Exit != nil {
					t.Error("an exit code was made up")
				}
			}
			if got.End != want.end || got.Turns != want.turns || got.Reply != want.reply || strings.Join(calls, " ") != want.calls ||
				got.Cost != nil {
				t.Errorf("got %+v, reply %q, calls %v", got.Summary, got.Reply, calls)
			}
			var usage *trace.Usage
			if n := want.requests; n != noUsage {
				usage = &trace.Usage{Input: 600 * n, CacheRead: 400 * n, Output: 50 * n}
			}
			if d := cmp.Diff(usage, got.Usage); d != "" {
				t.Error(d)
			}
		})
	}
}

const (
	start   = `{"type":"init","session_id":"12345678-9","model":"gemini-2.5-pro"}` + "\n"
	said    = `{"type":"message","role":"assistant","content":"Hi"}` + "\n"
	success = `{"type":"result","status":"success"}` + "\n"
)

func TestEndings(t *testing.T) {
	failed := func(message string) string {
		return `{"type":"result","status":"error","error":{"type":"Error","message":"` + message + `"}}`
	}
	served := func(model string) string {
		return said + `{"type":"result","status":"success","stats":{"models":{"` + model + `":{"total_tokens":5}}}}`
	}
	for _, row := range []struct {
		stream string
		exit   harness.Exit
		want   trace.End
	}{
		{failed("API key not valid."), harness.Exit{Code: 144}, trace.BadLogin},
		{failed("try again in 429 ms"), harness.Exit{Code: 503 - 256}, trace.APIError},
		{failed("You exceeded your current quota"), harness.Exit{Code: 1}, trace.RateLimited},
		{served("gemini-2.5-flash"), harness.Exit{}, trace.ModelSwapped},
		{served("gemini-2.5-pro-001"), harness.Exit{}, trace.Completed},
		{said, harness.Exit{TimedOut: true}, trace.Timeout},
		{"", harness.Exit{TimedOut: true}, trace.NoAnswer},
		{said, harness.Exit{}, trace.Crashed},
		{success, harness.Exit{}, trace.NoStart},
	} {
		if got := parse(harness.Launch{}, start+row.stream, row.exit); got.End != row.want {
			t.Errorf("%s: got %s, want %s", row.stream, got.End, row.want)
		}
	}
}

func TestWhatIsUnseenIsAGap(t *testing.T) {
	got := parse(harness.Launch{Home: t.TempDir()}, start+`{"type":"novel"}
{"type":"tool_use","tool_name":"invoke_agent","tool_id":"a","parameters":{"prompt":"p"}}
{"type":"tool_result","tool_id":"a","status":"success"}
`+said+success, harness.Exit{})
	if got.End != trace.Completed || got.Unseen(trace.Bash, false) == "" || got.Events[0].Kind != trace.Unknown {
		t.Errorf("%+v", got)
	}
}

func TestExitCodes(t *testing.T) {
	for _, row := range []struct{ shown, got, want string }{
		{"a", "Output: a\nExit Code: 3\nProcess Group PGID: 9", "failed 3"},
		{"Command exited with code: 1", "Output: (empty)\nExit Code: 1\nProcess Group PGID: 9", "failed 1"},
		{"a\nExit Code: 3", "Output: a\nExit Code: 3\nProcess Group PGID: 9", "ok 0"},
		{"a", "Output: a\nSignal: 9\nProcess Group PGID: 9", "failed null"},
		{"", "Command moved to background (PID: 9).", "ok null"},
	} {
		r := &trace.Result{Status: trace.OK, Text: row.shown}
		finishShell(r, "<untrusted_context>\n"+row.got+"\n</untrusted_context>")
		if code, _ := json.Marshal(r.Exit); fmt.Sprintf("%s %s", r.Status, code) != row.want {
			t.Errorf("%q: got %s %s, want %s", row.got, r.Status, code, row.want)
		}
	}
}

func TestReachedFollowsImports(t *testing.T) {
	p := &parser{work: "/w"}
	p.reached(
		"--- Context from: /w/sub/GEMINI.md ---\n<!-- Imported from: ./d/a.md -->\n<!-- End of import from: ./d/a.md -->\n" +
			"<!-- Imported from: b.md -->",
	)
	if d := cmp.Diff([]string{"sub/GEMINI.md", "sub/d/a.md", "sub/b.md"}, p.t.Reached); d != "" {
		t.Error(d)
	}
}

func FuzzParser(f *testing.F) {
	for _, stream := range recorded(f) {
		f.Add(stream, "", 0)
	}
	f.Add(
		`{"type":"tool_use","tool_name":"run_shell_command","tool_id":"a"}`+"\n"+
			`{"type":"tool_result","tool_id":"a","status":"success"}`+"\n"+success,
		`{"id":"1","type":"gemini","tokens":{"input":1},"toolCalls":[{"id":"a","result":[{"text":"\nExit Code: 3\nProcess Group PGID: 9"}]}]}`,
		0,
	)
	home := f.TempDir()
	chats := filepath.Join(home, ".gemini/tmp/project/chats")
	if err := os.MkdirAll(chats, 0o755); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, stream, saved string, code int) {
		if err := os.WriteFile(filepath.Join(chats, "session-0-12345678.jsonl"), []byte(saved), 0o644); err != nil {
			t.Fatal(err)
		}
		got := parse(harness.Launch{Home: home}, start+stream, harness.Exit{Code: code})
		if _, err := json.Marshal(got); err != nil || got.End == "" || got.Reply != "" && !got.End.Graded() && got.End != trace.ModelSwapped {
			t.Errorf("%v: %+v", err, got)
		}
	})
}
