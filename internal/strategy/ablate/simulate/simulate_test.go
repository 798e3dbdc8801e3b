package simulate

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// tally plays n seeded simulations, and returns how many satisfy f and their median length.
func tally(n int, draw Maker, conditions func(uint64) Conditions, f func(Run) bool) (count, median int) {
	var trials []int
	for seed := range uint64(n) {
		r := Play(draw(seed), conditions(seed))
		trials = append(trials, r.Trials)
		if f(r) {
			count++
		}
	}
	slices.Sort(trials)
	return count, Percentile(trials, 50)
}

func TestErrorRates(t *testing.T) {
	degraded := func(r Run) bool { return r.Degraded(true) }
	for _, stress := range Stresses() {
		t.Run(stress.Name, func(t *testing.T) {
			t.Parallel()
			for _, w := range []struct {
				name  string
				sims  int
				draw  Maker
				wrong func(Run) bool
			}{
				{"null", 20, Null(26, 0.95), Run.FalseClaim},
				{"coin", 40, Null(26, 0.5), Run.FalseClaim},
				{"edge", 40, Edge(26), degraded},
				{"focused coin", 500, Focused(0.5, 0.5), Run.FalseClaim},
				{"focused edge", 500, Focused(1, 0.7), degraded},
			} {
				if wrong, _ := tally(w.sims, w.draw, stress.Draw, w.wrong); wrong*20 > w.sims {
					t.Errorf("%s: wrong in %d of %d", w.name, wrong, w.sims)
				}
			}
		})
	}
}

func TestNeededUnitsStay(t *testing.T) {
	steady := Stresses()[0].Draw
	badAttemptsLost := func(uint64) Conditions { return Conditions{FailureLoss: 0.6} }
	for _, w := range []struct {
		name          string
		draw          Maker
		conditions    func(uint64) Conditions
		sims, percent int
	}{
		{"a rare mistake", Prohibited(Focused(0.95, 0.95), 0, 0.1), steady, 300, 5},
		{"twice the cost", Saving(Focused(0.95, 0.95), 2), steady, 1000, 10},
		{"bad attempts lost", Focused(1, 0.65), badAttemptsLost, 300, 5},
		{"a flaky case", Flaky(26), steady, 40, 5},
	} {
		if cut, _ := tally(w.sims, w.draw, w.conditions, Run.CutsNeeded); cut*100 > w.percent*w.sims {
			t.Errorf("%s: cut in %d of %d", w.name, cut, w.sims)
		}
	}
}

func TestFindsWhatMatters(t *testing.T) {
	const sims = 60
	exact := func(n int) func(Run) bool { return func(r Run) bool { return r.Exact(n) } }
	kept := func(r Run) bool { return r.Found(ablate.Keep, r.World.Needed) == len(r.World.Needed) }
	for _, w := range []struct {
		name            string
		draw            Maker
		right           func(Run) bool
		percent, trials int
	}{
		{"plain", Plain(26, Strong()), exact(4), 95, 600},
		{"large", Plain(400, Strong()), exact(4), 95, 720},
		{"weak", Plain(26, Weak()), kept, 90, 1500},
		{"twins", Twins(26), exact(1), 95, 600},
		{"pair", Pair(26), exact(2), 95, 600},
		{"harm", Harm(26), func(r Run) bool { return r.Found(ablate.Harmful, r.World.Harmful) == 1 }, 85, 650},
		{"hidden", Hidden(26), kept, 85, 600},
		{"focused keep", Focused(0.9, 0.15), kept, 95, 14},
		{"focused cut", Focused(0.95, 0.95), exact(0), 95, 14},
	} {
		right, median := tally(sims, w.draw, Stresses()[0].Draw, w.right)
		if right*100 < w.percent*sims || median > w.trials {
			t.Errorf("%s: right in %d of %d, in a median of %d trials", w.name, right, sims, median)
		}
	}
}

