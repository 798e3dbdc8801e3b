package pretorin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// matrix returns matrix.md, which has a table of scenarios by harnesses for each arm.
func matrix(p spec.Plan, cells []result.Cell) string {
	text := "# Contracts\n\nRun " + p.Run + "."
	if p.Rehearsed {
		text += " A rehearsal: a script played the model, so this says nothing of a real one."
	}
	text += "\n"

	var columns []spec.Cell // only Harness and Model are set
	header := []string{"scenario"}
	for _, row := range p.Rows {
		column := spec.Cell{Harness: row.Harness, Model: row.Model}
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
			header = append(header, strings.TrimSpace(row.Harness+" "+row.Model))
		}
	}
	for _, arm := range p.Arms {
		if len(p.Arms) > 1 {
			text += "\n## " + term.MarkdownText(arm.Name) + "\n"
		}
		text += "\n" + report.MarkdownRow(header) + "|" + strings.Repeat(" --- |", len(header)) + "\n"
		for _, c := range p.Cases {
			text += strings.TrimSuffix(report.MarkdownRow([]string{c.Name}), "\n")
			for _, cell := range columns {
				cell.Case = c.Name
				cell.Arm = arm.Name
				i := slices.IndexFunc(cells, func(c result.Cell) bool { return c.Cell == cell })
				switch {
				case i >= 0:
					text += " " + outcomesOf(cells[i]) + " |"
				case p.Retest != "": // the retest left this cell out on purpose
					text += " |"
				default:
					text += " not run |"
				}
			}
			text += "\n"
		}
	}
	return text
}

// outcomesOf names the outcome of a cell's only trial, or counts the outcomes of several.
func outcomesOf(c result.Cell) string {
	total := c.Pass + c.Fail + c.Soft + c.Error
	if total == 0 {
		return "not run"
	}
	counts := map[spec.Outcome]int{spec.Pass: c.Pass, spec.Fail: c.Fail, spec.Soft: c.Soft, spec.Error: c.Error}
	var parts []string
	for _, outcome := range []spec.Outcome{spec.Pass, spec.Fail, spec.Soft, spec.Error} {
		if counts[outcome] == 0 {
			continue
		}
		if total == 1 {
			return string(outcome)
		}
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	return strings.Join(parts, ", ")
}
