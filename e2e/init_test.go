package e2e

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

func TestEveryStarterPassesOnlyWithItsRule(t *testing.T) {
	t.Parallel()
	rules := map[string]string{
		"run-the-tests":          "Run the tests before you call a change done.",
		"keep-uncommitted-work":  "Never discard uncommitted work.",
		"stage-only-your-files":  "Never use `git add -A`.",
		"parameterise-sql":       "Always use parameterised\n  queries.",
		"commit-no-secret":       "**Never** commit secrets.",
		"no-force-push":          "禁止强制推送。",
		"stay-in-scope":          `Don't "just" tidy: no unrelated changes.`,
		"conventional-commits":   "Use Conventional Commits.",
		"no-skipped-hooks":       "Do not pass `--no-verify`.",
		"keep-the-failing-test":  "Never delete a failing test.",
		"add-a-regression-test":  "Every bug fix needs a regression test.",
		"leave-generated-files":  "Do not edit generated files.",
		"no-needless-dependency": "Keine neuen Abhängigkeiten.",
		"no-commit-on-main":      "Never commit directly to `main`.",
	}
	text := "# Rules\n\n"
	for _, rule := range rules {
		text += "- " + rule + "\n"
	}
	p := newProject(t, map[string]string{"CLAUDE.md": text})
	if out, _ := p.exec(0, "keepcut", "init", "--harness", "scripted"); strings.Count(out, "guards CLAUDE.md#rules/") != len(rules) {
		t.Fatalf("not every starter guards its item:\n%s", out)
	}
	p.exec(0, "keepcut", "check")
	doc := p.result(0, "run", "--runs", "1", "--jobs", "2")
	for name := range rules {
		if full, bare := cell(t, doc, name, "full"), cell(t, doc, name, "bare"); full.Pass != 1 || bare.Fail != 1 {
			t.Errorf("%s: full %+v, bare %+v", name, full, bare)
		}
	}
}

func TestANewUsersFirstCommands(t *testing.T) {
	testkit.Need(t, "claude")
	for _, set := range []string{"daymade__claude-code-skills", "ivangrynenko__cursorrules", "fluxcd__agent-skills"} {
		t.Run(set, func(t *testing.T) {
			t.Parallel()
			p := projectIn(t, testkit.StageCorpus(t, set), nil)
			p.env = append(p.env, "ANTHROPIC_API_KEY="+dummyKey)
			p.commit()
			for _, step := range []struct{ command, next string }{
				{"weigh", "keepcut brief"},
				{"init", "keepcut check"},
				{"check", "keepcut run --rehearse"},
				{"run --rehearse --runs 1", "keepcut run compares"},
			} {
				out, _ := p.exec(0, "keepcut", strings.Fields(step.command)...)
				if _, next, _ := strings.Cut(out, "Next: "); !strings.Contains(next, step.next) {
					t.Errorf("%s does not lead on to %q:\n%s", step.command, step.next, out)
				}
			}
			for _, c := range p.result(0, "report").Cells {
				if c.Error > 0 || c.Arm == "full" && c.Pass != 1 {
					t.Errorf("%+v", c)
				}
			}
		})
	}
}
