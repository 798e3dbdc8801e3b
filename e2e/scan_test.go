package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/scan"
)

// What Claude Code prints and what it saves count alike.
func TestScanClaudeLogs(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "claude")
	p := newProject(t, map[string]string{
		"guard.sh": "if grep -q forbidden; then echo 'keepcut: refusing a bad command. No.' >&2; exit 2; fi\n",
		"hint.sh":  `echo '{"hookSpecificOutput":{"hookEventName":"PostToolUseFailure","additionalContext":"Hint (glob): Quote it."}}'`,
		"settings.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh guard.sh"}]}],
			"PostToolUseFailure": [{"hooks": [{"type": "command", "command": "sh hint.sh"}]}]}}`,
	})
	p.env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	p.useClaude(
		serve(t, &scripted.Model{Script: spec.Script{bash("echo forbidden"), bash("echo fine"), bash("echo 'Error: nu::a::b'; exit 3")}}, nil),
	)
	p.exec(
		0,
		"sh",
		"-c",
		"echo Go. | claude -p --output-format stream-json --verbose --permission-mode dontAsk --allowedTools Bash --settings "+
			"settings.json > stream.jsonl",
	)
	saved, _ := filepath.Glob(filepath.Join(p.home, ".claude/projects/*/*.jsonl"))
	if len(saved) != 1 {
		t.Fatalf("saved conversations: %q", saved)
	}
	for _, log := range []string{"stream.jsonl", saved[0]} {
		var c scan.Counts
		if out, _ := p.exec(0, "keepcut", "scan", log); json.Unmarshal([]byte(out), &c) != nil {
			t.Fatal(out)
		}
		if c.Totals.ShellResults != 3 || c.Exits.Succeeded != 1 || c.Exits.Failed != 1 || c.Refusals.IDs["bad"] != 1 ||
			c.Diagnostics.IDs["nu::a::b"] != 1 {
			t.Errorf("%s: %+v", log, c)
		}
		if log == saved[0] && (c.Hints.IDs["glob"] != 1 || c.Failed.WithHints != 1) { // the stream leaves hints out
			t.Errorf("%s: %+v", log, c)
		}
	}
}
