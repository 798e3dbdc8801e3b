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
	r := &resultPage{term.Page{Terminal: t}, d}
	r.title()
	if d.Ablation == nil {
		r.passes()
		r.scores()
		r.triggers()
		r.differences()
		r.refusals()
		r.means()
		r.problems(d.Problems)
		r.gate()
	} else {
		r.verdicts()
		r.coverage()
		// A search fails trials on purpose; only those without a result are news.
		r.problems(slices.DeleteFunc(slices.Clone(d.Problems), func(p result.Problem) bool { return p.Outcome == spec.Fail }))
		r.saving()
	}
	r.footer()
	return r.Flush(w)
}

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
		text := fmt.Sprintf("%d/%d", c.Pass, c.Pass+c.Fail)
		if c.Low != nil {
			text += fmt.Sprintf(" (%s-%s%%)", term.Percent(*c.Low), term.Percent(*c.High))
		}
		if c.Soft > 0 {
			text += fmt.Sprintf(" +%d soft", c.Soft)
		}
		if c.Error > 0 {
			text += " +" + term.Count(c.Error, "error")
		}
		at := &rows[len(rows)-1][slices.Index(headers, "<"+c.Arm)]
		at.Text = text
		if c.Soft+c.Error > 0 {
			at.Style = term.Yellow
		}
	}
	r.Heading("Passes", "out of the trials with a result, with 95% intervals")
	r.Table(headers, rows)
}

// scores prints what the table of passes cannot say: partial credit, and indicators.
func (r *resultPage) scores() {
	if !slices.ContainsFunc(r.Cells, func(c result.Cell) bool {
		return c.Indicators != nil || r.Weighted && c.Score != nil && c.Rate != nil && *c.Score != *c.Rate
	}) {
		return
	}
	var rows [][]term.Cell
	for _, c := range r.Cells {
		var indicators []string
		for _, in := range c.Indicators {
			indicators = append(indicators, fmt.Sprintf("%s %d/%d", in.Grader, in.Pass, in.N))
		}
		if format := func(x float64) string { return fmt.Sprintf("%.2f", x) }; c.Score != nil {
			rows = append(rows, term.Cells(c.Case, r.agent(c.Harness, c.Model), c.Arm, fmt.Sprint(c.Scored),
				format(*c.Score), interval(format, c.ScoreLow, c.ScoreHigh), strings.Join(indicators, ", ")))
		}
	}
	r.Heading("Scores", "the share of the graders' weight that passed; indicators are not scored")
	r.Table([]string{"case", "harness", "arm", ">n", ">score", "95% interval", "indicators"}, rows)
}

func (r *resultPage) differences() {
	if len(r.Comparisons) == 0 {
		return
	}
	shown := slices.DeleteFunc(slices.Concat(r.Comparisons, r.Overall), func(c result.Comparison) bool { return c.Case == "" && c.Cases < 2 })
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
		rows = append(rows, append(row, advised(c)))
	}
	r.Heading("Differences", "from "+r.Comparisons[0].Baseline+", in points of pass rate; Holm's p decides the wording")
	r.Table([]string{"case", "harness", "arm", ">diff", "95% interval", ">p", ">Holm", "reading"}, rows)
	printFootnote(&r.Page, footnote(shown))
}

// maxProblems keeps a large run's report readable; its JSON has them all.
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
		if next := i + 1; p.Workspace != "" && (next == len(problems) || problems[next].Workspace != p.Workspace) {
			r.Item(term.Dim, strings.Repeat(" ", len(lead)-1), "see %s", input.Display(p.Workspace))
		}
	}
}

func (r *resultPage) gate() {
	if r.Gate == nil {
		return
	}
	r.Blank()
	r.Line(map[bool]term.Style{true: term.Red, false: term.Bold}[len(r.Gate.Regressions) > 0], "%s", r.Gate.Summary)
	if len(r.Gate.Uncovered) > 0 {
		r.Line(term.Yellow, "Changed, and guarded by no case: %s", strings.Join(r.Gate.Uncovered, ", "))
	}
}

// AssumedPriceAdvice explains a spend that rests on an assumed price.
const AssumedPriceAdvice = "A model with no known price counts as its vendor's dearest; give its own under prices in keepcut.yaml."

func (r *resultPage) footer() {
	r.Blank()
	for _, note := range r.Notes {
		r.Line("", "%s", note)
	}
	if r.CacheShare != nil && !r.Rehearsed {
		r.Line("", "%s%% of the context tokens came from the provider's cache.", term.Percent(*r.CacheShare))
	}
	if r.Reused > 0 && r.Regraded == "" {
		r.Line("", "%s came from earlier runs, when the provider may have behaved differently.", term.Count(r.Reused, "trial"))
	}
	switch {
	case r.Regraded != "" && !r.Rehearsed && r.Spend == nil:
		r.Line("", "These are the trials of %s, graded again. The judge reported no cost.", r.Regraded)
	case r.Regraded != "" && !r.Rehearsed && *r.Spend > 0:
		r.Line("", "These are the trials of %s, graded again. Spend on judges: %s.", r.Regraded, term.Dollars(*r.Spend))
	case r.Regraded != "":
		r.Line("", "These are the trials of %s, graded again. Nothing was spent.", r.Regraded)
	case r.Rehearsed && r.Spend != nil && *r.Spend > 0 && r.SpendEstimated+r.SpendAssumedPrice == 0:
		r.Line("", "Nothing was spent. The CLI priced the scripted tokens at %s.", term.Dollars(*r.Spend))
	case r.Rehearsed:
		r.Line("", "Nothing was spent.")
	case r.Spend == nil:
		r.Line("", "Spend: unknown, since no cost was reported.")
	case r.SpendAssumedPrice > 0:
		r.Line("", "Spend: %s, of which %s is assumed.", term.Dollars(*r.Spend), term.Dollars(r.SpendAssumed))
	case r.UnknownCosts > 0:
		r.Line(
			"",
			"Spend: %s, of which %s is assumed for %s with no reported cost.",
			term.Dollars(*r.Spend),
			term.Dollars(r.SpendAssumed),
			term.Count(r.UnknownCosts, "attempt"),
		)
	default:
		r.Line("", "Spend: %s.", term.Dollars(*r.Spend))
	}
	if r.SpendOverage > 0 {
		r.Line("", "Up to %s of that is real money: your subscription billed it as extra usage.", term.Dollars(r.SpendOverage))
	} else if r.Subscription && r.Regraded == "" {
		r.Line("", "On a subscription, dollars are list-price equivalents: the trials drew on your allowance.")
	}
	if r.SpendEstimated > 0 && !r.Rehearsed {
		r.Line("", "%s of that is estimated, from tokens and list prices or those in keepcut.yaml.", term.Dollars(r.SpendEstimated))
	}
	if r.SpendAssumedPrice > 0 && !r.Rehearsed {
		r.Line(term.Yellow, "%s", AssumedPriceAdvice)
	}
	if r.Converted {
		r.Line(term.Dim, "Read from %s", input.Display(r.Dir))
		return
	}
	if r.Merged != nil && r.Dir == "" {
		r.Line(term.Dim, "Seed %d. --out DIR keeps the merged run.", r.Seed)
		return
	}
	r.Line(term.Dim, "Seed %d. Stored in %s", r.Seed, input.Display(r.Dir))
}
