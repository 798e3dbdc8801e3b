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

// A compareTable is one section of a comparison, for the terminal or for Markdown.
type compareTable struct {
	title, remark string
	headers       []string
	rows          [][]term.Cell
	// ifEmpty is printed in place of a table with no rows. If ifEmpty is "" too, the section is left out.
	ifEmpty string
	// note is the footnote, if any.
	note string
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
		} else if table.ifEmpty != "" {
			p.Heading(table.title, "")
			p.Item("", "  ", "%s", table.ifEmpty)
		}
	}
	p.Blank()
	for _, note := range d.Notes {
		p.Line("", "%s", note)
	}
	return p.Flush(w)
}

// CompareMarkdown is Compare in Markdown.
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
		} else if table.ifEmpty != "" {
			fmt.Fprintf(&b, "\n### %s\n\n%s\n", table.title, term.MarkdownText(table.ifEmpty))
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
		if strings.HasPrefix(header, ">") {
			lines[1] += "|--:"
		} else {
			lines[1] += "|---"
		}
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
	switch {
	case s.Certified == nil: // not an ablation
	case *s.Certified:
		text += ", certified"
	default:
		text += ", not certified"
	}
	return text
}

func compareTables(d *compare.Document) []compareTable {
	inputs := compareTable{title: "Inputs", headers: []string{"input", "name", "change"}, ifEmpty: "No difference is recorded."}
	for _, in := range d.Inputs {
		inputs.rows = append(inputs.rows, term.Cells(in.Kind, in.Name, cmp.Or(in.Change, in.Before+" → "+in.After)))
	}
	aside := compareTable{title: "Cases set aside", remark: "their results are not compared", headers: []string{"case", "why"}}
	for _, a := range d.SetAside {
		aside.rows = append(aside.rows, term.Cells(a.Case, a.Reason))
		inputs.ifEmpty = "Only the cases below differ."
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
	// subject returns a row's first cells: the case, the agent and the arm. The agent is "" if all rows have the same agents.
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
		title:   "Passes",
		remark:  "after less before, in points of pass rate; Holm's p decides the wording",
		headers: []string{"case", "harness", "arm", ">before", ">after", ">diff", "95% interval", ">p", ">Holm", "reading"},
	}
	var shown []result.Comparison
	for _, c := range slices.Concat(d.Comparisons, d.Overall) {
		overallOfOneCase := c.Case == "" && c.Cases < 2
		if overallOfOneCase || c.Reading == compare.SameTrials {
			continue
		}
		tested := result.Comparison{Diff: c.Diff, Low: c.Low, High: c.High, Reading: c.Reading, RunsNeeded: c.RunsNeeded}
		diff := differenceOf(tested)
		row := term.Cells(tally(c.Before), tally(c.After), diff.points, diff.interval, pValue(c.P), pValue(c.Adjusted))
		t.rows = append(t.rows, slices.Concat(subject(c.Subject), row, []term.Cell{readingCell(tested)}))
		shown = append(shown, tested)
	}
	t.note = footnote(shown)
	return t
}

// effectPoints formats an effect and its interval in percentage points.
func effectPoints(e compare.Estimate) string {
	points := term.Signed(term.Percent)
	return strings.TrimSpace(points(e.Value) + " " + interval(points, e.Low, e.High))
}

func compareEffects(d *compare.Document, subject func(compare.Subject) []term.Cell) compareTable {
	t := compareTable{title: "Effects", headers: []string{"case", "harness", "arm", "before", "after", "change"}}
	for _, e := range d.Effects {
		t.remark = "each arm less " + e.Baseline + ", in points, with approximate 95% intervals that are not corrected for their number"
		if e.Case != "" || e.Cases > 1 {
			effects := term.Cells(effectPoints(e.Before), effectPoints(e.After), effectPoints(e.Change))
			t.rows = append(t.rows, slices.Concat(subject(e.Subject), effects))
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
			row[0].Text = "spend"
			format = term.Dollars
		}
		signed := term.Signed(format)
		changeSpread := spread(signed, m.Change.Low, m.Change.High, m.Range)
		figures := term.Cells(format(m.Before), format(m.After), signed(m.Change.Value), changeSpread)
		t.rows = append(t.rows, slices.Concat(row, figures))
	}
	return t
}

func compareVerdicts(d *compare.Document) compareTable {
	unchanged := term.Count(d.SameUnits, "unit")
	t := compareTable{
		title:   "Verdicts that changed",
		remark:  fmt.Sprintf("with and without count passes in the trials behind each; %s kept the same verdict", unchanged),
		headers: []string{"unit", ">tokens", "before", ">with", ">without", "after", ">with", ">without", ">p", "reading"},
		ifEmpty: fmt.Sprintf("None, among %s.", unchanged),
	}
	evidence := func(u *ablate.Ruling) []term.Cell {
		if u == nil {
			return term.Cells("-", "", "")
		}
		with, without := evidenceTallies(*u)
		return term.Cells(string(u.Verdict), with, without)
	}
	for _, u := range d.Units {
		reading := term.Cell{Text: u.Reading}
		switch u.Reading {
		case compare.NoLongerNeeded:
			reading.Style = term.Bold
		case compare.NowNeeded:
			reading.Style = term.Red
		}
		inBothRuns := u.Before != nil && u.After != nil
		if inBothRuns && u.Text == compare.ChangedText {
			reading.Text += "; its text changed"
		} else if inBothRuns && u.Text == compare.UnknownText {
			reading.Text += "; its text may have changed"
		}
		unit := term.Cells(u.ID, term.Number(float64(cmp.Or(u.After, u.Before).Tokens)))
		t.rows = append(t.rows, slices.Concat(unit, evidence(u.Before), evidence(u.After), term.Cells(pValue(u.P)), []term.Cell{reading}))
	}
	return t
}
