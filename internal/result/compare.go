package result

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// round drops the digits that depend on the order in which trials were added up.
func round(x float64) float64 { return math.Round(x*1e6)/1e6 + 0 }

// roundedParts returns an estimate's value and bounds, rounded. The bounds are nil if there is no interval.
func roundedParts(e stats.Estimate, hasInterval bool) (value, low, high *float64) {
	if !hasInterval {
		return new(round(e.Value)), nil, nil
	}
	return new(round(e.Value)), new(round(e.Low)), new(round(e.High))
}

func (b *builder) rows(a Agent) []spec.Row {
	return slices.DeleteFunc(slices.Clone(b.plan.Rows), func(r spec.Row) bool { return r.Harness != a.Harness || r.Model != a.Model })
}

// rowsWith returns the agent's rows that run under all of the given arms. Only a retest has rows that skip arms.
func (b *builder) rowsWith(a Agent, arms ...string) []spec.Row {
	return slices.DeleteFunc(b.rows(a), func(r spec.Row) bool {
		return r.Arms != nil && slices.ContainsFunc(arms, func(arm string) bool { return !slices.Contains(r.Arms, arm) })
	})
}

// compare tests every arm against the first arm. Harnesses and models are never pooled. The comparisons on single
// cases and of rule graders are one family for Holm's correction, and the comparisons over all cases are another.
func (b *builder) compare() {
	b.listComparisons()
	b.testCasesAndRules()
	testFamily(b.Overall)
}

// listComparisons creates the comparisons with their counts, and does not test them.
func (b *builder) listComparisons() {
	for _, row := range b.plan.Rows {
		for _, arm := range b.plan.Compared(row) {
			c := b.against(arm.Name, passCount, row)
			c.Case = row.Case
			b.Comparisons = append(b.Comparisons, c)
		}
	}
	for _, agent := range b.Agents {
		for _, arm := range b.plan.Arms[1:] {
			rows := b.rowsWith(agent, b.plan.Arms[0].Name, arm.Name)
			if len(rows) > 0 {
				b.Overall = append(b.Overall, b.against(arm.Name, passCount, rows...))
			}
		}
	}
}

func passCount(t *tally) stats.Count { return t.Count() }

// against returns the untested comparison of an arm with the first arm on some rows. count picks the counts to compare
// from each cell.
func (b *builder) against(arm string, count func(*tally) stats.Count, rows ...spec.Row) Comparison {
	c := Comparison{Arm: arm, Baseline: b.plan.Arms[0].Name, Harness: rows[0].Harness, Model: rows[0].Model, Reading: NoData}
	for _, row := range rows {
		t := stats.Table{A: count(b.tally(row.Cell(arm))), B: count(b.tally(row.Cell(c.Baseline)))}
		if t.A.N > 0 && t.B.N > 0 {
			c.tables = append(c.tables, t)
			c.N += t.A.N
			c.BaselineN += t.B.N
			c.Cases++
		}
	}
	return c
}

// Tested tests one family of comparisons, and returns their figures and readings. Each comparison is given as one
// table for each case.
func Tested(family [][]stats.Table) []Comparison {
	tested := make([]Comparison, len(family))
	for i, tables := range family {
		tested[i] = Comparison{Reading: NoData, tables: tables}
	}
	testFamily(tested)
	return tested
}

// testFamily fills in the figures and readings of one family of comparisons, with Holm's correction.
func testFamily(family []Comparison) {
	var tested []*Comparison
	var ps []float64
	for i := range family {
		c := &family[i]
		if c.tables != nil {
			tested = append(tested, c)
			ps = append(ps, stats.Exact(c.tables...))
		}
	}
	for i, adjusted := range stats.Holm(ps) {
		c := tested[i]
		c.Diff, c.Low, c.High = roundedParts(stats.Difference(c.tables...), true)
		c.P = &ps[i]
		c.Adjusted = &adjusted
		extreme := stats.Extreme(c.tables...)
		switch {
		case stats.Significant(adjusted) && *c.Diff > 0:
			c.Reading = Better
			continue
		case stats.Significant(adjusted) && *c.Diff < 0:
			c.Reading = Worse
			continue
		case stats.Significant(stats.Exact(extreme...) * float64(len(ps))):
			c.Reading = NotShown
		default:
			c.Reading = TooFew
		}
		if *c.Diff != 0 {
			c.RunsNeeded = stats.RunsNeeded(len(ps), c.tables...)
		} else if c.Reading == TooFew {
			c.RunsNeeded = stats.RunsNeeded(len(ps), extreme...)
		}
	}
}

// Rough reports whether the interval, in whole points, seems to contradict the Reading: the interval excludes 0 though
// no difference is claimed, or the reverse. That can happen because the interval is approximate and uncorrected, while
// the test is exact and corrected.
func (c Comparison) Rough() bool {
	if c.Low == nil || c.High == nil {
		return false
	}
	claim := slices.Contains([]Reading{Better, Worse, MoreRefusals, FewerRefusals}, c.Reading)
	excludesZero := *c.Low*100 > 0.5 || *c.High*100 < -0.5
	return claim != excludesZero
}
