package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// edits prints how keepcut certify fares on edits of one unit.
func (b *bench) edits(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nedit\tmedian\tp90\tcertified\tbetter\tworse\tundecided")
	type outcome struct{ median, passed, better, worse float64 }
	play := func(name string, e simulate.Edit, cond simulate.Conditions) outcome {
		shares, trials := simulate.PlayEdit(e, cond, b.seed, b.sims)
		median := simulate.Percentile(trials, 50)
		fmt.Fprintf(table, "%s\t%d\t%d", name, median, simulate.Percentile(trials, 90))
		for _, verdict := range []ablate.EditVerdict{ablate.EditCertified, ablate.EditBetter, ablate.EditWorse, ablate.EditUndecided} {
			fmt.Fprintf(table, "\t%.1f%%", 100*shares[verdict])
		}
		fmt.Fprintln(table)
		better := shares[ablate.EditBetter]
		return outcome{median: float64(median), passed: shares[ablate.EditCertified] + better, better: better, worse: shares[ablate.EditWorse]}
	}
	var steady simulate.Conditions
	for _, guard := range []struct {
		name  string
		tasks int
	}{{name: "a case"}, {name: "a rule grader on four tasks", tasks: 4}} {
		rates := func(what string, before, after float64) outcome {
			name := fmt.Sprintf("%s, %s: %.0f%% to %.0f%%", guard.name, what, 100*before, 100*after)
			return play(name, simulate.Edit{Before: before, After: after, Tasks: guard.tasks}, steady)
		}
		harmless := rates("harmless", 0.95, 0.95)
		if guard.tasks == 0 {
			b.atMost("edit: median trials to certify a harmless rewording", harmless.median, 14)
		}
		rates("harmless", 0.9, 0.9)
		coin := rates("harmless", 0.5, 0.5)
		b.atMost("edit: "+guard.name+" at 50%, falsely worse or better", coin.worse+coin.better, 0.05)
		for _, before := range []float64{1, 0.9, 0.6} {
			lost := rates("loses the margin", before, before*(1-ablate.DefaultMargin))
			b.atMost(fmt.Sprintf("edit: %s loses the margin from %.0f%%, certified", guard.name, 100*before), lost.passed, 0.05)
		}
		rates("drops a needed rule", 0.9, 0.15)
		b.atLeast("edit: "+guard.name+" from 10% to 80%, better", rates("helps", 0.1, 0.8).better, 0.9)
	}
	prohibition := simulate.Edit{Before: 1, After: 0.9, Tasks: 4, Margin: ablate.ProhibitionMargin}
	b.atMost("edit: a prohibition is broken one time in ten, certified", play("a prohibition: 100% to 90%", prohibition, steady).passed, 0.05)
	lossy := play("a case, 90% to 63%, bad trials lost", simulate.Edit{Before: 0.9, After: 0.63}, simulate.Conditions{FailureLoss: 0.6})
	b.atMost("edit: the margin is lost and 60% of bad trials end in an error, certified", lossy.passed, 0.05)
	play("a case, twice the cost", simulate.Edit{Before: 0.95, After: 0.95, Dearer: 2}, steady)
}
