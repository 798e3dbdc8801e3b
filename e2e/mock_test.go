package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/compat/plugineval"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// mockedPlugin has one case, with some more keys, and mocks of a server of its own and of another.
func mockedPlugin(t *testing.T, harness, keys string) *project {
	if harness != "scripted" {
		testkit.Need(t, harness)
	}
	t.Parallel()
	return newProject(t, kit(map[string]string{
		".mcp.json":               `{"mcpServers": {"own": {"command": "false"}}}`,
		"evals/mocks/own/file.md": "---\nexpect: {title: string}\n---\nFiled {{input.title}}\n",
		"evals/mocks/db/put.md":   "---\nerror: true\n---\nfull\n",
		"evals/mocks/db/ask.md":   "---\ntype: agent\nrehearsal: [{say: three rows}]\n---\nA database.\n",
		"evals/mocks/db/down.md":  "---\ntype: agent\nrehearsal: [{fault: '400'}]\n---\nA database.\n",
		"evals/a/docs/note.txt":   "BESIDE",
		"evals/a/case.yaml":       "schema_version: '1.1'\nexecution: {prompt: Go on.}\ngraders: [{type: regex, pattern: Done}]\n" + keys,
		"evals/a/saved.jsonl": `{"type":"user","uuid":"11111111-1111-4111-8111-111111111112","parentUuid":null,"sessionId":"11111111-1111-4111-8111-111111111111","timestamp":"2026-01-01T00:00:00Z","message":{"role":"user","content":"OLD-QUESTION"}}
{"type":"assistant","uuid":"11111111-1111-4111-8111-111111111113","parentUuid":"11111111-1111-4111-8111-111111111112","sessionId":"11111111-1111-4111-8111-111111111111","timestamp":"2026-01-01T00:00:01Z","message":{"role":"assistant","content":[{"type":"text","text":"OLD-ANSWER"}]}}
`,
	}))
}

// onlyTrial runs the case once, with its plugin.
func onlyTrial(p *project, code int, harness string, args ...string) (spec.Record, trace.Trace) {
	p.t.Helper()
	flags := []string{
		"run",
		"--harness",
		harness,
		"--runs",
		"1",
		"--ablation",
		"none",
		"--retries",
		"0",
		"--no-wait",
		"--trust-plugin",
		"--yes",
	}
	records, all := traces(p.t, p.result(code, append(flags, args...)...))
	return records[0], all[0]
}

func statuses(t trace.Trace) (all []trace.Status) {
	for _, c := range t.Calls() {
		if c.Result != nil {
			all = append(all, c.Result.Status)
		}
	}
	return all
}

func TestMocksAnswer(t *testing.T) {
	const want = `{"tool":"mcp__plugin_kit_own__file","input":{"title":"door"},"output":"Filed door","verdict":"ok"}
{"tool":"mcp__db__put","input":{},"output":"full","isError":true,"verdict":"tool_error"}
{"tool":"mcp__db__ask","input":{},"output":"three rows","verdict":"ok"}`
	for _, harness := range []string{"scripted", "claude", "codex", "gemini", "opencode"} {
		t.Run(harness, func(t *testing.T) {
			p := mockedPlugin(
				t,
				harness,
				"rehearsal: [{tool: mcp__plugin_kit_own__file, input: {title: door}}, {tool: mcp__db__put}, {tool: mcp__db__ask}]",
			)
			_, got := onlyTrial(p, 0, harness, "--rehearse")
			if got.Mocked.Lines != want || !slices.Equal(statuses(got), []trace.Status{trace.OK, trace.Failed, trace.OK}) {
				events, _ := json.Marshal(got.Events)
				t.Fatalf("the mocks saw:\n%s\nthe agent: %s", got.Mocked.Lines, events)
			}
			if name := got.Calls()[0].Tool; name != "mcp__plugin_kit_own__file" {
				t.Errorf("the trace calls the tool %s", name)
			}
		})
	}
}

