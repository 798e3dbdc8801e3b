package conduct

import (
	"fmt"
	"slices"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestARegradedPlanTakesOnlyTodaysGraders(t *testing.T) {
	was := twoCases()
	was.Run = "r1"
	was.Cases[0].Prompt = "old"
	was.Cases[0].Graders = []spec.Digest{"old"}
	today := spec.Plan{Cases: []spec.PlannedCase{{Name: "a", Prompt: "new", Graders: []spec.Digest{"new"}}}}
	var warnings []string
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	got, anyCaseLeft := regradedPlan(was, today, warnf)
	if !anyCaseLeft || got.Regraded != "r1" || got.Cases[0].Prompt != "old" || got.Cases[0].Graders[0] != "new" {
		t.Errorf("want the old prompt with the new graders, got %+v", got)
	}
	if was.Cases[0].Graders[0] != "old" {
		t.Error("the earlier plan was modified")
	}
	want := []string{
		"the prompt of a has changed; its stored trials answered the old one",
		"the case b is gone, so its trials keep their findings",
	}
	if !slices.Equal(warnings, want) {
		t.Errorf("got the warnings %q, want %q", warnings, want)
	}
	if _, anyCaseLeft := regradedPlan(was, spec.Plan{}, warnf); anyCaseLeft {
		t.Error("a case is left in an empty project")
	}
}
