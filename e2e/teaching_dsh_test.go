package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestTeachingOnTheDshStandIn follows docs/teaching.md, against a stand-in and not against dsh.
func TestTeachingOnTheDshStandIn(t *testing.T) {
	t.Parallel()
	dsh := filepath.Join(t.TempDir(), "dsh")
	if out, err := exec.Command("go", "build", "-o", dsh, "../internal/harness/dsh/testdata/standin/main.go").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	p := newProject(t, map[string]string{
		"keepcut.yaml":     "arms: {full: {}, compact: {patch: eval/compact.yml}, off: {patch: eval/off.yml}}\nguard: {rules: [nushell], install: false}\n",
		"eval/cases.json":  `[{"id": "a", "prompt": "Go.", "expect": {"finalMatches": "done"}, "rehearsal": [{"bash": "echo a"}, {"say": "Done."}]}]`,
		"eval/compact.yml": "- {id: teaching, config: {guide: compact}}\n", "eval/off.yml": "- {id: teaching, config: {guide: off}}\n",
		"small.yml": "[]\n", "guide.txt": "A guide.\n", "home/settings.yaml": "",
	})
	p.exec(0, "keepcut", "run", "eval/cases.json", "--package", ".", "--dsh", dsh, "--dsh-home", "home", "--model-patch", "small.yml",
		"--arms", "full,compact,off", "--cases", "a", "--samples", "1", "--timeout-ms", "60000", "--out", "runs", "--rehearse", "--yes")
	summaries, _ := filepath.Glob(filepath.Join(p.dir, "runs/*/summary.md"))
	if len(summaries) != 1 {
		t.Fatal(summaries)
	}
	if text, err := os.ReadFile(summaries[0]); !strings.HasPrefix(string(text), "# Teaching eval: small.yml\n") || !strings.Contains(string(text), "| a | off | 1 | 1 |") {
		t.Errorf("%v: %s", err, text)
	}
	// dsh does not state the exit code of a success, in a run or in its samples.
	run := filepath.Dir(summaries[0])
	samples, _ := filepath.Glob(filepath.Join(run, "samples/a/*/*.json"))
	for _, inputs := range [][]string{{run}, samples} {
		if out, _ := p.exec(0, "keepcut", append([]string{"scan"}, inputs...)...); !strings.Contains(out, `"unknown": 3`) {
			t.Errorf("%v: %s", inputs, out)
		}
	}
}
