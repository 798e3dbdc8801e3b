package budget

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// Cases and trials have log-normal costs. The range must usually hold the true mean, and narrow as trials are added.
func TestRangeFromTrials(t *testing.T) {
	const worlds, cases = 1000, 6
	for _, test := range []struct {
		tried, each int
		widest      float64
	}{{2, 2, 4}, {6, 1, 2}, {6, 10, 1.5}} {
		rng := rand.New(rand.NewPCG(1, 2))
		var held int
		var widths stats.Sample
		for range worlds {
			g := &group{}
			earlier := costs{byCase: map[string]stats.Sample{}}
			var truth float64
			for c := range cases {
				name := fmt.Sprint(c)
				g.cases = append(g.cases, name)
				mean := math.Exp(0.6 * rng.NormFloat64())
				truth += mean / cases
				if c >= test.tried {
					continue
				}
				var sample stats.Sample
				for range test.each {
					sample.Add(mean * math.Exp(0.5*rng.NormFloat64()-0.125))
				}
				earlier.byCase[name] = sample
			}
			got := g.fromTrials(earlier, 0)
			widths.Add(got.High / got.Low)
			if got.Low <= truth && truth <= got.High {
				held++
			}
		}
		t.Logf("%+v: held %d, width %.2f", test, held, widths.Mean)
		if held < worlds*3/4 || widths.Mean > test.widest {
			t.Errorf("%+v: the range held the mean in %d of %d worlds, and was %.1f times wide", test, held, worlds, widths.Mean)
		}
	}
}

func TestTimes(t *testing.T) {
	each := Range{Low: 1, Mean: 2, High: 4}
	for _, test := range []struct {
		few, likely, many float64
		want              string
	}{
		{10, 10, 10, "10 20 40"},
		{50, 100, 200, "75 200 533"},
		{0, 5, 10, "0 10 40"},
	} {
		total := each.Times(test.few, test.likely, test.many)
		if got := fmt.Sprintf("%.0f %.0f %.0f", total.Low, total.Mean, total.High); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
