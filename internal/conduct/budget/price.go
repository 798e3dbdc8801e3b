package budget

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Range is an estimate in US dollars, between its likely bounds.
type Range struct{ Low, Mean, High float64 }

// add adds a weighted part to the range.
func (r *Range) add(weight float64, part Range) {
	r.Low += weight * part.Low
	r.Mean += weight * part.Mean
	r.High += weight * part.High
}

// Times returns the cost of an uncertain number of trials, if r is the cost of one. The number and the price are independent, and
// are seldom both at their worst, so their errors add as squares on a logarithmic scale.
func (r Range) Times(few, likely, many float64) Range {
	if few <= 0 || r.Low <= 0 {
		return Range{Low: few * r.Low, Mean: likely * r.Mean, High: many * r.High}
	}
	mean := likely * r.Mean
	below := math.Hypot(math.Log(likely/few), math.Log(r.Mean/r.Low))
	above := math.Hypot(math.Log(many/likely), math.Log(r.High/r.Mean))
	return Range{Low: mean / math.Exp(below), Mean: mean, High: mean * math.Exp(above)}
}

// A Price is what a plan's trials are likely to take on average.
type Price struct {
	Range
	// Source says where the figures come from.
	Source string
	// Uncounted names the harnesses and judges that report neither a cost nor tokens, so that no budget can stop them.
	Uncounted []string
	// Tariffs says how tokens are charged, for each harness and model whose CLI may report no cost.
	Tariffs []string
	// Assumed means that one of the tariffs is a guess, so the budget may run out far sooner than the estimate suggests.
	Assumed bool
	// Seconds is the mean time, or 0 if no trial has been seen.
	Seconds float64
}

// PriceOf estimates a plan's average trial, with its share of the judges' calls. Every row counts the same.
func PriceOf(p *plan.Plan, past Past, logs Logs) Price {
	estimate := Price{Uncounted: p.Uncounted(), Seconds: past.meanSeconds(p)}
	estimate.Tariffs, estimate.Assumed = tariffs(p)
	rows := ownRows(p)
	share := 1 / float64(len(rows))
	var sources []string
	for _, g := range groupRows(p, rows) {
		agent, source := g.price(past, logs)
		estimate.add(share*float64(len(g.cases)), agent)
		sources = append(sources, source)
	}
	estimate.Source = strings.Join(lists.Distinct(sources), "; and from ")

	for _, j := range p.Judges() {
		var calls float64
		for _, row := range rows {
			if p.Project.Judge(row.Harness) == j {
				calls += share * float64(p.VotesPerTrial(p.Project.Case(row.Case)))
			}
		}
		low, high := p.Project.CallPrice(j)
		estimate.add(calls, Range{Low: low, Mean: (low + high) / 2, High: high})
	}
	return estimate
}

// ownRows returns the rows of the project's cases, without the variants that a search makes of them.
func ownRows(p *plan.Plan) []spec.Row {
	isCase := map[string]bool{}
	for _, c := range p.Project.Suite {
		isCase[c.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Stored.Rows), func(row spec.Row) bool { return !isCase[row.Case] })
}

func (past Past) meanSeconds(p *plan.Plan) float64 {
	var seconds stats.Sample
	for _, run := range past.live {
		for _, t := range run.trials {
			if !t.copied && usesModel(p, t.Cell) {
				seconds.Add(t.last.Seconds)
			}
		}
	}
	return seconds.Mean
}

// tariffs says how the tokens of each harness and model are charged, where the CLI may report no cost.
func tariffs(p *plan.Plan) (lines []string, assumed bool) {
	for _, row := range p.Stored.Rows {
		h := p.Project.Harness(row.Harness)
		if h.Priced || h.Play != nil || p.Project.PrintsOnlyText(h.Name) {
			continue
		}
		tariff := price.Find(p.Project.Config.Prices, row.Harness, row.Model)
		line := fmt.Sprintf("%s on %s: %s", cmp.Or(row.Model, "the default model"), row.Harness, tariff)
		if tariff.Source == price.Assumed && row.Model == "" {
			line = fmt.Sprintf("the default model on %s: %s", row.Harness, project.UnnamedPrice)
		} else if tariff.Source == price.Assumed {
			line += "; set its own under prices in keepcut.yaml"
			assumed = true
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines, assumed
}
