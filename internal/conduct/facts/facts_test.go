package facts

import (
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestOfLeavesThePlanUnchanged(t *testing.T) {
	p := &plan.Plan{Project: &project.Project{Config: &config.Config{}, Options: project.Options{Remote: true}}}
	p.Resolved = []plan.Arm{{PluginServers: map[string]spec.Server{"tracker": {}}}}
	p.Note("caps", "ten trials")
	facts, warnings := Of(p)
	want := []plan.Fact{{Label: "caps", Text: "ten trials"}, {Label: "sandbox", Text: "NONE, since it is off in keepcut.yaml"}}
	if !slices.Equal(facts, want) {
		t.Errorf("got %q, want %q", facts, want)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "tracker") {
		t.Errorf("got %q, want a warning about the absent server", warnings)
	}
	if len(p.Warnings) > 0 || len(p.Notes) != 1 {
		t.Errorf("the plan now has the warnings %q and the notes %q", p.Warnings, p.Notes)
	}
}
