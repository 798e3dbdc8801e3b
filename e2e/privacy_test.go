package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

// talker prints Claude Code's stream with a canary in every place that it can, and then ends as $ENDING says.
const talker = `#!/bin/sh
cat > prompt.txt; echo CANARY-home > "$HOME/conversation"; echo CANARY-temp > "$TMPDIR/log"; echo CANARY-stderr >&2
call() {
  echo '{"type":"assistant","message":{"id":"m'$1'","model":"m","content":[{"type":"text","text":"CANARY-text"},{"type":"tool_use","id":"t'$1'","name":"'$2'","input":{"id":"AC-2","note":"CANARY-input","kind":{"x":"CANARY-nested"}}}]}}'
  echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t'$1'","is_error":'$3',"content":"{\"code\":\"'$4'\",\"message\":\"CANARY-result\"}"}]}}'
}
echo '{"type":"system","subtype":"init","model":"m"}'; echo CANARY-not-json
call 1 mcp__other__read false none; call 2 mcp__plans__read true not_found; call 3 mcp__plans__write true CANARY-code
echo '{"type":"assistant","message":{"id":"m0","model":"m","content":[{"type":"tool_use","id":"t0","name":"mcp__plans__CANARY_tool","input":{}}]}}'
case $ENDING in
hang) touch "$SIGN"; sleep 60 ;;
exit) exit 7 ;;
crash) kill -9 $$ ;;
esac
echo '{"type":"assistant","message":{"id":"m4","model":"m","content":[{"type":"text","text":"CANARY-reply"}]}}'
echo '{"type":"result","subtype":"success","result":"CANARY-reply","total_cost_usd":0.01}'
`

func boundedProject(t *testing.T, ending string) (p *project, sign string) {
	sign = filepath.Join(t.TempDir(), "started")
	return newProject(t, map[string]string{
		"agent.sh": talker,
		"keepcut.yaml": "harness: mine\nharnesses: {mine: {command: [./agent.sh], stream: claude}}\narms: {full: {}}\n" +
			"writable: [" + filepath.Dir(sign) + "]\nenv: {ENDING: " + ending + ", SIGN: " + sign + "}\n" +
			"suites: {plan: {privacy: {servers: [plans], inputs: [id, kind], errors: [not_found]}}}\n",
		"evals/one/case.yaml": `tags: [plan]
claim: CANARY-claim
execution: {prompt: CANARY-prompt}
graders:
  - {type: contract, succeeds: mcp__plans__write}
  - {type: regex, pattern: CANARY, match: not_contains}
  - {type: command, run: 'cat prompt.txt; false'}
`,
	}), sign
}

func (p *project) requireNoCanary(t *testing.T, terminal string) {
	t.Helper()
	if found := holding(t, "CANARY", filepath.Join(p.dir, ".keepcut"), p.home, p.temp); found != nil || strings.Contains(terminal, "CANARY") {
		t.Errorf("a canary is in %q, or in:\n%s", found, terminal)
	}
}

func TestBoundedPrivacyHoldsOnEveryEnding(t *testing.T) {
	for ending, code := range map[string]int{"finish": 1, "hang": 1, "exit": 3, "crash": 3} {
		t.Run(ending, func(t *testing.T) {
			p, _ := boundedProject(t, ending)
			stdout, stderr := p.exec(code, "keepcut", "run", "--yes", "--runs", "1", "--retries", "0", "--timeout", "2s")
			report, _ := p.exec(0, "keepcut", "report", "--format", "json")
			p.requireNoCanary(t, stdout+stderr+report)

			stored, _ := p.exec(0, "sh", "-c", `cat .keepcut/runs/*/traces/1.json | tr -d ' \n'`)
			want := `"calls":[{"id":"2","tool":"mcp__plans__read","input":{"id":"AC-2"},"stage":1,"result":{"status":"failed","code":"not_found"}},` +
				`{"id":"3","tool":"mcp__plans__write","input":{"id":"AC-2"},"stage":1,"result":{"status":"failed","code":"other"}},{"id":"4","tool":"mcp__plans__?"`
			if !strings.Contains(stored, want) {
				t.Errorf("the trace is\n%s\nand lacks\n%s", stored, want)
			}
		})
	}
	for name, signal := range map[string]os.Signal{"interrupted": os.Interrupt, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			p, sign := boundedProject(t, "hang")
			terminal := p.stopAt(sign, signal, "run", "--yes", "--runs", "1")
			p.requireNoCanary(t, terminal)
		})
	}
	t.Run("without it", func(t *testing.T) {
		p, _ := boundedProject(t, "finish")
		p.exec(0, "sed", "-i", "/^suites/d", "keepcut.yaml")
		p.exec(1, "keepcut", "run", "--yes", "--runs", "1")
		if holding(t, "CANARY", filepath.Join(p.dir, ".keepcut")) == nil {
			t.Error("the canaries cannot be found even in a full run")
		}
	})
}

