package conduct

import (
	"fmt"
	"math"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct/budget"
)

// questions prints what a cut of each unit could save, beside what asking about the unit alone would cost.
func (p *offerPage) questions(s searchOffer) {
	questions := s.Advice.Questions
	if len(questions) == 0 {
		return
	}
	hasDollars := questions[0].USDPerMonth != nil
	if len(s.Problem.Units) == 1 && !hasDollars {
		return // the plan has said all of it
	}
	var rows [][]term.Cell
	for _, q := range questions {
		rows = append(rows, p.questionRow(q))
	}
	p.Heading("One unit at a time", "the most saved for the cost comes first")
	p.Table([]string{"unit", ">tokens", ">trials", ">cost", ">a month", "a cut pays in"}, rows)
	if s.Advice.Unranked > 0 {
		p.Item(term.Dim, "  ", "and %s that could save less", term.Count(s.Advice.Unranked, "more unit"))
	}
	if hasDollars {
		p.Item(term.Dim, "  ", "A month is at list prices, in these logs alone. Never means not within %d years. "+
			"A keep saves nothing, but shows that the rule works.", budget.NeverMonths/12)
	}
}

func (p *offerPage) questionRow(q budget.Question) []term.Cell {
	unit := q.Unit
	if q.OnDemand {
		unit += " (on demand)"
	}
	var cost, monthly, payback string
	if !p.Free {
		cost = term.Dollars(q.Cost)
	}
	if q.USDPerMonth != nil {
		monthly = term.Dollars(*q.USDPerMonth)
		payback = "never"
	}
	if q.PaybackMonths != nil {
		payback = term.Count(max(int(math.Ceil(*q.PaybackMonths)), 1), "month")
	}
	return term.Cells(unit, term.Number(float64(q.Tokens)), term.Number(float64(q.Trials)), cost, monthly, payback)
}

// choice prints the command to run if the caps cannot finish the search.
func (p *offerPage) choice(s searchOffer) {
	choice := s.Advice.Choice
	if choice == nil {
		if s.FallsShort && !s.Problem.Focused {
			p.fact("instead", "Name a unit in the guards of a case or a rule grader; keepcut ablate --unit ID then asks about it alone.")
		}
		return
	}
	f := choice.Forecast
	size := term.Count(f.Median, "trial")
	if !p.Free {
		size += " and " + term.Dollars(float64(f.Median)*choice.Each)
	}
	opening := fmt.Sprintf("This fits at the likely price, and asks about %s", term.Count(len(choice.Units), "unit"))
	if choice.Raised {
		opening = "No question fits with room to spare. This one is the cheapest, and has a higher cap"
	}
	p.Blank()
	p.Line("", "%s: likely %s, and it finishes in %d of %d simulations.", opening, size, budget.Finished(f, choice.Allowed()), len(f.Samples))
	p.WriteString("  " + term.Plain(s.Command) + "\n") // on one line, so that it can be copied
}
