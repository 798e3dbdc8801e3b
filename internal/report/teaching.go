package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/result"
)

// refusals prints how often each arm was refused, apart from whether it succeeded.
func (r *resultPage) refusals() {
	if !slices.ContainsFunc(r.Refusals, func(f result.Refusals) bool { return f.N > 0 }) {
		return
	}
	var rows [][]cell
	for _, f := range r.Refusals {
		row := cells(append([]string{f.Arm, r.agent(f.Harness, f.Model)}, refusalFigures(f)...)...)
		if f.Comparison != nil {
			row[len(row)-1].style = readingStyle(f.Comparison.Reading)
		}
		rows = append(rows, row)
	}
	r.heading("Refusals", "trials in which the guard refused a command, whatever their outcome")
	r.table([]string{"arm", "harness", "refused", ">diff", "95% interval", ">Holm", "reading"}, rows)
	r.footnote(refusalsFootnote(r.Refusals))
	for _, f := range r.Refusals {
		if f.Total > 0 {
			r.item("", "  ", "%s: %s", strings.TrimSpace(f.Arm+" "+r.agent(f.Harness, f.Model)), refusalIDs(f))
		}
	}
}

// refusalFigures returns the trials that were refused, and the difference, its interval, its p and its reading.
func refusalFigures(f result.Refusals) []string {
	figures := []string{"unknown", "", "", "", ""}
	if f.N > 0 {
		figures[0] = fmt.Sprintf("%d/%d (%s-%s%%)", f.Trials, f.N, percent(*f.Low), percent(*f.High))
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
		return Count(f.Total, "refusal")
	}
	return fmt.Sprintf("%s (%s)", Count(f.Total, "refusal"), f.IDs)
}

// SummaryMarkdown returns a teaching run as a document. Its first two tables are
// exactly those of dsh-nu's summary, which scripts may read, so the intervals have their own.
func SummaryMarkdown(s *result.Summary, d *result.Document) string {
	const measures = "success | first clean | violations | refused | long sleep | blocking | tokens |\n"
	numbers := strings.Repeat(" ---: |", 8) + "\n"
	text := fmt.Sprintf("# Teaching eval: %s\n\nGenerated: %s\n\n", markdownLiteral(s.Label), s.Generated.Format(time.RFC3339))
	if s.Rehearsed {
		text += "Rehearsed: the model was scripted, so this says nothing about a real one.\n\n"
	}
	text += "| case | arm | n | " + measures + "| --- | --- |" + numbers
	for _, name := range s.Cases {
		for _, arm := range s.Arms {
			if t := s.ByCase[name][arm]; t != nil {
				text += markdownRow(append([]string{name, arm}, totals(t)...))
			}
		}
	}
	text += "\n## Aggregate\n\n| arm | samples | " + measures + "| --- |" + numbers
	for _, arm := range s.Arms {
		text += markdownRow(append([]string{arm}, totals(s.Aggregate[arm])...))
	}
	name := (&resultPage{Document: d}).agent
	text += "\n## Refusals\n\nThe trials with a refusal, with 95% intervals, and the difference from the first arm in points.\n\n" +
		"| arm | trials refused | diff | interval | Holm's p | reading | by id |\n| --- | ---: | ---: | --- | ---: | --- | --- |\n"
	for _, f := range d.Refusals {
		text += markdownRow(
			slices.Concat([]string{strings.TrimSpace(f.Arm + " " + name(f.Harness, f.Model))}, refusalFigures(f), []string{f.IDs.String()}),
		)
	}
	text += markdownFootnote(refusalsFootnote(d.Refusals))
	if len(d.Overall) > 0 {
		text += "\n## Task success\n\nThe difference from the first arm in points, with its 95% interval.\n\n" +
			"| arm | diff | interval | Holm's p | reading |\n| --- | ---: | --- | ---: | --- |\n"
	}
	for _, c := range d.Overall {
		text += markdownRow(append([]string{strings.TrimSpace(c.Arm + " " + name(c.Harness, c.Model))}, differenceFigures(c)...))
	}
	text += markdownFootnote(footnote(d.Overall))
	if len(d.Notes) > 0 {
		text += "\n## Notes\n\n"
	}
	for _, note := range d.Notes {
		text += "- " + markdownLiteral(note) + "\n"
	}
	return text + "\nEach trial's events are in `samples/`.\n"
}

func totals(t *result.Totals) []string {
	row := []string{fmt.Sprint(t.Samples), fmt.Sprint(t.TaskSuccess)}
	if t.Errors > 0 {
		row[0] += " +" + Count(t.Errors, "error")
	}
	if t.Soft > 0 {
		row[1] += fmt.Sprintf(" +%d soft", t.Soft)
	}
	for _, n := range []*int{t.FirstClean, t.Violations, t.Refused, t.LongSleep, t.BlockingCalls, t.Tokens} {
		row = append(row, "unknown")
		if n != nil {
			row[len(row)-1] = fmt.Sprint(*n)
		}
	}
	return row
}

func markdownRow(cells []string) string {
	row := "|"
	for _, text := range cells {
		row += " " + markdownCell(text) + " |"
	}
	return row + "\n"
}
