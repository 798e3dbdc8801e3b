package budget

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A group is the rows of a plan that share a harness and a model.
type group struct {
	plan           *plan.Plan
	harness, model string
	cases          []string
}

func groupRows(p *plan.Plan, rows []spec.Row) []*group {
	var groups []*group
	for _, row := range rows {
		i := slices.IndexFunc(groups, func(g *group) bool { return g.harness == row.Harness && g.model == row.Model })
		if i < 0 {
			i = len(groups)
			groups = append(groups, &group{plan: p, harness: row.Harness, model: row.Model})
		}
		groups[i].cases = append(groups[i].cases, row.Case)
	}
	return groups
}

// leastTrials is the fewest earlier trials that a price is taken from.
const leastTrials = 3

// price estimates what the agent costs in the group's average trial, from the best source that there is. It also names the source.
func (g *group) price(past Past, logs Logs) (Range, string) {
	own := g.earlierCosts(past, g.reportedCost)
	if own.trials >= leastTrials {
		return g.fromTrials(own, 0), fmt.Sprintf("%d earlier trials in this project", own.trials)
	}
	model := price.Newest(cmp.Or(g.model, logs.LatestModels[g.harness]))
	tariff := price.Find(g.plan.Project.Config.Prices, g.harness, model)
	if tariff.Source == price.Assumed {
		const pilot = "session-orchestrator's published pilot with Claude Code; yours may differ widely"
		return Range{Low: 0.68, Mean: 1.73, High: 2.72}, pilot
	}
	priced := "the price of " + cmp.Or(model, g.harness)
	if g.model == "" && model != "" {
		priced += " (the model in the latest log read)"
	}
	others := g.earlierCosts(past, func(t pastTrial) (float64, bool) { return repriced(t, tariff) })
	if others.trials >= leastTrials {
		return g.fromTrials(others, modelSpread), fmt.Sprintf("%s, for the tokens of %d earlier trials on any model", priced, others.trials)
	}
	first, how := g.firstRequest(past)
	requests := g.requests()
	estimate := Range{
		Low:  tariff.Of(usageOf(first, requests.few), requests.few),
		Mean: tariff.Of(usageOf(first, requests.likely), requests.likely),
		High: tariff.Of(usageOf(first, requests.many), requests.many),
	}
	const source = "%s, a first request of %s (%s), and a guess of %d to %d requests a trial"
	return estimate, fmt.Sprintf(source, priced, term.Count(first, "token"), how, requests.few, requests.many)
}

func (g *group) reportedCost(t pastTrial) (float64, bool) {
	if t.Model != g.model || t.last.Cost == nil {
		return 0, false
	}
	return t.last.AgentCharge()
}

// repriced returns what a trial's tokens would cost at a tariff, and false if they are unknown.
func repriced(t pastTrial, tariff price.Tariff) (float64, bool) {
	used := t.last.Usage
	if used == nil || used.Lumped != "" {
		return 0, false
	}
	return tariff.Of(*used, t.last.Turns), true
}

// costs holds what earlier trials cost, by case.
type costs struct {
	byCase map[string]stats.Sample
	trials int
}

// earlierCosts gathers the costs of the live trials on the group's harness, where costOf knows them.
func (g *group) earlierCosts(past Past, costOf func(pastTrial) (float64, bool)) costs {
	found := costs{byCase: map[string]stats.Sample{}}
	for _, run := range past.live {
		for _, t := range run.trials {
			cost, known := costOf(t)
			if !known || t.copied || t.Harness != g.harness {
				continue
			}
			sample := found.byCase[t.Case]
			sample.Add(cost)
			found.byCase[t.Case] = sample
			found.trials++
		}
	}
	return found
}

// The standard deviations that fromTrials assumes, each as a share of a cost.
const (
	trialSpread = 0.5 // among trials of one case, until they show their own
	caseSpread  = 0.7 // among cases
	modelSpread = 0.4 // among the tokens that models use for one task
	planSpread  = 0.1 // among runs, whose arms and instructions differ
)

// fromTrials estimates the mean cost of the group's cases. Cheap and dear trials even out in a run, so the range is an 80% interval
// for that mean, and not for one trial. A case with no trials is taken to be like the others. spread is any further error.
func (g *group) fromTrials(earlier costs, spread float64) Range {
	const z80, priorWeight = 1.28, 4
	var caseMeans stats.Sample
	for _, name := range slices.Sorted(maps.Keys(earlier.byCase)) {
		caseMeans.Add(earlier.byCase[name].Mean)
	}
	var total, variance, untried float64
	for _, name := range g.cases {
		sample, tried := earlier.byCase[name]
		if !tried {
			untried++
			continue
		}
		n := float64(sample.N)
		assumed := trialSpread * sample.Mean
		total += sample.Mean
		variance += (priorWeight*assumed*assumed + sample.Squares()) / (priorWeight + n - 1) / n
	}
	if untried > 0 {
		deviation := untried * caseSpread * caseMeans.Mean
		total += untried * caseMeans.Mean
		variance += deviation * deviation * (1/untried + 1/float64(caseMeans.N))
	}
	if total == 0 {
		return Range{}
	}
	mean := total / float64(len(g.cases))
	factor := math.Exp(z80 * math.Sqrt(variance/(total*total)+spread*spread+planSpread*planSpread))
	return Range{Low: mean / factor, Mean: mean, High: mean * factor}
}

// usualOwnPrompt is a guess at the tokens of a CLI's own prompt and tools.
const usualOwnPrompt = 20_000

// firstRequest returns the tokens of a trial's first request, and says how they are known. A rehearsal sends the real request.
func (g *group) firstRequest(past Past) (tokens int, how string) {
	for _, run := range slices.Backward(slices.Concat(past.rehearsed, past.live)) {
		for _, t := range run.trials {
			if t.Harness == g.harness && t.last.Usage != nil {
				tokens = max(tokens, t.last.Usage.First)
			}
		}
		if tokens > 0 {
			return tokens, "measured in an earlier run"
		}
	}
	p := g.plan.Project
	return usualOwnPrompt + p.SentTokens(p.Instructions.All()), "estimated"
}

// requestCounts are guesses at the number of requests in a trial.
type requestCounts struct{ few, likely, many int }

// requests guesses the length of the group's average trial. The figures for a repository are the quartiles, and about the middle,
// of one team's first prompts that led to an edit. Those for a small fixture are a guess.
func (g *group) requests() requestCounts {
	var sum requestCounts
	for _, name := range g.cases {
		c := g.plan.Project.Case(name)
		usual := requestCounts{few: 3, likely: 6, many: 12}
		if c.Repo {
			usual = requestCounts{few: 9, likely: 20, many: 33}
		}
		sum.few += withinTurns(c, usual.few)
		sum.likely += withinTurns(c, usual.likely)
		sum.many += withinTurns(c, usual.many)
	}
	n := len(g.cases)
	return requestCounts{few: sum.few / n, likely: sum.likely / n, many: sum.many / n}
}

func withinTurns(c spec.Case, requests int) int {
	return min(requests, cmp.Or(c.Stage.MaxTurns, requests))
}

// usageOf returns the tokens of a trial in which each request finds the one before it in the cache.
// The growth and the output of a request are the medians of the same team's conversations.
func usageOf(first, requests int) trace.Usage {
	const growth, output = 1400, 200
	used := trace.Usage{CacheWrite: first + (requests-1)*growth, Output: requests * output}
	for i := range requests - 1 {
		used.CacheRead += first + i*growth
	}
	return used
}
