package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

// Runs prints a list of stored runs.
func Runs(w io.Writer, t term.Terminal, l *result.Listing) error {
	p := &term.Page{Terminal: t}
	var rows [][]term.Cell
	for _, r := range l.Runs {
		var agents []string
		for _, a := range r.Agents {
			model := cmp.Or(a.Model, strings.Join(a.Answered, "/"))
			if model == a.Harness {
				model = ""
			}
			agents = append(agents, strings.TrimSpace(a.Harness+" "+model))
		}
		command := r.Command
		trials := term.Number(float64(r.Trials))
		state := term.Cell{Text: "complete"}
		spend := "unknown"
		if r.Regraded != "" {
			command = "regrade"
		}
		if r.Planned > 0 {
			trials += "/" + term.Number(float64(r.Planned))
		}
		if !r.Complete {
			state = term.Cell{Text: "incomplete", Style: term.Yellow}
		}
		if r.Rehearsed {
			spend = "rehearsed"
		} else if r.Spend != nil {
			spend = term.Dollars(*r.Spend)
		}
		row := term.Cells(r.Run, r.Created.UTC().Format("2006-01-02 15:04"), command, trials)
		row = append(row, state)
		row = append(row, term.Cells(spend, r.Label, strings.Join(agents, ", "))...)
		rows = append(rows, row)
	}
	if rows != nil {
		p.Table([]string{"run", "when (UTC)", "command", ">trials", "state", ">spend", "label", "harness and model"}, rows)
	} else if len(l.Unreadable) == 0 {
		p.Line("", "There are no runs in %s. keepcut run makes one.", input.Display(l.Dir))
	}
	if len(l.Unreadable) > 0 {
		p.Heading("Cannot be read", "")
	}
	for _, u := range l.Unreadable {
		p.Item(term.Yellow, "  "+u.Run+"  ", "%s", u.Error)
	}
	return p.Flush(w)
}
