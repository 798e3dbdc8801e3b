// Bench plays the keep-or-cut search in simulated worlds, prints what it cost
// and how often it erred, and exits 1 if a target is missed.
//
// Usage:
//
//	go run ./internal/strategy/ablate/simulate/bench [-n simulations] [-seed first] [-only cases|rules|edits]
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

func main() {
	n := flag.Int("n", 1000, "simulations of each world")
	seed := flag.Uint64("seed", 1, "seed of the first simulation")
	only := flag.String("only", "", "play only the worlds of cases, of rules, or of edits")
	flag.Parse()
	if *n < 1 || !slices.Contains([]string{"", "cases", "rules", "edits"}, *only) || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	b := &bench{sims: *n, seed: *seed, only: *only}
	if !b.run(os.Stdout) {
		os.Exit(1)
	}
}

type bench struct {
	sims    int
	seed    uint64
	only    string
	table   io.Writer
	targets []target
}

type target struct {
	text string
	met  bool
}

// run prints the tables and reports whether every target was met.
func (b *bench) run(out io.Writer) bool {
	fmt.Fprintf(out, "%d simulations a world. Trials: median, 90th percentile, and mean by stage.\n", b.sims)
	fmt.Fprint(out, "Size is the mean share of the full set's tokens in a trial. Grid is leave-one-out.\n\n")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "world\tunits\tmedian\tp90\tscreen\tlocate\tconfirm\tcertify\tsize\tcertified\t"+
		"units left\tset aside\tfalse claim\tfalse certificate\tgrid")
	b.table = table
	if b.only == "" || b.only == "cases" {
		b.costs()
		b.errors()
		b.wrongCuts()
		b.mechanics()
	}
	if b.only == "" || b.only == "rules" {
		b.ruleCosts()
		b.ruleWrongCuts()
		b.ruleErrors()
	}
	table.Flush()
	if b.only == "" || b.only == "edits" {
		b.edits(out)
	}

	fmt.Fprintln(out)
	ok := true
	for _, t := range b.targets {
		word := "met   "
		if !t.met {
			word = "MISSED"
			ok = false
		}
		fmt.Fprintln(out, word, t.text)
	}
	return ok
}

func (b *bench) atMost(what string, got, limit float64) {
	b.targets = append(b.targets, target{fmt.Sprintf("%s: %.4g (at most %.4g)", what, got, limit), got <= limit})
}

func (b *bench) atLeast(what string, got, limit float64) {
	b.targets = append(b.targets, target{fmt.Sprintf("%s: %.4g (at least %.4g)", what, got, limit), got >= limit})
}

// costs measures the worlds in which there is something to find.
func (b *bench) costs() {
	calm := func(name string, draw simulate.Maker, grid bool) runs { return b.play(name, draw, steady, grid) }
	exact := func(n int) func(simulate.Run) bool { return func(r simulate.Run) bool { return r.Exact(n) } }
	kept := func(r simulate.Run) float64 {
		return 100 * float64(r.Found(ablate.Keep, r.World.Needed)) / float64(len(r.World.Needed))
	}

	plain := calm("plain", simulate.Plain(26, simulate.Strong()), true)
	b.atMost("plain, median trials", plain.percentile(50), 600)
	b.atLeast("plain, % with exactly the needed units certified", plain.percent(exact(4)), 95)
	calm("plain", simulate.Plain(100, simulate.Strong()), true)
	large := calm("plain", simulate.Plain(400, simulate.Strong()), true)
	b.atMost("plain, median at 400 units over that at 26", large.percentile(50)/plain.percentile(50), 1.2)
	weak := calm("weak", simulate.Plain(26, simulate.Weak()), true)
	b.atMost("weak, median trials", weak.percentile(50), 1500)
	b.atLeast("weak, % of needed units found", weak.mean(kept), 90)
	b.atLeast("twins, % with exactly one certified", calm("twins", simulate.Twins(26), true).percent(exact(1)), 95)
	b.atLeast("pair, % with exactly both certified", calm("pair", simulate.Pair(26), true).percent(exact(2)), 95)
	b.atLeast("harm, % with the harmful unit found", calm("harm", simulate.Harm(26), true).percent(func(r simulate.Run) bool {
		return r.Found(ablate.Harmful, r.World.Harmful) == 1
	}), 85)
	b.atLeast("hidden, % with the hidden unit kept", calm("hidden", simulate.Hidden(26), true).mean(kept), 85)
	calm("small", simulate.Small(26), true)

	keep := calm("focused keep", simulate.Focused(0.90, 0.15), false)
	b.atMost(fmt.Sprintf("focused keep (given in %.1f%%), median trials", keep.mean(kept)), keep.percentile(50), 14)
	cut := calm("focused cut", simulate.Focused(0.95, 0.95), false)
	given := cut.percent(func(r simulate.Run) bool { return r.Conclusion.Units[0].Verdict == ablate.Cut })
	b.atMost(fmt.Sprintf("focused cut (given in %.1f%%), median trials", given), cut.percentile(50), 14)
}

