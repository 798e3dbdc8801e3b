package project

import (
	"slices"

	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// PrintsOnlyText reports whether a harness is a command that shows neither a cost nor tokens.
func (p *Project) PrintsOnlyText(harness string) bool {
	return slices.ContainsFunc(p.Config.Custom, func(c config.Custom) bool { return c.Name == harness && c.Stream == registry.TextStream })
}

// CountsJudge reports whether a judge's calls can be counted against a budget.
func (p *Project) CountsJudge(j spec.Judge) bool { return j.Direct() || !p.PrintsOnlyText(j.Via) }

// UnnamedPrice describes the price of a model that only the CLI will name.
const UnnamedPrice = "its list price of " + price.Date + " if the CLI names a listed model, else an assumed price"

// judgeTariff returns a judge's tariff, or nil if it is unknown, and a description of the price for the user.
func (p *Project) judgeTariff(j spec.Judge) (*price.Tariff, string) {
	tariff := price.Find(p.Config.Prices, j.Via, j.Model)
	h := p.JudgeHarness(j)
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
		return nil, UnnamedPrice
	}
	return &tariff, tariff.String()
}

// JudgePrice says what a judge's tokens are charged at.
func (p *Project) JudgePrice(j spec.Judge) string {
	_, text := p.judgeTariff(j)
	return text
}

// CallPrice estimates one call of a judge, on a short text and on a long text. Both are 0 if the price is unknown.
func (p *Project) CallPrice(j spec.Judge) (low, high float64) {
	tariff, _ := p.judgeTariff(j)
	if tariff == nil {
		return 0, 0
	}
	return tariff.Of(trace.Usage{Input: 2_000, Output: 100}, 1), tariff.Of(trace.Usage{Input: 30_000, Output: 300}, 1)
}