func TestAMockStopsTheAgent(t *testing.T) {
	for _, harness := range []string{"scripted", "claude"} {
		t.Run(harness+"/expect", func(t *testing.T) {
			p := mockedPlugin(t, harness, "rehearsal: [{tool: mcp__plugin_kit_own__file, input: {title: 7}}, {tool: mcp__db__put}]")
			record, got := onlyTrial(p, 0, harness, "--rehearse", "--threshold", "0")
			last := record.Last()
			if record.Outcome != spec.Fail || last.End != trace.Aborted || len(got.Calls()) != 1 || last.Cost == nil ||
				harness == "claude" && *last.Cost == 0 ||
				last.Message != "mock plugin_kit_own/file: the call breaks expect: title is 7, and must be of type string" {
				t.Errorf("%s, %+v", record.Outcome, last)
			}
			files, _ := filepath.Glob(filepath.Join(p.dir, ".keepcut/runs/*", spec.AggregateFile))
			data, _ := os.ReadFile(files[0])
			var aggregate plugineval.Aggregate
			if err := json.Unmarshal(data, &aggregate); err != nil {
				t.Fatal(err)
			}
			want := trace.Abort{Server: "plugin_kit_own", Tool: "file", Reason: "the call breaks expect: title is 7, and must be of type string"}
			if run := aggregate.Cases[0].Arms["with"][0]; run.Aborted == nil || *run.Aborted != want || run.Error != nil {
				t.Errorf("the aggregate has %+v", run)
			}
		})
		t.Run(harness+"/no answer", func(t *testing.T) {
			record, _ := onlyTrial(mockedPlugin(t, harness, "rehearsal: [{tool: mcp__db__down}]"), 3, harness, "--rehearse")
			if record.Outcome != spec.Error || record.Last().End != trace.APIError {
				t.Errorf("%s, %+v", record.Outcome, record.Last())
			}
		})
	}
}

func TestOnlyAPluginsOwnMocksGoWithIt(t *testing.T) {
	p := mockedPlugin(t, "scripted", "rehearsal: [{tool: mcp__plugin_kit_own__file, input: {title: door}}, {tool: mcp__db__put}]")
	records, all := traces(t, p.result(0, "run", "--harness", "scripted", "--runs", "1", "--trust-plugin", "--yes"))
	for i, r := range records {
		if lines := all[i].Mocked.Lines; !strings.Contains(lines, "full") || strings.Contains(lines, "Filed") != (r.Arm == "with") {
			t.Errorf("%s: %s", r.Arm, lines)
		}
	}
}

func TestHistoryIsContinued(t *testing.T) {
	const keys = "context: {history_file: saved.jsonl}\n" +
		"rehearsal: [{tool: mcp__db__put}, {when: OLD-QUESTION, then: [{say: Done.}], else: [{say: Lost.}]}]"
	for _, harness := range []string{"scripted", "claude"} {
		t.Run(harness, func(t *testing.T) {
			p := mockedPlugin(t, harness, keys)
			record, got := onlyTrial(p, 0, harness, "--rehearse")
			if whole, _ := json.Marshal(got); record.Outcome != spec.Pass || len(got.Calls()) != 1 || strings.Contains(string(whole), "OLD-") {
				t.Fatalf("%s: %s", record.Outcome, whole)
			}
			if harness != "claude" {
				return
			}
			// What the CLI prints is a history too.
			write(t, p.dir, map[string]string{"evals/a/saved.jsonl": strings.ReplaceAll(got.Lines, "full", "OLD-QUESTION")})
			again, got := onlyTrial(p, 0, harness, "--rehearse")
			if again.Outcome != spec.Pass || len(got.Calls()) != 1 || again.Last().Usage.Output != record.Last().Usage.Output {
				t.Errorf("from stream-json, %s: %s", again.Outcome, got.Lines)
			}
		})
	}
}

