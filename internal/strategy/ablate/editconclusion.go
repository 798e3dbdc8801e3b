package ablate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// editStatus returns one short line on the checks of an edit.
func (s *Search) editStatus() string {
	proved := 0
	for _, k := range s.edit.checks {
		if k.proved() {
			proved++
		}
	}
	return fmt.Sprintf("certifying, %d of %s done", proved, count(len(s.edit.checks), "check"))
}

// editConclusion returns what is known of the edit.
func (s *Search) editConclusion() *EditConclusion {
	c := &EditConclusion{Finished: s.finished, Checks: []Check{}, Untested: []string{}}
	c.Changes = append([]Change{}, s.problem.Edit.Changes...)
	for _, need := range s.problem.Edit.Needs {
		change := &c.Changes[need.Change]
		change.Untested = cmp.Or(change.Untested, s.unmet(need))
	}
	for _, change := range c.Changes {
		if change.Untested != "" {
			c.Untested = append(c.Untested, change.ID)
		}
	}
	for _, k := range s.edit.checks {
		if len(k.cases) > 0 {
			c.Checks = append(c.Checks, k.verdict())
		}
	}
	c.decide()
	return c
}

// decide sets the verdict and its summary.
func (c *EditConclusion) decide() {
	first := func(v EditVerdict) int {
		return slices.IndexFunc(c.Checks, func(k Check) bool { return k.Verdict == v })
	}
	about := func(i int) string { return c.Checks[i].Subject() + ": " + c.Checks[i].Reason + "." }
	givenUp := slices.IndexFunc(c.Checks, func(k Check) bool { return k.Verdict == EditUndecided && k.Reason != stillOpen })
	c.Verdict = EditUndecided
	switch {
	case first(EditWorse) >= 0:
		c.Verdict = EditWorse
		c.Summary = about(first(EditWorse))
	case givenUp >= 0:
		c.Summary = about(givenUp)
	case !c.Finished || first(EditUndecided) >= 0:
		c.Summary = "The run ended before the trials had settled it."
	case len(c.Untested) > 0:
		c.Summary = fmt.Sprintf("Nothing tests %d of %s.", len(c.Untested), count(len(c.Changes), "changed unit"))
	case first(EditBetter) >= 0:
		c.Verdict = EditBetter
		c.Summary = about(first(EditBetter)) + " Every other check keeps its rate, within its margin."
	default:
		c.Verdict = EditCertified
		c.Summary = c.whyCertified()
	}
}

func (c *EditConclusion) whyCertified() string {
	switch {
	case len(c.Changes) == 0:
		return "The text of the instructions is the same, so no trial is needed."
	case len(c.Checks) == 0:
		return "The edit removes only exact duplicates, so no trial is needed."
	}
	return "Every case and rule grader that guards the edit keeps its rate, within its margin."
}

// Subject names what the check compares, to start a sentence.
func (k Check) Subject() string {
	switch {
	case k.Rule:
		return "The rule grader " + k.Grader
	case k.Grader != "":
		return "The grader " + k.Grader + " of the case " + k.Case
	case k.Case != "":
		return "The case " + k.Case
	}
	return "The tasks' average"
}

// stillOpen is the reason of a check that more trials may settle.
const stillOpen = "it needs more trials"

func (k *editCheck) verdict() Check {
	check := Check{Evidence: k.cases[0].evidence(k.name, k.before, k.after), Verdict: EditUndecided}
	check.Margin = math.Round(1e6*(1-k.meter.rho)) / 1e6
	check.Rule = k.kind == ruleCheck
	if len(k.cases) > 1 {
		check.Case = ""
	}
	counts := fmt.Sprintf("%d of %d after the edit, against %d of %d before", k.after.Pass, k.after.graded(), k.before.Pass, k.before.graded())
	switch {
	case k.isWorse:
		check.Verdict = EditWorse
		check.Reason = "passed less often, " + counts
	case k.isDearer:
		check.Verdict = EditWorse
		check.Dearer = k.cost.evidence(k.agent).Dearer
		more := 100 * (check.Dearer.Without/check.Dearer.With - 1)
		check.Reason = fmt.Sprintf("trials cost about %.0f%% more after the edit, over %s", more, count(check.Dearer.Pairs, "pair"))
	case k.givenUp != "", !k.proved():
		check.Reason = cmp.Or(k.givenUp, stillOpen)
	default:
		check.Verdict = EditCertified
		check.Reason = "kept its rate, " + counts
		if k.isBetter {
			check.Verdict = EditBetter
			check.Reason = "passed more often, " + counts
		}
		loss := k.meter.certificate.loss(k.before.Tally, stats.Alpha)
		loss.Case = check.Case
		loss.Harness = check.Harness
		loss.Model = check.Model
		loss.Grader = check.Grader
		loss.Rule = check.Rule
		check.Loss = &loss
	}
	return check
}

// unmet says why no guard vouches for some changed text, or returns "" if one does on every model of the harness.
func (s *Search) unmet(need Need) string {
	agents := slices.DeleteFunc(byAgent(s.tracks), func(cases []*track) bool { return cases[0].Harness != need.Harness })
	if len(agents) == 0 {
		return s.unmetOn(need, nil)
	}
	for _, cases := range agents {
		why := s.unmetOn(need, cases)
		if why != "" {
			return why
		}
	}
	return ""
}

// unmetOn is unmet for the cases of one harness and model.
func (s *Search) unmetOn(need Need, cases []*track) string {
	why := "no case that guards it is in this run"
	var testing []*track
	for _, c := range cases {
		switch {
		case !slices.Contains(need.Cases, c.Case.Case):
		case c.Idle:
			why = fmt.Sprintf("an idle agent may pass the case %s", c.Case.Case)
		default:
			testing = append(testing, c)
		}
	}
	for _, rule := range s.problem.Rules {
		if !slices.Contains(need.Rules, rule.Name) {
			continue
		}
		i := slices.IndexFunc(s.edit.checks, func(k *editCheck) bool {
			return k.kind == ruleCheck && k.name == rule.Name && slices.Contains(cases, k.agent)
		})
		switch {
		case rule.LacksExamples:
			why = fmt.Sprintf("the rule grader %s lacks an example of each kind, or gets one wrong", rule.Name)
		case i < 0:
			why = fmt.Sprintf("the rule grader %s has no task that an idle agent fails", rule.Name)
		case len(s.edit.checks[i].cases) == 0:
			why = fmt.Sprintf("the rule grader %s never applied", rule.Name)
		default:
			testing = addCases(testing, s.edit.checks[i].cases)
		}
	}
	if len(testing) == 0 {
		return why
	}
	loaded := func(c *track) bool { return s.edit.reached[sighting{c, need.Path, need.After}] }
	if need.Path != "" && s.issued > len(s.awaiting) && !slices.ContainsFunc(testing, loaded) {
		return "it loads on demand, and no trial that tests it was seen to load it"
	}
	return ""
}
