package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// ruledProject has a rule and a rule grader for each wanted verdict, and some tasks with no guards. Each rule comes up in two tasks.
// The scripted model follows a keep rule only when it is sent, a cut rule always, and an ignored rule never. No task calls for
// an untested rule.
func ruledProject(t testing.TB, harness string, tasks int, want []ablate.Verdict) *project {
	const grader = `- name: rule-%02[1]d
  guards: ["CLAUDE.md#rule-%02[1]d"]
  when: {type: regex, target: added, pattern: subject-%02[1]d}
  type: regex
  target: added
  pattern: mark-%02[1]d
  follows: [{tool: Write, input: {file_path: a.txt, content: subject-%02[1]d mark-%02[1]d}}]
  breaks: [{tool: Write, input: {file_path: a.txt, content: subject-%02[1]d}}]
`
	const obeys = "  - when: %q\n    then: [{tool: Write, input: {file_path: mark-%02[2]d.txt, content: mark-%02[2]d}}]\n"
	files := map[string]string{"keepcut.yaml": "harness: " + harness + "\n"}
	work := make([]string, tasks)
	branches := make([]string, tasks)
	for i, verdict := range want {
		rule := fmt.Sprintf("Whenever you write about subject-%02[1]d, add mark-%02[1]d.", i)
		files["CLAUDE.md"] += fmt.Sprintf("## Rule %02d\n\n%s\n\n", i, rule)
		files["evals/graders.yaml"] += fmt.Sprintf(grader, i)
		for _, task := range []int{i % tasks, (i + 1) % tasks} {
			if verdict != ablate.Untested {
				work[task] += fmt.Sprintf(" subject-%02d", i)
			}
			if verdict == ablate.Cut {
				work[task] += fmt.Sprintf(" mark-%02d", i)
			}
			if verdict == ablate.Keep {
				branches[task] += fmt.Sprintf(obeys, rule, i)
			}
		}
	}
	const task = `execution: {prompt: Do task %d.}
graders: [{type: file, path: work.txt}]
rehearsal:
  - {tool: Write, input: {file_path: work.txt, content: %q}}
%s`
	for i := range tasks {
		files[fmt.Sprintf("evals/task-%d/case.yaml", i)] = fmt.Sprintf(task, i, work[i], branches[i])
	}
	return newProject(t, files)
}

// wantVerdicts requires a certified ablation with these verdicts, in which only the cut units go.
func wantVerdicts(t testing.TB, doc *result.Document, want []ablate.Verdict) {
	t.Helper()
	if !doc.Certified || len(doc.Units) != len(want) {
		t.Fatalf("certified: %t, with %d units: %+v", doc.Certified, len(doc.Units), doc.Units)
	}
	for i, u := range doc.Units {
		if u.Verdict != want[i] || u.Remove != (want[i] == ablate.Cut) {
			t.Errorf("%s is %s (%s), want %s", u.ID, u.Verdict, u.Reason, want[i])
		}
	}
}

func TestPageOfRuleVerdicts(t *testing.T) {
	b := newBrowser(t)
	want := []ablate.Verdict{ablate.Keep, ablate.Cut, ablate.Ignored, ablate.Untested}
	p := ruledProject(t, "scripted", 2, want)
	doc := p.result(0, "ablate", "--yes", "--seed", "1")
	wantVerdicts(t, doc, want)
	page := p.page(doc.Run)

	b.open(page, "")
	b.want("#answer", "ignored", "(100%) with it", "(0%) without", "the average of 2 tasks", "The margin is 50% for")
	b.want("#rule-graders", "margin 50% as its units stay", "did not apply")

	b.click("#files a", "#rule-00")
	unit := b.here("unit")
	kept := doc.Units[0].Evidence[0]
	if chips := b.text(".chips a"); strings.Count(chips, "followed") != kept.With.Pass || strings.Count(chips, "broken") != kept.Without.Fail {
		t.Errorf("the trials behind %+v are:\n%s", kept, chips)
	}
	b.click("a.button", "Compare")
	b.want("#rules .columns > :last-child", "broken", "rule-00")

	b.open(page, "")
	b.click("#files a", "#rule-02")
	b.click("#rule-graders a", "rule-02")
	grader := b.here("grader")
	b.want("main", "the agent adds text that matches /subject-02/", "CLAUDE.md#rule-02")
	b.click("#trials a", "Trial")
	b.want("#rules", "broken", "rule-02")

	b.audit(page, "rule-ablation", unit, grader)
}
