package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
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
func SearchPlan(w io.Writer, t Terminal, o Offer, s Search) error {
	p := &planPage{page{Terminal: t}, o}
	if o.Cases {
		p.cases()
		p.blank()
	}
	subject := Count(len(s.Problem.Units), "unit")
	if s.Problem.Focused && len(s.Problem.Units) == 1 {
		subject = s.Problem.Units[0].ID
	}
	p.line(bold, "Plan: a verdict for %s, on %s", subject, Count(len(o.Plan.Cases), "case"))
	p.harnesses()
	p.units(s.Problem)
	p.margins(s.Problem)
	p.facts()
	f := s.Forecast
	p.fact("trials", "likely %s (%s to %s), from simulation", Number(float64(f.Median)), Number(float64(f.Low)), Number(float64(f.High)))
	p.cost(f.Low, f.Median, f.High)
	p.reach(s)
	return p.flush(w)
}

func (p *planPage) margins(problem ablate.Problem) {
	p.fact("margin", "a set is certified if every covered case keeps over %s%% of its pass rate", percent(1-problem.Margin))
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
		p.fact("", "%s must keep over %s%%, as a prohibition or by a margin of its own", Count(len(own[margin]), "grader"), percent(1-margin))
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
	p.fact("units", "about %s: %s", Count(tokens, "token"), strings.Join(parts, ", "))
}

// reach says what the caps can and cannot decide.
func (p *planPage) reach(s Search) {
	f := s.Forecast
	affordable := p.affordable()
	if affordable < 0 || len(f.Samples) == 0 {
		return
	}
	within := len(slices.DeleteFunc(slices.Clone(f.Samples), func(n int) bool { return n > affordable }))
	text := fmt.Sprintf("That allows about %s, enough to finish in %d of %d simulations.", Count(affordable, "trial"), within, len(f.Samples))
	if p.Price.Assumed && p.MaxTrials == 0 {
		text = "If trials cost as quoted, t" + text[1:]
	}
	if affordable >= f.Median {
		p.fact("", "%s", text)
		return
	}
	if affordable < f.Least {
		text += fmt.Sprintf(" It cannot cut anything, which takes at least %s.", Count(f.Least, "trial"))
	}
	if f.FirstVerdict > affordable {
		text += fmt.Sprintf(" Even a first keep typically takes %d.", f.FirstVerdict)
	} else if f.FirstVerdict > 0 {
		text += fmt.Sprintf(" It may find units to keep: the first typically takes %d.", f.FirstVerdict)
	}
	p.item(yellow, strings.Repeat(" ", 12), "%s At a cap, the rest stays undecided.", text)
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
	return fmt.Sprintf("%s%%, at most %s%%", percent(u.Losses[0].Seen), percent(u.Losses[0].Possible))
}

func (r *resultPage) verdicts() {
	order := []ablate.Verdict{ablate.Keep, ablate.Harmful, ablate.Cut, ablate.Undecided, ablate.Untested, ablate.Pinned, ablate.Undelivered}
	styles := map[ablate.Verdict]style{ablate.Keep: green, ablate.Harmful: red, ablate.Cut: bold, ablate.Undecided: yellow}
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
	var rows [][]cell
	for _, u := range units {
		var with, without ablate.Tally
		for _, e := range u.Evidence {
			with = with.Plus(e.With)
			without = without.Plus(e.Without)
		}
		row := append([]cell{{string(u.Verdict), styles[u.Verdict]}}, cells(Number(float64(u.Tokens)), "", "", loss(u), u.ID)...)
		if u.Remove != (u.Verdict == ablate.Cut || u.Verdict == ablate.Harmful) {
			row[0].text += ", " + fate(u)
		}
		for i, t := range []ablate.Tally{with, without} {
			if t != (ablate.Tally{}) {
				row[2+i].text = tally(t)
			}
		}
		rows = append(rows, row)
	}
	r.heading("Verdicts", "with and without count passes in the trials behind the verdict")
	r.table([]string{"verdict", ">tokens", ">with", ">without", "loss", "unit"}, rows)
	r.heading("Why", "")
	for len(units) > 0 {
		n := 1
		for n < len(units) && units[n].Verdict == units[0].Verdict && units[n].Reason == units[0].Reason {
			n++
		}
		subject := units[0].ID
		if n > 1 {
			subject = Count(n, "unit")
		}
		r.item("", fmt.Sprintf("  %-11s  ", units[0].Verdict), "%s: %s", subject, units[0].Reason)
		units = units[n:]
	}
}

func (r *resultPage) coverage() {
	var rows [][]cell
	for i, c := range slices.Concat(r.Covered, r.SetAside) {
		status := cell{text: "covered"}
		if i >= len(r.Covered) {
			status = cell{"set aside: " + c.Reason, yellow}
		}
		rows = append(rows, append(cells(c.Case, r.agent(c.Harness, c.Model), tally(c.Full), tally(c.Candidate)), status))
	}
	if rows != nil {
		r.heading("Cases", "")
		r.table([]string{"case", "harness", ">full set", ">smaller set", ""}, rows)
	}
}

func (r *resultPage) saving() {
	r.blank()
	share := func(part, whole int) string { return percent(float64(part)/float64(max(whole, 1))) + "%" }
	saves := fmt.Sprintf("saves about %s of %s (%s)", Number(float64(r.Saved)), Count(r.Tokens, "token"), share(r.Saved, r.Tokens))
	if r.Focused && len(r.Units) == 1 {
		saves = "saves about " + Count(r.Saved, "token")
	}
	switch {
	case r.Certified:
		r.line(bold, "Certified: the smaller set %s.", saves)
		if r.LoadDiffers() {
			r.line(
				"",
				"What is sent with every request, counted as one text, goes from %s to %s (%s%%).",
				Number(float64(r.LoadBefore)),
				Count(r.LoadAfter, "token"),
				percent(float64(r.LoadAfter-r.LoadBefore)/float64(r.LoadBefore)),
			)
		}
		r.line(
			"",
			"The margin is %s%%: a set that loses that much of a covered case's pass rate is certified at most 1 time in 20.",
			percent(r.Margin),
		)
	case r.Saved > 0:
		r.line(bold, "Not certified. Removing the harmful units %s.", saves)
	default:
		r.line(bold, "Nothing is cut (margin %s%%).", percent(r.Margin))
	}
	if r.TrialsLeft > 0 {
		left := Count(r.TrialsLeft, "more trial")
		if r.CostLeft != nil && !r.Rehearsed {
			left += ", or " + Dollars(*r.CostLeft)
		}
		r.line(yellow, "Deciding the rest would take roughly %s.", left)
	}
	if r.Focused && r.Saved > 0 {
		r.line("", "This says nothing of other cases. Apply one cut before you test the next: two units can each cover for the other.")
	}
	r.line(
		dim,
		"Cut means that the set does without a unit, not that it has no effect. A verdict holds for these cases, this harness and this model, and rules also carry policy that no case can see.",
	)
	if r.Diff != "" {
		r.line("", "Next: keepcut prune prints the patch.")
	}
}
