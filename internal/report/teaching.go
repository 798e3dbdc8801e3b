package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

// refusals prints how often the guard refused a command in each arm, whatever the trials' outcomes.
func (r *resultPage) refusals() {
	if !slices.ContainsFunc(r.Refusals, func(f result.Refusals) bool { return f.N > 0 }) {
		return
	}
	var rows [][]term.Cell
	for _, f := range r.Refusals {
		row := term.Cells(append([]string{f.Arm, r.agent(f.Harness, f.Model)}, refusalFigures(f)...)...)
		if f.Comparison != nil {
			row[len(row)-1].Style = readingStyle(f.Comparison.Reading)
		}
		rows = append(rows, row)
	}
	r.Heading("Refusals", "trials in which the guard refused a command, whatever their outcome")
	r.Table([]string{"arm", "harness", "refused", ">diff", "95% interval", ">Holm", "reading"}, rows)
	printFootnote(&r.Page, refusalsFootnote(r.Refusals))
	for _, f := range r.Refusals {
		if f.Total > 0 {
			r.Item("", "  ", "%s: %s", strings.TrimSpace(f.Arm+" "+r.agent(f.Harness, f.Model)), refusalIDs(f))
		}
	}
}

// refusalFigures returns five cells: the trials with a refusal, the difference, its interval, the p-value and the reading.
func refusalFigures(f result.Refusals) []string {
	figures := []string{"unknown", "", "", "", ""}
	if f.N > 0 {
		figures[0] = fmt.Sprintf("%d/%d (%s-%s%%)", f.Trials, f.N, term.Percent(*f.Low), term.Percent(*f.High))
	}
	if c := f.Comparison; c != nil && c.Diff != nil {
		copy(figures[1:], differenceFigures(*c))
	}
	return figures
}

func differenceFigures(c result.Comparison) []string {
	d := differenceOf(c)
	return []string{d.points, d.interval, pValue(c.Adjusted), string(c.Reading)}
}

func refusalsFootnote(all []result.Refusals) string {
	var shown []result.Comparison
	for _, f := range all {
		if f.Comparison != nil {
			shown = append(shown, *f.Comparison)
		}
	}
	return footnote(shown)
}

func refusalIDs(f result.Refusals) string {
	if len(f.IDs) == 0 {
		return term.Count(f.Total, "refusal")
	}
	return fmt.Sprintf("%s (%s)", term.Count(f.Total, "refusal"), f.IDs)
}

// MarkdownRow returns one line of a table that scripts read.
func MarkdownRow(cells []string) string {
	row := "|"
	for _, text := range cells {
		row += " " + term.MarkdownCell(text) + " |"
	}
	return row + "\n"
}

// TeachingMarkdown returns the sections on refusals, task success and notes that end the summary of a teaching run.
func TeachingMarkdown(d *result.Document) string {
	page := &resultPage{Document: d}
	armName := func(arm, harness, model string) string {
		return strings.TrimSpace(arm + " " + page.agent(harness, model))
	}
	text := "\n## Refusals\n\nThe trials with a refusal, with 95% intervals, and the difference from the first arm in points.\n\n" +
		"| arm | trials refused | diff | interval | Holm's p | reading | by id |\n| --- | ---: | ---: | --- | ---: | --- | --- |\n"
	for _, f := range d.Refusals {
		text += MarkdownRow(slices.Concat([]string{armName(f.Arm, f.Harness, f.Model)}, refusalFigures(f), []string{f.IDs.String()}))
	}
	text += markdownFootnote(refusalsFootnote(d.Refusals))
	if len(d.Overall) > 0 {
		text += "\n## Task success\n\nThe difference from the first arm in points, with its 95% interval.\n\n" +
			"| arm | diff | interval | Holm's p | reading |\n| --- | ---: | --- | ---: | --- |\n"
	}
	for _, c := range d.Overall {
		text += MarkdownRow(append([]string{armName(c.Arm, c.Harness, c.Model)}, differenceFigures(c)...))
	}
	text += markdownFootnote(footnote(d.Overall))
	if len(d.Notes) > 0 {
		text += "\n## Notes\n\n"
	}
	for _, note := range d.Notes {
		text += "- " + term.MarkdownText(note) + "\n"
	}
	return text
}
