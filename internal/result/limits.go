package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// noteLimits says how many of each arm's trials failed by running out of time or turns, if any did.
func (b *builder) noteLimits() {
	var cases []string
	trials := 0
	for cell, t := range b.cells {
		if t.endings.limited() > 0 {
			cases = insertSorted(cases, cell.Case)
			trials += t.endings.limited()
		}
	}
	if trials == 0 {
		return
	}
	const mostNamed = 5
	if len(cases) > mostNamed {
		cases = append(cases[:mostNamed], fmt.Sprintf("and %d more", len(cases)-mostNamed))
	}
	b.notef("Time or turn limits decided %s (in %s): %s. Such a trial does not pass, whatever its graders found; "+
		"--timeout and a case's max_turns set the limits.",
		counted(trials, "trial", "trials"), strings.Join(cases, ", "), b.eachArm(describeLimits))
}

func describeLimits(c EndingCounts) string {
	switch {
	case c.limited() == 0:
		return fmt.Sprintf("none of %d", c.Trials)
	case c.OutOfTurns == 0:
		return fmt.Sprintf("%d of %d ran out of time", c.OutOfTime, c.Trials)
	case c.OutOfTime == 0:
		return fmt.Sprintf("%d of %d ran out of turns", c.OutOfTurns, c.Trials)
	}
	return fmt.Sprintf("%d of %d ran out of time and %d out of turns", c.OutOfTime, c.Trials, c.OutOfTurns)
}

// markLimits sets DecidedByLimits on each claimed difference that disappears when the trials that reached a limit are
// left out.
func (b *builder) markLimits() {
	if !slices.ContainsFunc(b.Endings, func(e Endings) bool { return e.limited() > 0 }) {
		return
	}
	withinLimits := func(t *tally) stats.Count {
		return stats.Count{K: t.Pass, N: t.Pass + t.Fail - t.endings.limited()}
	}
	for _, family := range [][]Comparison{b.Comparisons, b.Overall} {
		for i, without := range b.recount(family, withinLimits) {
			c := &family[i]
			claim := c.Reading == Better || c.Reading == Worse
			c.DecidedByLimits = claim && without.Reading != c.Reading
		}
	}
}
