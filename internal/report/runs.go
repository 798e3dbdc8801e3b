package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/result"
)

// Runs prints a list of stored runs.
func Runs(w io.Writer, t Terminal, l *result.Listing) error {
	p := &page{Terminal: t}
	var rows [][]cell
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
		trials := Number(float64(r.Trials))
		state := cell{text: "complete"}
		spend := "unknown"
		if r.Regraded != "" {
			command = "regrade"
		}
		if r.Planned > 0 {
			trials += "/" + Number(float64(r.Planned))
		}
		if !r.Complete {
			state = cell{"incomplete", yellow}
		}
		if r.Rehearsed {
			spend = "rehearsed"
		} else if r.Spend != nil {
			spend = Dollars(*r.Spend)
		}
		rows = append(
			rows,
			append(
				append(cells(r.Run, r.Created.UTC().Format("2006-01-02 15:04"), command, trials), state),
				cells(spend, r.Label, strings.Join(agents, ", "))...),
		)
	}
	if rows != nil {
		p.table([]string{"run", "when (UTC)", "command", ">trials", "state", ">spend", "label", "harness and model"}, rows)
	} else if len(l.Unreadable) == 0 {
		p.line("", "There are no runs in %s. keepcut run makes one.", input.Display(l.Dir))
	}
	if len(l.Unreadable) > 0 {
		p.heading("Cannot be read", "")
	}
	for _, u := range l.Unreadable {
		p.item(yellow, "  "+u.Run+"  ", "%s", u.Error)
	}
	return p.flush(w)
}
