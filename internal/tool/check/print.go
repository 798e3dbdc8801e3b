package report

import (
	"io"
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/tool/check"
)

// Checks prints what check found.
func Checks(w io.Writer, t Terminal, d *check.Document, next string) error {
	p := &page{Terminal: t}
	if d.Coverage.Units > 0 {
		p.coverage(d.Coverage)
		p.blank()
	}
	for i, f := range slices.Concat(d.Faults, d.Warnings) {
		lead, s := "fault    ", red
		if i >= len(d.Faults) {
			lead, s = "warning  ", yellow
		}
		p.item(s, lead, "%s: %s", f.Subject, f.Problem)
		p.item("", "    fix  ", "%s", f.Fix)
	}
	p.blank()
	p.line(bold, "%s checked: %s.", Count(d.Cases, "case"), Count(len(d.Faults), "fault"))
	p.line("", "Next: %s", next)
	return p.flush(w)
}

// coverage prints the share of tokens that could get a verdict, and the largest units that could not.
func (p *page) coverage(c check.Coverage) {
	const shown = 10
	// Rounding down keeps 100% for full coverage.
	share := math.Floor(100 * float64(c.DecidableTokens) / float64(max(c.Tokens, 1)))
	p.line(bold, "%s%% of the instructions could get a verdict: about %s of %s.",
		Number(share), Number(float64(c.DecidableTokens)), Count(c.Tokens, "token"))
	if len(c.Undecidable) == 0 {
		return
	}
	var rows [][]cell
	for _, gap := range c.Undecidable[:min(len(c.Undecidable), shown)] {
		rows = append(rows, cells(gap.ID, Number(float64(gap.Tokens)), gap.Reason))
	}
	p.blank()
	p.table([]string{"largest units that could not", ">tokens", "why"}, rows)
	if more := len(c.Undecidable) - shown; more > 0 {
		p.item(dim, "  ", "and %d more, which --json lists", more)
	}
}
