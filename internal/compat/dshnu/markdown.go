package dshnu

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
)

// markdown returns summary.md. Scripts may read its first two tables, so those are exactly dsh-nu's.
// keepcut's intervals follow in tables of their own.
func markdown(s *Summary, doc *result.Document) string {
	const measures = "success | first clean | violations | refused | long sleep | blocking | tokens |\n"
	alignRight := strings.Repeat(" ---: |", 8) + "\n"

	text := fmt.Sprintf("# Teaching eval: %s\n\nGenerated: %s\n\n", term.MarkdownText(s.Label), s.Generated.Format(time.RFC3339))
	if s.Rehearsed {
		text += "Rehearsed: the model was scripted, so this says nothing about a real one.\n\n"
	}
	text += "| case | arm | n | " + measures + "| --- | --- |" + alignRight
	for _, name := range s.Cases {
		for _, arm := range s.Arms {
			if t := s.ByCase[name][arm]; t != nil {
				text += report.MarkdownRow(append([]string{name, arm}, t.columns()...))
			}
		}
	}
	text += "\n## Aggregate\n\n| arm | samples | " + measures + "| --- |" + alignRight
	for _, arm := range s.Arms {
		text += report.MarkdownRow(append([]string{arm}, s.Aggregate[arm].columns()...))
	}
	return text + report.TeachingMarkdown(doc) + "\nEach trial's events are in `samples/`.\n"
}

// columns returns the figures of one row of those tables.
func (t *Totals) columns() []string {
	samples := strconv.Itoa(t.Samples)
	if t.Errors > 0 {
		samples += " +" + term.Count(t.Errors, "error")
	}
	success := strconv.Itoa(t.TaskSuccess)
	if t.Soft > 0 {
		success += fmt.Sprintf(" +%d soft", t.Soft)
	}
	columns := []string{samples, success}
	for _, n := range []*int{t.FirstClean, t.Violations, t.Refused, t.LongSleep, t.BlockingCalls, t.Tokens} {
		if n == nil {
			columns = append(columns, "unknown")
		} else {
			columns = append(columns, strconv.Itoa(*n))
		}
	}
	return columns
}
