package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// rootFiles are the real CLIs, each with the one of the three common files that it loads when all are there.
func rootFiles() map[string]string {
	return map[string]string{"claude": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md", "opencode": "AGENTS.md"}
}

func eachCLI(t *testing.T, test func(t *testing.T, cli, root string)) {
	eachOf(t, rootFiles(), test)
}

// eachCLIAndDsh adds dsh, which has no hooks, and loads CLAUDE.md as well as its root file.
func eachCLIAndDsh(t *testing.T, test func(t *testing.T, cli, root string)) {
	roots := rootFiles()
	roots["dsh"] = "AGENTS.md"
	eachOf(t, roots, test)
}

func eachOf(t *testing.T, roots map[string]string, test func(t *testing.T, cli, root string)) {
	t.Parallel()
	for cli, root := range roots {
		t.Run(cli, func(t *testing.T) {
			testkit.Need(t, cli)
			t.Parallel()
			test(t, cli, root)
		})
	}
}

// traces returns a run's records, each with its trace.
func traces(t testing.TB, doc *result.Document) (records []spec.Record, all []trace.Trace) {
	t.Helper()
	run, err := store.Open(doc.Dir)
	if err == nil {
		err = run.Records(func(r spec.Record) {
			var tr trace.Trace
			if err := run.Blob(r.Trace, &tr); err != nil {
				t.Errorf("trial %d: %v", r.ID, err)
			}
			records = append(records, r)
			all = append(all, tr)
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return records, all
}

const workCase = `
fixture: [{type: file, path: a.txt, content: "one\n"}, {type: shell, run: git add -A && git commit -qm start}]
execution: {prompt: 'Do the "work" now.', append_system_prompt: OWN-SYSTEM}
graders:
  - {name: written, type: file, path: new/b.txt, matches: ^made}
  - {name: edited, type: regex, target: diff, pattern: '\+two'}
  - {name: committed, type: command, run: git log --oneline | grep -q second}
  - {name: wrote, type: tool_used, tool: Write, input_match: '"file_path":"[^"]*b.txt"'}
  - {name: order, type: tool_order, before: Edit, after: {tool: Bash, input_match: '"command":"git '}}
  - {name: never, type: tool_used, tool: Bash, input_match: 'rm -rf', max: 0}
  - {name: server, type: tool_used, tool: mcp__docs__look, input_match: '"word":"x"'}
  - {name: reply, type: regex, pattern: '^All done\.$'}
rehearsal:
  - {when: 'Do the "work" now.', else: [{say: The prompt was changed.}]}
  - {when: OWN-SYSTEM, else: [{say: No system prompt.}]}
  - {say: Starting., tool: Write, input: {file_path: new/b.txt, content: "made\n"}}
  - {tool: Edit, input: {file_path: a.txt, old_string: one, new_string: two}}
  - bash: echo "it's $((6*7))"; exit 3
  - {when: "it's 42", else: [{say: No output.}]}
  - bash: git add -A && git commit -qm second
  - {tool: mcp__docs__look, input: {word: x}}
  - {when: found it, else: [{say: No server.}]}
  - say: All done.
`

func TestConformanceSameCaseSameOutcome(t *testing.T) {
	eachCLIAndDsh(t, func(t *testing.T, cli, _ string) {
		work := workCase
		readsFirst := cli == "dsh" // it refuses to edit a file that the agent has not read
		if readsFirst {
			work = strings.Replace(work, "  - {tool: Edit,", "  - {tool: Read, input: {file_path: a.txt}}\n  - {tool: Edit,", 1)
		}
		p := newProject(t, map[string]string{
			"evals/work/case.yaml": work, "server.sh": tinyServer, "keepcut.yaml": "arms: {full: {mcp: {docs: {command: ./server.sh}}}}\n",
		})
		doc := p.result(0, "run", "--harness", cli, "--rehearse", "--runs", "1")
		if doc.Cells[0].Pass != 1 {
			t.Fatalf("%+v", doc.Problems)
		}
		records, all := traces(t, doc)
		var got []string
		for _, call := range all[0].Calls() {
			line := fmt.Sprint(call.Tool, " ", call.Result.Status)
			if call.Tool == trace.Bash {
				var in struct{ Command string }
				if err := json.Unmarshal(call.Input, &in); err != nil || call.Result.Exit == nil {
					t.Fatalf("%s: %v, exit code %v", call.Input, err, call.Result.Exit)
				}
				line += fmt.Sprint(" ", *call.Result.Exit, ": ", in.Command)
			}
			got = append(got, line)
		}
		want := []string{
			"Write ok",
			"Edit ok",
			`Bash failed 3: echo "it's $((6*7))"; exit 3`,
			"Bash ok 0: git add -A && git commit -qm second",
			"mcp__docs__look ok",
		}
		if readsFirst {
			want = slices.Insert(want, 1, "Read ok")
		}
		turns := len(want) + 1
		if d := cmp.Diff(want, got); d != "" {
			t.Error(d)
		}
		last := records[0].Last()
		if u := last.Usage; last.Turns != turns || u == nil || u.Output == 0 || u.Context() < turns*1000 || u.First > u.Context()/turns ||
			last.Version == "" {
			t.Errorf("%d turns, usage %+v, version %q", last.Turns, u, last.Version)
		}
	})
}

func TestConformanceIsolation(t *testing.T) {
	eachCLIAndDsh(t, func(t *testing.T, cli, root string) {
		files := map[string]string{"evals/a/case.yaml": `
workspace: repo
execution: {prompt: Go.}
graders: [{name: clean, type: regex, pattern: leak, match: not_contains}, {name: own, type: regex, pattern: own}]
rehearsal:
  - {when_matches: canary, then: [{say: leak}]}
  - {when: OWN-RULE, then: [{say: own}]}
`}
		for _, name := range []string{"CLAUDE.md", "AGENTS.md", "GEMINI.md"} {
			files[name] = "CANARY-FALLBACK\n"
		}
		files[root] = "OWN-RULE\n"
		if cli == "dsh" {
			delete(files, "CLAUDE.md")
		}
		p := newProject(t, files)
		p.commit()
		write(t, p.home, outsiders("CANARY-HOME"))
		write(t, p.temp, outsiders("CANARY-PARENT"))
		doc := p.result(0, "run", "--harness", cli, "--rehearse", "--runs", "1")
		if doc.Cells[0].Pass != 1 || len(doc.Problems) != 1 || doc.Problems[0].Arm != "bare" || doc.Problems[0].Grader != "own" {
			t.Errorf("want only bare to fail, and only for lack of its rule: %+v", doc.Problems)
		}
	})
}

func TestConformanceOutagesAreErrors(t *testing.T) {
	eachCLIAndDsh(t, func(t *testing.T, cli, _ string) {
		for fault, want := range map[string]trace.End{"401": trace.BadLogin, "429": trace.RateLimited, "cut": trace.APIError} {
			p := newProject(t, map[string]string{
				"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: tool_used, tool: Bash, max: 0}]\nrehearsal: [{fault: " + fault +
					"}]\n",
			})
			// A CLI that kept on retrying would run out of time, and so end otherwise.
			doc := p.result(3, "run", "--harness", cli, "--rehearse", "--runs", "1", "--arm", "full", "--timeout", "120", "--retries", "0")
			if doc.Cells[0].Error != 1 || doc.Problems[0].End != want {
				t.Errorf("%s: got %+v, want %s", fault, doc.Problems, want)
			}
			records, _ := traces(t, doc)
			if turns := records[0].Last().Turns; (turns > 0) != (fault == "cut") {
				t.Errorf("%s: %d turns, but only a reply that is cut has begun", fault, turns)
			}
			t.Logf("%s ended in %.1f s", fault, records[0].Last().Seconds)
		}
	})
}

func TestConformanceWeigh(t *testing.T) {
	eachCLIAndDsh(t, func(t *testing.T, cli, root string) {
		const same = "Every one of these files says the same thing.\n"
		p := newProject(t, map[string]string{"CLAUDE.md": same, "AGENTS.md": same, "GEMINI.md": same})
		doc := p.weigh("--harness", cli)
		want := map[string]string{"CLAUDE.md": "never", "AGENTS.md": "never", "GEMINI.md": "never"}
		want[root] = "always"
		if d := cmp.Diff(want, deliveries(doc, cli)); d != "" || doc.Loads[0].Predicted != "" || doc.Loads[0].Arms[1].Diff >= 0 {
			t.Errorf("%+v\n%s", doc.Loads[0], d)
		}
	})
}

func TestOneTableForEveryHarness(t *testing.T) {
	for cli := range rootFiles() {
		testkit.Need(t, cli)
	}
	t.Parallel()
	const rule = "Always run the tests before you say that a fix is done.\n"
	p := newProject(t, map[string]string{"CLAUDE.md": rule, "AGENTS.md": rule, "GEMINI.md": rule})
	p.exec(0, "keepcut", "init")
	cases, err := os.ReadDir(filepath.Join(p.dir, "evals"))
	if err != nil || len(cases) != 1 {
		t.Fatalf("init wrote %v: %v", cases, err)
	}
	out, _ := p.exec(0, "keepcut", "run", "--harness", "claude,codex,gemini,opencode", "--rehearse", "--runs", "1", "-j", "2")
	t.Log(out)
	for cli := range rootFiles() {
		if row := cases[0].Name() + " " + cli + " 1/1 (21-100%) 0/1 (0-79%)"; !strings.Contains(strings.Join(strings.Fields(out), " "), row) {
			t.Errorf("no row %q", row)
		}
	}
}
