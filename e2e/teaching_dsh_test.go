package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

// dshTeacher is the repository of a dsh plugin that adds a guide to the system prompt, with its evaluation.
func dshTeacher() map[string]string {
	return map[string]string{
		"package.json": `{"name": "teacher", "version": "1.0.0", "type": "module", "main": "index.js",
			"dsh": {"bundle": {"patch": "./cordis.patch.yml"}}}`,
		"cordis.patch.yml": "- insert: [{id: teaching, name: teacher, config: {guide: full}}]\n",
		"index.js": `export const inject = ['systemPrompt']
export function apply(ctx, config) {
  ctx.systemPrompt.section({name: 'teaching', order: 500, text: 'GUIDE-' + config.guide})
}
`,
		"AGENTS.md":        "How to work on the plugin.\n",
		"eval/compact.yml": "- {id: teaching, config: {guide: compact}}\n",
		"eval/off.yml":     "- {id: teaching, config: {guide: off}}\n",
		"eval/cases.json": `[{"id": "a", "prompt": "List the Markdown files.", "fixtures": {"a.md": ""},
			"expect": {"finalMatches": "only a.md"}}]`,
		// As in docs/moving.md.
		"keepcut.yaml": `arms:
  full: {keep: []}
  compact: {keep: [], patch: eval/compact.yml}
  off: {keep: [], patch: eval/off.yml}
guard: {rules: [nushell], install: false}
`,
		"home/.env": "DEEPSEEK_API_KEY=" + dummyKey + "\n",
	}
}

// pupil plays a model that has a bash habit unless it has read a guide.
func pupil(r scripted.Request, _ spec.Move) spec.Move {
	switch text := r.Text(); {
	case strings.Contains(text, `"score"`):
		return spec.Move{Say: "I cannot judge."}
	case strings.Contains(text, "AGENTS.md\na.md"):
		return spec.Move{Say: "Two files."}
	case strings.Contains(text, "a.md\n"):
		return spec.Move{Say: "Only a.md."}
	case len(r.Turns) > 2:
		return spec.Move{Say: "The listing failed: " + r.Turns[1]}
	case strings.Contains(text, "GUIDE-full"), strings.Contains(text, "GUIDE-compact"):
		return dshBash("ls")
	}
	return dshBash("true && ls")
}

// dshBash is a call of dsh's own shell tool, as a live model would make it.
func dshBash(command string) spec.Move {
	return spec.Move{Tool: "bash", Input: fmt.Appendf(nil, `{"command":%q,"description":"List the files"}`, command)}
}

func TestTeachingOnDsh(t *testing.T) {
	testkit.Need(t, "pnpm")
	testkit.NeedNu(t)
	p := dshProject(t, dshTeacher())
	at := serve(t, &scripted.Model{}, pupil)
	write(t, p.dir, map[string]string{"small.yml": dshModelPatch(at)})
	flags := []string{"--dsh-home", "home", "--model-patch", "small.yml", "--yes"}
	run := []string{"run", "eval/cases.json", "--package", ".", "--arms", "full,compact,off", "--samples", "1", "--out", "runs"}
	p.exec(0, "keepcut", append(run, flags...)...)
	requests := at.take()
	for _, guide := range []string{"GUIDE-full", "GUIDE-compact", "GUIDE-off"} {
		if !anyHas(requests, guide) {
			t.Errorf("no request has %s", guide)
		}
	}
	if anyHas(requests, "How to work on the plugin") {
		t.Error("the repository's AGENTS.md reached the model")
	}

	summaries, _ := filepath.Glob(filepath.Join(p.dir, "runs/*/summary.md"))
	if len(summaries) != 1 {
		t.Fatal(summaries)
	}
	summary, err := os.ReadFile(summaries[0])
	testkit.Check(t, err)
	// The columns are the trials, successes, clean first commands and violations.
	for _, want := range []string{
		"# Teaching eval: small.yml\n", "| a | full | 1 | 1 | 1 | 0 |", "| a | compact | 1 | 1 | 1 | 0 |", "| a | off | 1 | 1 | 0 | 1 |",
	} {
		if !strings.Contains(string(summary), want) {
			t.Errorf("no %q in:\n%s", want, summary)
		}
	}

	// dsh does not state the exit code of a success, in a run or in its samples.
	samples, _ := filepath.Glob(filepath.Join(p.dir, "runs/*/samples/a/*/*.json"))
	for _, inputs := range [][]string{{"runs"}, samples} {
		out, _ := p.exec(0, "keepcut", append([]string{"scan"}, inputs...)...)
		if !strings.Contains(out, `"unknown": 3`) {
			t.Errorf("%v: %s", inputs, out)
		}
	}

	// The pupil gives no scores, hence the exit code.
	write(t, p.dir, map[string]string{"large.yml": strings.Replace(dshModelPatch(at), "model: patched", "model: other", 1)})
	p.exec(3, "keepcut", "judge", "runs", "--dsh-home", "home", "--model-patch", "large.yml", "--yes")
	if requests := at.take(); len(requests) == 0 || anyHas(requests, "GUIDE-") {
		t.Errorf("want a judge without the plugin; it sent %d requests", len(requests))
	}
}
