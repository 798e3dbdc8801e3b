package plan

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestModelsOf(t *testing.T) {
	for name, tc := range map[string]struct {
		flags, configured []string
		ofCase            string
		want              []string
	}{
		"default":           {want: []string{""}},
		"configuration":     {configured: []string{"a", "other=b", "mine=c", "mine=a"}, want: []string{"a", "c"}},
		"case":              {configured: []string{"a"}, ofCase: "b", want: []string{"b"}},
		"flags":             {flags: []string{"c"}, ofCase: "b", want: []string{"c"}},
		"another harness's": {flags: []string{"other=c"}, ofCase: "b", want: []string{"b"}},
	} {
		p := &project.Project{Config: &config.Config{Models: tc.configured}}
		p.Options.Models = tc.flags
		if got := modelsOf(p, "mine", spec.Case{Model: tc.ofCase}); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestDefaultArms(t *testing.T) {
	skill := spec.Case{Skill: "greet"}
	trigger := spec.Case{Skill: "greet", Format: spec.TriggerFormat}
	for name, tc := range map[string]struct {
		mode  string
		cases []spec.Case
		want  string
	}{
		"no cases":           {want: "full bare"},
		"a case without one": {cases: []spec.Case{skill, {}}, want: "full bare"},
		"all with a subject": {cases: []spec.Case{skill, trigger}, want: "with without"},
		"only triggers":      {cases: []spec.Case{trigger}, want: "with"},
		"asked for both":     {mode: project.AblationBoth, cases: []spec.Case{trigger}, want: "with without"},
		"asked for none":     {mode: project.AblationNone, cases: []spec.Case{skill}, want: "with"},
	} {
		p := &project.Project{Suite: tc.cases}
		p.Options.Ablation = tc.mode
		if got := strings.Join(defaultArms(p), " "); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestOneSidedGraderIsNotScored(t *testing.T) {
	with, without := Arm{}, Arm{Arm: config.Arm{NoSubject: true}}
	p := &Plan{Project: &project.Project{}, Resolved: []Arm{with, without}}
	c := spec.Case{Skill: "greet", Graders: []spec.Grader{{Name: "fired", Arm: spec.WithOnly}, {Name: "answer"}}}
	if got := p.GradersIn(c, with); len(got) != 2 || !got[0].Indicator || got[1].Indicator {
		t.Errorf("with the skill: got %+v, want only the first as an indicator", got)
	}
	if got := p.GradersIn(c, without); len(got) != 1 || got[0].Name != "answer" {
		t.Errorf("without the skill: got %+v, want only the second", got)
	}
	c.Graders = c.Graders[:1]
	if got := p.GradersIn(c, without); len(got) != 1 || got[0].Indicator {
		t.Errorf("got %+v, want a case's only grader to be scored", got)
	}
}

func TestNarrow(t *testing.T) {
	loaded := &project.Project{Suite: []spec.Case{{Name: "a"}, {Name: "b"}}}
	p := newEmpty(loaded)
	p.Stored = spec.Plan{
		Arms:  []spec.PlannedArm{{Name: "full"}, {Name: "bare"}},
		Cases: []spec.PlannedCase{{Name: "a"}, {Name: "b"}},
		Rows:  []spec.Row{{Case: "a", Runs: 1}, {Case: "b", Runs: 1}},
	}
	retest := Retest{Of: "run1", Cells: []spec.Cell{{Case: "b", Arm: "bare"}, {Case: "gone", Arm: "full"}}}
	if !p.Narrow(retest, spec.Request{}) {
		t.Fatal("no cell is left")
	}
	if want := []spec.Row{{Case: "b", Runs: 1, Arms: []string{"bare"}}}; !reflect.DeepEqual(p.Stored.Rows, want) {
		t.Errorf("the rows are %+v, want %+v", p.Stored.Rows, want)
	}
	if len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "the case gone") {
		t.Errorf("the warnings are %q, want one about the missing case", p.Warnings)
	}
	if len(p.Project.Suite) != 1 || len(loaded.Suite) != 2 || len(loaded.Warnings) > 0 {
		t.Errorf("the plan has %d cases and the loaded project %d, want 1 and 2", len(p.Project.Suite), len(loaded.Suite))
	}
}
