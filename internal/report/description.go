package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// heading starts a section of a pull request's description. The title is not escaped, so it must be a constant.
func (m markdown) heading(title string) { m.WriteString("### " + title + "\n\n") }

// paragraphList writes a list, and the blank line that ends it.
func (m markdown) paragraphList(limit int, noun string, items []string) {
	m.list(limit, noun, items)
	if !strings.HasSuffix(m.String(), "\n\n") {
		m.WriteString("\n")
	}
}

// savings says how the tokens in every request change, and what that is worth at each model's list price.
func (m markdown) savings(before, after int) {
	if before == after {
		return
	}
	change := fmt.Sprintf("Instructions in every request go from about %s to %s", term.Number(float64(before)), term.Count(after, "token"))
	if before > 0 {
		change += fmt.Sprintf(" (%s%%)", term.Signed(term.Percent)(float64(after-before)/float64(before)))
	}
	lines := []string{change + "."}
	for _, agent := range m.doc.Agents {
		names := slices.Concat(agent.Answered, []string{agent.Model})
		if tariff := price.Find(nil, agent.Harness, names...); tariff.Source == price.Listed {
			lines = append(lines, worth(before-after, cmp.Or(names...), tariff))
		}
	}
	if len(lines) == 1 {
		lines = append(lines, "No dollars are given, since the model has no known list price.")
	}
	m.heading("Tokens and dollars")
	m.paragraphList(2000, "model", lists.Distinct(lines))
}

// worth prices the tokens that each request saves. A negative saving is a cost.
func worth(saved int, model string, tariff price.Tariff) string {
	const requests = 1000
	verb := "saves"
	if saved < 0 {
		verb = "adds"
	}
	tokens := max(saved, -saved) * requests
	cached := tariff.Of(trace.Usage{CacheRead: tokens}, requests)
	uncached := tariff.Of(trace.Usage{Input: tokens}, requests)
	return fmt.Sprintf("On %s, at %s, that %s about %s in 1,000 requests that read them from the cache, or %s without a cache.",
		model, tariff, verb, term.Dollars(cached), term.Dollars(uncached))
}

// notTested writes the section on what a result does not cover. gaps are the result's own.
func (m markdown) notTested(gaps []string) {
	var agents []string
	for _, agent := range m.doc.Agents {
		models := strings.Join(lists.FirstNonEmpty(agent.Answered, []string{agent.Model}), " or ")
		agents = append(agents, strings.TrimSuffix(agent.Harness+" with "+models, " with "))
	}
	others := "Other kinds of task, and policy that no case or grader can see."
	if len(agents) > 0 {
		others = fmt.Sprintf("Any agent but %s; other kinds of task; and policy that no case or grader can see.", strings.Join(agents, ", "))
	}
	if m.doc.HooksOff {
		gaps = append(gaps, "The repository's own hooks, which were off in every trial.")
	}
	m.heading("Not tested")
	m.paragraphList(5000, "item", append(gaps, others))
}

// testOf names the case or the grader behind some evidence. claim is the case's, or "".
func (m markdown) testOf(e ablate.Evidence, claim string) string {
	test := "the case " + e.Case
	switch {
	case e.Rule:
		test = "the rule grader " + e.Grader
	case e.Grader != "":
		test = "the grader " + e.Grader + " of " + test
	case e.Case == "":
		test = "the tasks together"
	}
	if agent := m.agent(e.Harness, e.Model); agent != "" {
		test += " on " + agent
	}
	if claim != "" && !e.Rule {
		test += ": " + claim
	}
	return test
}

// ablation describes an ablation: the verdicts with their tests, the saving, and what has no verdict.
func (m markdown) ablation() {
	d := m.doc
	var rows [][]string
	for _, verdict := range []ablate.Verdict{ablate.Harmful, ablate.Keep, ablate.Cut, ablate.Ignored, ablate.Untested, ablate.Undecided} {
		for _, u := range d.Units {
			if u.Verdict == verdict && (u.Remove || verdict != ablate.Untested) {
				rows = append(rows, m.verdictRow(u))
			}
		}
	}
	if rows != nil {
		m.heading("Verdicts")
	}
	m.table(12_000, []string{"verdict", "unit", ">tokens", "in the patch", "tested by", ">with", ">without", "why"}, rows)
	if d.Saved > 0 {
		m.savings(d.LoadBefore, d.LoadAfter)
	}
	m.notTested(m.ablationGaps())
	m.heading("The run")
	m.about(m.lines((*resultPage).saving)[1:]...) // the first line is the headline
	m.detail("All verdicts, with their evidence", (*resultPage).verdicts)
	m.detail("Cases", (*resultPage).coverage)
	m.detail("Rule graders", (*resultPage).ruleCoverage)
	m.problems("Trials without a result")
	if d.Diff != "" {
		m.fold("The patch", func() { m.fenced(commentBytes, "diff", d.Diff, "keepcut prune") })
	}
}

