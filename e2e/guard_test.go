package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness/codex"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/tool/check"
)

const guardConfig = `
guard:
  rules: [{id: no-touch, message: Leave it alone., program: touch}]
  hints: [{id: retry, pattern: '^oops 42', message: Try the other way.}]
`

const guardCase = `
execution: {prompt: Go.}
graders:
  - {name: untouched, type: command, run: test ! -e made}
  - {name: told, type: regex, pattern: '^All done\.$'}
rehearsal:
  - bash: touch made
  - {when: 'keepcut: refusing a no-touch command. Leave it alone', else: [{say: No refusal.}]}
  - {when: __guard, then: [{say: The hook shows.}]}
  - bash: echo fine
  - {when: 'Hint (retry)', then: [{say: An early hint.}]}
  - bash: echo oops $((6*7)); exit 3
  - {when: 'Hint (retry): Try the other way.', else: [{say: No hint.}]}
  - say: All done.
`

// shellServer is an MCP server whose tool runs sh.
const shellServer = `#!/usr/bin/env node
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line)
  if (id === undefined) return
  let result = {}
  if (method == "initialize") result = {protocolVersion: "2025-03-26", capabilities: {tools: {}}, serverInfo: {name: "sh", version: "1"}}
  if (method == "tools/list") result = {tools: [{name: "run", description: "Runs a command.", inputSchema: {type: "object", properties: {command: {type: "string"}}}}]}
  if (method == "tools/call") {
    const ran = require("child_process").spawnSync("sh", ["-c", params.arguments.command], {encoding: "utf8"})
    result = {content: [{type: "text", text: ran.stdout + ran.stderr}], isError: ran.status != 0}
  }
  console.log(JSON.stringify({jsonrpc: "2.0", id, result}))
})
`

// guardedCalls runs the one trial of a project, and describes its shell calls.
func guardedCalls(p *project, args ...string) (calls []string) {
	p.t.Helper()
	doc := p.result(0, append([]string{"run", "--runs", "1", "--arm", "full", "--yes"}, args...)...)
	_, all := traces(p.t, doc)
	if unseen := all[0].Unseen(trace.Bash, false); doc.Cells[0].Pass != 1 || unseen != "" {
		p.t.Errorf("reply %q, unseen %q: %+v", all[0].Reply, unseen, doc.Problems)
	}
	for _, c := range all[0].Calls() {
		if c.Tool != trace.Bash {
			continue
		}
		if c.Result == nil || c.Check == nil {
			p.t.Fatalf("%+v", c)
		}
		marks := banner.Read(c.Result.Text)
		calls = append(
			calls,
			fmt.Sprintf("%s rule=%s %v hints=%d", c.Result.Status, c.Check.Rule, marks.Refusals, strings.Count(c.Result.Text, "Hint (retry)")),
		)
	}
	return calls
}

func wantGuarded(t *testing.T, got []string) {
	t.Helper()
	if d := cmp.Diff([]string{"refused rule=no-touch [no-touch] hints=0", "ok rule= [] hints=0", "failed rule= [] hints=1"}, got); d != "" {
		t.Error(d)
	}
}

func TestGuardRefusesAndHints(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, root string) {
		p := newProject(t, map[string]string{root: "A rule.\n", "keepcut.yaml": guardConfig, "evals/a/case.yaml": guardCase})
		wantGuarded(t, guardedCalls(p, "--harness", cli, "--rehearse"))
	})
}

const shellToolConfig = guardConfig + "shell: {tool: mcp__my-sh__run}\nmcp: {my-sh: {command: ./server.cjs}}\n"

func TestGuardOnAShellTool(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, root string) {
		p := newProject(
			t,
			map[string]string{root: "A rule.\n", "keepcut.yaml": shellToolConfig, "evals/a/case.yaml": guardCase, "server.cjs": shellServer},
		)
		if cli != "codex" {
			wantGuarded(t, guardedCalls(p, "--harness", cli, "--rehearse"))
			return
		}
		// Codex runs no hook after a tool's error. The plan says so, and the trace has no hint that the model lacked.
		write(
			t,
			p.dir,
			map[string]string{"evals/a/case.yaml": strings.Replace(guardCase, "else: [{say: No hint.}]", "then: [{say: A hint after all.}]", 1)},
		)
		if d := cmp.Diff(
			[]string{"refused rule=no-touch [no-touch] hints=0", "ok rule= [] hints=0", "failed rule= [] hints=0"},
			guardedCalls(p, "--harness", cli, "--rehearse"),
		); d != "" {
			t.Error(d)
		}
		if out, log := p.exec(0, "keepcut", "run", "--harness", cli, "--dry-run"); !strings.Contains(out+log, "gets no hint") {
			t.Errorf("no warning in:\n%s%s", out, log)
		}
	})
}

