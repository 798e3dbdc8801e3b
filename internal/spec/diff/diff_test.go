package diff

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestPlans(t *testing.T) {
	newPlan := func() spec.Plan {
		return spec.Plan{
			Harnesses: []spec.PlannedHarness{{Name: "h", Version: "1"}},
			Cases:     []spec.PlannedCase{{Name: "a"}},
			Arms:      []spec.PlannedArm{{Name: "full", Files: []spec.PlannedFile{{Path: "AGENTS.md"}}}},
			Rows:      []spec.Row{{Case: "a", Harness: "h", Runs: 3}},
		}
	}
	for want, edit := range map[string]func(*spec.Plan){
		"":                         func(p *spec.Plan) { p.Label = "not an input" },
		"the earlier run was live": func(p *spec.Plan) { p.Rehearsed = true },
		"the harness h was at version 1, and is at 2": func(p *spec.Plan) { p.Harnesses[0].Version = "2" },
		"the instruction file AGENTS.md changed":      func(p *spec.Plan) { p.Arms[0].Files[0].Hash = "new" },
		"the graders of the case a changed":           func(p *spec.Plan) { p.Cases[0].Graders = []spec.Digest{"new"} },
		"the number of runs was 3, and is 5":          func(p *spec.Plan) { p.Rows[0].Runs = 5 },
		`the models were "", and are "m"`:             func(p *spec.Plan) { p.Rows[0].Model = "m" },
	} {
		now := newPlan()
		edit(&now)
		if got := strings.Join(Plans(newPlan(), now), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
