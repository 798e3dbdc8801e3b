package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Price is what one trial is likely to take.
type Price struct {
	// Low, Mean and High are in US dollars.
	Low, Mean, High float64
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

// recentRuns is the number of stored runs that Price looks at.
const recentRuns = 10

// Price estimates a trial, with its share of the judges' calls.
func (p *Plan) Price() Price {
	estimate := p.agentPrice()
	estimate.Uncounted = p.Uncounted()
	estimate.Tariffs, estimate.Assumed = p.tariffs()
	for _, j := range p.Judges() {
		var calls float64
		for _, row := range p.Stored.Rows {
			if p.Project.Judge(row.Harness) == j {
				calls += float64(p.VotesPerTrial(p.Project.Case(row.Case))) / float64(len(p.Stored.Rows))
			}
		}
		low, high := p.Project.CallPrice(j)
		estimate.Low += calls * low
		estimate.Mean += calls * (low + high) / 2
		estimate.High += calls * high
	}
	return estimate
}

// Judged reports whether a trial of the plan may ask a judge.
func (p *Plan) Judged() bool { return len(p.Judges()) > 0 }

// Uncounted names the plan's harnesses and judges that report neither a cost nor tokens.
func (p *Plan) Uncounted() []string {
	var names []string
	for _, h := range p.Project.InUse {
		if p.Project.PrintsOnlyText(h.Name) {
			names = append(names, h.Name)
		}
	}
	for _, j := range p.Judges() {
		// A rehearsal plays such a judge inside keepcut.
		if !p.Project.CountsJudge(j) && !p.Stored.Rehearsed && !slices.Contains(names, j.Via) {
			names = append(names, "the judge via "+j.Via)
		}
	}
	return names
}

// tariffs says how the tokens of each harness and model are charged, where the CLI may report no cost.
func (p *Plan) tariffs() (lines []string, assumed bool) {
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

// agentPrice estimates the cost of the agent in one trial, from the project's recent live runs on the
// same harnesses and models. If there are too few such trials, it uses a published pilot.
func (p *Plan) agentPrice() Price {
	var costs []float64
	var cost, seconds stats.Sample
	runs := slices.DeleteFunc(store.List(p.Project.Options.Out), func(r *store.Run) bool { return r.Plan.Rehearsed })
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
