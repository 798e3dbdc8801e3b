package report

import (
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

func (r *resultPage) triggers() {
	var rows [][]term.Cell
	for _, t := range r.Triggers {
		add := func(when string, f result.Firing, rivals []result.Rival) {
			if f.N == 0 {
				return
			}
			var instead []string
			for _, rival := range rivals {
				instead = append(instead, fmt.Sprintf("%s %d×", rival.Skill, rival.Count))
			}
			row := term.Cells(t.Skill, r.agent(t.Harness, t.Model), when, fmt.Sprint(f.Queries), fmt.Sprintf("%d/%d", f.Fired, f.N),
				fmt.Sprintf("%s-%s%%", term.Percent(*f.Low), term.Percent(*f.High)), strings.Join(instead, ", "))
			if f.Unknown > 0 {
				row[4] = term.Cell{Text: fmt.Sprintf("%s, %d unknown", row[4].Text, f.Unknown), Style: term.Yellow}
			}
			rows = append(rows, row)
		}
		add("should", t.Should, t.Instead)
		add("should not", t.ShouldNot, nil)
	}
	if rows != nil {
		r.Heading("Triggers", "how often each skill fired; intervals count queries, not repeats")
		r.Table([]string{"skill", "harness", "when it", ">queries", ">fired", "95% interval", "fired instead"}, rows)
	}
}