func TestSlowFailuresChangeNoOrder(t *testing.T) {
	for seed := range uint64(10) {
		w := Harm(26)(seed)
		one := Play(w, Conditions{})
		eight := Play(w, Conditions{Jobs: 8, SlowFailures: 4})
		if one.Digest != eight.Digest || !cmp.Equal(one.Conclusion, eight.Conclusion) {
			t.Errorf("seed %d: %d trials with one job, %d with eight", seed, one.Trials, eight.Trials)
		}
	}
}

func TestPredict(t *testing.T) {
	p := Plain(26, Strong())(1).Problem
	f := Predict(p)
	if !slices.IsSorted([]int{1, f.FirstVerdict, f.Least, f.Low, f.Median, f.High}) || f.Median < 400 || f.Median > 900 {
		t.Errorf("the whole search: %+v", f)
	}
	p.Seed++
	if diff := cmp.Diff(f, Predict(p)); diff != "" {
		t.Errorf("the seed changed the forecast:\n%s", diff)
	}
	if f := Predict(Focused(1, 1)(1).Problem); f.Median < 6 || f.Median > 14 {
		t.Errorf("a focused question: %+v", f)
	}
	p.Margin = 0.0001
	if f := Predict(p); f.Median < 100_000 {
		t.Errorf("a margin too narrow to play out: %+v", f)
	}
	if f := Predict(ablate.Problem{}); f.High != 0 {
		t.Errorf("an empty problem: %+v", f)
	}
}

func TestGrid(t *testing.T) {
	if n := Grid(Plain(26, Strong()), 200); n < 6000 || n > 8000 {
		t.Errorf("plain: %d trials, want about 7,000", n)
	}
	if n := Grid(Twins(26), 20); n != 0 {
		t.Errorf("leave-one-out found twins in %d trials", n)
	}
}

func BenchmarkPredict(b *testing.B) {
	p := Plain(400, Strong())(1).Problem
	for b.Loop() {
		Predict(p)
	}
}

func BenchmarkPredictRules(b *testing.B) {
	p := Rules(Overlapping())(1).Problem
	for b.Loop() {
		Predict(p)
	}
}

func TestRuleGradersShareTheirTrials(t *testing.T) {
	const sims = 20
	steady := Stresses()[0].Draw
	safe := func(r Run) bool { return r.Conclusion.Certified && !r.CutsNeeded() && !r.FalseClaim() }
	oneTwinOfEachPair := func(r Run) bool { return r.Exact(11) }
	five := func(r Run) bool {
		return r.Found(ablate.Keep, []int{0, 1})+r.Found(ablate.Ignored, []int{2})+r.Found(ablate.Cut, []int{3, 4}) == 5
	}
	for _, w := range []struct {
		name            string
		draw            Maker
		right           func(Run) bool
		percent, trials int
	}{
		{"plain", Rules(Overlapping()), func(r Run) bool { return r.Exact(13) }, 90, 280},
		{"twins", Rules(Overlapping(), TwinRules), oneTwinOfEachPair, 50, 420},
		{"real rates", Rules(Overlapping(), RealRates), safe, 90, 800},
		{"diluted", Rules(Overlapping(), Diluted), safe, 80, 420},
		{"five rules", FiveRules(), five, 85, 300},
	} {
		right, median := tally(sims, w.draw, steady, w.right)
		if right*100 < w.percent*sims || median > w.trials {
			t.Errorf("%s: right in %d of %d, in a median of %d trials", w.name, right, sims, median)
		}
	}
}

func TestRuleGraderErrorRates(t *testing.T) {
	const sims = 100
	degraded := func(r Run) bool { return r.Degraded(true) }
	for _, stress := range Stresses() {
		if stress.Name != "drift" && stress.Name != "lost trials" {
			continue
		}
		if wrong, _ := tally(sims, FocusedRule(1, 0.7), stress.Draw, degraded); wrong*20 > sims {
			t.Errorf("%s: certified at the margin in %d of %d", stress.Name, wrong, sims)
		}
		if wrong, _ := tally(sims, FocusedRule(0.4, 0.4), stress.Draw, Run.FalseClaim); wrong*20 > sims {
			t.Errorf("%s: a false claim in %d of %d", stress.Name, wrong, sims)
		}
	}
}
