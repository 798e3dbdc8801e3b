package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Gate is the pass-or-fail decision of a run that was made with --against or --fail-on.
type Gate struct {
	FailOn string `json:"fail_on,omitempty"`
	// Against is the git ref of the first arm, and Commit is the commit that the ref named.
	Against string `json:"against,omitempty"`
	Commit  string `json:"commit,omitempty"`
	// Failed means that FailOn is set and there are Regressions: the comparisons that read Worse.
	Failed      bool         `json:"failed"`
	Regressions []Comparison `json:"regressions"`
	// Blind means that the run cannot rule out a regression. There are three causes: so few trials have a result that even
	// the worst outcome would not be significant; the run is a retest that shows no regression; or BrokeOff is set.
	Blind bool `json:"blind"`
	// BrokeOff means that no regression was shown, but that attempts which broke off, for example in a crash, may hide
	// one.
	BrokeOff bool `json:"broke_off,omitempty"`
	// Bounds is set if the gate has no Regressions and is not Blind.
	Bounds *Bounds `json:"bounds,omitempty"`
	// Changed lists the units that differ at the ref. Uncovered lists the changed units that no case covers.
	Changed   []string `json:"changed"`
	Uncovered []string `json:"unguarded"`
	Summary   string   `json:"summary"`
}

// NewGate returns the gate of a plan before any trial, or nil if it has none.
func NewGate(p spec.Plan) *Gate {
	if p.FailOn == "" && p.Against == nil {
		return nil
	}
	g := &Gate{FailOn: p.FailOn, Regressions: []Comparison{}, Changed: []string{}, Uncovered: []string{}}
	if a := p.Against; a != nil {
		g.Against = a.Ref
		g.Commit = a.Commit
		g.Changed = append(g.Changed, a.Changed...)
		g.Uncovered = append(g.Uncovered, a.Uncovered...)
	}
	return g
}

// gate answers --against and --fail-on, if the plan has either.
func (b *builder) gate() {
	b.Gate = NewGate(b.plan)
	if b.Gate == nil {
		return
	}
	b.findRegressions()
	if !b.Gate.Blind && len(b.Gate.Regressions) == 0 {
		b.Gate.Bounds = b.bounds()
		b.Gate.Summary += " " + b.describeBounds(b.Gate.Bounds)
	}
}

// findRegressions looks for a regression in either family of comparisons. Each family has a two-sided test at 5%, and
// so a 2.5% chance of a false regression. Together they give a false regression in at most 5% of runs.
func (b *builder) findRegressions() {
	g := b.Gate
	var names []string
	for _, c := range slices.Concat(b.Comparisons, b.Overall, b.RuleComparisons()) {
		// With a single case, the overall comparison repeats the comparison on that case.
		duplicate := c.Case == "" && c.Grader == "" && c.Cases == 1 && slices.ContainsFunc(g.Regressions, func(r Comparison) bool {
			return r.Arm == c.Arm && r.Harness == c.Harness && r.Model == c.Model
		})
		if c.Reading == Worse && !duplicate {
			g.Regressions = append(g.Regressions, c)
			names = append(names, b.describeRegression(c))
		}
	}
	regressed := len(names) > 0
	tooFewResults := !canShow(b.Comparisons) && !canShow(b.Overall)
	g.Failed = g.FailOn != "" && regressed
	g.Blind = tooFewResults || (b.plan.Retest != "" && !regressed)
	baseline := b.plan.Arms[0].Name
	switch {
	case len(names) > 5:
		g.Summary = fmt.Sprintf("Regression against %s: %s; and %d more.", baseline, strings.Join(names[:5], "; "), len(names)-5)
	case regressed:
		g.Summary = fmt.Sprintf("Regression against %s: %s.", baseline, strings.Join(names, "; "))
	case b.plan.Retest != "":
		g.Summary = fmt.Sprintf(
			"This retests only what did not pass in %s, so it cannot rule out a regression against %s.",
			b.plan.Retest,
			baseline,
		)
	case g.Blind:
		g.Summary = fmt.Sprintf("Too few trials have a result to show a regression against %s.", baseline)
	default:
		g.Summary = fmt.Sprintf("No regression against %s was shown.", baseline)
	}
}

// subject names a comparison's case, with the arm and the agent if the run has several.
func (b *builder) subject(c Comparison) string {
	name := c.Case
	if c.Grader != "" {
		name = "the rule " + c.Grader
	} else if name == "" {
		name = "all cases together"
	}
	if len(b.plan.Arms) > 2 {
		name += " in " + c.Arm
	}
	if len(b.Agents) > 1 {
		name += " on " + strings.TrimSpace(c.Harness+" "+c.Model)
	}
	return name
}

// describeRegression returns a comparison's subject and the size of its difference.
func (b *builder) describeRegression(c Comparison) string {
	name := b.subject(c)
	if c.Rough() {
		return fmt.Sprintf("%s, %.0f points", name, *c.Diff*100)
	}
	return fmt.Sprintf("%s, %.0f points (%.0f to %.0f)", name, *c.Diff*100, *c.Low*100, *c.High*100)
}

// canShow reports whether any comparison of a family is large enough that its most extreme result would be significant
// after the correction.
func canShow(family []Comparison) bool {
	family = slices.DeleteFunc(slices.Clone(family), func(c Comparison) bool { return c.tables == nil })
	return slices.ContainsFunc(family, func(c Comparison) bool {
		return stats.Significant(stats.Exact(stats.Extreme(c.tables...)...) * float64(len(family)))
	})
}

// CheckGate returns an error if a plan has --fail-on but could not fail, whatever its results.
func CheckGate(p spec.Plan) error {
	canFail := func(runs int) bool {
		b := &builder{plan: p, cells: map[spec.Cell]*tally{}, Document: &Document{}}
		for _, row := range p.Rows {
			b.agent(row.Harness, row.Model)
			for _, arm := range p.ArmsOf(row) {
				b.tally(row.Cell(arm.Name)).Pass = max(runs, row.Runs)
			}
		}
		b.listComparisons()
		return canShow(b.Comparisons) || canShow(b.Overall)
	}
	if p.FailOn != "" && p.Retest != "" { // a case that regressed from all passes would be run in one arm only
		return fmt.Errorf(
			"--fail-on %s: --failed leaves out the cells that passed, and so the clearest regressions; give one of the two",
			p.FailOn,
		)
	}
	if p.FailOn == "" || canFail(0) {
		return nil
	}
	const enough = 20 // all against none in 20 runs has p = 1.5e-11
	for runs := 2; runs <= enough; runs++ {
		if canFail(runs) {
			return fmt.Errorf(
				"--fail-on %s: this plan is too small ever to fail, even if every trial did; give --runs %d at least, or more cases",
				p.FailOn,
				runs,
			)
		}
	}
	return fmt.Errorf("--fail-on %s: this plan compares nothing, so it could never fail; add --against REF, or give two arms", p.FailOn)
}
