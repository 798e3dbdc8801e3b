package ablate_test

import (
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

func TestEditsGetTheirVerdicts(t *testing.T) {
	for _, c := range []struct {
		edit        simulate.Edit
		verdict     ablate.EditVerdict
		least, most float64
	}{
		{simulate.Edit{Before: 0.95, After: 0.95}, ablate.EditCertified, 0.95, 1.01},
		{simulate.Edit{Before: 0.9, After: 0.63}, ablate.EditCertified, 0, 0.05},
		{simulate.Edit{Before: 0.1, After: 0.8}, ablate.EditBetter, 0.9, 1.01},
		{simulate.Edit{Before: 0.9, After: 0.15, Tasks: 4}, ablate.EditWorse, 0.95, 1.01},
		{simulate.Edit{Before: 0.95, After: 0.95, Dearer: 3}, ablate.EditWorse, 0.9, 1.01},
	} {
		shares, _ := simulate.PlayEdit(c.edit, simulate.Conditions{Jobs: 4}, 1, 200)
		if got := shares[c.verdict]; got < c.least || got > c.most {
			t.Errorf("%+v: %v", c.edit, shares)
		}
	}
}

func TestNewTextThatLoadsOnDemandMustBeSeenToLoad(t *testing.T) {
	for arm, want := range map[string]ablate.EditVerdict{"before": ablate.EditUndecided, "after": ablate.EditCertified} {
		p := simulate.Edit{}.World(1).Problem
		p.Edit.Needs[0].Path = "rule.md"
		p.Edit.Needs[0].After = true
		s := ablate.New(p)
		for order, ok := s.Next(); ok; order, ok = s.Next() {
			seen := spec.Observation{Outcome: spec.Pass}
			if order.Arm == arm {
				seen.Reached = []string{"rule.md"}
			}
			s.Observe(seen)
		}
		if got := s.Conclusion().Edit; got.Verdict != want {
			t.Errorf("loaded only %s the edit: %+v", arm, got)
		}
	}
}
