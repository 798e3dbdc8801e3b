package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/tool/check"
)

// briefsProject is the instructions that the brief's examples test.
const briefsProject = `# Testing

**Parallel tests:** New tests call t.Parallel(), unless they use t.Setenv.

**Taste:** Write good tests.

# Git

- Run make lint before you commit.
- Never stage everything.

# Layout

cart/ sums orders, and levy/ rounds VAT.

# Logging

Errors go to standard error.

# Licences

Add no GPL code.
`

func TestTheBriefsExamplesPassCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"CLAUDE.md": briefsProject, "cart/total.go": "package cart\n"})
	p.commit()
	brief, _ := p.exec(0, "keepcut", "brief", "--harness", "scripted")
	examples := map[string]string{}
	for _, block := range strings.Split(brief, "```yaml\n# ")[1:] {
		block, _, _ = strings.Cut(block, "```")
		path, content, _ := strings.Cut(block, "\n")
		examples[path] = content
	}
	if len(examples) != strings.Count(brief, "```yaml") {
		t.Fatal("an example does not start with its own path")
	}
	write(t, p.dir, examples)
	out, _ := p.exec(0, "keepcut", "check", "--json")
	var found check.Document
	if err := json.Unmarshal([]byte(out), &found); err != nil {
		t.Fatal(err)
	}
	if found.Cases != 4 || found.Rules != 4 || len(found.Warnings) > 0 || found.Coverage.AlwaysSent.DecidableShare < 0.5 {
		t.Errorf("check found:\n%s", out)
	}
	write(t, p.dir, map[string]string{"evals/test-the-currency/case.yaml": examples["evals/where-prices-live/case.yaml"]})
	out, _ = p.exec(0, "keepcut", "check")
	if !strings.Contains(out, "setenv-is-serial: it applies in no case's") || strings.Count(out, "warning") != 1 {
		t.Errorf("without the task that brings out one rule, check found:\n%s", out)
	}
	doc := p.result(0, "run", "--rehearse", "--runs", "1", "evals/errors-on-stderr")
	if full, bare := cell(t, doc, "errors-on-stderr", "full"), cell(t, doc, "errors-on-stderr", "bare"); full.Pass != 1 || bare.Fail != 1 {
		t.Errorf("full %+v, bare %+v", full, bare)
	}
}

func TestTheBriefOfALargeFileStaysShort(t *testing.T) {
	t.Parallel()
	var rules strings.Builder
	for section := 0; rules.Len() < 150_000; section++ {
		fmt.Fprintf(&rules, "# A long heading about subject %d\n\n", section)
		for item := range 12 {
			fmt.Fprintf(&rules, "- Rule %d concerns everything imaginable here.\n", item)
		}
	}
	p := newProject(t, map[string]string{"CLAUDE.md": rules.String()})
	for _, flags := range []string{"", "--edit", "--edit --unit CLAUDE.md"} {
		brief, _ := p.exec(0, "keepcut", strings.Fields("brief "+flags)...)
		if len(brief) > 28_000 || !strings.Contains(brief, "smaller units") {
			t.Errorf("brief %s has %d bytes, and must say what it leaves out", flags, len(brief))
		}
	}
}
