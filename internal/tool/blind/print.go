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

// PrintPlan prints what judging will take. errored counts the trials that have no result.
// price says what a call is charged at, and budget is 0 if the calls cannot be counted against one.
func PrintPlan(w io.Writer, t term.Terminal, f *File, errored int, price string, budget float64) error {
	p := &term.Page{Terminal: t}
	batches, bytes := f.Batches(), 0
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

// PrintScores prints what one judge came to. s summarises f alone.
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
	for _, note := range judgeCaveats(s) {
		p.Line(term.Dim, "%s", note)
	}
	p.Line("", "Wrote %s; keepcut judge --summary combines it with other judges.", path)
	return p.Flush(w)
}

// PrintSummary prints combined judges.
func PrintSummary(w io.Writer, t term.Terminal, s *Summary) error {
	p := &term.Page{Terminal: t}
	p.Heading("Judge summary", strings.Join(s.Judges, ", "))
	printTable(p, s)
	for _, note := range judgeNotes(s) {
		p.Line("", "%s", note)
	}
	return p.Flush(w)
}

// SummaryMarkdown returns the summary as a document. Its first table is exactly
// the dsh judge summary's, which scripts may read, so the intervals have their own.
func SummaryMarkdown(s *Summary) string {
	means := "| actor | arm | samples | mean |\n| --- | --- | ---: | ---: |\n"
	intervals := "| actor | arm | model | 95% interval |\n| --- | --- | --- | --- |\n"
	for _, r := range judgeRows(s) {
		for i := range r[:3] {
			r[i] = term.MarkdownCell(r[i])
		}
		means += fmt.Sprintf("| %s | %s | %s | %s |\n", r[0], r[1], r[3], r[4])
		intervals += fmt.Sprintf("| %s | %s | %s | %s |\n", r[0], r[1], r[2], r[5])
	}
	text := "# Judge summary\n\n" + means + "\n## Intervals\n\n" + intervals + "\n## Notes\n\n"
	for _, note := range slices.Insert(judgeNotes(s), 0, "Judges: "+strings.Join(s.Judges, ", ")+".") {
		text += "- " + term.MarkdownText(note) + "\n"
	}
	return text
}

func judgeRows(s *Summary) (rows [][]string) {
	for _, actor := range s.Actors {
		for _, arm := range slices.Sorted(maps.Keys(s.Cells[actor])) {
			c := s.Cells[actor][arm]
			rows = append(
				rows,
				[]string{
					actor,
					arm,
					cmp.Or(c.Model, "unknown"),
					fmt.Sprint(c.Samples),
					fmt.Sprintf("%.2f", c.Mean),
					fmt.Sprintf("%.2f to %.2f", c.Low, c.High),
				},
			)
		}
	}
	return rows
}

func printTable(p *term.Page, s *Summary) {
	var rows [][]term.Cell
	for _, r := range judgeRows(s) {
		rows = append(rows, term.Cells(r...))
	}
	if len(rows) == 0 {
		p.Line(term.Yellow, "No score counts.")
		return
	}
	p.Table([]string{"actor", "arm", "model", ">samples", ">mean", "95% interval"}, rows)
	p.Blank()
}

func judgeNotes(s *Summary) []string {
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
	return append(notes, judgeCaveats(s)...)
}

func judgeCaveats(s *Summary) (notes []string) {
	if s.Unconfirmed > 0 {
		notes = append(
			notes,
			fmt.Sprintf(
				"For %s it is unknown which model answered as judge or as agent, so a model may have judged itself.",
				term.Count(s.Unconfirmed, "score"),
			),
		)
	}
	if s.Rehearsed {
		notes = append(notes, judgeRehearsed)
	}
	return append(notes, judgeCaveat)
}
