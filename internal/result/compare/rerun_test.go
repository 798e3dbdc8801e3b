package compare

import (
	"testing"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// played runs the real search on a world, with its own luck, and returns it as one side of a comparison.
func played(world simulate.World, luck uint64) *side {
	world.Problem.Seed = luck
	c := simulate.Play(world, simulate.Conditions{}).Conclusion
	s := &side{
		Run: &store.Run{},
		doc: &result.Document{Ablation: &result.Ablation{Certified: c.Certified, Units: c.Units, Covered: c.Covered}},
	}
	s.Plan.Arms = []spec.PlannedArm{{Name: ablate.Full}}
	for _, u := range world.Problem.Units {
		s.Plan.Units = append(s.Plan.Units, spec.PlannedUnit{ID: u.ID})
	}
	for _, c := range world.Problem.Cases {
		s.Plan.Cases = append(s.Plan.Cases, spec.PlannedCase{Name: c.Case})
		s.Plan.Rows = append(s.Plan.Rows, c.Row)
	}
	return s
}

// fourRules is a whole ablation in which each of four cases names the unit that it may need.
func fourRules(with, without float64) simulate.Maker {
	return func(seed uint64) simulate.World {
		world := simulate.Plain(8, simulate.Rates{With: with, Without: without, Free: 0.95})(seed)
		world.Problem.Cases = world.Problem.Cases[:4]
		for c, unit := range world.Needed {
			world.Problem.Cases[c].Names = []int{unit}
		}
		return world
	}
}

// reruns compares n pairs of ablations. It counts the pairs in which some unit went between keep and cut, and those with a claim.
func reruns(n int, first, second simulate.Maker) (reversed, claimed int) {
	for seed := range uint64(n) {
		anyReversed, anyClaimed := false, false
		for _, u := range changedUnits(played(first(seed), 2*seed), played(second(seed), 2*seed+1)) {
			was := u.Before.Verdict
			now := u.After.Verdict
			anyReversed = anyReversed || was == ablate.Keep && now == ablate.Cut || was == ablate.Cut && now == ablate.Keep
			anyClaimed = anyClaimed || u.Reading == NoLongerNeeded || u.Reading == NowNeeded
		}
		if anyReversed {
			reversed++
		}
		if anyClaimed {
			claimed++
		}
	}
	return reversed, claimed
}

func TestRerunsOfOneModelShowNoChange(t *testing.T) {
	for _, c := range []struct {
		name  string
		pairs int
		world simulate.Maker
	}{
		{"one rule, 100% to 80%", 1000, simulate.Focused(1, 0.8)},
		{"one rule, 95% to 75%", 1000, simulate.Focused(0.95, 0.75)},
		{"one rule, 80% to 60%", 300, simulate.Focused(0.8, 0.6)},
		{"four rules, 100% to 80%", 100, fourRules(1, 0.8)},
	} {
		reversed, claimed := reruns(c.pairs, c.world, c.world)
		t.Logf("%s: of %d pairs, %d reversed a verdict and %d claimed a change", c.name, c.pairs, reversed, claimed)
		if reversed == 0 || claimed > c.pairs/50 {
			t.Errorf("%s: want some reversals, and a claim in at most 2%% of pairs", c.name)
		}
	}
}

func TestAModelThatLearntARuleShowsAChange(t *testing.T) {
	for _, c := range []struct {
		name          string
		pairs         int
		first, second simulate.Maker
	}{
		{"one rule", 1000, simulate.Focused(0.9, 0.15), simulate.Focused(0.95, 0.95)},
		{"one rule, forgotten", 1000, simulate.Focused(0.95, 0.95), simulate.Focused(0.9, 0.15)},
		{"four rules", 100, fourRules(0.9, 0.15), fourRules(0.95, 0.95)},
	} {
		reversed, claimed := reruns(c.pairs, c.first, c.second)
		t.Logf("%s: of %d pairs, %d reversed a verdict and %d claimed a change", c.name, c.pairs, reversed, claimed)
		if claimed < c.pairs*8/10 {
			t.Errorf("%s: want a claim in at least 80%% of pairs", c.name)
		}
	}
}
