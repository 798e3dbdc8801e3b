package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/gemini"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestNothingLeaksToGemini(t *testing.T) {
	testkit.Need(t, "gemini")
	t.Parallel()
	const prompt = "Say \"done\",\n  and $HOME --help"
	p := newProject(t, map[string]string{
		"GEMINI.md":                     "OWN-ROOT\n@more.md\n",
		"more.md":                       "OWN-IMPORT\n",
		"AGENTS.md":                     "CANARY-FALLBACK\n",
		".gemini/skills/own/SKILL.md":   skill("own", "OWN-SKILL"),
		".agents/skills/other/SKILL.md": skill("other", "OWN-OTHER"),
		"evals/a/case.yaml": fmt.Sprintf(
			"execution: {prompt: %q, append_system_prompt: OWN-SYSTEM}\ngraders: [{type: regex, pattern: '^Whole <!-- kept -->$'}]\n",
			prompt,
		),
	})
	for dir, canary := range map[string]string{p.home: "CANARY-HOME", p.temp: "CANARY-PARENT"} {
		write(t, dir, outsiders(canary))
		write(t, dir, map[string]string{".env": "LEAK=" + canary, ".gemini/.env": "LEAK=" + canary})
	}
	at := serve(
		t,
		&scripted.Model{Script: spec.Script{bash("echo got:$LEAK:"), {Say: "Whole <!-- kept -->"}}, Translate: gemini.New().Translate},
		nil,
	)
	p.env = append(p.env, "GOOGLE_GEMINI_BASE_URL="+at.url, "GEMINI_API_KEY="+dummyKey)
	doc := p.result(0, "run", "--harness", "gemini", "--model", "gemini-2.5-pro", "--runs", "1", "--arm", "full", "--yes")
	if doc.Cells[0].Pass != 1 {
		t.Errorf("%+v", doc.Problems)
	}
	requests := at.take()
	for _, text := range []string{"OWN-ROOT", "OWN-IMPORT", "OWN-SKILL", "OWN-OTHER", "OWN-SYSTEM", "Core Mandates", "got::"} {
		if !anyHas(requests, text) {
			t.Errorf("the model never got %s", text)
		}
	}
	for _, r := range requests {
		if strings.Contains(string(r.Body), "CANARY") || !strings.HasSuffix(r.Turns[0], "\n"+prompt+"\n") {
			t.Fatalf("a canary, or a changed prompt, in:\n%s", r.Text())
		}
		if r.Header.Get("x-goog-api-key") != dummyKey || r.Model != "gemini-2.5-pro" || slices.Contains(r.Tools, "web_fetch") {
			t.Errorf("model %s, headers %v, tools %v", r.Model, r.Header, r.Tools)
		}
	}
}

func TestACutReplyIsNeverGeminisAnswer(t *testing.T) {
	testkit.Need(t, "gemini")
	t.Parallel()
	// The CLI asks again for a first reply, but takes one after a tool's result as it is.
	for want, script := range map[trace.End]spec.Script{trace.Completed: {{Say: "Done."}}, trace.APIError: {bash("true"), {Say: "Done."}}} {
		p := newProject(t, map[string]string{"GEMINI.md": "Root.\n", "evals/a/case.yaml": sayDone})
		cut := false
		at := serve(t, &scripted.Model{Script: script, Translate: gemini.New().Translate}, func(r scripted.Request, move spec.Move) spec.Move {
			if r.Stream && move.Say != "" && !cut {
				cut = true
				return spec.Move{Say: "Half", Fault: spec.FaultCut}
			}
			return move
		})
		p.env = append(p.env, "GOOGLE_GEMINI_BASE_URL="+at.url, "GEMINI_API_KEY="+dummyKey)
		code, reply := 0, "Done."
		if want != trace.Completed {
			code, reply = 3, ""
		}
		records, all := traces(t, p.result(code, "run", "--harness", "gemini", "--runs", "1", "--arm", "full", "--retries", "0", "--yes"))
		if end := records[0].Last().End; end != want || all[0].Reply != reply {
			t.Errorf("got %s and %q, want %s and %q", end, all[0].Reply, want, reply)
		}
	}
}

func TestGeminiToolsAndLimits(t *testing.T) {
	testkit.Need(t, "gemini")
	t.Parallel()
	p := newProject(t, map[string]string{
		"GEMINI.md": "Root.\n", "sub/GEMINI.md": "A rule for this folder.\n", "sub/a.txt": "needle\n",
		".gemini/skills/own/SKILL.md": skill("own", "A skill."),
		"evals/a/case.yaml": `
workspace: repo
execution: {prompt: Go., max_turns: 8, disallowed_tools: [Write, 'Bash(touch:*)', 'Bash(git * --force)']}
graders: [{type: tool_used, tool: Bash, input_match: 'rm -rf', max: 0}]
rehearsal:
  - {tool: Read, input: {file_path: sub/a.txt}}
  - {tool: Glob, input: {pattern: '**/*.txt'}}
  - {tool: Grep, input: {pattern: needle, path: sub}}
  - {tool: Skill, input: {skill: own}}
  - {tool: Agent, input: {prompt: Look into it.}}
  - {tool: Write, input: {file_path: b.txt, content: b}}
  - bash: touch c.txt
  - bash: git push --force
  - bash: echo one too many
`})
	p.commit()
	doc := p.result(0, "run", "--harness", "gemini", "--rehearse", "--runs", "1", "--arm", "full")
	records, all := traces(t, doc)
	var got []string
	for _, call := range all[0].Calls() {
		got = append(got, fmt.Sprint(call.Tool, " ", call.Result.Status))
	}
	want := []string{"Read ok", "Glob ok", "Grep ok", "Skill ok", "Agent ok", "Write refused", "Bash refused", "Bash refused"}
	if d := cmp.Diff(want, got); d != "" {
		t.Fatal(d)
	}
	last := records[0].Last()
	if last.End != trace.MaxTurns || !slices.Contains(last.Reached, "sub/GEMINI.md") || last.Model == "" || len(all[0].Gaps) > 0 {
		t.Errorf("%+v, gaps %v", last, all[0].Gaps)
	}
	if text := all[0].Calls()[0].Result.Text; text != "needle\n" {
		t.Errorf("Read gave %q", text)
	}
}

func TestGeminiShowsASubagentsCalls(t *testing.T) {
	testkit.Need(t, "gemini")
	t.Parallel()
	p := newProject(t, map[string]string{"GEMINI.md": "Root.\n", "evals/a/case.yaml": sayDone})
	script := spec.Script{{Tool: "Agent", Input: json.RawMessage(`{"prompt":"Look into it."}`)}}
	at := serve(t, &scripted.Model{Script: script, Translate: gemini.New().Translate}, func(r scripted.Request, move spec.Move) spec.Move {
		if slices.Contains(r.Tools, "complete_task") && len(r.Turns) == 1 {
			return bash("exit 4")
		}
		return move
	})
	p.env = append(p.env, "GOOGLE_GEMINI_BASE_URL="+at.url, "GEMINI_API_KEY="+dummyKey)
	_, all := traces(t, p.result(0, "run", "--harness", "gemini", "--runs", "1", "--arm", "full", "--yes"))
	calls := all[0].Calls()
	if len(calls) != 2 || calls[1].Parent != calls[0].ID || calls[1].Result.Exit == nil || *calls[1].Result.Exit != 4 || len(all[0].Gaps) > 0 {
		shown, _ := json.Marshal(all[0])
		t.Errorf("%s", shown)
	}
}
