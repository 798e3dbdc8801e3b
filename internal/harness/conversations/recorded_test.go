package conversations

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// The logs in testdata are what the real CLIs wrote in /work/shop, against a scripted model. The vendors' prompts are trimmed.

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readAll returns the conversations by their starts.
func readAll(t *testing.T, options Options) ([]*trace.Trace, Tally) {
	t.Helper()
	var mutex sync.Mutex
	var traces []*trace.Trace
	tally, err := Read(t.Context(), options, func(found *trace.Trace) {
		mutex.Lock()
		defer mutex.Unlock()
		traces = append(traces, found)
	})
	check(t, err)
	slices.SortFunc(traces, func(a, b *trace.Trace) int { return a.Saved.Start.Compare(b.Saved.Start) })
	return traces, tally
}

func readOne(t *testing.T, options Options) *trace.Trace {
	t.Helper()
	traces, tally := readAll(t, options)
	if len(traces) != 1 || tally.Unreadable() != 0 {
		t.Fatalf("want one conversation and nothing unreadable: %+v", tally)
	}
	return traces[0]
}

// describeCalls returns a line for each call: its tool, its main arguments and how it went.
func describeCalls(found *trace.Trace) []string {
	var lines []string
	tools := map[string]string{}
	for _, call := range found.Calls() {
		tools[call.ID] = call.Tool
		var input struct {
			File             string `json:"file_path"`
			New              string `json:"new_string"`
			Command, Content string
		}
		_ = json.Unmarshal(call.Input, &input)
		words := []string{call.Tool, input.File, input.New, input.Command, input.Content}
		if call.Result != nil {
			words = append(words, string(call.Result.Status))
		}
		if call.Result != nil && call.Result.Exit != nil && *call.Result.Exit != 0 {
			words = append(words, fmt.Sprint(*call.Result.Exit))
		}
		if call.Parent != "" {
			words = append(words, "under", tools[call.Parent])
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return lines
}

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// recordedUser returns the environment of a user who has all the recorded logs, and that user's OpenCode database, which is open.
func recordedUser(t *testing.T) (workspace.Env, *sql.DB) {
	home := t.TempDir()
	for _, cli := range []string{"claude", "codex", "gemini"} {
		check(t, os.CopyFS(filepath.Join(home, "."+cli), os.DirFS(filepath.Join("testdata", cli))))
	}
	data := filepath.Join(home, ".local/share/opencode")
	check(t, os.MkdirAll(data, 0o755))
	statements, err := os.ReadFile("testdata/opencode.sql")
	check(t, err)
	db, err := sql.Open("sqlite", filepath.Join(data, "opencode.db")+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	_, err = db.Exec(string(statements))
	check(t, err)
	return workspace.Env{"HOME": home}, db
}

func TestEachCLIsLogsAreFoundAndRead(t *testing.T) {
	const rule = "# Work\n\nLint before you finish."
	const read = "Read pkg/notes.txt ok"
	const helper = "Bash echo helper ok under Agent"
	work := []string{
		"Write pkg/a_test.go func TestA() {} ok",
		"Edit pkg/notes.txt second ok",
		"Edit pkg/notes.txt third failed",
		"Bash echo lint; exit 3 failed 3",
		"Agent ok",
	}
	wants := map[string]struct {
		first        string
		last         []string
		model        string
		firstContext int
		instructions []trace.Loaded
	}{
		"claude": {read, []string{helper, "Bash sleep 2 ok"}, "claude-opus-5-6", 12424, []trace.Loaded{
			{Path: "CLAUDE.md", Text: rule}, {Path: "pkg/CLAUDE.md", Text: "Keep pkg small.\n", OnDemand: true, After: 1},
		}},
		"codex": {
			"Bash cat /work/shop/pkg/notes.txt ok", []string{"Bash sleep 2 ok", "Bash cat /work/shop/pkg/notes.txt ok under Agent"},
			"gpt-6.3-astra", 11507, []trace.Loaded{{Text: rule}},
		},
		"gemini": {read, []string{helper, "Bash sleep 2 ok"}, "gemini-2.5-pro", 12151, []trace.Loaded{
			{Path: "GEMINI.md", Text: rule}, {Path: "pkg/GEMINI.md", Text: "Keep pkg small.", OnDemand: true, After: 1},
		}},
		"opencode": {read, []string{helper, "Bash sleep 2 ok"}, "scripted", 7624, []trace.Loaded{
			{Path: "pkg/AGENTS.md", OnDemand: true, After: 1},
		}},
	}
	user, _ := recordedUser(t) // the rows are still in the write-ahead log, as when OpenCode is running
	traces, tally := readAll(t, Options{Repository: "/work/shop", Env: user})
	wantEqual(t, Tally{Files: 8, Conversations: 4, Requests: 32, SubagentRequests: 6}, tally)
	for _, got := range traces {
		t.Run(got.Saved.Harness, func(t *testing.T) {
			want := wants[got.Saved.Harness]
			wantEqual(t, slices.Concat([]string{want.first}, work, want.last), describeCalls(got))
			wantEqual(t, want.instructions, got.Saved.Instructions)
			wantEqual(t, !want.instructions[0].OnDemand, got.Saved.RecordsInstructions)
			wantEqual(t, []string{want.model, "/work/shop", "All done."}, []string{got.Model, got.Saved.Folder, got.Reply})
			wantEqual(t, trace.Usage{Input: want.firstContext, Output: 9}, got.Saved.Requests[0].Usage)
			if got.Saved.Start.Year() != 2026 || !got.Saved.End.After(got.Saved.Start) {
				t.Errorf("from %v to %v", got.Saved.Start, got.Saved.End)
			}
		})
	}

	_, tally = readAll(t, Options{Paths: []string{user["HOME"]}})
	wantEqual(t, Tally{Files: 8, Conversations: 4, Requests: 32, SubagentRequests: 6}, tally)
	for _, other := range []string{"/work/sho", "/work/shop2", "/work/shop/pkg"} {
		_, tally = readAll(t, Options{Repository: other, Env: user})
		wantEqual(t, Tally{}, tally)
	}
}

func TestAnExportAndItsDatabaseAreOneConversation(t *testing.T) {
	exported := readOne(t, Options{Paths: []string{"testdata/opencode-export.json"}})
	wantEqual(t, []int{8, 7}, []int{exported.Turns, len(exported.Calls())})

	user, db := recordedUser(t)
	check(t, db.Close())
	data := filepath.Join(user["HOME"], ".local/share/opencode")
	both := readOne(t, Options{Paths: []string{"testdata/opencode-export.json", data}})
	wantEqual(t, []int{8, 8}, []int{both.Turns, len(both.Calls())})
	wantEqual(t, []string{filepath.Join(data, "opencode.db")}, harness.FindFiles(data, "*"))
}

func TestCompressedRolloutsAreRead(t *testing.T) {
	home := t.TempDir()
	encoder, err := zstd.NewWriter(nil)
	check(t, err)
	for _, file := range harness.FindFiles("testdata/codex", "**/*.jsonl") {
		plain, err := os.ReadFile(file)
		check(t, err)
		write(t, home, "archived_sessions/"+filepath.Base(file)+".zst", string(encoder.EncodeAll(plain, nil)))
	}
	got := readOne(t, Options{Repository: "/work/shop", Env: workspace.Env{"HOME": home, "CODEX_HOME": home}})
	wantEqual(t, 8, got.Turns)
	wantEqual(t, "Codex has no Read tool, and uses the shell instead", got.Unseen(trace.Read, false))
	wantEqual(t, []string{"main", "e3d2e5dc429eaae17504202f025111eff07e073f"}, []string{got.Saved.Branch, got.Saved.Commit})
}
