package result

import (
	"fmt"
	"math"
	"slices"
	"strings"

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
// cases are one family for Holm's correction, and the comparisons over all cases are another.
func (b *builder) compare() {
	b.listComparisons()
	testFamily(b.Comparisons)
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

// Power returns a warning if a plan has too few runs to show a difference, and otherwise "".
func Power(p spec.Plan) string {
	comparisons := 0
	runs := 0
	for _, row := range p.Rows {
		comparisons += len(p.Compared(row))
		runs = max(runs, row.Runs)
	}
	allAgainstNone := stats.Table{A: stats.Count{K: 1, N: 1}, B: stats.Count{N: 1}}
	needed := stats.RunsNeeded(max(comparisons, 1), allAgainstNone)
	const smokeTest = "One run is a smoke test: it shows that things work, not how often."
	switch {
	case runs == 1 && comparisons == 0:
		return smokeTest
	case runs == 1:
		return fmt.Sprintf("%s A difference on one case takes --runs %d at least.", smokeTest, needed)
	case comparisons > 0 && runs < needed:
		return fmt.Sprintf("%d runs cannot show a difference on any one case, not even all against none: "+
			"that takes --runs %d at least. Over all cases together, fewer can do.", runs, needed)
	}
	return ""
}

func (b *builder) notef(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func (b *builder) notes() {
	if b.plan.Retest != "" {
		b.notef("This retests only what did not pass in %s. Passing a retest is weaker evidence than a full run: "+
			"a cell can pass by chance on a second try, and the others were not run again.", b.plan.Retest)
	}
	power := Power(b.plan)
	if power != "" && b.Trials >= b.Planned {
		b.notef("%s", power)
	}
	if slices.ContainsFunc(b.Comparisons, func(c Comparison) bool { return c.Reading == NotShown }) {
		b.notef("%q does not mean that there is none: the interval says how large one could still be.", NotShown)
	}
	if b.Trials < b.Planned {
		b.notef("Only %d of the %d planned trials ran. Where a number of runs is given, it counts finished ones.", b.Trials, b.Planned)
	}
	b.caveats()
}

// caveats notes what could undermine any kind of run.
func (b *builder) caveats() {
	if b.Converted {
		b.notef("This is another tool's file, with its grades. That tool did not interleave the arms, " +
			"and recorded neither the model that answered nor the CLI's version.")
	}
	if b.errors > 0 {
		b.notef("Errors count as neither passes nor failures. This run has %d.", b.errors)
	}
	if b.uneven() {
		b.notef("Errors or softs fell unevenly on the arms, so the rates may not be comparable.")
	}
	for _, a := range b.Agents {
		if len(a.Answered) > 1 {
			b.notef("More than one model answered on %s: %s.", a.Harness, strings.Join(a.Answered, ", "))
		}
		if len(a.Answered) == 1 && !b.Rehearsed && !namesModel(a.Model, a.Answered[0]) {
			b.notef("%s was asked for on %s, and %s answered.", a.Model, a.Harness, a.Answered[0])
		}
		if len(a.Versions) > 1 {
			b.notef("%s changed version during the run: %s.", a.Harness, strings.Join(a.Versions, ", "))
		}
	}
}

// namesModel reports whether asked names the model that answered: as an alias, as an undated id, or with a provider's
// prefix.
func namesModel(asked, answered string) bool {
	asked, _, _ = strings.Cut(asked, "[") // a context size
	return strings.Contains(answered, asked) || strings.Contains(asked, "/"+answered) || strings.Contains(asked, "."+answered)
}

// uneven reports whether some arm lost more or fewer trials than the first, beyond chance.
func (b *builder) uneven() bool {
	lost := map[string]stats.Count{}
	for _, c := range b.Cells {
		count := lost[c.Arm]
		count.K += c.Error + c.Soft
		count.N += c.Error + c.Soft + c.Pass + c.Fail
		lost[c.Arm] = count
	}
	return slices.ContainsFunc(b.plan.Arms, func(a spec.PlannedArm) bool {
		return stats.Significant(stats.Exact(stats.Table{A: lost[a.Name], B: lost[b.plan.Arms[0].Name]}))
	})
}
