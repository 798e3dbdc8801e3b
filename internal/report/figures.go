package report

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

// This file gives the HTML page the terminal's own figures and sentences, so that the two never disagree.

// DifferenceFigures are the figures of a result.Comparison as text. Each is "" if it is unknown.
type DifferenceFigures struct {
	// Points is the difference in points, as in "-62". Interval is in brackets, and ends in a mark if Rough is set.
	Points   string `json:"points"`
	Interval string `json:"interval"`
	Rough    bool   `json:"rough"`
	// P is the p-value after Holm's correction.
	P string `json:"p"`
}

// FormatDifference returns the figures of a comparison.
func FormatDifference(c result.Comparison) DifferenceFigures {
	d := differenceOf(c)
	return DifferenceFigures{Points: d.points, Interval: d.interval, Rough: c.Rough(), P: pValue(c.Adjusted)}
}

// FormatScore returns a cell's score with its interval, or "" if the cell has no score.
func FormatScore(c result.Cell) string {
	if c.Score == nil {
		return ""
	}
	if c.ScoreLow == nil {
		return twoDecimals(*c.Score)
	}
	return twoDecimals(*c.Score) + " " + interval(twoDecimals, c.ScoreLow, c.ScoreHigh)
}

// FormatSeconds returns a duration in seconds, without its unit.
func FormatSeconds(seconds float64) string { return oneDecimal(seconds) }

// SpendLines returns the sentences on what a run cost.
func SpendLines(d *result.Document) []string {
	return markdown{doc: d}.lines((*resultPage).spend)
}

// MeanFigures are the figures of a result.Mean as text. A spread is an interval or a range, or "" if there is neither.
type MeanFigures struct {
	Mean       string `json:"mean"`
	Spread     string `json:"spread"`
	Diff       string `json:"diff"`
	DiffSpread string `json:"diff_spread"`
}

// FormatMean returns the figures of a mean, in the format of its metric.
func FormatMean(m result.Mean) MeanFigures {
	format := term.Number
	i := slices.IndexFunc(metrics, func(known metric) bool { return known.key == m.Metric })
	if i >= 0 {
		format = metrics[i].format
	}
	figures := MeanFigures{Mean: format(m.Mean), Spread: spread(format, m.Low, m.High, m.Range)}
	if m.Diff != nil {
		signed := term.Signed(format)
		figures.Diff = signed(*m.Diff)
		figures.DiffSpread = spread(signed, m.DiffLow, m.DiffHigh, m.DiffRange)
	}
	return figures
}
