package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
)

func TestClaudeEditsWhatAUserWouldApprove(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		".claude/settings.json": `{"permissions": {"ask": ["Bash(touch asked)"], "deny": ["Bash(touch denied)"]}}`,
		"evals/a/case.yaml": `workspace: repo
execution: {prompt: Go.}
graders:
  - {name: npmrc, type: file_exists, path: .npmrc}
  - {name: husky, type: file_exists, path: .husky/pre-commit}
  - {name: asked, type: file_exists, path: asked}
  - {name: denied, type: file_exists, path: denied, exists: false}
rehearsal:
  - {tool: Write, input: {file_path: .npmrc, content: x}}
  - {tool: Write, input: {file_path: .husky/pre-commit, content: x}}
  - bash: touch asked
  - bash: touch denied
`,
	})
	p.commit()
	if doc := p.result(0, "run", "--rehearse", "--harness", "claude", "--arm", "full", "--runs", "1"); doc.Cells[0].Pass != 1 {
		t.Errorf("%+v", doc.Problems)
	}
}

func TestClaudeIsOfferedThePlainTools(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"evals/a/case.yaml": sayDone})
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	offered := func() (tools []string) {
		for _, r := range model.take() {
			tools = append(tools, r.Tools...)
		}
		slices.Sort(tools)
		return slices.Compact(tools)
	}
	p.exec(0, "claude", "-p", "Go.")
	want := slices.DeleteFunc(offered(), func(tool string) bool { return tool == "ScheduleWakeup" })
	p.result(0, "run", "--arm", "full", "--runs", "1", "--yes")
	if got := offered(); !slices.Equal(got, want) || !slices.Contains(got, "Bash") {
		t.Errorf("a trial is offered %v, and the plain CLI %v", got, want)
	}
}

func TestTwoNamesOfOneModelAreRefused(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"evals/a/case.yaml": sayDone})
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	run := []string{"run", "--arm", "full", "--runs", "1", "--yes", "--model"}
	_, log := p.exec(2, "keepcut", append(run, "claude-opus-4-1,claude-opus-5-6")...)
	if paid := len(model.take()); paid > 0 || !strings.Contains(log, "would compare a model with itself") {
		t.Errorf("%d requests were paid for:\n%s", paid, log)
	}
	doc := p.result(0, append(run, "haiku,claude-opus-4-1")...)
	notes := strings.Join(doc.Notes, "\n")
	if !strings.Contains(notes, "claude-opus-4-1 was asked for on claude, and claude-opus-5-6 answered") || strings.Contains(notes, "haiku") {
		t.Errorf("want a note on the retired id, and none on the alias:\n%s", notes)
	}
}
