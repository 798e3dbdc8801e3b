package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

// Ignored is the kind of finding for a rule that is shown to be followed less than one time in five.
const Ignored = "ignored"

// ignoredBelow is the share that the whole interval of an ignored rule lies below.
const ignoredBelow = 0.2

// leastShift is the smallest difference between the shares with and without a unit that is worth an action.
const leastShift = 0.1

// A ranked is an action with its importance among those of its kind.
type ranked struct {
	Action
	weight float64
}

// whileSent returns a grader's rate over the conversations that are not known to have lacked its unit.
func (g Grader) whileSent() Rate {
	return rateOf(stats.Count{K: g.Followed - g.Without.Followed, N: g.Applied - g.Without.Applied})
}

// ignoredFinding returns the finding for a grader whose rule is ignored. The result is false for any other grader.
func ignoredFinding(g Grader) (Finding, bool) {
	rate := g.whileSent()
	return Finding{
		Kind:   Ignored,
		Detail: fmt.Sprintf("%s: followed in %s", g.Name, fraction(rate)),
		Next:   "reword the rule, make it a hook, or delete it",
	}, rate.High < ignoredBelow
}

// shifts returns an action for each grader whose rates with and without its unit differ by more than chance explains.
// isSent says, for each grader, whether today's instructions have what it guards.
func shifts(graders []Grader, isSent []bool) []ranked {
	var compared []int
	var pValues []float64
	for i, g := range graders {
		if g.With.Applied > 0 && g.Without.Applied > 0 {
			compared = append(compared, i)
			pValues = append(pValues, stats.Exact(stats.Table{A: g.With.count(), B: g.Without.count()}))
		}
	}
	var actions []ranked
	for place, p := range stats.Holm(pValues) {
		g := graders[compared[place]]
		shift := g.With.Share() - g.Without.Share()
		_, isIgnored := ignoredFinding(g)
		if stats.Significant(p) && math.Abs(shift) >= leastShift && !isIgnored {
			actions = append(actions, ranked{shiftAction(g, isSent[compared[place]]), math.Abs(shift)})
		}
	}
	return actions
}

func shiftAction(g Grader, isSent bool) Action {
	a := Action{
		Kind:   Rose,
		Unit:   g.Guards[0],
		Grader: g.Name,
		Detail: fmt.Sprintf("%s: followed in %s without the rule, and %s with it", g.Name, fraction(g.Without), fraction(g.With)),
	}
	show := "keepcut audit --show " + shell.Quote(g.Name)
	switch {
	case g.With.Share() < g.Without.Share():
		a.Kind = Fell
		a.Next = "see what broke it: " + show
	case !isSent:
		a.Kind = Missed
		a.Next = "consider restoring the rule"
	case g.With.Followed == g.With.Applied:
		a.Next = "keep it"
	default:
		a.Next = "keep it; for the misses, " + show
	}
	return a
}

// fraction writes a rate as in "6/150 (4%)".
func fraction(r Rate) string {
	return fmt.Sprintf("%d/%d (%s%%)", r.Followed, r.Applied, term.Percent(r.Share()))
}

// order puts the most important actions first. The leading places go to the best of each kind, so that many findings
// of one kind do not push the other kinds off the first screen.
func order(actions []ranked) []Action {
	slices.SortStableFunc(actions, func(a, b ranked) int { return cmp.Compare(b.weight, a.weight) })
	kinds := []string{
		Missed, Ignored, string(findings.Duplicate), string(findings.Gone), string(findings.Scope), string(findings.Unused), Rose, Fell,
	}
	ordered := []Action{}
	for len(actions) > 0 {
		for _, kind := range kinds {
			if i := slices.IndexFunc(actions, func(a ranked) bool { return a.Kind == kind }); i >= 0 {
				ordered = append(ordered, actions[i].Action)
				actions = slices.Delete(actions, i, i+1)
			}
		}
	}
	return ordered
}

// Faults counts the findings that fail --strict: those that do not depend on whose logs were read.
func (d *Document) Faults() int {
	n := 0
	for _, u := range d.Units {
		for _, f := range u.Findings {
			if f.Kind == string(findings.Duplicate) || f.Kind == string(findings.Gone) {
				n++
			}
		}
	}
	return n
}
