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
	"github.com/keepcut/keepcut/internal/spec"
)

// Text prints a result for people.
func Text(w io.Writer, t term.Terminal, d *result.Document) error {
	r := &resultPage{Page: term.Page{Terminal: t}, Document: d}
	r.title()
	if d.Certificate != nil {
		r.certificate()
		r.problems(d.Problems)
		r.footer()
		if next := r.afterCertificate(); next != "" {
			r.Blank()
			r.Line("", "Next: %s", next)
		}
		return r.Flush(w)
	}
	if d.Ablation == nil {
		r.passes()
		r.scores()
		r.triggers()
		r.differences()
		r.rules()
		r.refusals()
		r.means()
		r.problems(d.Problems)
		r.ruleExamples()
		r.gate()
	} else {
		r.verdicts()
		r.coverage()
		r.ruleCoverage()
		// An ablation makes trials fail on purpose, so only the trials without a result are listed.
		r.problems(slices.DeleteFunc(slices.Clone(d.Problems), func(p result.Problem) bool { return p.Outcome == spec.Fail }))
		r.saving()
		r.afterAblation()
	}
	r.footer()
	return r.Flush(w)
}

// A resultPage prints a run's result. Each of its methods prints one section.
type resultPage struct {
	term.Page
	*result.Document
}

func (r *resultPage) title() {
	r.identity()
	if r.Rehearsed {
		r.Line(term.Yellow, "Rehearsed: the model was scripted, so this says nothing about a real one.")
	}
}

func (r *resultPage) identity() {
	title := "Run " + r.Run
	if r.Label != "" {
		title += " (" + r.Label + ")"
	}
	if r.Shard != nil {
		title += ", shard " + r.Shard.String()
	}
	title += ": " + term.Count(r.Trials, "trial")
	if !r.Complete {
		title += ", incomplete"
	}
	r.Line(term.Bold, "%s", title)
	for _, a := range r.Agents {
		line := strings.TrimSpace(a.Harness + " " + strings.Join(a.Versions, ", "))
		if model := cmp.Or(strings.Join(a.Answered, ", "), a.Model); model != "" && model != a.Harness {
			line += ", model " + model
		}
		r.Line("", "%s", line)
	}
}

// agent names a harness and model, if the run has more than one.
func (r *resultPage) agent(harness, model string) string {
	if len(r.Agents) == 1 {
		return ""
	}
	return strings.TrimSpace(harness + " " + model)
}

func (r *resultPage) passes() {
	headers := []string{"case", "harness"}
	for _, a := range r.Arms {
		if !slices.Contains(headers, "<"+a.Arm) {
			headers = append(headers, "<"+a.Arm)
		}
	}
	var rows [][]term.Cell
	var last spec.Row
	for _, c := range r.Cells {
		if c.Cell != last.Cell(c.Arm) {
			last = spec.Row{Case: c.Case, Harness: c.Harness, Model: c.Model}
			rows = append(rows, append(term.Cells(c.Case, r.agent(c.Harness, c.Model)), make([]term.Cell, len(headers)-2)...))
		}
		column := slices.Index(headers, "<"+c.Arm)
		rows[len(rows)-1][column] = passCell(c)
	}
	r.Heading("Passes", "out of the trials with a result, with 95% intervals")
	r.Table(headers, rows)
}

// passCell shows a cell's passes with their interval, and any trials without a result.
func passCell(c result.Cell) term.Cell {
	cell := term.Cell{Text: fmt.Sprintf("%d/%d", c.Pass, c.Pass+c.Fail)}
	if c.Low != nil {
		cell.Text += fmt.Sprintf(" (%s-%s%%)", term.Percent(*c.Low), term.Percent(*c.High))
	}
	if c.Soft > 0 {
		cell.Text += fmt.Sprintf(" +%d soft", c.Soft)
	}
	if c.Error > 0 {
		cell.Text += " +" + term.Count(c.Error, "error")
	}
	if c.Soft+c.Error > 0 {
		cell.Style = term.Yellow
	}
	return cell
}

