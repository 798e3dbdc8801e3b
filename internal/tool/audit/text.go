package audit

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
)

// The size of the smallest usual terminal, less a line for the prompt.
const (
	screenWidth = 80
	screenLines = 23
)

// screenRises is how many of the rules that rose the first screen lists.
const screenRises = 3

// Text writes the whole report for a terminal or a pipe. If the audit was asked to show a grader, it writes only that grader's breaches.
func Text(w io.Writer, t term.Terminal, d *Document) error {
	p := &term.Page{Terminal: t}
	if d.Shown != nil {
		printBreaches(p, d.Shown)
		return p.Flush(w)
	}
	s := fitScreen(d, cmp.Or(t.Width, screenWidth))
	s.print(p)
	if rest := s.rest(); len(rest) > 0 {
		p.Heading("Also worth a look", "")
		printActions(p, rest)
	}
	printTable(p, d.gradersTable())
	printTable(p, d.unitsTable())
	printNotes(p, d.Notes)
	printNext(p, d)
	return p.Flush(w)
}

// printNext names the command that follows an audit.
func printNext(p *term.Page, d *Document) {
	if len(d.Graders) == 0 {
		p.Line("", "Next: keepcut brief has your agent write graders for these rules.")
		return
	}
	p.Line("", "Next: keepcut init --history 10 writes tasks for keepcut ablate.")
}

// FirstScreen writes only the start of the report, which the rest would push out of sight in a terminal.
// If there is nothing to act on, it writes the whole report.
func FirstScreen(w io.Writer, t term.Terminal, d *Document) error {
	if d.Shown != nil || len(d.Actions) == 0 {
		return Text(w, t, d)
	}
	p := &term.Page{Terminal: t}
	fitScreen(d, t.Width).printAlone(p)
	return p.Flush(w)
}

// Outline writes only what the instructions cost, and how often each rule was followed.
func Outline(w io.Writer, t term.Terminal, d *Document) error {
	p := &term.Page{Terminal: t}
	for _, sentence := range d.Summary() {
		p.Line("", "%s", sentence)
	}
	printTable(p, d.gradersTable())
	return p.Flush(w)
}

// A screen is the start of the report.
type screen struct {
	doc *Document
	// todo and rises are the actions that it shows. The rises share one table.
	todo, rises []Action
}

// fitScreen returns the screen with the most actions that fit. It has at least one, if there is any.
func fitScreen(d *Document, width int) screen {
	s := screen{doc: d}
	var todo []Action
	for _, a := range d.Actions {
		if a.Kind != Rose {
			todo = append(todo, a)
		} else if len(s.rises) < screenRises {
			s.rises = append(s.rises, a)
		}
	}
	for n := 1; n <= len(todo); n++ {
		longer := screen{doc: d, todo: todo[:n], rises: s.rises}
		p := &term.Page{Terminal: term.Terminal{Width: width}}
		longer.printAlone(p)
		if n > 1 && strings.Count(p.String(), "\n") > screenLines {
			break
		}
		s = longer
	}
	return s
}

// rest returns the actions that the screen does not show.
func (s screen) rest() []Action {
	isShown := func(a Action) bool { return slices.Contains(s.todo, a) || slices.Contains(s.rises, a) }
	return slices.DeleteFunc(slices.Clone(s.doc.Actions), isShown)
}

func (s screen) print(p *term.Page) {
	for _, sentence := range s.doc.Summary() {
		p.Line("", "%s", sentence)
	}
	if len(s.doc.Actions) == 0 {
		p.Blank()
		p.Line("", "Nothing was found to act on.")
	}
	if len(s.todo) > 0 {
		p.Heading("Worth acting on", "")
		printActions(p, s.todo)
	}
	if len(s.rises) > 0 {
		s.printRises(p)
	}
	if caveat := s.doc.caveat(slices.Concat(s.todo, s.rises)); caveat != "" {
		p.Line(term.Dim, "%s", caveat)
	}
}

func (s screen) printRises(p *term.Page) {
	var rows [][]term.Cell
	for _, a := range s.rises {
		g := s.doc.grader(a.Grader)
		row := term.Cells(a.Unit, shareWithInterval(g.Without), shareWithInterval(g.With))
		row[0].Style = term.Green
		rows = append(rows, row)
	}
	p.Heading("Followed more often once added", "95% intervals in brackets")
	p.Table([]string{"rule", ">without", ">with"}, rows)
	p.Item("", "  Next: ", "keep them; add --show %s to see misses", shell.Quote(s.rises[0].Grader))
}

// printAlone prints the screen, and says how to get the rest.
func (s screen) printAlone(p *term.Page) {
	s.print(p)
	d := s.doc
	rest := "every unit"
	switch {
	case d.Conversations == 0 || len(d.Graders) == 0:
		printNotes(p, d.Notes)
	case len(d.Notes) > 0:
		rest += " and grader, and " + term.Count(len(d.Notes), "note")
	default:
		rest += " and grader"
	}
	if more := len(s.rest()); more > 0 {
		rest = fmt.Sprintf("%d more like these, %s", more, rest)
	}
	p.Line(term.Bold, "Add --all for %s.", rest)
	printNext(p, d)
}

func printNotes(p *term.Page, notes []string) {
	if len(notes) > 0 {
		p.Blank()
	}
	for _, note := range notes {
		p.Item("", "note: ", "%s", note)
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
