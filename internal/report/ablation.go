package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

func tally(t ablate.Tally) string {
	text := fmt.Sprintf("%d/%d", t.Pass, t.Pass+t.Fail)
	if t.Lost > 0 {
		text += fmt.Sprintf(" +%d lost", t.Lost)
	}
	return text
}

// ruleTally shows how often a rule was followed, out of the trials in which it applied, and that share.
func ruleTally(t ablate.Tally) string {
	applied := t.Pass + t.Fail
	if applied == 0 && t.Lost == 0 && t.DidNotApply > 0 {
		return "did not apply"
	}
	if t == (ablate.Tally{}) {
		return "not run"
	}
	if applied == 0 {
		return tally(t)
	}
	return fmt.Sprintf("%s (%s%%)", tally(t), term.Percent(float64(t.Pass)/float64(applied)))
}

// fate says what the patch does with a unit.
func fate(u ablate.Ruling) string {
	if u.Remove {
		return "goes"
	}
	return "stays"
}

// loss describes a cut's worst case: the loss of pass rate that was seen, and the largest loss that is still possible.
func loss(u ablate.Ruling) string {
	if len(u.Losses) == 0 {
		return ""
	}
	return fmt.Sprintf("%s%%, at most %s%%", term.Percent(u.Losses[0].Seen), term.Percent(u.Losses[0].Possible))
}

// evidenceTallies returns a unit's passes with and without it, summed over its evidence. A side with no trials is "".
// If the evidence is one rule grader's, each side has its rate too.
func evidenceTallies(u ablate.Ruling) (with, without string) {
	var withSum, withoutSum ablate.Tally
	for _, e := range u.Evidence {
		withSum = withSum.Plus(e.With)
		withoutSum = withoutSum.Plus(e.Without)
	}
	show := tally
	if len(u.Evidence) == 1 && u.Evidence[0].Rule && withSum.Fail > 0 { // a rule that is often broken can still be kept
		show = ruleTally
	}
	if withSum != (ablate.Tally{}) {
		with = show(withSum)
	}
	if withoutSum != (ablate.Tally{}) {
		without = show(withoutSum)
	}
	return with, without
}

// verdictRows sorts rulings by verdict, reason and size.
// Neighbouring units of a file that are undelivered for the same reason become one ruling, "FILE#*".
func verdictRows(rulings []ablate.Ruling) []ablate.Ruling {
	var units []ablate.Ruling
	for _, u := range rulings {
		if u.Verdict == ablate.Undelivered && len(units) > 0 {
			file, _, _ := strings.Cut(u.ID, "#")
			last := &units[len(units)-1]
			if last.Reason == u.Reason && strings.HasPrefix(last.ID, file+"#") {
				last.ID = file + "#*"
				last.Tokens += u.Tokens
				continue
			}
		}
		units = append(units, u)
	}
	order := []ablate.Verdict{
		ablate.Keep, ablate.Harmful, ablate.Cut, ablate.Ignored, ablate.Undecided, ablate.Untested, ablate.Pinned, ablate.Undelivered,
	}
	slices.SortStableFunc(units, func(a, b ablate.Ruling) int {
		byVerdict := slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
		return cmp.Or(byVerdict, cmp.Compare(a.Reason, b.Reason), b.Tokens-a.Tokens)
	})
	return units
}

func (r *resultPage) verdicts() {
	units := verdictRows(r.Units)
	r.verdictTable(units)
	r.reasons(units)
}

func (r *resultPage) verdictTable(units []ablate.Ruling) {
	styles := map[ablate.Verdict]term.Style{
		ablate.Keep:      term.Green,
		ablate.Harmful:   term.Red,
		ablate.Cut:       term.Bold,
		ablate.Ignored:   term.Yellow,
		ablate.Undecided: term.Yellow,
	}
	var rows [][]term.Cell
	for _, u := range units {
		verdict := string(u.Verdict)
		usuallyRemoved := u.Verdict == ablate.Cut || u.Verdict == ablate.Harmful
		if u.Remove != usuallyRemoved {
			verdict += ", " + fate(u)
		}
		with, without := evidenceTallies(u)
		row := term.Cells(verdict, term.Number(float64(u.Tokens)), with, without, loss(u), u.ID)
		row[0].Style = styles[u.Verdict]
		rows = append(rows, row)
	}
	r.Heading("Verdicts", "with and without count passes in the trials behind the verdict")
	r.Table([]string{"verdict", ">tokens", ">with", ">without", "loss", "unit"}, rows)
}

// reasons prints one line for each group of sorted units that share a verdict and a reason.
func (r *resultPage) reasons(units []ablate.Ruling) {
	r.Heading("Why", "")
	for len(units) > 0 {
		n := 1
		for n < len(units) && units[n].Verdict == units[0].Verdict && units[n].Reason == units[0].Reason {
			n++
		}
		subject := units[0].ID
		if n > 1 {
			subject = term.Count(n, "unit")
		}
		r.Item("", fmt.Sprintf("  %-11s  ", units[0].Verdict), "%s: %s", subject, units[0].Reason)
		units = units[n:]
	}
}

