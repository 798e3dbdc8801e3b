package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A Price is what one trial is likely to take.
type Price struct {
	// Low, Mean and High are in US dollars.
	Low, Mean, High float64
	// Source says where they come from.
	Source string
	// Uncounted names the harnesses and judges that report neither a cost nor tokens, so that no budget can stop them.
	Uncounted []string
	// Tariffs says how tokens are charged, for each harness and model whose CLI may report no cost.
	Tariffs []string
	// Assumed means that one of those prices is assumed, so the budget may run out far sooner than the estimate suggests.
	Assumed bool
	// Seconds is the mean time, or 0 if no trial has been seen.
	Seconds float64
}

// recentRuns is how far back Price looks.
const recentRuns = 10

// Price estimates a trial, with its share of the judges' calls.
func (p *Plan) Price() Price {
	estimate := p.agentPrice()
	estimate.Uncounted = p.Uncounted()
	estimate.Tariffs, estimate.Assumed = p.tariffs()
	for _, j := range p.judges() {
		var calls float64
		for _, row := range p.Stored.Rows {
			if p.Judge(row.Harness) == j {
				calls += float64(p.questions(p.Case(row.Case))) / float64(len(p.Stored.Rows))
			}
		}
		low, high := p.callPrice(j)
		estimate.Low += calls * low
		estimate.Mean += calls * (low + high) / 2
		estimate.High += calls * high
	}
	return estimate
}

// Judged reports whether a trial of the plan may ask a judge.
func (p *Plan) Judged() bool { return len(p.judges()) > 0 }

// printsOnlyText reports whether a harness is a command that shows neither a cost nor tokens.
func (p *Project) printsOnlyText(harness string) bool {
	return slices.ContainsFunc(p.Config.Custom, func(c config.Custom) bool { return c.Name == harness && c.Stream == registry.TextStream })
}

// CountsJudge reports whether a judge's calls can be counted against a budget.
func (p *Project) CountsJudge(j spec.Judge) bool { return j.Direct() || !p.printsOnlyText(j.Via) }

// Uncounted names the plan's harnesses and judges that report neither a cost nor tokens.
func (p *Plan) Uncounted() []string {
	var names []string
	for _, h := range p.InUse {
		if p.printsOnlyText(h.Name) {
			names = append(names, h.Name)
		}
	}
	for _, j := range p.judges() {
		// A rehearsal plays such a judge inside keepcut.
		if !p.CountsJudge(j) && !p.Stored.Rehearsed && !slices.Contains(names, j.Via) {
			names = append(names, "the judge via "+j.Via)
		}
	}
	return names
}

// unnamedPrice describes the price of a model that only the CLI will name.
const unnamedPrice = "its list price of " + price.Date + " if the CLI names a listed model, else an assumed price"

// tariffs says how the tokens of each harness and model are charged, where the CLI may report no cost.
func (p *Plan) tariffs() (lines []string, assumed bool) {
	for _, row := range p.Stored.Rows {
		h := p.Harness(row.Harness)
		if h.Priced || h.Play != nil || p.printsOnlyText(h.Name) {
			continue
		}
		tariff := price.Find(p.Config.Prices, row.Harness, row.Model)
		line := fmt.Sprintf("%s on %s: %s", cmp.Or(row.Model, "the default model"), row.Harness, tariff)
		if tariff.Source == price.Assumed && row.Model == "" {
			line = fmt.Sprintf("the default model on %s: %s", row.Harness, unnamedPrice)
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

// judgeTariff returns the tariff of a judge, if the plan can tell, and says what its tokens are charged at.
func (p *Project) judgeTariff(j spec.Judge) (*price.Tariff, string) {
	tariff := price.Find(p.Config.Prices, j.Via, j.Model)
	h := p.harnessOf(j)
	switch {
	case !p.CountsJudge(j):
		return nil, "a price that is unknown, and that no budget can count"
	case tariff.Source == price.Assumed && j.Model == "haiku" && h != nil && h.Priced:
		// The CLI resolves the alias, and reports the cost. The plan can only quote a model that the alias may mean.
		tariff = price.Find(nil, j.Via, apiHaiku)
		return &tariff, "the list price of " + apiHaiku
	case tariff.Source == price.Assumed && h != nil && (h.Priced || h.Play != nil):
		return nil, "the price that " + j.Via + " reports"
	case tariff.Source == price.Assumed && j.Model == "":
		return nil, unnamedPrice
	}
	return &tariff, tariff.String()
}

// JudgePrice says what a judge's tokens are charged at.
func (p *Project) JudgePrice(j spec.Judge) string {
	_, text := p.judgeTariff(j)
	return text
}

// callPrice estimates one call of a judge, on a short text and on a long one. Both are 0 if the plan cannot tell.
func (p *Project) callPrice(j spec.Judge) (low, high float64) {
	tariff, _ := p.judgeTariff(j)
	if tariff == nil {
		return 0, 0
	}
	return tariff.Of(trace.Usage{Input: 2_000, Output: 100}, 1), tariff.Of(trace.Usage{Input: 30_000, Output: 300}, 1)
}

// agentPrice estimates an agent from the project's recent live runs on the same
// harnesses and models, or failing that from a published pilot.
func (p *Plan) agentPrice() Price {
	var costs []float64
	var cost, seconds stats.Sample
	runs := slices.DeleteFunc(store.List(p.Out), func(r *store.Run) bool { return r.Plan.Rehearsed })
	for _, run := range runs[max(0, len(runs)-recentRuns):] {
		_ = run.Records(func(r spec.Record) { // a damaged run only makes the estimate poorer
			alike := slices.ContainsFunc(p.Stored.Rows, func(row spec.Row) bool { return row.Harness == r.Harness && row.Model == r.Model })
			if last := r.Last(); alike && last.End.Graded() && r.Origin == "" {
				seconds.Add(last.Seconds)
				if last.Cost != nil {
					costs = append(costs, *last.Cost-last.JudgeCost)
					cost.Add(*last.Cost - last.JudgeCost)
				}
			}
		})
	}
	if len(costs) < 3 {
		const pilot = "session-orchestrator's published pilot with Claude Code; yours may differ widely"
		return Price{Low: 0.68, Mean: 1.73, High: 2.72, Source: pilot, Seconds: seconds.Mean}
	}
	slices.Sort(costs)
	tenth := len(costs) / 10
	return Price{
		Low:     costs[tenth],
		Mean:    cost.Mean,
		High:    costs[len(costs)-1-tenth],
		Source:  fmt.Sprintf("%d earlier trials in this project", len(costs)),
		Seconds: seconds.Mean,
	}
}
