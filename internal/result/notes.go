package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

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
