package suite

import (
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/spec"
)

// A contract has a form called "when", and a rule grader has a key of that name.
const contractRules = `
- {name: form, guards: a.md, type: contract, when: mcp__a__open, then: [mcp__a__close], breaks: [[{bash: a}], [{bash: b}]]}
- {name: condition, guards: [a.md], type: contract, succeeds: mcp__a__open, when: {type: tool_used, tool: Bash}, follows: [{bash: a}]}
`

func TestWhenOfAContractRule(t *testing.T) {
	path := filepath.Join(t.TempDir(), "graders.yaml")
	if err := os.WriteFile(path, []byte(contractRules), 0o644); err != nil {
		t.Fatal(err)
	}
	rules, _, err := LoadRules(path)
	if err != nil {
		t.Fatal(err)
	}
	if form := rules[0]; form.Contract.Form != spec.FormWhen || len(form.When) != 0 || len(form.Breaks) != 2 {
		t.Errorf("got %+v, want the form when, no condition and two examples", form)
	}
	if condition := rules[1]; condition.Contract.Form != spec.FormSucceeds || len(condition.When) != 1 {
		t.Errorf("got %+v, want the form succeeds and one condition", condition)
	}
}

func TestRulesSchema(t *testing.T) {
	s, err := RulesSchema()
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		contractRules:                          true,
		`[{name: a, type: regex, pattern: a}]`: false,
		`[{name: a, guards: a, type: regex, pattern: a, weight: 2}]`: false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(value); (err == nil) != valid {
			t.Errorf("%s: got the error %v, want valid to be %t", text, err, valid)
		}
	}
}
