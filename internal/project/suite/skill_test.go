package suite

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

const aSkill = "---\nname: greeter\ndescription: Greets.\n---\nSay hello.\n"

func skillWith(evals string) files {
	return files{".git/HEAD": "", "greet/SKILL.md": aSkill, "greet/evals/evals.json": evals}
}

func TestSkillShapes(t *testing.T) {
	for evals, name := range map[string]string{
		`{"skill_name": "greeter", "evals": [{"id": 0, "prompt": "Hi", "files": null, "assertions": ["Waves"], "odd": 1}]}`: "greeter-0",
		`{"cases": [null, {"question": "Hi", "assertions": null, "expected_behavior": "Waves"}]}`:                           "greet-2",
		`[{"id": 1, "name": "A wave", "task": "Hi", "expectations": [{"id": "1.1", "text": "Waves"}, null]}]`:               "greet-a-wave",
		`{"prompt": "Hi", "expected_output": "More", "assertions": [{"name": "w", "description": "Waves"}]}`:                "greet-1",
	} {
		c := only(t, skillWith(evals))
		if c.Name != name || c.Format != spec.SkillFormat || filepath.Base(c.Skill) != "greet" || c.Stage.Prompt != "Hi" || len(c.Graders) != 1 {
			t.Fatalf("%s: got %+v", evals, c)
		}
		same(t, judgedClaim("Waves", "Hi").Judged, c.Graders[0].Judged)
	}
}

func TestSkillCasesWithoutClaims(t *testing.T) {
	s, err := load(
		t,
		skillWith(`[{"id": 1, "prompt": "a", "expected_output": "A wave"}, {"id": 1, "prompt": "b", "expected_output": "x"}, {"prompt": "c"}]`),
	)
	if err != nil || len(s.Cases) != 2 || s.Cases[1].Name != "greet-1-2" || len(s.Warnings) != 1 ||
		!strings.HasSuffix(s.Cases[0].Graders[0].Judged.Criteria, "A wave") {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestSkillIsFoundByName(t *testing.T) {
	tree := files{
		".git/HEAD":                  "",
		"testing/x/evals/evals.json": `{"skill_name": "greeter", "evals": [{"prompt": "Hi", "assertions": ["Waves"]}]}`,
	}
	if s, err := load(
		t,
		tree,
	); err != nil || len(s.Cases) != 1 || s.Cases[0].Skill != "" ||
		!strings.Contains(strings.Join(s.Warnings, ""), "SKILL.md") {
		t.Errorf("got %+v, %v", s, err)
	}
	tree["skills/greet/SKILL.md"] = aSkill
	same(t, "greet", filepath.Base(only(t, tree).Skill))
}

func TestSkillInputs(t *testing.T) {
	tree := skillWith(`[{"prompt": "Sum up data.json and notes.txt.", "assertions": ["Sums"], "files": [
		"evals/files/q1/data.json", "evals/files/q1/img", {"path": "notes.txt", "content": "n"}]}]`)
	tree["greet/evals/files/q1/data.json"] = "{not json"
	tree["greet/evals/files/q1/img/a.png"] = "\xff\x00"
	c := only(t, tree)
	same(
		t,
		[]spec.Step{{Path: "notes.txt", Content: "n"}, {Path: "data.json", Content: "{not json"}, {Path: "img/a.png", Data: []byte("\xff\x00")}},
		c.Fixture,
	)
	same(t, "Sum up data.json and notes.txt.\n\nInput files: img", c.Stage.Prompt)

	tree = skillWith(`[{"prompt": "Go", "assertions": ["Goes"], "files": ["SKILL.md", "gone.txt", "../private.txt"]}]`)
	tree["private.txt"] = "private"
	s, err := load(t, tree)
	if err != nil || len(s.Warnings) != 3 || len(s.Cases[0].Fixture) != 2 || s.Cases[0].Fixture[1].Run == "" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestTypedClaimsAreFreeOnlyWhenCertain(t *testing.T) {
	for claim, free := range map[string]bool{
		`{"assertion": "Waves", "check": "regex", "pattern": "wav(e|ing)"}`: true,
		`{"type": "not_contains", "value": "a.b"}`:                          true,
		`{"type": "file_exists", "path": "out.txt"}`:                        true,
		`{"check": "contains", "pattern": "a|b"}`:                           false,
		`{"type": "regex", "pattern": "a", "file": "out.txt"}`:              false,
		`{"type": "regex", "pattern": "("}`:                                 false,
		`{"type": "semantic", "text": "Waves"}`:                             false,
	} {
		if g := only(t, skillWith(`[{"prompt": "Hi", "assertions": [`+claim+`]}]`)).Graders[0]; (g.Judged == nil) != free {
			t.Errorf("%s: got %+v", claim, g)
		}
	}
}

func TestTriggerSet(t *testing.T) {
	c := only(t, files{"greet/SKILL.md": aSkill, "greet/evals/triggers.json": `[{"query": "Say hello to Ann.", "should_trigger": true}]`})
	if c.Name != "greet-trigger-say-hello-to-ann" || c.Format != spec.TriggerFormat ||
		*c.Graders[0].Trigger != (spec.Trigger{Skill: "greet", Should: true}) {
		t.Errorf("got %+v", c)
	}
	if _, err := load(t, skillWith(`[{"query": "Hi", "should_trigger": "maybe"}]`)); err == nil {
		t.Error("should_trigger took a text")
	}
}

func TestOtherFormatsAreNotSkills(t *testing.T) {
	s, _ := load(t, files{"cases.json": `[{"prompt": "Hi", "expected_output": "x", "expect": {}}]`})
	for _, c := range s.Cases {
		if c.Format == spec.SkillFormat {
			t.Errorf("got %+v", c)
		}
	}
}
