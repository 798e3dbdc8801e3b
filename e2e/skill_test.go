package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
)

func twoSkills(name, content string) map[string]string {
	return map[string]string{
		"skills/greet/SKILL.md": skill("greet", "GREETS-PEOPLE warmly."), "skills/part/SKILL.md": skill("part", "SAYS-GOODBYE kindly."),
		"skills/greet/evals/files/guest.txt": "Ann\n", "skills/greet/evals/" + name: content,
	}
}

func TestSkillWithAndWithoutOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, twoSkills("evals.json", `{"skill_name": "greet", "evals": [
  {"name": "own", "prompt": "Greet me.", "assertions": [{"type": "contains", "value": "hello"}],
   "rehearsal": [{"when": "GREETS-PEOPLE", "then": [{"say": "hello"}]}]},
  {"name": "around", "prompt": "Greet whoever is in guest.txt.", "files": ["evals/files/guest.txt"],
   "assertions": [{"type": "file_exists", "path": "clean"}, {"type": "contains", "value": "sibling"}],
   "rehearsal": [{"bash": "grep Ann guest.txt && ! find . -name evals | grep . && touch clean"}, {"when": "SAYS-GOODBYE", "then": [{"say": "sibling"}]}]}
]}`))
	doc := p.result(0, "run", "skills/greet", "--rehearse", "--harness", "claude", "--runs", "1", "--yes")
	for _, want := range []struct {
		name, arm string
		pass      int
	}{{"greet-own", "with", 1}, {"greet-own", "without", 0}, {"greet-around", "with", 1}, {"greet-around", "without", 1}} {
		if c := cell(t, doc, want.name, want.arm); c.Pass != want.pass || c.Pass+c.Fail != 1 {
			t.Errorf("%s %s the skill: %d passed, %d failed; %+v", want.name, want.arm, c.Pass, c.Fail, doc.Problems)
		}
	}
}

func TestTriggerSetOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	const greet, look = `{"tool": "Skill", "input": {"skill": "greet"}}`, `{"bash": "true"}, `
	p := newProject(t, twoSkills("triggers.json", `[
  {"query": "Say hello.", "should_trigger": true, "rehearsal": [`+look+greet+`]},
  {"query": "Welcome everyone.", "should_trigger": true, "rehearsal": [`+greet+`, `+strings.Repeat(look, 12)+`{"say": "Done."}]},
  {"query": "Wave.", "should_trigger": true, "rehearsal": [{"tool": "Skill", "input": {"skill": "part"}}]},
  {"query": "Add two and two.", "should_trigger": false, "rehearsal": [{"say": "Four."}]}
]`))
	doc := p.result(0, "run", "skills/greet", "--rehearse", "--harness", "claude", "--runs", "1", "--yes")
	if len(doc.Triggers) != 1 || doc.Trials != 4 {
		t.Fatalf("%d trials, triggers %+v", doc.Trials, doc.Triggers)
	}
	// The second query runs out of turns, after the skill has fired.
	got := doc.Triggers[0]
	if got.Should.Fired != 2 || got.Should.N != 3 || got.ShouldNot.Fired != 0 || got.ShouldNot.N != 1 ||
		!slices.Equal(got.Instead, []result.Rival{{Skill: "part", Count: 1}}) {
		t.Errorf("got %+v; %+v", got, doc.Problems)
	}
	if out, _ := p.exec(0, "keepcut", "report"); !strings.Contains(out, "part 1×") {
		t.Errorf("the report does not name the other skill:\n%s", out)
	}
}
