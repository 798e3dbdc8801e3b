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

func (r *resultPage) means() {
	var rows [][]term.Cell
	for _, metric := range []struct {
		key, name string
		format    func(float64) string
	}{
		{result.PromptTokens, "first request", term.Number},
		{result.ContextTokens, "context tokens", term.Number},
		{spec.Tokens, "context and output", term.Number},
		{spec.Refused, "refusals", func(x float64) string { return fmt.Sprintf("%.2f", x) }},
		{result.Turns, "turns", func(x float64) string { return fmt.Sprintf("%.1f", x) }},
		{result.Seconds, "seconds", func(x float64) string { return fmt.Sprintf("%.1f", x) }},
		{result.Cost, "spend", term.Dollars},
	} {
		for _, arm := range r.Arms {
			i := slices.IndexFunc(arm.Means, func(m result.Mean) bool { return m.Metric == metric.key })
			if i < 0 || metric.key == result.Cost && r.Spend != nil && *r.Spend == 0 {
				continue
			}
			m := arm.Means[i]
			row := term.Cells(metric.name, r.agent(arm.Harness, arm.Model), arm.Arm, fmt.Sprint(m.N), metric.format(m.Mean), "", "", "")
			row[5].Text = spread(metric.format, m.Low, m.High, m.Range)
			if format := term.Signed(metric.format); m.Diff != nil {
				row[6].Text = format(*m.Diff)
				row[7].Text = spread(format, m.DiffLow, m.DiffHigh, m.DiffRange)
			}
			rows = append(rows, row)
			metric.name = ""
		}
	}
	if rows != nil {
		r.Heading("Per trial", "context tokens add up all of a trial's requests")
		r.Table([]string{"", "harness", "arm", ">n", ">mean", "spread†", ">diff", "spread†"}, rows)
		printFootnote(&r.Page, spreadNote)
	}
}
