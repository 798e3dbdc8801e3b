package blind

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
)

const (
	judgeCaveat    = "These are models' opinions, from 0 to 2. They are no part of a run's results, and never gate."
	judgeRehearsed = "Rehearsed: a judge or an agent was scripted, so this says nothing about a real model."
)

// PrintPlan prints the calls that judging will make. errored counts the trials that have no result.
// price describes what a call is charged. budget is 0 if the calls' cost cannot be counted.
func PrintPlan(w io.Writer, t term.Terminal, f *File, errored int, price string, budget float64) error {
	p := &term.Page{Terminal: t}
	batches := f.Batches()
	bytes := 0
	for _, b := range batches {
		q := f.Question(b)
		bytes += len(q.System) + len(q.Prompt)
	}
	p.Line(
		"",
		"Plan: %s in %s to %s through %s.",
		term.Count(f.SampleCount-f.Scored, "trial"),
		term.Count(len(batches), "call"),
		cmp.Or(f.Model, "the default model"),
		f.Via,
	)
	if f.Rehearsed {
		p.Line(term.Yellow, "Rehearsed: the judge is scripted, and gives every trial 1.")
	} else {
		p.Line("", "They send about %s, and any prompt of the CLI's own, at %s.", term.Count(bytes/4, "token"), price)
		if budget > 0 {
			p.Line("", "The budget is %s.", term.Dollars(budget))
		}
	}
	if f.Scored+f.Own+errored > 0 {
		p.Line(term.Dim, "Left out: %d already scored, %d by the judge's own model, %d that ended in an error.", f.Scored, f.Own, errored)
	}
	return p.Flush(w)
}

// PrintScores prints one judge's scores. s is the summary of f alone.
func PrintScores(w io.Writer, t term.Terminal, f *File, s *Summary, path string) error {
	p := &term.Page{Terminal: t}
	p.Heading("Judge scores", f.Label)
	printTable(p, s)
	p.Line("", "Scored %d of %s; %d more are by the judge's own model.", f.Scored, term.Count(f.SampleCount, "trial"), f.Own)
	reasons := map[string]int{}
	for _, r := range f.Rows {
		if r.Score == nil {
			reasons[r.Reason]++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		p.Item(term.Yellow, "  ", "%s: %s", term.Count(reasons[reason], "trial"), reason)
	}
	if f.Unpriced > 0 {
		p.Line(term.Yellow, "The cost of %s is unknown, so the budget could not count it.", term.Count(f.Unpriced, "call"))
	}
	if f.Assumed > 0 {
		p.Line("", "Spent %s, of which %s is assumed. %s", term.Dollars(f.Cost), term.Dollars(f.Assumed), report.AssumedPriceAdvice)
	} else if f.Cost > 0 {
		p.Line("", "Spent %s.", term.Dollars(f.Cost))
	}
	for _, note := range caveats(s) {
		p.Line(term.Dim, "%s", note)
	}
	p.Line("", "Wrote %s; keepcut judge --summary combines it with other judges.", path)
	return p.Flush(w)
}

// PrintSummary prints the combined scores of several judges.
func PrintSummary(w io.Writer, t term.Terminal, s *Summary) error {
	p := &term.Page{Terminal: t}
	p.Heading("Judge summary", strings.Join(s.Judges, ", "))
	printTable(p, s)
	for _, note := range summaryNotes(s) {
		p.Line("", "%s", note)
	}
	return p.Flush(w)
}

// SummaryMarkdown returns the summary as a document. Its first table is exactly
// the dsh judge summary's, which scripts may read, so the intervals have their own.
func SummaryMarkdown(s *Summary) string {
	means := "| actor | arm | samples | mean |\n| --- | --- | ---: | ---: |\n"
	intervals := "| actor | arm | model | 95% interval |\n| --- | --- | --- | --- |\n"
	for _, r := range summaryRows(s) {
		names := fmt.Sprintf("| %s | %s |", term.MarkdownCell(r.actor), term.MarkdownCell(r.arm))
		means += fmt.Sprintf("%s %s | %s |\n", names, r.samples, r.mean)
		intervals += fmt.Sprintf("%s %s | %s |\n", names, term.MarkdownCell(r.model), r.interval)
	}
	text := "# Judge summary\n\n" + means + "\n## Intervals\n\n" + intervals + "\n## Notes\n\n"
	for _, note := range slices.Insert(summaryNotes(s), 0, "Judges: "+strings.Join(s.Judges, ", ")+".") {
		text += "- " + term.MarkdownText(note) + "\n"
	}
	return text
}

// A summaryRow is a Cell as it is printed.
type summaryRow struct{ actor, arm, model, samples, mean, interval string }

func summaryRows(s *Summary) (rows []summaryRow) {
	for _, actor := range s.Actors {
		for _, arm := range slices.Sorted(maps.Keys(s.Cells[actor])) {
			c := s.Cells[actor][arm]
			rows = append(rows, summaryRow{
				actor:    actor,
				arm:      arm,
				model:    cmp.Or(c.Model, "unknown"),
				samples:  fmt.Sprint(c.Samples),
				mean:     fmt.Sprintf("%.2f", c.Mean),
				interval: fmt.Sprintf("%.2f to %.2f", c.Low, c.High),
			})
		}
	}
	return rows
}

func printTable(p *term.Page, s *Summary) {
	var rows [][]term.Cell
	for _, r := range summaryRows(s) {
		rows = append(rows, term.Cells(r.actor, r.arm, r.model, r.samples, r.mean, r.interval))
	}
	if len(rows) == 0 {
		p.Line(term.Yellow, "No score counts.")
		return
	}
	p.Table([]string{"actor", "arm", "model", ">samples", ">mean", "95% interval"}, rows)
	p.Blank()
}

func summaryNotes(s *Summary) []string {
	notes := []string{"Agreement is unknown: no trial has scores from two different judges."}
	if a := s.Agreement; a.Exact != nil {
		alpha := "undefined, since all scores are the same"
		if a.Alpha != nil {
			alpha = fmt.Sprintf("%.2f (ordinal; 1 is perfect, 0 is chance)", *a.Alpha)
		}
		notes[0] = fmt.Sprintf(
			"Agreement on %s: %s%% of pairs of scores are equal, and Krippendorff's alpha is %s.",
			term.Count(a.Trials, "trial"),
			term.Percent(*a.Exact),
			alpha,
		)
	}
	if s.Own+s.Unscored > 0 {
		notes = append(notes, fmt.Sprintf("Left out: %s by a judge's own model, and %d with no score.", term.Count(s.Own, "row"), s.Unscored))
	}
	if len(s.Ignored) > 0 {
		notes = append(notes, "Left out as rehearsed: "+strings.Join(s.Ignored, ", ")+".")
	}
	return append(notes, caveats(s)...)
}

func caveats(s *Summary) (notes []string) {
	if s.Unconfirmed > 0 {
		const format = "For %s it is unknown which model answered as judge or as agent, so a model may have judged itself."
		notes = append(notes, fmt.Sprintf(format, term.Count(s.Unconfirmed, "score")))
	}
	if s.Rehearsed {
		notes = append(notes, judgeRehearsed)
	}
	return append(notes, judgeCaveat)
}