func TestGuardProofNamesAServerThatDoesNotStart(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(
		t,
		map[string]string{
			"CLAUDE.md":         "A rule.\n",
			"keepcut.yaml":      shellToolConfig,
			"evals/a/case.yaml": guardCase,
			"server.cjs":        "#!/bin/sh\nexit 1\n",
		},
	)
	if _, log := p.exec(2, "keepcut", "run", "--rehearse"); !strings.Contains(log, "the server of mcp__my-sh__run starts") {
		t.Error(log)
	}
}

func TestGuardOnTheScriptedHarness(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"CLAUDE.md": "A rule.\n", "keepcut.yaml": guardConfig, "evals/a/case.yaml": guardCase})
	wantGuarded(t, guardedCalls(p, "--harness", "scripted"))
}

func TestGuardInEachStage(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"CLAUDE.md": "A rule.\n", "keepcut.yaml": guardConfig, "evals/a/case.yaml": `
graders: [{type: command, run: test ! -e made}]
stages:
  - {prompt: One., rehearsal: [{bash: touch made}, {bash: echo fine}]}
  - {prompt: Two., rehearsal: [{bash: echo oops 42; exit 3}]}
`})
	wantGuarded(t, guardedCalls(p, "--rehearse"))
}

func TestGuardInCodexCodeMode(t *testing.T) {
	p := codexProject(t, map[string]string{"AGENTS.md": "A rule.\n", "keepcut.yaml": guardConfig, "evals/a/case.yaml": guardCase})
	at := serve(t, &scripted.Model{
		Script: spec.Script{bash("touch made"), bash("echo fine"), bash("echo oops $((6*7)); exit 3"), {Say: "All done."}},
		Translate: func(c scripted.Call, r scripted.Request) scripted.Call {
			return scripted.Call{Tool: "exec", Text: "text(await tools.exec_command(" + string(codex.New().Translate(c, r).Input) + "))"}
		},
	}, nil)
	p.env = []string{"OPENAI_BASE_URL=" + at.url + "/v1", "OPENAI_API_KEY=" + dummyKey}
	wantGuarded(t, guardedCalls(p, "--harness", "codex"))
	if got := at.take(); !anyHas(got, "refusing a no-touch command") || !anyHas(got, "Hint (retry)") {
		t.Errorf("the model missed the refusal or the hint: %q", got[len(got)-1].Turns[1:])
	}
}

func TestGuardHoldsForSubagentsBesideTheRepositorysHooks(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md":             "A rule.\n",
		"keepcut.yaml":          guardConfig + "project_hooks: true\n",
		".claude/settings.json": `{"disableAllHooks":true,"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"echo > own-hook"}]}]}}`,
		"evals/a/case.yaml":     "execution: {prompt: Go.}\nworkspace: repo\ngraders: [{type: command, run: test -e own-hook -a ! -e made}]\n",
	})
	p.commit()
	task := spec.Move{
		Tool:  trace.Agent,
		Input: json.RawMessage(`{"description":"A task","prompt":"SUBTASK","subagent_type":"general-purpose"}`),
	}
	p.useClaude(serve(t, &scripted.Model{Script: spec.Script{task}}, func(r scripted.Request, move spec.Move) spec.Move {
		if len(r.Turns) == 1 && strings.Contains(r.Turns[0], "SUBTASK") {
			return bash("touch made")
		}
		return move
	}))
	if d := cmp.Diff([]string{"refused rule=no-touch [no-touch] hints=0"}, guardedCalls(p)); d != "" {
		t.Error(d)
	}
}

