package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// CSV prints a row for each trial. A figure that is unknown is an empty cell.
func CSV(w io.Writer, run *store.Run, d *result.Document) error {
	records, err := run.InOrder()
	if err != nil {
		return err
	}
	measures := []string{
		spec.ShellCalls, spec.FirstClean, spec.Violations, spec.Refused, spec.Hints,
		spec.MaxSleep, spec.LongSleep, spec.Blocking, spec.BackgroundCalls, spec.JobCalls,
	}
	rows := [][]string{slices.Concat([]string{
		"run",
		"rehearsed",
		"complete",
		"trial",
		"case",
		"arm",
		"harness",
		"model",
		"repeat",
		"step",
		"outcome",
		"end",
		"attempts",
		"origin",
		"score",
		"seconds",
		"turns",
		"cost_usd",
		"cost_estimated",
		"input_tokens",
		"cache_read_tokens",
		"cache_write_tokens",
		"output_tokens",
		"tokens",
	}, measures, []string{"why", "limit", "retried_after"})}
	for _, rule := range run.Plan.Rules {
		rows[0] = append(rows[0], csvText("rule:"+rule.Name))
	}
	for _, r := range records {
		last := r.Last()
		origin := ""
		if run.Plan.Reused(r) {
			origin = r.Origin
		}
		row := []string{
			d.Run,
			fmt.Sprint(d.Rehearsed),
			fmt.Sprint(d.Complete),
			fmt.Sprint(r.ID),
			r.Case,
			r.Arm,
			r.Harness,
			r.Model,
			fmt.Sprint(r.Repeat),
			r.Step,
			string(r.Outcome),
			string(last.End),
			fmt.Sprint(len(r.Attempts)),
			origin,
			csvNumber(r.Score()),
			csvNumber(last.Seconds, !last.Untimed),
			csvNumber(float64(last.Turns), last.Turns != 0),
		}
		cost := make([]string, 2)
		if last.Cost != nil {
			cost = []string{csvNumber(*last.Cost, true), fmt.Sprint(last.Estimated)}
		}
		row = slices.Concat(row, cost, csvTokens(last.Usage))
		values := r.Measures.Values()
		for _, name := range measures {
			value, known := values[name]
			row = append(row, csvNumber(value, known))
		}
		row = append(row, strings.Join(failureReasons(r), " | "), string(r.DecidingLimit()), strings.Join(r.RetriedAfter(), " | "))
		outcomes := r.Observation().Rules
		for _, rule := range run.Plan.Rules {
			row = append(row, string(outcomes[rule.Name]))
		}
		for i, text := range row {
			row[i] = csvText(text)
		}
		rows = append(rows, row)
	}
	var b bytes.Buffer
	if err := csv.NewWriter(&b).WriteAll(rows); err != nil {
		return err
	}
	_, err = w.Write(b.Bytes())
	return err
}

// csvTokens returns the four token counts and their total. A count that the harness did not report separately is empty.
func csvTokens(u *trace.Usage) []string {
	if u == nil {
		return make([]string, 5)
	}
	apart := u.Lumped == ""
	return []string{
		csvNumber(float64(u.Input), apart),
		csvNumber(float64(u.CacheRead), apart),
		csvNumber(float64(u.CacheWrite), apart),
		csvNumber(float64(u.Output), u.Lumped != trace.LumpedAll),
		fmt.Sprint(u.Context() + u.Output),
	}
}

func csvNumber(x float64, known bool) string {
	if !known {
		return ""
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// csvText puts an apostrophe before what a spreadsheet would take for a formula.
// In many locales a spreadsheet also starts a new cell at a semicolon. Plain numbers stay as they are.
func csvText(text string) string {
	_, err := strconv.ParseFloat(text, 64)
	if err == nil && strings.Trim(strings.TrimPrefix(text, "-"), "0123456789.") == "" {
		return text
	}
	parts := strings.Split(term.Plain(text), ";")
	for i, part := range parts {
		start := strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '"' })
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
