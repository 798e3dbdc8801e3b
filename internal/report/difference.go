package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

// A difference is the figures of a result.Comparison as they are printed.
type difference struct {
	points, interval string
}

// roughMark follows an interval that seems to contradict its reading, and roughNote follows a table that has one.
const (
	roughMark = "*"
	roughNote = roughMark + " This interval is approximate, and is for its row alone. " +
		"Whether there is a difference is decided by an exact test, corrected for the number of rows: go by the reading."
)

func differenceOf(c result.Comparison) (d difference) {
	if c.Diff != nil {
		points := term.Signed(term.Percent)
		d.points = points(*c.Diff)
		d.interval = interval(points, c.Low, c.High)
	}
	if c.Rough() {
		d.interval += roughMark
	}
	return d
}

func readingStyle(r result.Reading) term.Style {
	switch r {
	case result.Better, result.FewerRefusals:
		return term.Green
	case result.Worse, result.MoreRefusals:
		return term.Red
	default:
		return ""
	}
}

// limitsRemark follows a claim that time or turn limits decided.
const limitsRemark = ", decided by time or turn limits"

func readingOf(c result.Comparison) string {
	if c.DecidedByLimits {
		return string(c.Reading) + limitsRemark
	}
	return string(c.Reading)
}

// readingCell returns the reading, with the number of runs that could show the difference that was seen.
func readingCell(c result.Comparison) term.Cell {
	reading := term.Cell{Text: readingOf(c), Style: readingStyle(c.Reading)}
	if c.RunsNeeded > 0 && *c.Diff != 0 {
		reading.Text += fmt.Sprintf("; %d runs could", c.RunsNeeded)
	}
	return reading
}

// footnote returns what goes under a table of comparisons, or "".
func footnote(shown []result.Comparison) string {
	if slices.ContainsFunc(shown, result.Comparison.Rough) {
		return roughNote
	}
	return ""
}

// printFootnote prints a note whose first word is its mark, such as "*". An empty note prints nothing.
func printFootnote(p *term.Page, note string) {
	if mark, text, ok := strings.Cut(note, " "); ok {
		p.Item(term.Dim, "  "+mark+" ", "%s", text)
	}
}

// markdownFootnote returns a paragraph to follow a table's last line.
func markdownFootnote(note string) string {
	if note == "" {
		return ""
	}
	return "\n" + term.MarkdownText(note) + "\n"
}