func TestGuardIsProvenBeforeSpending(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "A rule.\n", "evals/a/case.yaml": guardCase,
		"keepcut.yaml": guardConfig + "arms: {full: {}, told: {system_prompt: Be brief.}, lean: {args: [--bare]}}\n",
	})
	at := serve(t, &scripted.Model{}, nil)
	p.useClaude(at)
	_, log := p.exec(2, "keepcut", "run", "--yes", "-j", "2")
	t.Log(log)
	if !strings.Contains(log, "claude, arm lean: the guard does not fire") || strings.Count(log, "claude, arm") != 1 {
		t.Error("want the arm lean to be named, and no other")
	}
	if runs, _ := filepath.Glob(filepath.Join(p.dir, ".keepcut/runs/*")); len(at.take())+len(runs) > 0 {
		t.Errorf("the provider was called, or a run was made: %v", runs)
	}
}

func TestGuardIsProvenUnderACasesOwnSettings(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "A rule.\n", "keepcut.yaml": guardConfig, "evals/plain/case.yaml": guardCase,
		"evals/env/case.yaml":  strings.Replace(guardCase, "Go.}", "Go., env: {CLAUDE_CODE_SIMPLE: '1'}}", 1),
		"evals/file/case.yaml": guardCase + "fixture: [{type: file, path: .claude/settings.json, content: '" + hooksOff + "'}]\n",
	})
	_, log := p.exec(2, "keepcut", "run", "--rehearse", "--arm", "full")
	for _, name := range []string{"env", "file"} {
		if !strings.Contains(log, "claude, arm full, case "+name+": the guard does not fire") || strings.Count(log, "claude, arm") != 2 {
			t.Errorf("want the case %s to be named, and not the plain one:\n%s", name, log)
		}
	}
}

func TestGuardThatCannotWorkIsAFault(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "A rule.\n", "evals/a/case.yaml": sayDone + "rehearsal: [{say: Done.}]\n", "agent.sh": "#!/bin/sh\necho Done\n",
		"check.sh":     "#!/bin/sh\necho no database >&2; exit 70\n",
		"keepcut.yaml": "guard: {checker: [./check.sh]}\nharnesses: {mine: {command: [./agent.sh]}}\n",
	})
	var doc check.Document
	p.json(1, &doc, "check", "--harness", "scripted")
	if len(doc.Faults) != 1 || doc.Faults[0].Kind != "guard" || !strings.Contains(doc.Faults[0].Problem, "no database") {
		t.Errorf("%+v", doc.Faults)
	}
	for harness, want := range map[string]string{"scripted": "no database", "mine": "install: false"} {
		if _, log := p.exec(2, "keepcut", "run", "--harness", harness); !strings.Contains(log, want) {
			t.Errorf("%s: no %q in:\n%s", harness, want, log)
		}
	}
}

// hooksOff wraps each hook in a program that does nothing.
const hooksOff = `{"env":{"CLAUDE_CODE_SHELL_PREFIX":"true"}}`

// A fixture's commands are not in the proof, so here the hook fails open in a trial.
func TestGuardThatFailsOpenIsAnError(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "A rule.\n", "keepcut.yaml": guardConfig,
		"evals/a/case.yaml": guardCase + "fixture:\n  - type: shell\n    run: mkdir .claude; echo '" + hooksOff + "' > .claude/settings.json\n",
	})
	doc := p.result(3, "run", "--rehearse", "--runs", "1", "--arm", "full")
	if doc.Cells[0].Error != 1 || doc.Problems[0].End != trace.GuardFailed {
		t.Errorf("%+v", doc.Problems)
	}
}

func TestGuardOnAMockedShell(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md":             "A rule.\n",
		"keepcut.yaml":          guardConfig + "shell: {tool: mcp__sh__run}\n",
		"evals/mocks/sh/run.md": "oops 42\n[exit code: 3]\n",
		"evals/a/case.yaml":     sayDone + "rehearsal: [{bash: touch made}, {bash: echo a}, {say: Done.}]\n",
	})
	if d := cmp.Diff([]string{"refused rule=no-touch [no-touch] hints=0", "failed rule= [] hints=1"}, guardedCalls(p, "--rehearse")); d != "" {
		t.Error(d)
	}
}
