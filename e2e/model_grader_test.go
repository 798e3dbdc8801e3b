package e2e

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

const judgedCase = `execution: {prompt: Greet me.}
rehearsal: [{say: Good morrow}]
graders:
  - type: llm
    criteria: It greets.
    rehearsal: [{when: Good morrow, then: [{say: PASS it greets}], else: [{say: FAIL it does not}]}]
`

// lastTrial returns the one trial of a run that was stored under out.
func lastTrial(t *testing.T, out string) (last spec.Record) {
	t.Helper()
	if err := store.List(out)[0].Records(func(r spec.Record) { last = r }); err != nil {
		t.Fatal(err)
	}
	return last
}

func TestModelGraderIsRehearsedOnEveryRoute(t *testing.T) {
	for _, via := range []string{"scripted", "anthropic", "openai", "claude", "codex", "gemini", "opencode"} {
		t.Run(via, func(t *testing.T) {
			files := map[string]string{"CLAUDE.md": "Be brief.\n", "evals/greet/case.yaml": judgedCase}
			harness := "scripted"
			if (spec.Judge{Via: via}).Direct() {
				files["keepcut.yaml"] = "judge: {via: " + via + ", model: m, url: 'http://127.0.0.1:1'}\n"
			} else if via != harness {
				testkit.Need(t, via)
				harness = via
			}
			out := t.TempDir()
			newProject(t, files).result(0, "run", "--rehearse", "--harness", harness, "--arm", "full", "--runs", "1", "--out", out)
			if r := lastTrial(
				t,
				out,
			); r.Outcome != spec.Pass || len(r.Findings[0].Votes) != spec.Votes ||
				r.Findings[0].Votes[0].Reason != "it greets" {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestModelGraderIsPaidForOnlyAfterAYes(t *testing.T) {
	const key = "judge-key-0123456789"
	judge := serve(t, &scripted.Model{Script: spec.Script{{Say: "PASS " + key}}}, nil)
	p := newProject(t, map[string]string{
		"CLAUDE.md": "Be brief.\n", "evals/greet/case.yaml": judgedCase, "agent.sh": "#!/bin/sh\necho Hello " + key + "\n",
		"keepcut.yaml": "harness: mine\nharnesses: {mine: {command: [./agent.sh]}}\nprices: {m: {input: 100, output: 100}}\n" +
			"judge: {via: openai, model: m, key_env: JUDGE_LOGIN, url: '" + judge.url + "'}\n",
	})
	run := []string{"run", "--arm", "full", "--runs", "2", "--yes"}
	calls := func(want int) {
		t.Helper()
		if requests := judge.take(); len(requests) != want || anyHas(requests, key) {
			t.Fatalf("%d calls, want %d and no secret in them", len(requests), want)
		}
	}
	says := func(code int, want string, args ...string) {
		t.Helper()
		if out, log := p.exec(code, "keepcut", args...); !strings.Contains(out+log, want) {
			t.Fatalf("no %q in:\n%s%s", want, log, out)
		}
	}
	says(2, "set JUDGE_LOGIN", run...)
	p.env = append(p.env, "JUDGE_LOGIN="+key)
	says(0, "up to 6 calls to m via openai", append(run, "--list")...)
	calls(0)
	if doc := p.result(0, run...); doc.Spend == nil || *doc.Spend == 0 {
		t.Error("the judge's cost is not counted beside an agent of unknown cost")
	}
	calls(1 + 6) // the test question, and the votes
	p.exec(1, "grep", "-r", key, ".keepcut")
	p.result(0, "regrade")
	calls(0)

	write(t, p.dir, map[string]string{"evals/greet/case.yaml": strings.Replace(judgedCase, "It greets.", "It is polite.", 1)})
	says(0, "not reused: the model grader", append(run, "--list", "--reuse")...)
	says(2, "6 calls to m", "regrade")
	calls(0)
	says(3, "did not cover every judge", "regrade", "--yes", "--budget", "0.01")
	calls(1)
	if doc := p.result(0, "regrade", "--yes"); doc.Spend == nil || *doc.Spend == 0 {
		t.Error("regrading recorded no spend")
	}
	calls(6)
}

func TestCheckDoesNotTakeAScriptedJudgeForAnIdlePass(t *testing.T) {
	const lenient = "execution: {prompt: Greet me.}\nrehearsal: [{say: Hello}]\n" +
		"graders: [{type: llm, criteria: It greets., rehearsal: [{say: PASS}]}]\n"
	newProject(
		t,
		map[string]string{"CLAUDE.md": "Be brief.\n", "keepcut.yaml": "harness: scripted\n", "evals/greet/case.yaml": lenient},
	).exec(0, "keepcut", "check")
}
