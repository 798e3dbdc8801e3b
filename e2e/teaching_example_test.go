package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

const teachingExample = "../examples/nushell-teaching"

func teachingExampleProject(t *testing.T) *project {
	testkit.Need(t, "nu")
	t.Parallel()
	p := newProject(t, nil)
	if err := os.CopyFS(p.dir, os.DirFS(teachingExample)); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheTeachingExampleShowsRefusals(t *testing.T) {
	testkit.Need(t, "claude")
	p := teachingExampleProject(t)
	doc := p.result(0, "run", "--arms", "full,compact,off", "--samples", "1", "--concurrency", "2", "--rehearse", "--yes")
	if len(doc.Problems) > 0 {
		t.Errorf("not every trial passed: %+v", doc.Problems)
	}
	type counts struct {
		Samples, TaskSuccess, Refused, Hints int
		RefusalIDs                           map[string]int
	}
	var summary struct{ Aggregate map[string]counts }
	data, err := os.ReadFile(filepath.Join(doc.Dir, "summary.json"))
	if err != nil || json.Unmarshal(data, &summary) != nil {
		t.Fatalf("summary.json: %v\n%s", err, data)
	}
	ids := map[string]int{
		"and-or": 1, "bash-flag": 1, "command-substitution": 1, "exit-status": 1, "export-assignment": 1, "handoff": 1,
		"long-sleep": 1, "polling": 1, "stderr-as-word": 1, "stderr-redirect": 1, "stdout-redirect": 1,
	}
	want := map[string]counts{"full": {14, 14, 0, 2, nil}, "compact": {14, 14, 0, 2, nil}, "off": {14, 14, 11, 2, ids}}
	if diff := cmp.Diff(want, summary.Aggregate, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the summary (-want +got):\n%s", diff)
	}

	var scanned struct {
		Refusals, Hints struct {
			Results int
			IDs     map[string]int
		}
	}
	stdout, _ := p.exec(0, "keepcut", "scan", doc.Dir)
	if err := json.Unmarshal(
		[]byte(stdout),
		&scanned,
	); err != nil || scanned.Refusals.Results != 11 || scanned.Hints.Results != 6 ||
		!cmp.Equal(scanned.Refusals.IDs, ids) {
		t.Errorf("scan: %v\n%s", err, stdout)
	}
}

func TestTheTeachingExampleHasNoFault(t *testing.T) {
	testkit.Need(t, "claude")
	p := teachingExampleProject(t)
	p.env = []string{"ANTHROPIC_API_KEY=" + dummyKey} // to have no login is a fault too
	p.exec(0, "keepcut", "check")
}

func TestTheTeachingExamplesStrictCaseFailsUntaught(t *testing.T) {
	testkit.Need(t, "claude")
	p := teachingExampleProject(t)
	p.result(0, "run", "strict", "--arms", "full,off", "--samples", "1", "--rehearse", "--yes")
	doc := p.result(0, "run", "--failed", "--yes")
	if doc.Trials != 1 || cell(t, doc, "no-refusal", "off").Fail != 1 || len(doc.Refusals) != 1 || doc.Refusals[0].Comparison != nil {
		t.Errorf("the retest has %+v, and %+v", doc.Cells, doc.Refusals)
	}
}

func TestTheTeachingExamplesShell(t *testing.T) {
	p := teachingExampleProject(t)
	server := p.command("nu", "--no-config-file", "shell.nu")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call := func(tool string, arguments map[string]any) string {
		t.Helper()
		got, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			t.Fatal(err)
		}
		text := got.Content[0].(*mcp.TextContent).Text
		if got.IsError == strings.HasSuffix(text, "[exit code: 0]") {
			t.Errorf("isError is %t for %q", got.IsError, text)
		}
		return text
	}
	for _, step := range []struct {
		tool      string
		arguments map[string]any
		want      string
	}{
		{"run", map[string]any{"command": "print é; print -e late; exit 3", "run_in_background": true}, "Started job 1.\n[exit code: 0]"},
		{"run", map[string]any{"command": "^cat"}, "[exit code: 0]"},
		{"run", map[string]any{"command": `^printf 'a\377'`}, "a\uFFFD\n[exit code: 0]"},
		{"run", map[string]any{"command": "^false | ^cat; print after"}, "[exit code: 1]"},
		{"job_output", map[string]any{"job": "1"}, "é\nlate\n[exit code: 3]"},
		{"job_output", map[string]any{"job": 1}, "é\nlate\n[exit code: 3]"},
		{"job_output", map[string]any{"job": "2"}, "run needs a command, and job_output the number of a background job.\n[exit code: 2]"},
	} {
		if got := call(step.tool, step.arguments); got != step.want {
			t.Errorf("%s %v: got %q, want %q", step.tool, step.arguments, got, step.want)
		}
	}

	guide, err := os.ReadFile(filepath.Join(p.dir, "AGENTS.md"))
	snippets := regexp.MustCompile("(?s)```nu\n(.*?)```").FindAllSubmatch(guide, -1)
	if err != nil || len(snippets) == 0 {
		t.Fatalf("the guide has no snippets: %v", err)
	}
	for _, snippet := range snippets {
		if got := call(
			"run",
			map[string]any{"command": string(snippet[1])},
		); !strings.HasSuffix(got, "\n[exit code: 0]") ||
			strings.Contains(got, "nu::") {
			t.Errorf("the guide's\n%sgives\n%s", snippet[1], got)
		}
	}
}
