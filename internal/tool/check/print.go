package check

import (
	"io"
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/edit"
)

// Print prints what check found.
func Print(w io.Writer, t term.Terminal, d *Document, next string) error {
	p := &term.Page{Terminal: t}
	if d.Coverage.Units > 0 {
		printCoverage(p, d.Coverage)
		p.Blank()
	}
	for _, f := range d.Faults {
		printFinding(p, term.Red, "fault    ", f)
	}
	for _, f := range d.Warnings {
		printFinding(p, term.Yellow, "warning  ", f)
	}
	p.Blank()
	checked := term.Count(d.Cases, "case")
	if d.Rules > 0 {
		checked += " and " + term.Count(d.Rules, "rule grader")
	}
	p.Line(term.Bold, "%s checked: %s.", checked, term.Count(len(d.Faults), "fault"))
	p.Line("", "Next: %s", next)
	return p.Flush(w)
}

func printFinding(p *term.Page, style term.Style, label string, f Finding) {
	p.Item(style, label, "%s: %s", f.Subject, f.Problem)
	p.Item("", "    fix  ", "%s", f.Fix)
}

// printCoverage prints the share of tokens that could get a verdict, and the largest units that could not.
func printCoverage(p *term.Page, c Coverage) {
	const shown = 10
	p.Line(term.Bold, "%s%% of the instructions could get a verdict: about %s of %s.",
		percent(c.DecidableTokens, c.Tokens), term.Number(float64(c.DecidableTokens)), term.Count(c.Tokens, "token"))
	sent := c.AlwaysSent
	if sent.Tokens > 0 && (sent.Tokens != c.Tokens || sent.DecidableTokens != c.DecidableTokens) {
		p.Line("", "Of the %s in every request, with pins and without listings, %s%% could.",
			term.Count(sent.Tokens, "token"), percent(sent.DecidableTokens, sent.Tokens))
	}
	if sent.DecidableTokens == 0 && sent.GuardedTokens > 0 {
		p.Line("", "Guards name %s%% of what is always sent, but none can support a verdict yet.", percent(sent.GuardedTokens, sent.Tokens))
	}
	if len(c.Undecidable) == 0 {
		return
	}
	var rows [][]term.Cell
	for _, gap := range c.Undecidable[:min(len(c.Undecidable), shown)] {
		rows = append(rows, term.Cells(gap.ID, term.Number(float64(gap.Tokens)), gap.Reason))
	}
	p.Blank()
	p.Table([]string{"largest units that could not", ">tokens", "why"}, rows)
	if more := len(c.Undecidable) - shown; more > 0 {
		p.Item(term.Dim, "  ", "and %d more, which --json lists", more)
	}
}

// percent returns part as a percentage of whole. Rounding down keeps 100 for full coverage.
func percent(part, whole int) string {
	return term.Number(math.Floor(100 * float64(part) / float64(max(whole, 1))))
}

// Next suggests the step that follows check.
func Next(doc *Document, p *project.Project) string {
	needsMoreThanLogin := slices.ContainsFunc(doc.Faults, func(f Finding) bool { return f.Code != NotLoggedIn })
	switch {
	case len(doc.Faults) > 0 && !needsMoreThanLogin:
		return "keepcut run --rehearse is free and needs no login; log in before a live run."
	case len(doc.Faults) > 0:
		return "mend the faults, and run keepcut check again."
	case doc.Cases == 0 && doc.Rules > 0:
		return "keepcut audit applies the rule graders to your saved conversations."
	case doc.Cases == 0:
		return "keepcut brief prints a task with which your agent writes graders and cases."
	case len(edit.SinceHead(p)) > 0:
		return "keepcut certify tests your uncommitted edit of the instructions; --list shows its plan, and --rehearse is free."
	}
	return "keepcut run --rehearse tries the cases for free; then keepcut ablate finds which rules matter."
}