// stopAt signals keepcut once a file exists, waits for all that it started, and returns what it logged.
func (p *project) stopAt(sign string, signal os.Signal, args ...string) string {
	p.t.Helper()
	cmd, log := p.start("keepcut", args...)
	if !eventually(func() bool { _, err := os.Stat(sign); return err == nil }) {
		p.t.Error("the agent never started")
	}
	if err := cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	_ = cmd.Wait() // it ends badly on purpose
	p.kill(cmd)
	return log.String()
}

// Real CLIs save their conversations, and the next stage must not be sent the last one's.
func TestBoundedStagesOnRealCLIs(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "opencode"} {
		t.Run(name, func(t *testing.T) {
			testkit.Need(t, name)
			p := newProject(t, map[string]string{"evals/two/case.yaml": `privacy: bounded
stages:
  - prompt: CANARY-first
    rehearsal: [{bash: 'echo CANARY-output; echo one > log'}, {say: CANARY-reply}]
  - prompt: CANARY-second
    rehearsal:
      - when_matches: CANARY-(first|output|reply)
        else: [{bash: 'echo two >> log'}]
graders: [{type: command, run: 'test "$(echo $(cat log))" = "one two"'}]
`})
			stdout, stderr := p.exec(0, "keepcut", "run", "--rehearse", "--harness", name, "--arm", "full", "--runs", "1", "--threshold", "1")
			p.requireNoCanary(t, stdout+stderr)
		})
	}
}

func TestBoundedMocksAndJudges(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			testkit.Need(t, name)
			p := newProject(t, map[string]string{
				"evals/mocks/db/get.md": "---\nerror: true\n---\nCANARY-result\n",
				"evals/mocks/db/ask.md": "---\ntype: agent\nrehearsal: [{say: CANARY-played}]\n---\nA database.\n",
				"evals/a/case.yaml": `schema_version: '1.1'
privacy: {servers: [db]}
execution: {prompt: CANARY-prompt}
rehearsal: [{tool: mcp__db__get, input: {note: CANARY-input}}, {tool: mcp__db__ask}, {say: CANARY-reply}]
graders:
  - {type: llm, criteria: CANARY-criteria, rehearsal: [{say: FAIL for CANARY-reason}]}
  - {type: contract, succeeds: mcp__db__ask}
`,
			})
			stdout, stderr := p.exec(1, "keepcut", "run", "--rehearse", "--harness", name, "--arm", "full", "--runs", "1")
			p.requireNoCanary(t, stdout+stderr)
			if holding(t, `"mcp__db__ask"`, filepath.Join(p.dir, ".keepcut")) == nil {
				t.Error("the calls were not stored")
			}
		})
	}
}

// cleanupProject keeps resources as files. Its agent makes two of its own, and those that others might make meanwhile.
func cleanupProject(t *testing.T, ending string) (p *project, state string) {
	state = t.TempDir()
	write(t, state, map[string]string{"old.json": `{"id":"old","state":"open","marker":"eval P1"}`})
	return newProject(t, map[string]string{
		"agent.sh": `#!/bin/sh
make() { echo '{"id":"'$1'","state":"'$2'","marker":"'$3'"}' > "$STATE/$1.json"; }
make own open "eval P1: a task"; make finished done "eval P1"; make longer open "eval P10"; make other open unrelated
make joined open "re-eval P1"; make dotted open "eval P1.2"
test -e "$STATE/starts" && ENDING=finish
echo >> "$STATE/starts"; test "$ENDING" = hang && sleep 60; echo Done
`,
		"keepcut.yaml": "harness: mine\nharnesses: {mine: {command: [./agent.sh]}}\narms: {full: {}}\n" +
			"writable: [" + state + "]\nenv: {ENDING: " + ending + ", STATE: " + state + "}\n" +
			"suites: {plan: {cleanup: {list: cat " + state + "/*.json, marker: 'eval {{case}}', open: [open],\n" +
			`  cancel: 'test ! -e broken && echo "$1" >> cancelled'}}}` + "\n",
		"evals/P1/case.yaml": "tags: [plan]\n" + sayDone,
		"cancelled":          "",
	}), state
}

