package ablate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// mean returns the expected factor of a step whose trials pass with chances x and y.
func mean(x, y float64, logFactor func(a, b spec.Outcome) float64) float64 {
	sum := 0.0
	for _, a := range []spec.Outcome{spec.Pass, spec.Fail} {
		for _, b := range []spec.Outcome{spec.Pass, spec.Fail} {
			sum += chance(x, a == spec.Pass) * chance(y, b == spec.Pass) * math.Exp(logFactor(a, b))
		}
	}
	return sum
}

// checkLosses checks that losing a trial never gives more evidence than either outcome would.
func checkLosses(t *testing.T, logFactor func(a, b spec.Outcome) float64) {
	t.Helper()
	for _, lost := range []spec.Outcome{spec.Soft, spec.Error} {
		for _, a := range []spec.Outcome{spec.Pass, spec.Fail} {
			for _, b := range []spec.Outcome{spec.Pass, spec.Fail} {
				if max(logFactor(lost, b), logFactor(a, lost), logFactor(lost, lost)) > logFactor(a, b)+1e-12 {
					t.Fatalf("%s counts for more than %s against %s", lost, a, b)
				}
			}
		}
	}
}

func ended(o spec.Outcome) result { return result{spec.Observation{Outcome: o}, 1} }

// Whatever befalls the first and the second trial of a pair, the coin gives each to either arm.
func TestContrastIsFairByTheCoinAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	earlier := func() side { return side{Tally: Tally{Pass: rng.IntN(30), Fail: rng.IntN(30)}} }
	outcomes := []spec.Outcome{spec.Pass, spec.Fail, spec.Error}
	for range 2000 {
		start := signTest{verdict: Keep, high: rng.Float64(), low: rng.Float64(), better: earlier(), worse: earlier()}
		step := func(a, b spec.Outcome) float64 {
			c := start
			c.add(ended(a), ended(b))
			return c.log
		}
		for _, first := range outcomes {
			for _, second := range outcomes {
				if m := (math.Exp(step(first, second)) + math.Exp(step(second, first))) / 2; !(m <= 1+1e-12) {
					t.Fatalf("%+v after %s and %s: mean factor %v", start, first, second, m)
				}
			}
		}
		checkLosses(t, step)
	}
}

func TestCostTestIsFairByTheCoinAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func() result {
		r := ended([]spec.Outcome{spec.Pass, spec.Pass, spec.Fail, spec.Error}[rng.IntN(4)])
		r.Dollars = float64(rng.IntN(8)) * math.Exp(rng.NormFloat64())
		return r
	}
	for range 2000 {
		start := costTest{measure: Dollars}
		for range rng.IntN(6) {
			start.add(draw(), draw())
		}
		factor := func(with, without result) float64 {
			c := start
			c.add(with, without)
			return math.Exp(c.log - start.log)
		}
		first, second := draw(), draw()
		if m := (factor(first, second) + factor(second, first)) / 2; !(m <= 1+1e-12) {
			t.Fatalf("%+v after %+v and %+v: mean factor %v", start, first, second, m)
		}
	}
}

func TestCertificateIsFairAtTheMargin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		rho := rng.Float64()
		full := rng.Float64()
		b := bestBet(rho, rng.Float64(), rng.Float64())
		step := func(x, y spec.Outcome) float64 {
			c := certificate{rho: rho}
			c.add(b, ended(x), ended(y))
			return c.log
		}
		if m := mean(rho*full, full, step); !(m <= 1+1e-12) || b.lambda < 0 || b.lambda*rho >= 1 {
			t.Fatalf("%+v at ρ %v and rate %v: mean factor %v", b, rho, full, m)
		}
		checkLosses(t, step)
	}
}

func TestPossibleLossCoversTheTrueOne(t *testing.T) {
	const sims, trueLoss = 1000, 0.15
	rng := rand.New(rand.NewPCG(1, 1))
	proved, under := 0, 0
	for range sims {
		c := certificate{rho: 0.7}
		for range 150 {
			outcome := spec.Pass
			if rng.Float64() < trueLoss {
				outcome = spec.Fail
			}
			c.add(bestBet(c.rho, 0.85, 1), ended(outcome), result{})
		}
		if !c.proves(stats.Alpha) {
			continue
		}
		proved++
		if c.possibleLoss(stats.Alpha) < trueLoss {
			under++
		}
	}
	if proved < sims*9/10 || under > sims/20 {
		t.Errorf("of %d certificates %d were proved, and %d put the loss too low", sims, proved, under)
	}
}

func TestRoundsShareAlpha(t *testing.T) {
	sum := 0.0
	for round := 1; round <= maxRounds; round++ {
		for dropped := range 1000 {
			sum += roundAlpha(round, dropped)
			if roundAlpha(round, dropped+1) > roundAlpha(round, dropped) {
				t.Fatalf("round %d gets easier after %d drops", round, dropped)
			}
		}
	}
	if sum > stats.Alpha {
		t.Errorf("the shares add up to %v", sum)
	}
}
