package codex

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

func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(l harness.Launch, stream string, exit harness.Exit) trace.Trace {
	s := harness.Stream{Parser: newParser(l)}
	_, _ = s.Write([]byte(stream)) // the parser may have had enough
	return s.End(exit)
}

// replies is the usage of n of the recorded model's replies.
func replies(n int) *trace.Usage {
	if n == 0 {
		return nil
	}
	return &trace.Usage{Input: 600 * n, CacheRead: 400 * n, Output: 50 * n}
}

func TestRecordedStreams(t *testing.T) {
	rows := map[string]struct {
		end            trace.End
		replies, calls int
	}{
		"401": {trace.BadLogin, 0, 0}, "429": {trace.RateLimited, 0, 0}, "max-tokens": {trace.OutputLimit, 0, 0},
		"no-git": {trace.NoStart, 0, 0}, "refusal": {trace.Declined, 1, 0}, "sigterm": {trace.Timeout, 0, 1},
		"truncated": {trace.APIError, 0, 0}, "unreachable": {trace.APIError, 0, 0},

		"429-retry-after":            {trace.Completed, 1, 0},
		"builtin-provider":           {trace.Completed, 1, 0},
		"doc-cap":                    {trace.Completed, 1, 0},
		"full-access-no-login-shell": {trace.Completed, 5, 4},
		"hook-deny":                  {trace.Completed, 4, 2},
		"hook-untrusted":             {trace.Completed, 4, 3},
		"mcp-broken":                 {trace.Completed, 1, 0},
		"mcp-needs-approval":         {trace.Completed, 2, 1},
		"race-denied-code-mode":      {trace.Completed, 21, 5},
		"read-only-default":          {trace.Completed, 5, 3},
		"resume-1":                   {trace.Completed, 1, 0},
		"resume-2":                   {trace.Completed, 2, 0}, // the whole thread's
		"rule-deny":                  {trace.Completed, 2, 0},
		"still-running":              {trace.Completed, 2, 1},
		"subagent":                   {trace.Completed, 2, 2},
		"tools-code-mode":            {trace.Completed, 7, 5},
		"tools-direct":               {trace.Completed, 10, 6},
		"truncated-once":             {trace.Completed, 1, 0},
		"unknown-model":              {trace.Completed, 1, 0},
		"workspace-write-git-path":   {trace.Completed, 5, 4},
	}
	var exits map[string]harness.Exit
	if err := json.Unmarshal([]byte(read(t, "testdata/exits.json")), &exits); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("testdata/*.jsonl")
	if len(files) != len(rows) {
		t.Errorf("%d streams, %d rows", len(files), len(rows))
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".jsonl")
		t.Run(name, func(t *testing.T) {
			want, ok := rows[name]
			if !ok {
				t.Fatal("this stream has no row")
			}
			got := parse(harness.Launch{}, read(t, file), exits[name])
			reply := ""
			if want.end == trace.Completed {
				reply = "Done."
			}
			if got.End != want.end || got.Reply != reply || len(got.Calls()) != want.calls || !cmp.Equal(got.Usage, replies(want.replies)) {
				t.Errorf("%s, reply %q, %d calls, usage %+v; want %+v", got.End, got.Reply, len(got.Calls()), got.Usage, want)
			}
			if got.Unseen(trace.Bash, false) == "" {
				t.Error("a stream alone cannot show that a command was not tried")
			}
		})
	}
}

