package report

import (
	"io"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/result/compare"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestAnIntervalThatSeemsToContradictItsReadingIsExplained(t *testing.T) {
	for _, tt := range []struct {
		low, high float64
		reading   result.Reading
		marked    bool
	}{
		{-1, -0.07, result.TooFew, true},
		{0.1, 0.8, result.NotShown, true},
		{-0.45, 0.03, result.Worse, true},
		{-0.6, -0.004, result.NotShown, false}, // it is printed as 0
		{-0.6, 0.2, result.TooFew, false},
		{0.3, 1, result.Better, false},
	} {
		c := result.Comparison{
			Case:     "a",
			Arm:      "bare",
			Baseline: "full",
			Cases:    1,
			Diff:     new((tt.low + tt.high) / 2),
			Low:      &tt.low,
			High:     &tt.high,
			Reading:  tt.reading,
		}
		run := &result.Document{
			Agents: []result.Agent{{}}, Cells: []result.Cell{{Cell: spec.Cell{Case: "a", Arm: "bare"}}}, Arms: []result.Arm{{Arm: "bare"}},
			Comparisons: []result.Comparison{c}, Overall: []result.Comparison{c},
		}
		changes := &compare.Document{
			Comparisons: []compare.Change{{Subject: compare.Subject{Case: "a"}, Diff: c.Diff, Low: c.Low, High: c.High, Reading: c.Reading}},
		}
		for format, write := range map[string]func(io.Writer) error{
			"text":             func(w io.Writer) error { return Text(w, term.Terminal{}, run) },
			"markdown":         func(w io.Writer) error { return Markdown(w, run) },
			"compare":          func(w io.Writer) error { return Compare(w, term.Terminal{}, changes) },
			"compare markdown": func(w io.Writer) error { return CompareMarkdown(w, changes) },
			"summary": func(w io.Writer) error {
				_, err := io.WriteString(w, TeachingMarkdown(run))
				return err
			},
		} {
			var b strings.Builder
			if err := write(&b); err != nil {
				t.Fatal(err)
			}
			unfolded, _, _ := strings.Cut(b.String(), "<details>")
			text := strings.NewReplacer(`\`, "", ")", "").Replace(unfolded)
			if strings.Contains(text, "to "+term.Signed(term.Percent)(tt.high)+"*") != tt.marked || strings.Contains(text, roughNote) != tt.marked {
				t.Errorf("%s of %+v:\n%s", format, tt, unfolded)
			}
		}
	}
}