// scores prints partial credit and indicators, which the table of passes cannot show.
func (r *resultPage) scores() {
	addsToPasses := func(c result.Cell) bool {
		partialCredit := r.Weighted && c.Score != nil && c.Rate != nil && *c.Score != *c.Rate
		return partialCredit || c.Indicators != nil
	}
	if !slices.ContainsFunc(r.Cells, addsToPasses) {
		return
	}
	var rows [][]term.Cell
	for _, c := range r.Cells {
		var indicators []string
		for _, in := range c.Indicators {
			indicators = append(indicators, fmt.Sprintf("%s %d/%d", in.Grader, in.Pass, in.N))
		}
		if c.Score != nil {
			rows = append(rows, term.Cells(c.Case, r.agent(c.Harness, c.Model), c.Arm, fmt.Sprint(c.Scored),
				twoDecimals(*c.Score), interval(twoDecimals, c.ScoreLow, c.ScoreHigh), strings.Join(indicators, ", ")))
		}
	}
	r.Heading("Scores", "the share of the graders' weight that passed; indicators are not scored")
	r.Table([]string{"case", "harness", "arm", ">n", ">score", "95% interval", "indicators"}, rows)
}

func (r *resultPage) differences() {
	if len(r.Comparisons) == 0 {
		return
	}
	// An overall row for a single case would repeat that case's row.
	redundant := func(c result.Comparison) bool { return c.Case == "" && c.Cases < 2 }
	shown := slices.DeleteFunc(slices.Concat(r.Comparisons, r.Overall), redundant)
	var rows [][]term.Cell
	for _, c := range shown {
		d := differenceOf(c)
		row := term.Cells(
			cmp.Or(c.Case, "all "+term.Count(c.Cases, "case")),
			r.agent(c.Harness, c.Model),
			c.Arm,
			d.points,
			d.interval,
			pValue(c.P),
			pValue(c.Adjusted),
		)
		rows = append(rows, append(row, readingCell(c)))
	}
	r.Heading("Differences", "from "+r.Comparisons[0].Baseline+", in points of pass rate; Holm's p decides the wording")
	r.Table([]string{"case", "harness", "arm", ">diff", "95% interval", ">p", ">Holm", "reading"}, rows)
	printFootnote(&r.Page, footnote(shown))
}

// maxProblems keeps a large run's report readable. The JSON report lists every problem.
const maxProblems = 20

func (r *resultPage) problems(problems []result.Problem) {
	if len(problems) == 0 {
		return
	}
	r.Heading("What did not pass", "")
	var last spec.Cell
	for i, p := range problems {
		if i == maxProblems {
			r.Item(term.Dim, "  ", "and %d more: keepcut report --format json", len(problems)-i)
			break
		}
		if p.Cell != last {
			r.Item("", "  ", "%s", strings.TrimSuffix(p.Case+", "+p.Arm+", "+r.agent(p.Harness, p.Model), ", "))
		}
		lead := fmt.Sprintf("    %d× %s  ", p.Count, p.Outcome)
		last = p.Cell
		if p.Grader == "" {
			r.Item("", lead, "%s: %s", p.End, p.Found)
		} else {
			r.Item("", lead, "%s: wanted %s; found %s", p.Grader, p.Wanted, p.Found)
		}
		lastOfWorkspace := i+1 == len(problems) || problems[i+1].Workspace != p.Workspace
		if p.Workspace != "" && lastOfWorkspace {
			r.Item(term.Dim, strings.Repeat(" ", len(lead)-1), "see %s", input.Display(p.Workspace))
		}
	}
}

func (r *resultPage) gate() {
	if r.Gate == nil {
		return
	}
	r.Blank()
	style := term.Bold
	if len(r.Gate.Regressions) > 0 {
		style = term.Red
	}
	r.Line(style, "%s", r.Gate.Summary)
	if len(r.Gate.Uncovered) > 0 {
		r.Line(term.Yellow, "Changed, and guarded by no case: %s", strings.Join(r.Gate.Uncovered, ", "))
	}
}
