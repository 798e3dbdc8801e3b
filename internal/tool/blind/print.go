package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/tool/blind"
)

const (
	judgeCaveat    = "These are models' opinions, from 0 to 2. They are no part of a run's results, and never gate."
	judgeRehearsed = "Rehearsed: a judge or an agent was scripted, so this says nothing about a real model."
)

// JudgePlan prints what judging will take. errored counts the trials that have no result.
// price says what a call is charged at, and budget is 0 if the calls cannot be counted against one.
func JudgePlan(w io.Writer, t Terminal, f *blind.File, errored int, price string, budget float64) error {
	p := &page{Terminal: t}
	batches, bytes := f.Batches(), 0
	for _, b := range batches {
		q := f.Question(b)
		bytes += len(q.System) + len(q.Prompt)
	}
	p.line(
		"",
		"Plan: %s in %s to %s through %s.",
		Count(f.SampleCount-f.Scored, "trial"),
		Count(len(batches), "call"),
		cmp.Or(f.Model, "the default model"),
		f.Via,
	)
	if f.Rehearsed {
		p.line(yellow, "Rehearsed: the judge is scripted, and gives every trial 1.")
	} else {
		p.line("", "They send about %s, and any prompt of the CLI's own, at %s.", Count(bytes/4, "token"), price)
		if budget > 0 {
			p.line("", "The budget is %s.", Dollars(budget))
		}
	}
	if f.Scored+f.Own+errored > 0 {
		p.line(dim, "Left out: %d already scored, %d by the judge's own model, %d that ended in an error.", f.Scored, f.Own, errored)
	}
	return p.flush(w)
}

// Judged prints what one judge came to. s summarises f alone.
func Judged(w io.Writer, t Terminal, f *blind.File, s *blind.Summary, path string) error {
	p := &page{Terminal: t}
	p.heading("Judge scores", f.Label)
	p.judgeTable(s)
	p.line("", "Scored %d of %s; %d more are by the judge's own model.", f.Scored, Count(f.SampleCount, "trial"), f.Own)
	reasons := map[string]int{}
	for _, r := range f.Rows {
		if r.Score == nil {
			reasons[r.Reason]++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		p.item(yellow, "  ", "%s: %s", Count(reasons[reason], "trial"), reason)
	}
	if f.Unpriced > 0 {
		p.line(yellow, "The cost of %s is unknown, so the budget could not count it.", Count(f.Unpriced, "call"))
	}
	if f.Assumed > 0 {
		p.line("", "Spent %s, of which %s is assumed. %s", Dollars(f.Cost), Dollars(f.Assumed), assumedAdvice)
	} else if f.Cost > 0 {
		p.line("", "Spent %s.", Dollars(f.Cost))
	}
	for _, note := range judgeCaveats(s) {
		p.line(dim, "%s", note)
	}
	p.line("", "Wrote %s; keepcut judge --summary combines it with other judges.", path)
	return p.flush(w)
}

// JudgeSummary prints combined judges.
func JudgeSummary(w io.Writer, t Terminal, s *blind.Summary) error {
	p := &page{Terminal: t}
	p.heading("Judge summary", strings.Join(s.Judges, ", "))
	p.judgeTable(s)
	for _, note := range judgeNotes(s) {
		p.line("", "%s", note)
	}
	return p.flush(w)
}

// JudgeMarkdown returns the summary as a document. Its first table is exactly
// the dsh judge summary's, which scripts may read, so the intervals have their own.
func JudgeMarkdown(s *blind.Summary) string {
	means := "| actor | arm | samples | mean |\n| --- | --- | ---: | ---: |\n"
	intervals := "| actor | arm | model | 95% interval |\n| --- | --- | --- | --- |\n"
	for _, r := range judgeRows(s) {
		for i := range r[:3] {
			r[i] = markdownCell(r[i])
		}
		means += fmt.Sprintf("| %s | %s | %s | %s |\n", r[0], r[1], r[3], r[4])
		intervals += fmt.Sprintf("| %s | %s | %s | %s |\n", r[0], r[1], r[2], r[5])
	}
	text := "# Judge summary\n\n" + means + "\n## Intervals\n\n" + intervals + "\n## Notes\n\n"
	for _, note := range slices.Insert(judgeNotes(s), 0, "Judges: "+strings.Join(s.Judges, ", ")+".") {
		text += "- " + markdownLiteral(note) + "\n"
	}
	return text
}

func judgeRows(s *blind.Summary) (rows [][]string) {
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

func (p *page) judgeTable(s *blind.Summary) {
	var rows [][]cell
	for _, r := range judgeRows(s) {
		rows = append(rows, cells(r...))
	}
	if len(rows) == 0 {
		p.line(yellow, "No score counts.")
		return
	}
	p.table([]string{"actor", "arm", "model", ">samples", ">mean", "95% interval"}, rows)
	p.blank()
}

func judgeNotes(s *blind.Summary) []string {
	notes := []string{"Agreement is unknown: no trial has scores from two different judges."}
	if a := s.Agreement; a.Exact != nil {
		alpha := "undefined, since all scores are the same"
		if a.Alpha != nil {
			alpha = fmt.Sprintf("%.2f (ordinal; 1 is perfect, 0 is chance)", *a.Alpha)
		}
		notes[0] = fmt.Sprintf(
			"Agreement on %s: %s%% of pairs of scores are equal, and Krippendorff's alpha is %s.",
			Count(a.Trials, "trial"),
			percent(*a.Exact),
			alpha,
		)
	}
	if s.Own+s.Unscored > 0 {
		notes = append(notes, fmt.Sprintf("Left out: %s by a judge's own model, and %d with no score.", Count(s.Own, "row"), s.Unscored))
	}
	if len(s.Ignored) > 0 {
		notes = append(notes, "Left out as rehearsed: "+strings.Join(s.Ignored, ", ")+".")
	}
	return append(notes, judgeCaveats(s)...)
}

func judgeCaveats(s *blind.Summary) (notes []string) {
	if s.Unconfirmed > 0 {
		notes = append(
			notes,
			fmt.Sprintf(
				"For %s it is unknown which model answered as judge or as agent, so a model may have judged itself.",
				Count(s.Unconfirmed, "score"),
			),
		)
	}
	if s.Rehearsed {
		notes = append(notes, judgeRehearsed)
	}
	return append(notes, judgeCaveat)
}
