package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/compat/plugineval"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

func call(tool, input string) spec.Move { return spec.Move{Tool: tool, Input: []byte(input)} }

// parityModel acts by the first word of its prompt. As a judge, it passes a text that holds a certain word.
func parityModel(t testing.TB) *provider {
	writeFile := func(path, content string) spec.Move {
		return call("Write", fmt.Sprintf(`{"file_path":%q,"content":%q}`, path, content))
	}
	script := spec.Script{
		{When: "TALK.", Then: spec.Script{{Say: "First line.\nThe price is 42, a SPLENDID price.\nprice"}}},
		{When: "WORK.", Then: spec.Script{
			call("Read", `{"file_path":"seed.txt"}`),
			writeFile("out/a.txt", "one \"two\"\nSPLENDID\n"),
			writeFile(".hidden", "x"),
			call(
				"Edit",
				`{"file_path":"seed.txt","old_string":"seed","new_string":"grown"}`,
			),
			call("Read", `{"file_path":"missing.txt"}`),
			{Say: "Written."},
		}},
		{When: "SKILL.", Then: spec.Script{{When: "KIT-GREETS", Then: spec.Script{call("Skill", `{"skill":"kit:greet"}`), {Say: "hello"}}}}},
		{When: "MOCK.", Then: spec.Script{call("mcp__plugin_kit_tracker__file_issue", `{"title":"Broken door"}`), {Say: "Filed."}}},
	}
	return serve(t, &scripted.Model{Script: script}, func(r scripted.Request, move spec.Move) spec.Move {
		switch {
		case !strings.Contains(r.Text(), "CRITERION"):
			return move
		case strings.Contains(r.Text(), "SPLENDID"):
			return spec.Move{Say: "PASS"}
		}
		return spec.Move{Say: "FAIL"}
	})
}

// parityCases gives each case's prompt and graders. Each has one that passes and one that fails.
func parityCases() map[string][]string {
	const file = "target: {source: file, path: "
	return map[string][]string{
		"contains":      {"TALK", `regex, pattern: 'price is \d+'`, `regex, pattern: absent`},
		"not-contains":  {"TALK", `regex, pattern: absent, match: not_contains`, `regex, pattern: price, match: not_contains`},
		"count":         {"TALK", `regex, pattern: price, match: 'count:3'`, `regex, pattern: price, match: 'count:2'`},
		"count-zero":    {"TALK", `regex, pattern: absent, match: 'count:0'`, `regex, pattern: price, match: 'count:0'`},
		"ignore-case":   {"TALK", `regex, pattern: splendid, flags: i`, `regex, pattern: splendid`},
		"multiline":     {"TALK", `regex, pattern: '^price$', flags: m`, `regex, pattern: '^price$'`},
		"dot-all":       {"TALK", `regex, pattern: 'line\..The', flags: s`, `regex, pattern: 'line\..The'`},
		"lookaround":    {"TALK", `regex, pattern: '(?<=is )42(?=,)'`, `regex, pattern: '(?<!is )42'`},
		"backreference": {"TALK", `regex, pattern: '(price)\.\n\1'`, `regex, pattern: '(line) \1'`},
		"weights":       {"TALK", `regex, pattern: price, weight: 3`, `regex, pattern: absent, weight: 0.5`},
		"last-only":     {"WORK", `regex, pattern: '^Written\.$'`, `regex, pattern: SPLENDID`},
		"trace":         {"WORK", `regex, target: trace, pattern: '"name":"Write"'`, `regex, target: trace, pattern: 'WORK\.'`},
		"files":         {"WORK", `regex, target: files, pattern: '^out/a\.txt$', flags: m`, `regex, target: files, pattern: seed`},
		"file":          {"WORK", `regex, pattern: grown, ` + file + `seed.txt}`, `regex, pattern: absent, ` + file + `out/a.txt}`},
		"file-missing": {
			"WORK",
			`regex, pattern: absent, match: not_contains, ` + file + `seed.txt}`,
			`regex, pattern: absent, match: not_contains, ` + file + `no.txt}`,
		},
		"used":        {"WORK", `tool_used, tool: Write`, `tool_used, tool: Grep`},
		"used-range":  {"WORK", `tool_used, tool: Write, min: 2, max: 2`, `tool_used, tool: Write, min: 0, max: 1`},
		"used-failed": {"WORK", `tool_used, tool: Read, min: 2`, `tool_used, tool: Read, min: 3`},
		"used-never":  {"WORK", `tool_used, tool: Bash, min: 0, max: 0`, `tool_used, tool: Edit, min: 0, max: 0`},
		"used-input":  {"WORK", `tool_used, tool: Write, input_match: 'one \\"two\\"\\n'`, `tool_used, tool: Write, input_match: '^one'`},
		"order":       {"WORK", `tool_order, before: Read, after: Write`, `tool_order, before: Write, after: Read`},
		"order-input": {
			"WORK",
			`tool_order, before: Write, after: {tool: Read, input_match: missing}`,
			`tool_order, before: Read, after: Grep`,
		},
		"order-same":      {"WORK", `tool_order, before: Write, after: Edit`, `tool_order, before: Read, after: Read`},
		"exists":          {"WORK", `file_exists, path: out/a.txt`, `file_exists, path: seed.txt`},
		"exists-not":      {"WORK", `file_exists, path: seed.txt, exists: false`, `file_exists, path: .hidden, exists: false`},
		"exists-glob":     {"WORK", `file_exists, path: '**/?.txt'`, `file_exists, path: '*.txt'`},
		"exists-dot":      {"WORK", `file_exists, path: '*'`, `file_exists, path: out`},
		"llm":             {"TALK", `llm, criteria: CRITERION`, `llm, criteria: CRITERION, focus: files`},
		"llm-file":        {"WORK", `llm, criteria: CRITERION, focus: {source: file, path: out/a.txt}`, `llm, criteria: CRITERION`},
		"llm-trace":       {"WORK", `llm, criteria: CRITERION, focus: trace`, `llm, criteria: CRITERION, focus: {source: file, path: no.txt}`},
		"baseline":        {"TALK", `baseline, criteria: CRITERION, baseline_file: reference.jsonl`, `regex, pattern: absent`},
		"baseline-worse":  {"MOCK", `regex, pattern: Filed`, `baseline, criteria: CRITERION, baseline_file: reference.jsonl`},
		"mock":            {"MOCK", `regex, target: mock_calls, pattern: 'Filed Broken door'`, `regex, target: mock_calls, pattern: absent`},
		"both-indicator":  {"SKILL", `tool_used, tool: Skill`, `regex, pattern: absent`, `regex, pattern: hello`},
		"both-scored":     {"SKILL", `tool_used, tool: Skill, arm: both`, `regex, pattern: absent, arm: with-only`},
		"both-only-fired": {"SKILL", `tool_used, tool: Skill`, `tool_used, tool: Skill, min: 2`},
	}
}