func (r *resultPage) coverage() {
	var rows [][]term.Cell
	for i, c := range slices.Concat(r.Covered, r.SetAside) {
		status := term.Cell{Text: "covered"}
		if c.Pooled {
			status.Text = "covered on the average of the tasks"
		}
		if i >= len(r.Covered) {
			status = term.Cell{Text: "set aside: " + c.Reason, Style: term.Yellow}
		}
		rows = append(rows, append(term.Cells(c.Case, r.agent(c.Harness, c.Model), tally(c.Full), tally(c.Candidate)), status))
	}
	if rows != nil {
		r.Heading("Cases", "")
		r.Table([]string{"case", "harness", ">full set", ">smaller set", ""}, rows)
	}
}

// ruleCoverage prints how each rule grader fared, and the margin that it was held to.
func (r *resultPage) ruleCoverage() {
	var rows [][]term.Cell
	for _, rule := range r.RuleGraders {
		status := term.Cell{Text: "margin " + term.Percent(rule.Margin) + "%"}
		if !rule.Covered {
			status = term.Cell{Text: strings.TrimSuffix("not covered: "+rule.Reason, ": "), Style: term.Yellow}
		} else if rule.Lenient {
			status.Text += ", as its units stay"
		}
		row := term.Cells(rule.Grader, r.agent(rule.Harness, rule.Model), ruleTally(rule.Full), ruleTally(rule.Candidate))
		rows = append(rows, append(row, status))
	}
	if rows != nil {
		r.Heading("Rule graders", "followed, out of the trials where they applied")
		r.Table([]string{"grader", "harness", ">full set", ">smaller set", ""}, rows)
	}
}

// saving prints an ablation's conclusion. Its first line is the headline.
func (r *resultPage) saving() {
	r.savingHeadline()
	if r.Certified {
		if r.LoadDiffers() {
			r.Line(
				"",
				"What is sent with every request, counted as one text, goes from %s to %s (%s%%).",
				term.Number(float64(r.LoadBefore)),
				term.Count(r.LoadAfter, "token"),
				term.Percent(float64(r.LoadAfter-r.LoadBefore)/float64(r.LoadBefore)),
			)
		}
		r.margins()
	}
	if r.TrialsLeft > 0 {
		left := term.Count(r.TrialsLeft, "more trial")
		if r.CostLeft != nil && !r.Rehearsed {
			left += ", or " + term.Dollars(*r.CostLeft)
		}
		r.Line(term.Yellow, "Deciding the rest would take roughly %s.", left)
	}
	r.ignored()
	if r.Focused && r.Saved > 0 {
		r.Line("", "This says nothing of other cases. Apply one cut before you test the next: two units can each cover for the other.")
	}
	r.Line(
		term.Dim,
		"Cut means that the set does without a unit, not that it has no effect. "+
			"A verdict holds for these cases, this harness and this model, and rules also carry policy that no case can see.",
	)
}

func (r *resultPage) savingHeadline() {
	r.Blank()
	share := term.Percent(float64(r.Saved) / float64(max(r.Tokens, 1)))
	saves := fmt.Sprintf("saves about %s of %s (%s%%)", term.Number(float64(r.Saved)), term.Count(r.Tokens, "token"), share)
	if r.Focused && len(r.Units) == 1 {
		saves = "saves about " + term.Count(r.Saved, "token")
	}
	switch {
	case r.Certified:
		r.Line(term.Bold, "Certified: the smaller set %s.", saves)
	case r.Saved > 0:
		r.Line(term.Bold, "Not certified. Removing the harmful units %s.", saves)
	default:
		r.Line(term.Bold, "Nothing is cut (margin %s%%).", term.Percent(r.Margin))
	}
}

// afterAblation names the next step. An unfinished run has none here, since its ending says how to resume it.
func (r *resultPage) afterAblation() {
	switch {
	case r.Diff != "":
		r.Line("", "Next: keepcut prune prints the patch. keepcut report --open shows the trials.")
	case r.Complete:
		r.Line("", "Next: shorten, move or reword what stays (keepcut brief --edit), then test the edit with keepcut certify.")
	}
}

// margins says what a certificate rules out.
func (r *resultPage) margins() {
	whose := "a covered case's"
	if len(r.RuleGraders) > 0 {
		whose = "a covered case's or rule grader's"
	}
	r.Line("", "The margin is %s%%: a set that loses that much of %s pass rate is certified at most 1 time in 20.",
		term.Percent(r.Margin), whose)
	if slices.ContainsFunc(r.Covered, func(c ablate.Coverage) bool { return c.Pooled }) {
		r.Line("", "For tasks, which are the cases with no guards, that holds of their average pass rate.")
	}
	if note := result.LenientNote(r.RuleGraders); note != "" {
		r.Line("", "%s", note)
	}
}

// ignored gives the advice for the units that the agent seldom follows.
func (r *resultPage) ignored() {
	n := 0
	for _, u := range r.Units {
		if u.Verdict == ablate.Ignored {
			n++
		}
	}
	if n > 0 {
		r.Line(term.Yellow, "The agent ignores %s. An ignored unit stays: reword it, or make it a hook.", term.Count(n, "unit"))
	}
}
