package report

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

const spreadNote = "† Brackets hold an approximate 95% interval, which is too narrow if a rare trial takes far more than the rest. " +
	"Trials that are too few or too alike for one show their range."

// spread returns a mean's interval. If there is none, or its two ends would print alike, it returns the range that was seen.
func spread(format func(float64) string, low, high *float64, seen *result.Range) string {
	switch {
	case low != nil && format(*low) != format(*high):
		return interval(format, low, high)
	case seen == nil:
		return ""
	case format(seen.Min) == format(seen.Max):
		return "all " + format(seen.Min)
	}
	return fmt.Sprintf("range %s to %s", format(seen.Min), format(seen.Max))
}

// A metric is a quantity that has a mean for each arm.
type metric struct {
	key, name string
	format    func(float64) string
}

// metrics are in the order in which they are printed.
var metrics = []metric{
	{result.PromptTokens, "first request", term.Number},
	{result.ContextTokens, "context tokens", term.Number},
	{spec.Tokens, "context and output", term.Number},
	{spec.Refused, "refusals", twoDecimals},
	{result.Turns, "turns", oneDecimal},
	{result.Seconds, "seconds", oneDecimal},
	{result.Cost, "spend", term.Dollars},
}

// means prints each arm's mean tokens, turns, time and spend for a trial.
func (r *resultPage) means() {
	spentNothing := r.Spend != nil && *r.Spend == 0
	var rows [][]term.Cell
	for _, metric := range metrics {
		for _, arm := range r.Arms {
			i := slices.IndexFunc(arm.Means, func(m result.Mean) bool { return m.Metric == metric.key })
			if i < 0 || metric.key == result.Cost && spentNothing {
				continue
			}
			m := arm.Means[i]
			shown := FormatMean(m)
			agent := r.agent(arm.Harness, arm.Model)
			rows = append(rows, term.Cells(metric.name, agent, arm.Arm, fmt.Sprint(m.N), shown.Mean, shown.Spread, shown.Diff, shown.DiffSpread))
			metric.name = "" // only a metric's first row is labelled
		}
	}
	if rows != nil {
		r.Heading("Per trial", "context tokens add up all of a trial's requests")
		r.Table([]string{"", "harness", "arm", ">n", ">mean", "spread†", ">diff", "spread†"}, rows)
		printFootnote(&r.Page, spreadNote)
	}
}
