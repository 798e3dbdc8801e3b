package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
)

// checkStarts compares the units that a run's only trial saw start, and a part of the message of each that failed to.
func checkStarts(t *testing.T, doc *result.Document, started []string, failures map[string]string) {
	t.Helper()
	records, _ := traces(t, doc)
	if d := cmp.Diff(started, slices.Sorted(slices.Values(records[0].Last().Reached))); d != "" {
		t.Errorf("started:\n%s", d)
	}
	checkFailures(t, doc, failures)
}

func checkFailures(t *testing.T, doc *result.Document, failures map[string]string) {
	t.Helper()
	if len(doc.StartFailures) != len(failures) {
		t.Errorf("failed to start: %q", doc.StartFailures)
	}
	for _, f := range doc.StartFailures {
		if want, ok := failures[f.Unit]; !ok || !strings.Contains(f.Message, want) || !slices.Contains(doc.Notes, f.String()) {
			t.Errorf("%s; want %q, in a note too", f, want)
		}
	}
}

func TestWhichServersStart(t *testing.T) {
	const working = `"sound": {"command": "${CLAUDE_PLUGIN_ROOT}/server.sh"}, "mocked": {"command": "false"}`
	eachCLI(t, func(t *testing.T, cli, _ string) {
		p := newProject(t, map[string]string{
			".claude-plugin/plugin.json": `{"name": "kit"}`,
			".mcp.json": `{"mcpServers": {` + working + `,
				"absent": {"command": "absent-server"},
				"dies": {"command": "sh", "args": ["-c", "echo no database >&2; exit 3"]}}}`,
			"server.sh":                  tinyServer,
			"evals/mocks/mocked/idle.md": "Nothing.\n",
			"evals/a/case.yaml":          "schema_version: \"1.1\"\n" + sayDone + "rehearsal: [{say: Done.}]\n",
		})
		run := []string{
			"run",
			"--harness",
			cli,
			"--rehearse",
			"--yes",
			"--runs",
			"1",
			"--retries",
			"0",
			"--ablation",
			"none",
			"--allow-real-servers",
		}
		failures := map[string]string{".mcp.json#absent": "exit code 127", ".mcp.json#dies": "exit code 3: no database"}
		if cli == "codex" { // it does not start without all of its servers
			checkFailures(t, p.result(3, run...), failures)
			write(t, p.dir, map[string]string{".mcp.json": `{"mcpServers": {` + working + `}}`})
			failures = nil
		}
		checkStarts(t, p.result(0, run...), []string{".mcp.json#mocked", ".mcp.json#sound"}, failures)
	})
}

func TestWhichHooksStartOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		".claude-plugin/plugin.json": `{"name": "kit", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}`,
		"hooks/hooks.json": `{"hooks": {
			"SessionStart": [{"hooks": [
				{"type": "command", "command": "absent-tool"},
				{"type": "command", "command": "\"${CLAUDE_PLUGIN_ROOT}/locked.sh\""},
				{"type": "command", "command": "cat", "args": ["${CLAUDE_PLUGIN_ROOT}/word.txt"]}]}],
			"PreToolUse": [
				{"matcher": "Read", "hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/refuse.sh"}]},
				{"matcher": "Read|Grep", "hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/refuse.sh"}]},
				{"matcher": "Glob", "hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/refuse.sh"}]},
				{"matcher": "Write", "hooks": [{"type": "command", "command": "true"}]}]}}`,
		"locked.sh": "#!/bin/sh\n",
		"refuse.sh": "#!/bin/sh\necho ran >> runs.txt; echo NOT-THAT >&2; exit 2\n",
		"word.txt":  "HOOK-WORD\n",
		"evals/a/case.yaml": `schema_version: "1.1"
execution: {prompt: Go.}
graders:
  - {name: heard, type: regex, pattern: Done}
  - {name: once, type: file, path: runs.txt, matches: ran, not_matches: 'ran\nran'}
rehearsal:
  - {when: HOOK-WORD, else: [{say: No word.}]}
  - {tool: Read, input: {file_path: a.txt}}
  - {when: NOT-THAT, else: [{say: No refusal.}]}
  - say: Done.
`,
	})
	if err := os.Chmod(filepath.Join(p.dir, "locked.sh"), 0o644); err != nil {
		t.Fatal(err)
	}
	doc := p.result(0, "run", "--rehearse", "--yes", "--runs", "1", "--ablation", "none")
	if doc.Cells[0].Pass != 1 {
		t.Errorf("the hooks do not work as they would alone: %+v", doc.Problems)
	}
	started := []string{
		".claude-plugin/plugin.json#stop/command",
		"hooks/hooks.json#pretooluse/refuse",
		"hooks/hooks.json#pretooluse/refuse-2",
		"hooks/hooks.json#sessionstart/command-2",
	}
	checkStarts(t, doc, started, map[string]string{
		"hooks/hooks.json#sessionstart/command": "exit code 127",
		"hooks/hooks.json#sessionstart/locked":  "exit code 126",
	})
}

func TestAHookThatNeverStartedIsNotCut(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		".claude-plugin/plugin.json": `{"name": "kit"}`,
		"hooks/hooks.json": `{"hooks": {
			"SessionStart": [{"hooks": [{"type": "command", "command": "absent-tool"}]}],
			"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "true"}]}],
			"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}`,
		"evals/a/case.yaml": "schema_version: \"1.1\"\nguards: [hooks/hooks.json]\n" + sayDone + "rehearsal: [{say: Done.}]\n",
	})
	doc := p.result(0, "ablate", "--rehearse", "--yes", "--cut-untested", "--seed", "1", "-j", "2")
	for _, u := range doc.Units {
		ran := u.ID == "hooks/hooks.json#stop/command"
		if (u.Verdict == "cut") != ran || !ran && !strings.Contains(u.Reason, "start") {
			t.Errorf("%s is %s: %s", u.ID, u.Verdict, u.Reason)
		}
	}
	if len(doc.Units) != 3 || len(doc.StartFailures) != 1 || !strings.Contains(doc.StartFailures[0].Message, "not found") {
		t.Errorf("%d units; failed to start: %q", len(doc.Units), doc.StartFailures)
	}
}
