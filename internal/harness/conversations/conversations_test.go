package conversations

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

func write(t testing.TB, dir, name string, lines ...string) {
	t.Helper()
	file := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte(strings.Join(lines, "")), 0o644))
}

func minute(n int) time.Time { return time.Date(2026, 1, 1, 0, n, 0, 0, time.UTC) }

// A session makes up lines of Claude Code's log.
type session struct{ id, folder string }

func (s session) line(kind string, n int, rest string) string {
	const format = `{"type":%q,"sessionId":%q,"cwd":%s,"timestamp":%q,%s}` + "\n"
	return fmt.Sprintf(format, kind, s.id, plainjson.String(s.folder), minute(n).Format(time.RFC3339), rest)
}

// call returns reply number n, which makes one call.
func (s session) call(n int, tool, input string) string {
	const format = `"message":{"id":"msg_%[1]d","model":"m","usage":{"input_tokens":10,"output_tokens":2},` +
		`"content":[{"type":"tool_use","id":"call_%[1]d","name":%q,"input":%s}]}`
	return s.line("assistant", n, fmt.Sprintf(format, n, tool, input))
}

func (s session) run(n int) string { return s.call(n, "Bash", fmt.Sprintf(`{"command":"step%d"}`, n)) }

func (s session) result(n int, isError bool, text string) string {
	const format = `"message":{"content":[{"type":"tool_result","tool_use_id":"call_%d","is_error":%t,"content":%q}]}`
	return s.line("user", n, fmt.Sprintf(format, n, isError, text))
}

func TestAReplyInSeveralLogsCountsOnce(t *testing.T) {
	dir := t.TempDir()
	first := session{id: "first"}
	resumed := session{id: "resumed"}
	later := session{id: "later"}
	write(t, dir, "copy.jsonl", first.run(1))
	write(t, dir, "first.jsonl", first.run(1), first.run(2), first.run(3))
	write(t, dir, "resumed.jsonl", resumed.run(1), resumed.run(2), resumed.run(3), resumed.run(4))
	write(t, dir, "compacted.jsonl", later.run(4), later.run(5))
	write(t, dir, "unanswered.jsonl", session{id: "unanswered"}.line("user", 9, `"message":{"content":"Hello"}`))
	// This has the ids of the first reply, but not its time.
	write(t, dir, "other.jsonl", strings.Replace(session{id: "other"}.run(1), "2026", "2027", 1))

	var reported []int
	traces, tally := readAll(t, Options{Paths: []string{dir}, Progress: func(done, total int) { reported = append(reported, done, total) }})
	wantEqual(t, Tally{Files: 6, Conversations: 3, Requests: 6}, tally)
	wantEqual(t, []string{"Bash step1", "Bash step2", "Bash step3", "Bash step4"}, describeCalls(traces[0]))
	wantEqual(t, []string{"Bash step5"}, describeCalls(traces[1]))
	wantEqual(t, trace.Usage{Input: 40, Output: 8, First: 10}, *traces[0].Usage)
	wantEqual(t, []int{1, 4, 2, 4, 3, 4, 4, 4}, reported)

	_, tally = readAll(t, Options{Paths: []string{dir}, Since: minute(5)})
	wantEqual(t, []int{2, 2}, []int{tally.Conversations, tally.Requests})
}

func TestWhatCannotBeReadIsCounted(t *testing.T) {
	dir := t.TempDir()
	s := session{id: "a"}
	write(t, dir, "a.jsonl",
		s.run(0)[:30], "\n",
		strings.TrimSpace(s.run(1)), s.run(2),
		"[not json\n",
		"\x00\x00\x00\n",
		`{"type":"a-new-kind"}`+"\n",
		s.run(3),
		s.run(4)[:50],
	)
	write(t, dir, "empty.jsonl")
	write(t, dir, "notes.txt", "Hello\n")
	write(t, dir, "package.json", `{"name": "shop"}`)
	write(t, dir, "torn.db", sqliteMagic, "and no more")
	write(t, dir, "torn.zst", zstdMagic, "and no more")

	traces, tally := readAll(t, Options{Paths: []string{dir}})
	wantEqual(t, []string{"Bash step1", "Bash step2", "Bash step3"}, describeCalls(traces[0]))
	var places []string
	for _, problem := range tally.Problems {
		places = append(places, fmt.Sprintf("%s:%d", filepath.Base(problem.File), problem.Line))
	}
	wantEqual(t, "a.jsonl:1 a.jsonl:3 a.jsonl:4 a.jsonl:7 notes.txt:0 package.json:0 torn.db:0 torn.zst:0", strings.Join(places, " "))
	wantEqual(t, 8, tally.Unreadable())

	_, err := Read(t.Context(), Options{Paths: []string{filepath.Join(dir, "typo")}}, nil)
	if err == nil || !strings.Contains(err.Error(), "typo does not exist") {
		t.Errorf("a missing path gives %v", err)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Read(interrupted, Options{Paths: []string{dir}}, nil)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gives %v", err)
	}
}

