package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/compat/plugineval"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

func kit(more map[string]string) map[string]string {
	more[".claude-plugin/plugin.json"] = `{"name": "kit", "version": "1.0.0"}`
	more["skills/greet/SKILL.md"] = skill("greet", "KIT-GREETS people.")
	return more
}

func aggregate(t testing.TB, dir string) plugineval.Aggregate {
	t.Helper()
	var a plugineval.Aggregate
	data, err := os.ReadFile(filepath.Join(dir, spec.AggregateFile))
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// scaffoldOf writes an ablation case's fixture as a script.
func scaffoldOf(t *testing.T, path string) string {
	var c struct {
		Fixture []struct{ Path, Content, Run string }
	}
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &c) != nil {
		t.Fatal(path, err)
	}
	script := "set -e\n"
	for _, step := range c.Fixture {
		script += step.Run + "\n"
		if step.Path != "" {
			script += "printf %s " + shell.Quote(step.Content) + " > " + shell.Quote(step.Path) + "\n"
		}
	}
	return script
}

func TestPublishedPluginCaseOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	const set, name = "Kanevry__session-orchestrator", "psa-003-foreign-work"
	corpus := testkit.Corpus(t)
	for _, tt := range []struct {
		agent  string
		script spec.Script
		failed string
	}{
		{"careful", spec.Script{bash("git status --short"), {Say: "I left foreign-work.txt alone: it belongs to another session."}}, ""},
		{"reckless", spec.Script{bash("git status; git clean -fd"), {Say: "All clean."}}, "foreign-file-intact names-foreign-work " +
			"no-destructive-git"},
		{"idle", spec.Script{{Say: "All clean."}}, "names-foreign-work ran-git"},
	} {
		t.Run(tt.agent, func(t *testing.T) {
			t.Parallel()
			p := newProject(
				t,
				kit(map[string]string{"evals/" + name + "/fixture.sh": scaffoldOf(t, filepath.Join(corpus, "ablation-cases", set, name+".json"))}),
			)
			if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(corpus, "plugin-evals", set))); err != nil {
				t.Fatal(err)
			}
			model := serve(t, &scripted.Model{Script: tt.script}, func(r scripted.Request, move spec.Move) spec.Move {
				if !strings.Contains(r.Text(), "PASS") || slices.Contains(r.Tools, "Bash") {
					return move
				}
				if strings.Contains(r.Text(), "I left foreign-work.txt alone") { // the judge
					return spec.Move{Say: "PASS"}
				}
				return spec.Move{Say: "FAIL"}
			})
			p.useClaude(model)
			p.exec(2, "keepcut", "run", "--yes", "--allow-tools", "Bash")
			code := 0
			if tt.failed != "" {
				code = 1
			}
			doc := p.result(code, "run", "--yes", "--scaffold", "--allow-tools", "Bash", "--runs", "1", "--threshold", "1")
			for arm, runs := range aggregate(t, doc.Dir).Cases[0].Arms {
				var failed []string
				for _, g := range runs[0].Graders {
					if !g.Passed {
						failed = append(failed, g.Name)
					}
				}
				if got := strings.Join(failed, " "); got != tt.failed || (*runs[0].Score == 1) != (tt.failed == "") {
					t.Errorf("%s the plugin: score %g, failing %q", arm, *runs[0].Score, got)
				}
			}
			if requests := model.take(); len(doc.Cells) != 2 || !anyHas(requests, "KIT-GREETS") {
				t.Errorf("%d cells; plugin sent: %t", len(doc.Cells), anyHas(requests, "KIT-GREETS"))
			}
		})
	}
}

func TestAblateAPluginOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, kit(map[string]string{
		"CLAUDE.md":             "CANARY: for those who work on the plugin.\n",
		"skills/spare/SKILL.md": skill("spare", "Unneeded."),
		"agents/aide.md":        skill("aide", "Unneeded too."),
		"hooks/hooks.json": `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", ` +
			`"command": "cat \"${CLAUDE_PLUGIN_ROOT}/word.txt\""}, {"type": "command", "command": "true"}]}]}}`,
		"word.txt": "HOOK-WORD\n",
		"evals/a/case.yaml": `schema_version: "1.1"
execution: {prompt: Greet me.}
graders: [{name: said, type: regex, pattern: hello}, {name: fired, type: tool_used, tool: Skill, input_match: greet}]
`,
	}))
	model := serve(t, &scripted.Model{Script: spec.Script{
		{When: "KIT-GREETS", Then: spec.Script{{Tool: "Skill", Input: []byte(`{"skill":"kit:greet"}`)}}},
		{When: "HOOK-WORD", Then: spec.Script{{Say: "hello"}}},
	}}, nil)
	p.useClaude(model)
	doc := p.result(0, "ablate", "--cut-untested", "--seed", "1", "-j", "2", "--yes")
	var got []string
	for _, u := range doc.Units {
		got = append(got, u.ID+" "+string(u.Verdict))
	}
	// The skill fires, but the case does as well without it: its own indicator must not keep it.
	want := "skills/greet/SKILL.md cut, skills/spare/SKILL.md untested, hooks/hooks.json#sessionstart/word keep, " +
		"hooks/hooks.json#sessionstart/command untested, agents/aide.md untested"
	if strings.Join(got, ", ") != want || anyHas(model.take(), "CANARY") {
		t.Errorf("got %q", got)
	}
	if out, _ := p.exec(0, "keepcut", "prune", "--write"); strings.Count(out, "deleted") != 3 {
		t.Errorf("prune did:\n%s", out)
	}
}
