package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/result/compare"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A compareTable is a part of a comparison, in either format. With no rows it prints as its title and none, or not at all.
type compareTable struct {
	title, remark string
	headers       []string
	rows          [][]term.Cell
	none, note    string
}

const compareRehearsed = "Rehearsed: a scripted model says nothing about a real one."

// Compare prints what changed between two runs.
func Compare(w io.Writer, t term.Terminal, d *compare.Document) error {
	p := &term.Page{Terminal: t}
	p.Item(term.Bold, "Before  ", "%s", compareSide(d.Before))
	p.Item(term.Bold, "After   ", "%s", compareSide(d.After))
	if d.Before.Rehearsed || d.After.Rehearsed {
		p.Line(term.Yellow, compareRehearsed)
	}
	for _, table := range compareTables(d) {
		if table.rows != nil {
			p.Heading(table.title, table.remark)
			p.Table(table.headers, table.rows)
			printFootnote(p, table.note)
		} else if table.none != "" {
			p.Heading(table.title, "")
			p.Item("", "  ", "%s", table.none)
		}
	}
	p.Blank()
	for _, note := range d.Notes {
		p.Line("", "%s", note)
	}
	return p.Flush(w)
}

// CompareMarkdown prints the same as Markdown.
func CompareMarkdown(w io.Writer, d *compare.Document) error {
	var b strings.Builder
	fmt.Fprintf(
		&b,
		"## What changed between two runs\n\n- **Before:** %s\n- **After:** %s\n",
		term.MarkdownText(compareSide(d.Before)),
		term.MarkdownText(compareSide(d.After)),
	)
	if d.Before.Rehearsed || d.After.Rehearsed {
		fmt.Fprintf(&b, "\n**%s**\n", compareRehearsed)
	}
	for _, table := range compareTables(d) {
		if table.rows != nil {
			fmt.Fprintf(&b, "\n### %s\n\n%s", table.title, table.markdown())
		} else if table.none != "" {
			fmt.Fprintf(&b, "\n### %s\n\n%s\n", table.title, term.MarkdownText(table.none))
		}
	}
	for _, note := range d.Notes {
		fmt.Fprintf(&b, "\n%s\n", term.MarkdownText(note))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (t compareTable) markdown() string {
	lines := make([]string, 2+len(t.rows))
	for i, header := range t.headers {
		if !slices.ContainsFunc(t.rows, func(row []term.Cell) bool { return row[i].Text != "" }) {
			continue
		}
		lines[0] += "| " + term.Title(header) + " "
		lines[1] += map[bool]string{true: "|--:", false: "|---"}[strings.HasPrefix(header, ">")]
		for j, row := range t.rows {
			lines[2+j] += "| " + term.MarkdownText(row[i].Text) + " "
		}
	}
	table := strings.Join(lines, "|\n") + "|\n" + markdownFootnote(t.note)
	if t.remark == "" {
		return table
	}
	return term.MarkdownText(strings.ToUpper(t.remark[:1])+t.remark[1:]) + ".\n\n" + table
}

func compareSide(s compare.Side) string {
	text := s.Run
	if s.Converted {
		text = input.Display(s.Dir)
	}
	if s.Label != "" {
		text += " (" + s.Label + ")"
	}
	text += ": " + s.Created.UTC().Format("2006-01-02 15:04 UTC") + ", " + term.Count(s.Trials, "trial")
	if !s.Complete {
		text += ", incomplete"
	}
	if s.Certified != nil {
		text += map[bool]string{true: ", certified", false: ", not certified"}[*s.Certified]
	}
	return text
}

func compareTables(d *compare.Document) []compareTable {
	inputs := compareTable{title: "Inputs", headers: []string{"input", "name", "change"}, none: "No difference is recorded."}
	for _, in := range d.Inputs {
		inputs.rows = append(inputs.rows, term.Cells(in.Kind, in.Name, cmp.Or(in.Change, in.Before+" → "+in.After)))
	}
	aside := compareTable{title: "Cases set aside", remark: "their results are not compared", headers: []string{"case", "why"}}
	for _, a := range d.SetAside {
		aside.rows = append(aside.rows, term.Cells(a.Case, a.Reason))
		inputs.none = "Only the cases below differ."
	}
	shared := compareTable{
		title:   "Trials that both runs hold",
		remark:  "reused or regraded, so they are counted and not tested",
		headers: []string{"case", ">trials", ">now pass", ">now fail", ">now without a result"},
	}
	for _, s := range d.Shared {
		shared.rows = append(
			shared.rows,
			term.Cells(s.Case, fmt.Sprint(s.Trials), fmt.Sprint(s.NowPass), fmt.Sprint(s.NowFail), fmt.Sprint(s.NowLost)),
		)
	}
	if d.After.Certified != nil {
		return []compareTable{inputs, aside, shared, compareVerdicts(d)}
	}
	// subject names a row, and its agents if the rows differ in those.
	subject := func(s compare.Subject) []term.Cell {
		agent := ""
		if slices.ContainsFunc(d.Overall, func(c compare.Change) bool { return c.Pairing != s.Pairing }) {
			agent = compare.Agent(s.Harness, s.Model)
			if was := compare.Agent(s.BeforeHarness, s.BeforeModel); was != agent {
				agent = was + " → " + agent
			}
		}
		return term.Cells(cmp.Or(s.Case, "all "+term.Count(s.Cases, "case")), agent, s.Arm)
	}
	return []compareTable{inputs, aside, shared, compareRates(d, subject), compareEffects(d, subject), compareMeans(d, subject)}
}

func compareRates(d *compare.Document, subject func(compare.Subject) []term.Cell) compareTable {
	t := compareTable{
		title: "Passes", remark: "after less before, in points of pass rate; Holm's p decides the wording",
		headers: []string{"case", "harness", "arm", ">before", ">after", ">diff", "95% interval", ">p", ">Holm", "reading"},
	}
	var shown []result.Comparison
	for _, c := range slices.Concat(d.Comparisons, d.Overall) {
		if c.Case == "" && c.Cases < 2 || c.Reading == compare.SameTrials {
			continue
		}
		tested := result.Comparison{Diff: c.Diff, Low: c.Low, High: c.High, Reading: c.Reading, RunsNeeded: c.RunsNeeded}
		diff := differenceOf(tested)
		row := term.Cells(tally(c.Before), tally(c.After), diff.points, diff.interval, pValue(c.P), pValue(c.Adjusted))
		t.rows = append(t.rows, slices.Concat(subject(c.Subject), row, []term.Cell{advised(tested)}))
		shown = append(shown, tested)
	}
	t.note = footnote(shown)
	return t
}

func compareEstimate(format func(float64) string, e compare.Estimate) string {
	return strings.TrimSpace(term.Signed(format)(e.Value) + " " + interval(term.Signed(format), e.Low, e.High))
}

func compareEffects(d *compare.Document, subject func(compare.Subject) []term.Cell) compareTable {
	t := compareTable{title: "Effects", headers: []string{"case", "harness", "arm", "before", "after", "change"}}
	for _, e := range d.Effects {
		t.remark = "each arm less " + e.Baseline + ", in points, with approximate 95% intervals that are not corrected for their number"
		if e.Case != "" || e.Cases > 1 {
			t.rows = append(
				t.rows,
				append(
					subject(e.Subject),
					term.Cells(compareEstimate(term.Percent, e.Before), compareEstimate(term.Percent, e.After), compareEstimate(term.Percent, e.Change))...),
			)
		}
	}
	return t
}

func compareMeans(d *compare.Document, subject func(compare.Subject) []term.Cell) compareTable {
	t := compareTable{title: "Per trial", remark: "means over the cases", note: spreadNote}
	t.headers = []string{"", "harness", "arm", ">before", ">after", ">change", "spread†"}
	for _, m := range d.Means {
		row := subject(m.Subject)
		format := term.Number
		row[0].Text = "context tokens"
		if m.Metric == result.Cost {
			row[0].Text, format = "spend", term.Dollars
		}
		row = append(row, term.Cells(format(m.Before), format(m.After), term.Signed(format)(m.Change.Value))...)
		t.rows = append(t.rows, append(row, term.Cells(spread(term.Signed(format), m.Change.Low, m.Change.High, m.Range))...))
	}
	return t
}

func compareVerdicts(d *compare.Document) compareTable {
	t := compareTable{
		title:   "Verdicts that changed",
		remark:  fmt.Sprintf("with and without count passes in the trials behind each; %s kept the same verdict", term.Count(d.SameUnits, "unit")),
		headers: []string{"unit", ">tokens", "before", ">with", ">without", "after", ">with", ">without", ">p", "reading"},
		none:    fmt.Sprintf("None, among %s.", term.Count(d.SameUnits, "unit")),
	}
	evidence := func(u *ablate.Ruling) []term.Cell {
		if u == nil {
			return term.Cells("-", "", "")
		}
		row := term.Cells(string(u.Verdict), "", "")
		var sums [2]ablate.Tally
		for _, e := range u.Evidence {
			for i, n := range []ablate.Tally{e.With, e.Without} {
				sums[i] = (ablate.Tally{Pass: sums[i].Pass + n.Pass, Fail: sums[i].Fail + n.Fail, Lost: sums[i].Lost + n.Lost})
				if sums[i] != (ablate.Tally{}) {
					row[1+i].Text = tally(sums[i])
				}
			}
		}
		return row
	}
	for _, u := range d.Units {
		reading := term.Cell{Text: u.Reading, Style: map[string]term.Style{compare.NoLongerNeeded: term.Bold, compare.NowNeeded: term.Red}[u.Reading]}
		if u.Before != nil && u.After != nil {
			reading.Text += map[compare.Text]string{compare.ChangedText: "; its text changed", compare.UnknownText: "; its text may have changed"}[u.Text]
		}
		unit := term.Cells(u.ID, term.Number(float64(cmp.Or(u.After, u.Before).Tokens)))
		t.rows = append(t.rows, slices.Concat(unit, evidence(u.Before), evidence(u.After), term.Cells(pValue(u.P)), []term.Cell{reading}))
	}
	return t
}
