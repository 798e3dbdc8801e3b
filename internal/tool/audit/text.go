package audit

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
)

// The size of the smallest usual terminal, less a line for the prompt.
const (
	screenWidth = 80
	screenLines = 23
)

// Text writes the report for a terminal. If the audit was asked to show a grader, it writes only that grader's breaches.
func Text(w io.Writer, t term.Terminal, d *Document) error {
	p := &term.Page{Terminal: t}
	if d.Shown != nil {
		printBreaches(p, d.Shown)
		return p.Flush(w)
	}
	leading := d.leading(cmp.Or(t.Width, screenWidth))
	printFirstScreen(p, d, leading)
	if rest := d.Actions[leading:]; len(rest) > 0 {
		p.Heading("Also worth a look", "")
		printActions(p, rest)
	}
	for _, each := range []table{d.gradersTable(), d.unitsTable()} {
		printTable(p, each)
	}
	if len(d.Notes) > 0 {
		p.Blank()
	}
	for _, note := range d.Notes {
		p.Item("", "note: ", "%s", note)
	}
	return p.Flush(w)
}

// leading returns how many of the actions fit on the first screen. It is at least 1 if there is any.
func (d *Document) leading(width int) int {
	for n := 2; n <= len(d.Actions); n++ {
		p := &term.Page{Terminal: term.Terminal{Width: width}}
		printFirstScreen(p, d, n)
		if strings.Count(p.String(), "\n") > screenLines {
			return n - 1
		}
	}
	return len(d.Actions)
}

func printFirstScreen(p *term.Page, d *Document, actions int) {
	for _, sentence := range d.Summary() {
		p.Line("", "%s", sentence)
	}
	if actions == 0 {
		p.Blank()
		p.Line("", "Nothing was found to act on.")
		return
	}
	remark := ""
	if actions < len(d.Actions) {
		remark = fmt.Sprintf("%d of %d; the rest follow", actions, len(d.Actions))
	}
	p.Heading("Worth acting on", remark)
	printActions(p, d.Actions[:actions])
	if caveat := d.caveat(d.Actions[:actions]); caveat != "" {
		p.Line(term.Dim, "%s", caveat)
	}
}

func printActions(p *term.Page, actions []Action) {
	for _, a := range actions {
		style := term.Yellow
		if a.Kind == Rose {
			style = term.Green
		}
		p.Item(style, "  ", "%s: %s", a.Kind, a.place())
		p.Item("", "    ", "%s", a.Detail)
		p.Item("", "    Next: ", "%s", a.Next)
	}
}

func printTable(p *term.Page, t table) {
	if len(t.rows) == 0 {
		return
	}
	var rows [][]term.Cell
	for _, row := range t.rows {
		rows = append(rows, term.Cells(row...))
	}
	p.Heading(t.title, t.remark)
	p.Table(t.headers, rows)
}

func printBreaches(p *term.Page, s *Shown) {
	p.Heading(s.heading(), "")
	for _, b := range s.Breaches {
		p.Blank()
		p.Line(term.Bold, "%s", b.where())
		p.Item("", "  ", "%s: wanted %s; found %s", b.when(), b.Wanted, b.Found)
	}
}
