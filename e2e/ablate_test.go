package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

func TestAblateRealRulesOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := realRules(t)
	p.useClaude(serve(t, verifier(t, p), nil))
	doc := p.result(0, "ablate", "--cut-untested", "--budget", "100", "-j", "2", "--seed", "1", "--yes")
	t.Logf("%d trials for %d units; %d of %d tokens saved", doc.Trials, len(doc.Units), doc.Saved, doc.Tokens)
	var stay []string
	for _, u := range doc.Units {
		if !u.Remove && u.Verdict != ablate.Undelivered {
			stay = append(stay, string(u.Verdict)+" "+u.ID)
		}
	}
	const rule = ".claude/rules/verification-before-completion.md"
	if !doc.Certified || len(stay) != 1 || !strings.HasPrefix(stay[0], "keep "+rule+"#") {
		t.Fatalf("certified: %t, with %q", doc.Certified, stay)
	}
	p.exec(0, "sh", "-c", "keepcut prune | git apply")
	if left, _ := filepath.Glob(filepath.Join(p.dir, ".claude/rules/*")); len(left) != 1 || !strings.HasSuffix(left[0], rule) {
		t.Errorf("the patch left %q", left)
	}
	// The root file has to go on shadowing the AGENTS.md in a subfolder.
	if root, _ := os.ReadFile(filepath.Join(p.dir, "CLAUDE.md")); string(root) != instruction.Placeholder {
		t.Errorf("the patch left %q in CLAUDE.md", root)
	}
	if after := p.result(0, "run", "--arm", "full", "--runs", "1", "--yes"); len(after.Problems) > 0 {
		t.Errorf("the pruned set fails: %+v", after.Problems)
	}
}

// A rule that never came up in a case was not tested by it.
func TestOnDemandRuleIsCutOnlyIfItArrived(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		".claude/rules/js.md": "---\npaths: ['*.js']\n---\nUse semicolons.\n",
		".claude/rules/py.md": "---\npaths: ['*.py']\n---\nUse type hints.\n",
		"evals/a/case.yaml": sayDone + "guards: [js.md, py.md]\nfixture: [{type: file, path: a.js, content: x}]\n" +
			"rehearsal: [{tool: Read, input: {file_path: a.js}}]\n",
	})
	for unit, want := range map[string]ablate.Verdict{"js.md": ablate.Cut, "py.md": ablate.Untested} {
		if got := p.result(0, "ablate", "--unit", unit, "--rehearse").Units[0]; got.Verdict != want {
			t.Errorf("%s is %s (%s), want %s", unit, got.Verdict, got.Reason, want)
		}
	}
}
