package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func near(t *testing.T, what any, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.00006 || math.IsNaN(got) {
		t.Errorf("%v: got %.5f, want %.4f", what, got, want)
	}
}

func table(a, na, b, nb int) Table { return Table{Count{a, na}, Count{b, nb}} }

func TestFisher(t *testing.T) {
	for tab, want := range map[Table]float64{
		table(2, 3, 0, 3): 0.4, table(5, 7, 1, 7): 0.1026, table(4, 4, 0, 4): 0.0286,
		table(3, 3, 0, 3): 0.1, table(6, 7, 1, 7): 0.0291, table(3, 3, 3, 3): 1,
		table(1, 10, 11, 14): 0.0028,
	} {
		near(t, tab, Exact(tab), want)
	}
}

// The penicillin and rabbits data of Mantel (1963), for which R's
// mantelhaen.test(exact = TRUE) gives 0.040.
func TestStratifiedExact(t *testing.T) {
	p := Exact(table(0, 6, 0, 5), table(3, 6, 0, 6), table(6, 6, 2, 6), table(5, 6, 6, 6), table(2, 2, 5, 5))
	near(t, "rabbits", p, 0.0399)
}

// The examples of Newcombe (1998), Statistics in Medicine 17:857 and 17:873.
func TestPublishedIntervals(t *testing.T) {
	for c, want := range map[Count][2]float64{
		{81, 263}: {0.2553, 0.3662}, {15, 148}: {0.0624, 0.1605}, {0, 20}: {0, 0.1611}, {1, 29}: {0.0061, 0.1718},
	} {
		near(t, c, Wilson(c).Low, want[0])
		near(t, c, Wilson(c).High, want[1])
	}
	for tab, want := range map[Table][2]float64{
		table(56, 70, 48, 80): {0.0524, 0.3339}, table(9, 10, 3, 10): {0.1705, 0.8090},
		table(6, 7, 2, 7): {0.0582, 0.8062}, table(5, 56, 0, 29): {-0.0381, 0.1926},
		table(0, 10, 0, 20): {-0.1611, 0.2775}, table(10, 10, 0, 10): {0.6075, 1},
	} {
		near(t, tab, Difference(tab).Low, want[0])
		near(t, tab, Difference(tab).High, want[1])
	}
}

func TestHolm(t *testing.T) {
	for i, got := range Holm([]float64{0.01, 0.04, 0.03, 0.005}) {
		near(t, i, got, []float64{0.03, 0.06, 0.06, 0.02}[i])
	}
}

func TestRunsNeeded(t *testing.T) {
	all := table(1, 1, 0, 1)
	alone := RunsNeeded(1, all)
	inFamily := RunsNeeded(6, all)
	noDifference := RunsNeeded(1, table(1, 2, 1, 2))
	if alone != 4 || inFamily != 5 || noDifference != 0 {
		t.Errorf("got %d, %d, %d; want 4, 5, 0", alone, inFamily, noDifference)
	}
}

func TestUnremarkableIsNeverSignificant(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	skipped := 0
	for range 20_000 {
		n := 1 + rng.IntN(40)
		tables := make([]Table, 1+rng.IntN(4))
		most := 1 + rng.IntN(n) // few successes make the distribution skewed
		for i := range tables {
			tables[i] = table(rng.IntN(most+1), n, rng.IntN(most+1), n)
		}
		if !nearExpected(tables) {
			continue
		}
		skipped++
		if Exact(tables...) < 2*Alpha {
			t.Fatalf("%v has p = %v", tables, Exact(tables...))
		}
	}
	if skipped < 5000 {
		t.Errorf("only %d were near the expected total", skipped)
	}
}

func TestSuiteDifferenceHoldsAtSmallSamples(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	draw := func(p float64, n int) Count {
		c := Count{N: n}
		for range n {
			if rng.Float64() < p {
				c.K++
			}
		}
		return c
	}
	const rounds = 4000
	for _, shape := range [][2]int{{3, 1}, {12, 1}, {3, 3}, {12, 3}, {40, 1}} {
		for _, effect := range []float64{0, 0.3} {
			missed, claimed := 0, 0
			for range rounds {
				var tables []Table
				for i := range shape[0] {
					base := 0.05 + 0.3*float64(i%3)
					tables = append(tables, Table{draw(base+effect, shape[1]), draw(base, shape[1])})
				}
				if e := Difference(tables...); effect < e.Low || effect > e.High {
					missed++
				}
				if effect == 0 && Significant(Exact(tables...)) {
					claimed++
				}
			}
			if missed > rounds*Alpha || claimed > rounds*Alpha {
				t.Errorf(
					"%d cases, %d runs, effect %g: %d intervals missed and %d false claims in %d",
					shape[0],
					shape[1],
					effect,
					missed,
					claimed,
					rounds,
				)
			}
		}
	}
}

// Student's sleep data, for which R's t.test gives -3.3655 to 0.2055, and
// -2.4599 to -0.7001 when paired.
func TestMeanDifference(t *testing.T) {
	a := []float64{0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2}
	b := []float64{1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}
	var whole Pair
	paired := make([]Pair, len(a))
	for i := range a {
		whole.A.Add(a[i])
		whole.B.Add(b[i])
		paired[i].A.Add(a[i])
		paired[i].B.Add(b[i])
	}
	e, _ := MeanDifference([]Pair{whole})
	near(t, "Welch", e.Low, -3.3655)
	near(t, "Welch", e.High, 0.2055)
	e, _ = MeanDifference(paired)
	near(t, "paired", e.Low, -2.4599)
	near(t, "paired", e.High, -0.7001)
	if _, ok := MeanDifference(paired[:1]); ok {
		t.Error("one value a side has an interval")
	}
}