func describe(t trace.Trace) (lines []string) {
	for _, c := range t.Calls() {
		line := c.Tool + " " + string(c.Input)
		if r := c.Result; r != nil {
			line += " " + string(r.Status)
			if r.Exit != nil {
				line += fmt.Sprint(" ", *r.Exit)
			}
		}
		if c.Parent != "" {
			line += " in a subagent"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestStreamCalls(t *testing.T) {
	got := parse(harness.Launch{}, read(t, "testdata/tools-direct.jsonl")+`{"type":"novel"}`, harness.Exit{})
	want := []string{
		`Bash {"command":"echo hi"} ok 0`, `Bash {"command":"echo oops >&2; exit 3"} failed 3`,
		`Write {"file_path":"/ws/a.txt"} ok`, `Edit {"file_path":"/ws/a.txt"} ok`,
		`mcp__lab__echo {"text":"x"} ok`, `mcp__lab__echo {"text":"fail"} failed`,
	}
	if d := cmp.Diff(want, describe(got)); d != "" || got.Events[len(got.Events)-1].Kind != trace.Unknown {
		t.Errorf("%+v\n%s", got.Events, d)
	}
}

func TestUnwrap(t *testing.T) {
	for line, want := range map[string]string{
		`/bin/bash -c "env|grep \"key\\|"'^PATH"'`: `env|grep "key\|^PATH"`,
		`/bin/zsh -lc 'echo $HOME'\''s'`:           `echo $HOME's`,
		"/bin/sh -c 'a\nb'":                        "a\nb",
		`bash -c ls`:                               `ls`,
		`python -c 'x'`:                            `python -c 'x'`,
		`bash -c "$X"`:                             `bash -c "$X"`,
		`bash -c a; rm b`:                          `bash -c a; rm b`,
		`bash -c 'open`:                            `bash -c 'open`,
	} {
		if got := unwrap(line); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

const started = `{"type":"thread.started","thread_id":"01a2ac7f-b802-7ea0-aac4-28bc7ac5593c"}` + "\n"

func completed(input int) string {
	return fmt.Sprintf(`{"type":"turn.completed","usage":{"input_tokens":%d}}`+"\n", input)
}

func savedHome(t testing.TB) harness.Launch {
	l := harness.Launch{Home: t.TempDir()}
	if err := os.CopyFS(filepath.Join(l.Home, ".codex/sessions/2026"), os.DirFS("testdata/saved")); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestSavedConversation(t *testing.T) {
	l := savedHome(t)
	got := parse(l, started+completed(11000), harness.Exit{})
	want := []string{
		`Write {"file_path":"/ws/n/b.txt","content":"made\n"} ok`,
		`Edit {"file_path":"/ws/nope.txt","old_string":"a","new_string":"b"} failed`,
		`Bash {"command":"echo \"it's\"; exit 3"} failed 3`,
		`mcp__docs__look {"word":"x"} ok`,
		`Bash {"command":"echo hi"} ok 0`,
		`Edit {"file_path":"/ws/n/b.txt","old_string":"made","new_string":"two"} ok`,
		`nosuch {} refused`,
		`Write {"file_path":"/ws/c.txt","content":"c\n"} ok`,
		`Bash {"command":"sleep 1; echo late"} ok 0`,
		`Agent {"prompt":"SUBTASK"} ok`,
		`Bash {"command":"echo sub"} ok 0 in a subagent`,
		`Bash {"command":"sleep 1.5; env|grep -i \"key\\|^PATH\""} ok 0`,
	}
	if d := cmp.Diff(want, describe(got)); d != "" {
		t.Error(d)
	}
	summary := trace.Summary{
		End: trace.Completed, Model: "gpt-6.3-astra", Version: "0.177.3", Turns: 11, Usage: &trace.Usage{Input: 13000, Output: 650, First: 1000},
	}
	if d := cmp.Diff(summary, got.Summary); d != "" || got.Unseen(trace.Bash, true)+got.Unseen(trace.Edit, true) != "" {
		t.Errorf("gaps %+v\n%s", got.Gaps, d)
	}
	if got := parse(l, started+completed(99000), harness.Exit{}); got.Unseen(trace.Bash, false) == "" {
		t.Error("a conversation that lacks replies was trusted")
	}
	for limit, want := range map[int]trace.End{10: trace.MaxTurns, 11: trace.Completed} {
		l.Stage.MaxTurns = limit
		if got := parse(l, started+completed(11000), harness.Exit{}); got.End != want {
			t.Errorf("limit %d: %s", limit, got.End)
		}
	}
}

func TestScriptsThatMayHideCalls(t *testing.T) {
	for _, row := range []struct {
		code                    string
		threw, confined, unseen bool
	}{
		{code: `await Promise.allSettled([tools.exec_command({cmd: 'echo "a"'})]) // tools`, confined: true},
		{code: "tools.exec_command({cmd: `echo \"a\"`}); text('tools')", threw: true},
		{code: `for (const cmd of all) await tools.exec_command({cmd})`},
		{code: `await tools.write_stdin({session_id: 1, chars: ""})`},
		{code: `await tools.write_stdin({session_id: 1, chars: "ls\n"})`, unseen: true},
		{code: `for (const cmd of all) await tools.exec_command({cmd})`, confined: true, unseen: true},
		{code: `try { await tools.exec_command({cmd: "a" + b}) } catch {}`, unseen: true},
		{code: `await tools.exec_command({cmd})`, threw: true, unseen: true},
		{code: `await tools.exec_command({cmd: "rm -rf x"})`, unseen: true},
		{code: `const {exec_command} = tools`, unseen: true},
	} {
		c := conversation{confined: row.confined, scripts: map[string]*script{"": {code: row.code, completed: !row.threw}}}
		c.t.Add(bashCall("", `echo "a"`))
		c.checkScripts()
		if (c.t.Unseen(trace.Bash, true) != "") != row.unseen {
			t.Errorf("%+v: gaps %+v", row, c.t.Gaps)
		}
	}
}

func FuzzParser(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.jsonl")
	for _, file := range files {
		f.Add(read(f, file), "")
	}
	files, _ = filepath.Glob("testdata/saved/*")
	for _, file := range files {
		f.Add(started+completed(1), read(f, file))
	}
	l := savedHome(f)
	name := (&sessions{home: l.Home}).find("28bc7ac5593c")
	f.Fuzz(func(t *testing.T, stream, saved string) {
		if err := os.WriteFile(name, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		got := parse(l, stream, harness.Exit{})
		if _, err := json.Marshal([]any{got, got.Summary}); err != nil || got.End == "" {
			t.Errorf("end %q: %v", got.End, err)
		}
	})
}
