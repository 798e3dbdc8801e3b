package page

import (
	"fmt"

	"github.com/keepcut/keepcut/internal/base/term"
	frame "github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

// figures holds, as text, every figure of an audit that needs rounding. The script rounds nothing, so that the page
// agrees with the terminal's report.
type figures struct {
	Spend string `json:"spend"`
	// Instructions is the cost of all the instructions, and Share is their share of Spend.
	Instructions cost   `json:"instructions"`
	Share        string `json:"share,omitempty"`
	// Units has the cost of each of the document's units, and Files the dollars of each file.
	Units []cost            `json:"units"`
	Files map[string]string `json:"files"`
	// Rates maps counts, such as "5/8", to their figures.
	Rates map[string]rateFigures `json:"rates"`
}

// A cost is the dollars in the conversations that were read, and in 30 days at their pace.
type cost struct {
	Total string `json:"total"`
	Month string `json:"month"`
}

type rateFigures struct {
	Share    string `json:"share"`
	Interval string `json:"interval"`
}

func newFigures(doc *audit.Document, plots []plot) figures {
	f := figures{
		Spend:        term.Dollars(doc.SpendUSD),
		Instructions: cost{Total: term.Dollars(doc.InstructionsUSD), Month: term.Dollars(doc.InstructionsUSDPerMonth)},
		Files:        map[string]string{},
		Rates:        map[string]rateFigures{},
	}
	if doc.SpendUSD > 0 {
		f.Share = frame.Percent(doc.InstructionsUSD / doc.SpendUSD)
	}
	byFile := map[string]float64{}
	for _, unit := range doc.Units {
		f.Units = append(f.Units, cost{Total: term.Dollars(unit.USD), Month: term.Dollars(unit.USDPerMonth)})
		byFile[unit.File] += unit.USD
	}
	for file, dollars := range byFile {
		f.Files[file] = term.Dollars(dollars)
	}
	for _, grader := range doc.Graders {
		f.addRates(grader.Rate, grader.With, grader.Without)
	}
	for _, drawn := range plots {
		for _, p := range drawn.Periods {
			f.addRates(p.Rate)
		}
	}
	return f
}

func (f figures) addRates(rates ...audit.Rate) {
	for _, r := range rates {
		counts := fmt.Sprintf("%d/%d", r.Followed, r.Applied)
		f.Rates[counts] = rateFigures{Share: frame.Percent(r.Share()), Interval: frame.Interval(&r.Low, &r.High)}
	}
}