func TestCleanupCancelsOnlyWhatTheTrialOwns(t *testing.T) {
	args := []string{"run", "--yes", "--runs", "1"}
	require := func(p *project, state, cancelled string, starts int) {
		p.t.Helper()
		got, _ := p.exec(0, "cat", "cancelled", filepath.Join(state, "starts"))
		if want := cancelled + strings.Repeat("\n", starts); got != want {
			p.t.Errorf("cancelled, and a line for each start: %q, want %q", got, want)
		}
	}
	t.Run("after grading", func(t *testing.T) {
		p, state := cleanupProject(t, "finish")
		p.exec(0, "keepcut", args...)
		require(p, state, "own\n", 1)
	})
	t.Run("after a timeout", func(t *testing.T) {
		p, state := cleanupProject(t, "hang")
		p.exec(3, "keepcut", append(args, "--timeout", "2s")...)
		require(p, state, "own\n", 1)
	})
	t.Run("after Ctrl-C", func(t *testing.T) {
		p, state := cleanupProject(t, "hang")
		p.stopAt(filepath.Join(state, "starts"), os.Interrupt, args...)
		require(p, state, "own\n", 1)
	})
	t.Run("on resuming a killed run", func(t *testing.T) {
		p, state := cleanupProject(t, "hang")
		p.stopAt(filepath.Join(state, "starts"), syscall.SIGKILL, args...)
		require(p, state, "", 1)
		p.exec(0, "keepcut", "run", "--resume", "--yes")
		require(p, state, "own\n", 2)
	})
	t.Run("with the wrong key", func(t *testing.T) {
		p, _ := cleanupProject(t, "finish")
		p.exec(0, "sed", "-i", "s/open: /marker_key: title, open: /", "keepcut.yaml")
		if out, _ := p.exec(3, "keepcut", args...); !strings.Contains(out, "marker_key") {
			t.Error(out)
		}
	})
	t.Run("failing", func(t *testing.T) {
		p, state := cleanupProject(t, "finish")
		write(t, p.dir, map[string]string{"broken": ""})
		if c := cell(t, p.result(3, args...), "P1", "full"); c.Error != 1 {
			t.Errorf("%+v", c)
		}
		if holding(t, `"verdict_before_cleanup":"`+string(spec.Pass), filepath.Join(p.dir, ".keepcut")) == nil {
			t.Error("the verdict was not kept")
		}
		p.exec(3, "keepcut", "run", "--resume", "--yes")
		p.exec(0, "sed", "-i", "s/test ! -e broken && //", "keepcut.yaml")
		doc := p.result(0, "run", "--resume", "--yes")
		if c := cell(t, doc, "P1", "full"); c.Pass != 1 || c.Error != 0 {
			t.Errorf("after the cleanup was redone: %+v", c)
		}
		if records, _ := traces(t, doc); len(records[0].Attempts) != 1 {
			t.Errorf("the one attempt is counted again: %+v", records[0].Attempts)
		}
		if c := cell(t, p.result(0, "regrade"), "P1", "full"); c.Pass != 1 {
			t.Errorf("after a regrade: %+v", c)
		}
		require(p, state, "own\n", 1)
	})
	t.Run("failing after Ctrl-C", func(t *testing.T) {
		p, state := cleanupProject(t, "hang")
		write(t, p.dir, map[string]string{"broken": ""})
		p.stopAt(filepath.Join(state, "starts"), os.Interrupt, args...)
		p.exec(0, "rm", "broken")
		p.exec(0, "keepcut", "run", "--resume", "--yes")
		require(p, state, "own\n", 2)
	})
}