func TestAddedFoldersAreReadOnly(t *testing.T) {
	p := mockedPlugin(t, "claude", "context: {add_dirs: [docs]}")
	folder := regexp.MustCompile(`/\S+/beside/docs`)
	p.useClaude(serve(t, &scripted.Model{}, func(r scripted.Request, _ spec.Move) spec.Move {
		dir := folder.FindString(r.Turns[0])
		return scripted.Next(spec.Script{
			{Tool: "Read", Input: []byte(`{"file_path":"` + dir + `/note.txt"}`)},
			{Tool: "Write", Input: []byte(`{"file_path":"` + dir + `/new.txt","content":"x"}`)},
		}, 0, r.Turns)
	}))
	_, got := onlyTrial(p, 0, "claude", "--allow-tools", "Write")
	if calls := got.Calls(); !strings.Contains(calls[0].Result.Text, "BESIDE") || calls[1].Result.Status == trace.OK {
		t.Errorf("%+v, then %+v", calls[0].Result, calls[1].Result)
	}
}

func TestGrants(t *testing.T) {
	const keys = `rehearsal:
  - {tool: Write, input: {file_path: sub/a.md, content: x}}
  - {tool: Write, input: {file_path: a.txt, content: x}}
  - bash: touch made
  - bash: mkdir other
`
	for name, row := range map[string]struct {
		grants []string
		ran    []bool
	}{
		"none":     {nil, []bool{false, false, false, false}},
		"whole":    {[]string{"--allow-tools", "Write", "Bash"}, []bool{true, true, true, true}},
		"patterns": {[]string{"--allow-tools", "Write(*.md)", "Bash(touch:*)"}, []bool{true, false, true, false}},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := onlyTrial(mockedPlugin(t, "claude", keys), 0, "claude", append(row.grants, "--rehearse")...)
			if !slices.EqualFunc(statuses(got), row.ran, func(s trace.Status, ran bool) bool { return (s == trace.OK) == ran }) {
				t.Errorf("got %v, want %v", statuses(got), row.ran)
			}
		})
	}
}

func TestARealServerNeedsAGrant(t *testing.T) {
	p := mockedPlugin(t, "claude", "rehearsal: [{tool: mcp__plugin_kit_real__ping}]")
	url, stop, err := scripted.Serve(pingServer())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	write(t, p.dir, map[string]string{".mcp.json": `{"mcpServers": {"real": {"type": "http", "url": "` + url + `"}}}`})
	for grant, want := range map[string]trace.Status{"Write": trace.Refused, "mcp__plugin_kit_real__ping": trace.OK, "mcp__*": trace.OK} {
		if _, got := onlyTrial(
			p,
			0,
			"claude",
			"--allow-tools",
			grant,
			"--allow-real-servers",
			"--rehearse",
		); !slices.Equal(
			statuses(got),
			[]trace.Status{want},
		) {
			t.Errorf("with %s: %v, want %s", grant, statuses(got), want)
		}
	}
}

func TestAnArmsPluginBringsItsServers(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	url, stop, err := scripted.Serve(pingServer())
	testkit.Check(t, err)
	defer stop()
	p := newProject(t, map[string]string{
		"keepcut.yaml":                     "arms: {added: {plugins: [extra]}}\n",
		"extra/.claude-plugin/plugin.json": `{"name": "kit", "mcpServers": "./servers.json"}`,
		"extra/servers.json":               `{"real": {"type": "http", "url": "` + url + `"}}`,
		"evals/a/case.yaml":                sayDone + "rehearsal: [{tool: mcp__plugin_kit_real__ping}]\n",
	})
	if _, plan := p.exec(
		0,
		"keepcut",
		"run",
		"--rehearse",
		"--dry-run",
	); !strings.Contains(
		plan,
		"no trial has these servers of a plugin: plugin_kit_real;",
	) {
		t.Errorf("the plan does not warn:\n%s", plan)
	}
	_, got := traces(t, p.result(0, "run", "--runs", "1", "--rehearse", "--allow-real-servers", "--yes"))
	if !slices.Equal(statuses(got[0]), []trace.Status{trace.OK}) {
		t.Errorf("the call ended in %v", statuses(got[0]))
	}
}

func pingServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "real"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "ping"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "pong"}}}, nil, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