func (m markdown) verdictRow(u ablate.Ruling) []string {
	var tests []string
	for _, e := range u.Evidence {
		tests = append(tests, m.testOf(e, m.doc.Claims[e.Case]))
	}
	with, without := evidenceTallies(u)
	testedBy := strings.Join(lists.Distinct(tests), "; ")
	return []string{string(u.Verdict), u.ID, term.Number(float64(u.Tokens)), fate(u), testedBy, with, without, u.Reason}
}

// ablationGaps lists the cases and rule graders that the verdicts do not cover, and the units that stay without a test.
func (m markdown) ablationGaps() []string {
	d := m.doc
	var gaps []string
	for _, c := range d.SetAside {
		gaps = append(gaps, fmt.Sprintf("The case %s was set aside: %s", c.Case, c.Reason))
	}
	for _, rule := range d.RuleGraders {
		if !rule.Covered {
			gaps = append(gaps, strings.TrimSuffix(fmt.Sprintf("The rule grader %s is not covered: %s", rule.Grader, rule.Reason), ": "))
		}
	}
	for _, verdict := range []ablate.Verdict{ablate.Untested, ablate.Pinned, ablate.Undelivered} {
		var ids []string
		for _, u := range d.Units {
			if u.Verdict == verdict && !u.Remove {
				ids = append(ids, u.ID)
			}
		}
		if len(ids) > 0 {
			gaps = append(gaps, fmt.Sprintf("%s, %s and left in place: %s", term.Count(len(ids), "unit"), verdict, strings.Join(ids, ", ")))
		}
	}
	return lists.Distinct(gaps)
}

// certificateAnswer returns a certificate's headline.
func (m markdown) certificateAnswer() string {
	c := m.doc.Certificate
	label := "Verdict"
	if m.doc.Rehearsed {
		label = "Rehearsed verdict"
	}
	return fmt.Sprintf("%s against %s (%.8s): %s. %s", label, c.Ref, c.Commit, c.Verdict, c.Summary)
}

// certificate describes an edit: what changed, the saving, the verdict of each check, and what nothing vouches for.
func (m markdown) certificate() {
	c := m.doc.Certificate
	var changes [][]string
	var gaps []string
	for _, change := range c.Changes {
		changes = append(changes, changeRow(change))
		if change.Untested != "" {
			gaps = append(gaps, change.ID+": "+change.Untested)
		}
	}
	if changes != nil {
		m.heading("What changed")
	}
	m.table(14_000, []string{"unit", "change", ">tokens before", ">tokens after", "guarded by"}, changes)
	m.savings(c.TokensBefore, c.TokensAfter)

	// A long table loses its last rows, so the checks that decide the verdict come first.
	var checks [][]string
	for _, verdict := range []ablate.EditVerdict{ablate.EditWorse, ablate.EditUndecided, ablate.EditBetter, ablate.EditCertified} {
		for _, check := range c.Checks {
			if check.Verdict == verdict {
				checks = append(checks, m.checkRow(check))
			}
		}
	}
	if checks != nil {
		m.heading("Evidence")
		m.WriteString("Before and after count the trials that passed, or that followed the rule where it applied. " +
			"An edit that loses the margin, a share of the rate before, is certified at most 1 time in 20.\n\n")
	}
	m.table(14_000, []string{"verdict", "tested by", ">before", ">after", ">margin", "why"}, checks)
	m.notTested(gaps)
	m.heading("The run")
	m.about()
	m.problems("Trials without a result")
}

func changeRow(change ablate.Change) []string {
	what := strings.Join(ChangeFacts(change), "; ")
	guards := strings.Join(slices.Concat(change.Cases, change.Rules), ", ")
	before := term.Number(float64(change.TokensBefore))
	after := term.Number(float64(change.TokensAfter))
	return []string{change.ID, what, before, after, cmp.Or(guards, "nothing")}
}

func (m markdown) checkRow(check ablate.Check) []string {
	test := m.testOf(check.Evidence, check.Claim)
	margin := term.Percent(check.Margin) + "%"
	why := check.Reason
	if check.Loss != nil && check.Verdict == ablate.EditCertified {
		why = fmt.Sprintf("loses at most %s%% of its rate", term.Percent(check.Loss.Possible)) // the reason would repeat the counts
	}
	return []string{string(check.Verdict), test, ruleTally(check.With), ruleTally(check.Without), margin, why}
}
