package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/ablate/simulate"
)

// A Search is what an Offer for ablate adds.
type Search struct {
	Problem  ablate.Problem
	Forecast simulate.Forecast
	// Suggest is the unit to ask about if the caps cannot cover the search, or "".
	Suggest string
}

// SearchPlan prints an offer for ablate.
func SearchPlan(w io.Writer, t term.Terminal, o Offer, s Search) error {
	p := &planPage{term.Page{Terminal: t}, o}
	if o.Cases {
		p.cases()
		p.Blank()
	}
	subject := term.Count(len(s.Problem.Units), "unit")
	if s.Problem.Focused && len(s.Problem.Units) == 1 {
		subject = s.Problem.Units[0].ID
	}
	p.Line(term.Bold, "Plan: a verdict for %s, on %s", subject, term.Count(len(o.Plan.Cases), "case"))
	p.harnesses()
	p.units(s.Problem)
	p.margins(s.Problem)
	p.facts()
	f := s.Forecast
	p.fact("trials", "likely %s (%s to %s), from simulation", term.Number(float64(f.Median)), term.Number(float64(f.Low)), term.Number(float64(f.High)))
	p.cost(f.Low, f.Median, f.High)
	p.reach(s)
	return p.Flush(w)
}

func (p *planPage) margins(problem ablate.Problem) {
	p.fact("margin", "a set is certified if every covered case keeps over %s%% of its pass rate", term.Percent(1-problem.Margin))
	// Each harness and model has a copy of a case.
	own := map[float64]map[[2]string]bool{}
	for _, c := range problem.Cases {
		for _, g := range c.Graders {
			if g.Margin == 0 || g.Margin == problem.Margin {
				continue
			}
			if own[g.Margin] == nil {
				own[g.Margin] = map[[2]string]bool{}
			}
			own[g.Margin][[2]string{c.Case, g.Name}] = true
		}
	}
	for _, margin := range slices.Sorted(maps.Keys(own)) {
		p.fact("", "%s must keep over %s%%, as a prohibition or by a margin of its own", term.Count(len(own[margin]), "grader"), term.Percent(1-margin))
	}
}

func (p *planPage) units(problem ablate.Problem) {
	var pinned, undelivered, unrun, named, unnamed, tokens int
	for i, u := range problem.Units {
		switch {
		case u.Undelivered != "":
			undelivered++
			continue
		case u.Pinned:
			pinned++
		case u.UnrunCover != "":
			unrun++
		case slices.ContainsFunc(problem.Cases, func(c ablate.Case) bool { return !c.Idle && slices.Contains(c.Names, i) }):
			named++
		default:
			unnamed++
		}
		tokens += u.Tokens
	}
	fate := " that no case tests by name, which must stay"
	if problem.CutUntested {
		fate = " that no guard names, which may be cut all the same"
	}
	var parts []string
	for _, part := range []struct {
		n    int
		what string
	}{
		{named, " named by a guard"},
		{pinned, " pinned"},
		{undelivered, " undelivered"},
		{unrun, " that must stay, since a guarding case is left out"},
		{unnamed, fate},
	} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprint(part.n, part.what))
		}
	}
	p.fact("units", "about %s: %s", term.Count(tokens, "token"), strings.Join(parts, ", "))
}

// reach says what the caps can and cannot decide.
func (p *planPage) reach(s Search) {
	f := s.Forecast
	affordable := p.affordable()
	if affordable < 0 || len(f.Samples) == 0 {
		return
	}
	within := len(slices.DeleteFunc(slices.Clone(f.Samples), func(n int) bool { return n > affordable }))
	text := fmt.Sprintf("That allows about %s, enough to finish in %d of %d simulations.", term.Count(affordable, "trial"), within, len(f.Samples))
	if p.Price.Assumed && p.MaxTrials == 0 {
		text = "If trials cost as quoted, t" + text[1:]
	}
	if affordable >= f.Median {
		p.fact("", "%s", text)
		return
	}
	if affordable < f.Least {
		text += fmt.Sprintf(" It cannot cut anything, which takes at least %s.", term.Count(f.Least, "trial"))
	}
	if f.FirstVerdict > affordable {
		text += fmt.Sprintf(" Even a first keep typically takes %d.", f.FirstVerdict)
	} else if f.FirstVerdict > 0 {
		text += fmt.Sprintf(" It may find units to keep: the first typically takes %d.", f.FirstVerdict)
	}
	p.Item(term.Yellow, strings.Repeat(" ", 12), "%s At a cap, the rest stays undecided.", text)
	switch {
	case s.Problem.Focused:
	case s.Suggest != "":
		p.fact("instead", "One unit takes about a dozen trials a case: keepcut ablate --unit %s", shell.Quote(s.Suggest))
	default:
		p.fact("instead", "Name a unit in a case's guards; keepcut ablate --unit ID then takes about a dozen trials.")
	}
}