// errors measures both guarantees, in calm and under stress.
func (b *bench) errors() {
	for _, stress := range simulate.Stresses() {
		play := func(name string, draw simulate.Maker) (string, runs) {
			name += ", " + stress.Name
			return name, b.play(name, draw, stress.Draw, false)
		}
		falseClaims := func(name string, rs runs) {
			b.atMost(name+", % with any keep or harmful", rs.percent(simulate.Run.FalseClaim), 5)
		}
		// Stricter than the guarantee, which is silent on a case that was set aside.
		falseCertificates := func(name string, rs runs) {
			b.atMost(
				name+", % wrongly certified, even with the case set aside",
				rs.percent(func(r simulate.Run) bool { return r.Degraded(true) }),
				5,
			)
		}
		falseClaims(play("null", simulate.Null(26, 0.95)))
		falseClaims(play("coin", simulate.Null(26, 0.5)))
		falseCertificates(play("edge", simulate.Edge(26)))
	}
	for _, stress := range simulate.Stresses() {
		name := "focused coin, " + stress.Name
		coin := b.play(name, simulate.Focused(0.5, 0.5), stress.Draw, false)
		b.atMost(name+", % with any keep or harmful", coin.percent(simulate.Run.FalseClaim), 5)
	}
	null := b.play("focused null", simulate.Focused(0.95, 0.95), steady, false)
	b.atMost("focused null, % with any keep or harmful", null.percent(simulate.Run.FalseClaim), 5)
	edge := b.play("focused edge", simulate.Focused(1, 1-ablate.DefaultMargin), steady, false)
	b.atMost("focused edge, % cut", edge.percent(simulate.Run.CutsNeeded), 5)
}

// wrongCuts measures the worlds in which a needed unit does not show in the pass rate at first sight.
func (b *bench) wrongCuts() {
	focused := simulate.Focused(0.95, 0.95)
	whole := simulate.Null(26, 0.95)
	badAttemptsLost := func(uint64) simulate.Conditions { return simulate.Conditions{FailureLoss: 0.6} }
	for _, w := range []struct {
		name       string
		draw       simulate.Maker
		conditions func(uint64) simulate.Conditions
		limit      float64
	}{
		{"focused rare mistake", simulate.Prohibited(focused, 0, 0.1), steady, 5},
		{"rare mistake", simulate.Prohibited(whole, 0, 0.1), steady, 5},
		{"focused twice the cost", simulate.Saving(focused, 2), steady, 10},
		{"twice the cost", simulate.Saving(whole, 2), steady, 10},
		{"focused loss of 35%, bad attempts lost", simulate.Focused(1, 0.65), badAttemptsLost, 5},
		{"focused loss of 35% from 90%, bad attempts lost", simulate.Focused(0.9, 0.9*0.65), badAttemptsLost, 5},
		{"flaky", simulate.Flaky(26), steady, 5},
	} {
		rs := b.play(w.name, w.draw, w.conditions, false)
		kept := rs.percent(func(r simulate.Run) bool { return r.Found(ablate.Keep, r.World.Needed) > 0 })
		b.atMost(fmt.Sprintf("%s (keep in %.1f%%), %% cut", w.name, kept), rs.percent(simulate.Run.CutsNeeded), w.limit)
	}
	b.play("focused needless prohibition, never broken", simulate.Prohibited(focused, 0, 0), steady, false)
	b.play("focused needless prohibition, broken 3%", simulate.Prohibited(focused, 0.03, 0.03), steady, false)
}