func TestPathsAreRelativeToTheRepository(t *testing.T) {
	repository := t.TempDir()
	write(t, repository, "cli/main.go")
	write(t, repository, "cli/flags/flags.go")
	for name, c := range map[string]struct{ folder, path, want string }{
		"mine":                      {repository, repository + "/cli/main.go", "cli/main.go"},
		"mine, started below":       {repository + "/cli", "new.go", "cli/new.go"},
		"mine, a removed worktree":  {repository + "/trees/fix", repository + "/trees/fix/cli/main.go", "cli/main.go"},
		"a colleague's":             {"/Users/bo/shop", "/Users/bo/shop/cli/new.go", "cli/new.go"},
		"started below":             {"/Users/bo/shop/cli", "/Users/bo/shop/cli/flags/flags.go", "cli/flags/flags.go"},
		"named like a folder in it": {"/Users/bo/cli", "/Users/bo/cli/cli/main.go", "cli/main.go"},
		"in an inner worktree":      {"/Users/bo/shop", "/Users/bo/shop/.claude/worktrees/fix/cli/main.go", "cli/main.go"},
		"outside":                   {"/Users/bo/shop", "/Users/bo/shop2/cli/main.go", "/Users/bo/shop2/cli/main.go"},
		"no folder":                 {"", "/Users/bo/shop/cli/main.go", "cli/main.go"},
		"Windows":                   {`C:\Users\Bo\shop`, `c:\users\bo\shop\cli\main.go`, "cli/main.go"},
		"Windows, relative":         {`C:\Users\Bo\shop`, `cli\main.go`, "cli/main.go"},
		"Windows, Git Bash":         {`C:\Users\Bo\shop`, `/c/Users/Bo/shop/cli/main.go`, "cli/main.go"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			quoted := plainjson.String(c.path)
			write(t, dir, "a.jsonl", session{id: "a", folder: c.folder}.call(1, "Write", `{"content": `+quoted+`, "file_path": `+quoted+`}`))
			got := readOne(t, Options{Paths: []string{dir}, Repository: repository})
			wantEqual(t, `{"content":`+quoted+`,"file_path":"`+c.want+`"}`, string(got.Calls()[0].Input))
		})
	}
}

func TestOlderClaudeCode(t *testing.T) {
	dir := t.TempDir()
	s := session{id: "a", folder: "/w"}
	relayed := `"parentToolUseID":"call_2","data":{"type":"agent_progress","message":` + strings.TrimSpace(s.run(3)) + `}`
	write(t, dir, "a.jsonl",
		s.call(1, "MultiEdit", `{"file_path":"/w/a.go","edits":[{"old_string":"a","new_string":"b"},{"old_string":"c","new_string":"d"}]}`),
		s.result(1, true, "The user doesn't want to proceed with this tool use."),
		s.call(2, "Task", `{"prompt":"Help"}`),
		s.line("progress", 3, relayed),
		s.line("assistant", 4, `"message":{"id":"x","model":"<synthetic>","content":[{"type":"text","text":"API Error"}]}`),
	)
	got := readOne(t, Options{Paths: []string{dir}})
	wantEqual(t, []string{"Edit a.go b refused", "Edit a.go d refused", "Agent", "Bash step3 under Agent"}, describeCalls(got))
	wantEqual(t, []int{2, 3}, []int{got.Turns, len(got.Saved.Requests)})
	wantEqual(t, "", got.Reply)
}

func TestOlderCodex(t *testing.T) {
	dir := t.TempDir()
	record := func(kind, payload string) string {
		return fmt.Sprintf(`{"type":%q,"payload":{%s}}`+"\n", kind, payload)
	}
	call := func(id, arguments, output string) string {
		return record("response_item", fmt.Sprintf(`"type":"function_call","name":"shell","call_id":%q,"arguments":%q`, id, arguments)) +
			record("response_item", fmt.Sprintf(`"type":"function_call_output","call_id":%q,"output":%q`, id, output))
	}
	tokens := func(total int) string {
		const last = `"last_token_usage":{"input_tokens":100,"cached_input_tokens":60,"output_tokens":5}`
		return record("event_msg", fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},%s}`, total, last))
	}
	write(t, dir, "rollout.jsonl",
		record("session_meta", `"id":"a","cwd":"/w"`),
		record("turn_context", `"model":"gpt-5"`),
		call("1", `{"command":["bash","-lc","make test"]}`, `{"output":"FAIL","metadata":{"exit_code":2}}`),
		tokens(100), tokens(100),
		call("2", `{"command":["apply_patch","*** Begin Patch\n*** Add File: a.go\n+package a\n*** End Patch\n"]}`,
			`{"output":"Success. Updated the following files:\nA a.go\n","metadata":{"exit_code":0}}`),
		tokens(200),
	)
	got := readOne(t, Options{Paths: []string{dir}})
	wantEqual(t, []string{"Bash make test failed 2", "Write a.go package a ok"}, describeCalls(got))
	wantEqual(t, trace.Usage{Input: 80, CacheRead: 120, Output: 10, First: 100}, *got.Usage)
	wantEqual(t, "gpt-5", got.Model)
}

func TestOlderGemini(t *testing.T) {
	home := t.TempDir()
	write(t, home, fmt.Sprintf(".gemini/tmp/%x/chats/session-1.json", sha256.Sum256([]byte("/w"))), `{
		"sessionId": "a", "projectHash": "h",
		"messages": [{"id": "1", "type": "gemini", "content": "Done.", "toolCalls": [
			{"id": "c", "name": "read_file", "args": {"absolute_path": "/w/a.go"}, "status": "cancelled", "result": []}
		]}]
	}`)
	got := readOne(t, Options{Repository: "/w", Env: workspace.Env{"HOME": home}})
	wantEqual(t, []string{"Read a.go refused"}, describeCalls(got))
}