func tally(t ablate.Tally) string {
	text := fmt.Sprintf("%d/%d", t.Pass, t.Pass+t.Fail)
	if t.Lost > 0 {
		text += fmt.Sprintf(" +%d lost", t.Lost)
	}
	return text
}

func fate(u ablate.Ruling) string {
	if u.Remove {
		return "goes"
	}
	return "stays"
}

// loss gives the largest loss of pass rate that a cut may cause, with the loss that was seen there.
func loss(u ablate.Ruling) string {
	if len(u.Losses) == 0 {
		return ""
	}
	return fmt.Sprintf("%s%%, at most %s%%", term.Percent(u.Losses[0].Seen), term.Percent(u.Losses[0].Possible))
}

func (r *resultPage) verdicts() {
	order := []ablate.Verdict{ablate.Keep, ablate.Harmful, ablate.Cut, ablate.Undecided, ablate.Untested, ablate.Pinned, ablate.Undelivered}
	styles := map[ablate.Verdict]term.Style{ablate.Keep: term.Green, ablate.Harmful: term.Red, ablate.Cut: term.Bold, ablate.Undecided: term.Yellow}
	var units []ablate.Ruling
	for _, u := range r.Units {
		// What never arrives gets no verdict of its own, so a row for the file will do.
		if file, _, _ := strings.Cut(u.ID, "#"); u.Verdict == ablate.Undelivered && len(units) > 0 {
			if last := &units[len(units)-1]; last.Reason == u.Reason && strings.HasPrefix(last.ID, file+"#") {
				last.ID = file + "#*"
				last.Tokens = last.Tokens + u.Tokens
				continue
			}
		}
		units = append(units, u)
	}
	slices.SortStableFunc(units, func(a, b ablate.Ruling) int {
		return cmp.Or(slices.Index(order, a.Verdict)-slices.Index(order, b.Verdict), cmp.Compare(a.Reason, b.Reason), b.Tokens-a.Tokens)
	})
	var rows [][]term.Cell
	for _, u := range units {
		var with, without ablate.Tally
		for _, e := range u.Evidence {
			with = with.Plus(e.With)
			without = without.Plus(e.Without)
		}
		row := append([]term.Cell{{Text: string(u.Verdict), Style: styles[u.Verdict]}}, term.Cells(term.Number(float64(u.Tokens)), "", "", loss(u), u.ID)...)
		if u.Remove != (u.Verdict == ablate.Cut || u.Verdict == ablate.Harmful) {
			row[0].Text += ", " + fate(u)
		}
		for i, t := range []ablate.Tally{with, without} {
			if t != (ablate.Tally{}) {
				row[2+i].Text = tally(t)
			}
		}
		rows = append(rows, row)
	}
	r.Heading("Verdicts", "with and without count passes in the trials behind the verdict")
	r.Table([]string{"verdict", ">tokens", ">with", ">without", "loss", "unit"}, rows)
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

func (r *resultPage) saving() {
	r.Blank()
	share := func(part, whole int) string { return term.Percent(float64(part)/float64(max(whole, 1))) + "%" }
	saves := fmt.Sprintf("saves about %s of %s (%s)", term.Number(float64(r.Saved)), term.Count(r.Tokens, "token"), share(r.Saved, r.Tokens))
	if r.Focused && len(r.Units) == 1 {
		saves = "saves about " + term.Count(r.Saved, "token")
	}
	switch {
	case r.Certified:
		r.Line(term.Bold, "Certified: the smaller set %s.", saves)
		if r.LoadDiffers() {
			r.Line(
				"",
				"What is sent with every request, counted as one text, goes from %s to %s (%s%%).",
				term.Number(float64(r.LoadBefore)),
				term.Count(r.LoadAfter, "token"),
				term.Percent(float64(r.LoadAfter-r.LoadBefore)/float64(r.LoadBefore)),
			)
		}
		r.Line(
			"",
			"The margin is %s%%: a set that loses that much of a covered case's pass rate is certified at most 1 time in 20.",
			term.Percent(r.Margin),
		)
	case r.Saved > 0:
		r.Line(term.Bold, "Not certified. Removing the harmful units %s.", saves)
	default:
		r.Line(term.Bold, "Nothing is cut (margin %s%%).", term.Percent(r.Margin))
	}
	if r.TrialsLeft > 0 {
		left := term.Count(r.TrialsLeft, "more trial")
		if r.CostLeft != nil && !r.Rehearsed {
			left += ", or " + term.Dollars(*r.CostLeft)
		}
		r.Line(term.Yellow, "Deciding the rest would take roughly %s.", left)
	}
	if r.Focused && r.Saved > 0 {
		r.Line("", "This says nothing of other cases. Apply one cut before you test the next: two units can each cover for the other.")
	}
	r.Line(
		term.Dim,
		"Cut means that the set does without a unit, not that it has no effect. A verdict holds for these cases, this harness and this model, and rules also carry policy that no case can see.",
	)
	if r.Diff != "" {
		r.Line("", "Next: keepcut prune prints the patch.")
	}
}