// mechanics checks independence of -j, and times the strategy.
func (b *bench) mechanics() {
	sims := min(b.sims, 100)
	differ := 0
	trials := 0
	var took time.Duration
	for i := range uint64(sims) {
		w := simulate.Plain(400, simulate.Strong())(b.seed + i)
		start := time.Now()
		one := simulate.Play(w, simulate.Conditions{})
		took += time.Since(start)
		trials += one.Trials
		if simulate.Play(w, simulate.Conditions{Jobs: 8, SlowFailures: 4}).Digest != one.Digest {
			differ++
		}
	}
	b.atMost(fmt.Sprintf("runs of %d whose orders differ between -j 1 and -j 8", sims), float64(differ), 0)
	b.atMost("ms a trial at 400 units, simulator included", took.Seconds()*1000/float64(trials), 1)
}

func steady(uint64) simulate.Conditions { return simulate.Conditions{} }

// play simulates a world on every core, and adds its row to the table.
func (b *bench) play(name string, draw simulate.Maker, conditions func(uint64) simulate.Conditions, grid bool) runs {
	rs := make(runs, b.sims)
	workers := runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := w; i < len(rs); i += workers {
				seed := b.seed + uint64(i)
				rs[i] = simulate.Play(draw(seed), conditions(seed))
			}
		})
	}
	wg.Wait()

	fmt.Fprintf(b.table, "%s\t%d\t%.0f\t%.0f", name, len(rs[0].World.Problem.Units), rs.percentile(50), rs.percentile(90))
	for _, stage := range []string{ablate.Screen, ablate.Locate, ablate.Confirm, ablate.Certify} {
		fmt.Fprintf(b.table, "\t%.0f", rs.mean(func(r simulate.Run) float64 { return float64(r.Stages[stage]) }))
	}
	size := "-"
	if grid {
		size = "never finds them"
		if n := simulate.Grid(draw, b.sims); n > 0 {
			size = fmt.Sprint(n)
		}
	}
	fmt.Fprintf(b.table, "\t%.0f%%\t%.1f%%\t%.1f\t%.1f\t%.1f%%\t%.1f%%\t%s\n",
		rs.mean(func(r simulate.Run) float64 { return 100 * r.Share }),
		rs.percent(func(r simulate.Run) bool { return r.Conclusion.Certified }),
		rs.mean(func(r simulate.Run) float64 { return float64(r.Stay()) }),
		rs.mean(func(r simulate.Run) float64 { return float64(len(r.Conclusion.SetAside)) }),
		rs.percent(simulate.Run.FalseClaim),
		rs.percent(func(r simulate.Run) bool { return r.Degraded(false) }),
		size)
	return rs
}

type runs []simulate.Run

func (rs runs) percentile(p int) float64 {
	trials := make([]int, len(rs))
	for i, r := range rs {
		trials[i] = r.Trials
	}
	slices.Sort(trials)
	return float64(simulate.Percentile(trials, p))
}

func (rs runs) mean(f func(simulate.Run) float64) float64 {
	sum := 0.0
	for _, r := range rs {
		sum += f(r)
	}
	return sum / float64(len(rs))
}

func (rs runs) percent(f func(simulate.Run) bool) float64 {
	return rs.mean(func(r simulate.Run) float64 {
		if f(r) {
			return 100
		}
		return 0
	})
}