func paritySuite() map[string]string {
	files := kit(map[string]string{
		".mcp.json":                         `{"mcpServers": {"tracker": {"command": "false"}}}`,
		"evals/mocks/tracker/file_issue.md": "---\nexpect: {title: string}\n---\nFiled {{input.title}}\n",
	})
	for name, c := range parityCases() {
		tag := "one"
		if strings.HasPrefix(name, "both") {
			tag = "both"
		}
		text := fmt.Sprintf(
			"schema_version: '1.1'\nname: %s\ntags: [%s]\nruns: 1\ncontext: {scaffold_script: seed.sh}\n"+
				"execution: {prompt: %s., allowed_tools: [Write, Edit]}\ngraders:\n",
			name,
			tag,
			c[0],
		)
		for i, grader := range c[1:] {
			text += fmt.Sprintf("  - {name: g%d, type: %s}\n", i+1, grader)
		}
		files["evals/"+name+"/case.yaml"] = text
		files["evals/"+name+"/seed.sh"] = "echo seed > seed.txt\n"
		files["evals/"+name+"/reference.jsonl"] = `{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Plain."}]}}` + "\n"
	}
	return files
}

// findings describes every grader's result in every arm, by case.
func findings(a plugineval.Aggregate) map[string]string {
	all := map[string]string{}
	for _, c := range a.Cases {
		for _, arm := range slices.Sorted(maps.Keys(c.Arms)) {
			run := c.Arms[arm][0]
			if run.Score == nil {
				all[c.Name] += arm + " has no score"
				continue
			}
			all[c.Name] += fmt.Sprintf("%s %.3f:", arm, *run.Score)
			for _, g := range run.Graders {
				all[c.Name] += fmt.Sprintf(" %s passed %t, scored %t;", g.Name, g.Passed, g.Scored)
			}
		}
	}
	return all
}

func TestGradersAgreeWithPluginEval(t *testing.T) {
	testkit.Need(t, "claude")
	for tag, ablation := range map[string]string{"one": "none", "both": "with-without"} {
		t.Run(tag, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, paritySuite())
			p.env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
			p.useClaude(parityModel(t))
			results := t.TempDir()
			// The very same flags go to both.
			flags := func(dir string) []string {
				return []string{
					"--tag", tag, "--ablation", ablation, "--scaffold", "--allow-tools", "Write", "Edit", "--threshold", "1", "-j", "2",
					"--trust-plugin", "--no-publish", "--output-dir", filepath.Join(results, dir),
				}
			}
			p.exec(1, "keepcut", append([]string{"run", "--yes"}, flags("ours")...)...)
			p.exec(1, "claude", append([]string{"plugin", "eval", "."}, flags("theirs")...)...)
			theirs := findings(aggregate(t, filepath.Join(results, "theirs")))
			ours := findings(aggregate(t, filepath.Join(results, "ours")))
			if d := cmp.Diff(theirs, ours); d != "" {
				t.Errorf("-claude plugin eval, +keepcut:\n%s", d)
			}
			for name, line := range theirs {
				if !strings.Contains(line, "g1 passed true") || !strings.Contains(line, "g2 passed false") {
					t.Errorf("%s does not test both results: %s", name, line)
				}
			}
			if want := map[string]int{"one": 33, "both": 3}[tag]; len(theirs) != want {
				t.Errorf("%d cases were compared, want %d", len(theirs), want)
			}
		})
	}
}
