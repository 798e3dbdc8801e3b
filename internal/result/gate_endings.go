package result

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// gateEndings adds crashes, retries and limits to the gate's decision. Retries cannot make a gate pass. Crashes do not
// fail a gate either, since a crash says nothing about the agent's work: they leave the gate undecided.
func (b *builder) gateEndings() {
	g := b.Gate
	if g == nil {
		return
	}
	if len(g.Regressions) == 0 && !g.Blind && b.breaksHideRegression() {
		g.Blind = true
		g.BrokeOff = true
		g.Bounds = nil
		trials := b.eachArm(func(c EndingCounts) string { return fmt.Sprintf("%d of %d", c.BrokeOff, c.Trials) })
		g.Summary = fmt.Sprintf("A regression against %s is not ruled out: too many trials broke off (%s). "+
			"Find the cause in the run's trials.jsonl, and run again.", b.plan.Arms[0].Name, trials)
	}
	if slices.ContainsFunc(g.Regressions, func(c Comparison) bool { return c.DecidedByLimits }) {
		g.Summary += fmt.Sprintf(" Time or turn limits decided a regression: %s.", b.eachArm(describeLimits))
	}
	if b.crashedOrRetried() {
		g.Summary += fmt.Sprintf(" Crashes and retries: %s.", b.eachArm(crashesAndRetries))
	}
}

// breaksHideRegression reports whether an arm is shown to break off more often than the
// first arm, or to pass less often once every trial that broke off counts as a failure.
func (b *builder) breaksHideRegression() bool {
	if !slices.ContainsFunc(b.Endings, func(e Endings) bool { return e.BrokeOff > 0 }) {
		return false
	}
	unbroken := func(t *tally) stats.Count {
		return stats.Count{K: t.endings.Trials - t.endings.BrokeOff, N: t.endings.Trials}
	}
	passedUnbroken := func(t *tally) stats.Count {
		return stats.Count{K: t.Pass - t.endings.passedAfterBreak, N: t.Pass + t.Fail}
	}
	recounted := slices.Concat(
		b.recount(b.Comparisons, unbroken), b.recount(b.Overall, unbroken),
		b.recount(b.Comparisons, passedUnbroken), b.recount(b.Overall, passedUnbroken),
	)
	return slices.ContainsFunc(recounted, func(c Comparison) bool { return c.Reading == Worse })
}

// recount tests a family of comparisons again, with other counts from the same cells.
func (b *builder) recount(family []Comparison, count func(*tally) stats.Count) []Comparison {
	recounted := make([]Comparison, len(family))
	for i, c := range family {
		rows := []spec.Row{{Case: c.Case, Harness: c.Harness, Model: c.Model}}
		if c.Case == "" {
			rows = b.rowsWith(Agent{Harness: c.Harness, Model: c.Model}, c.Baseline, c.Arm)
		}
		recounted[i] = b.against(c.Arm, count, rows...)
	}
	testFamily(recounted)
	return recounted
}
