package report

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// ContractResults returns the verdicts of a contract suite as YAML.
func ContractResults(p spec.Plan, trials []result.Trajectory) ([]byte, error) {
	return yaml.Marshal(struct {
		Schema    int                 `yaml:"schema"`
		Run       string              `yaml:"run"`
		Rehearsed bool                `yaml:"rehearsed"`
		Results   []result.Trajectory `yaml:"results"`
	}{spec.Schema, p.Run, p.Rehearsed, trials})
}

// ContractMatrix returns a Markdown table of scenarios by harnesses, for each arm.
func ContractMatrix(p spec.Plan, cells []result.Cell) string {
	text := "# Contracts\n\nRun " + p.Run + "."
	if p.Rehearsed {
		text += " A rehearsal: a script played the model, so this says nothing of a real one."
	}
	var columns []spec.Cell
	head, rule := "| scenario |", "| --- |"
	for _, row := range p.Rows {
		if column := (spec.Cell{Harness: row.Harness, Model: row.Model}); !slices.Contains(columns, column) {
			columns = append(columns, column)
			head = head + " " + markdownCell(strings.TrimSpace(row.Harness+" "+row.Model)) + " |"
			rule = rule + " --- |"
		}
	}
	for _, arm := range p.Arms {
		if len(p.Arms) > 1 {
			text += "\n\n## " + markdownLiteral(arm.Name)
		}
		text += "\n\n" + head + "\n" + rule
		for _, c := range p.Cases {
			text += "\n| " + markdownCell(c.Name) + " |"
			for _, column := range columns {
				column.Case = c.Name
				column.Arm = arm.Name
				var found result.Cell
				if i := slices.IndexFunc(cells, func(c result.Cell) bool { return c.Cell == column }); i >= 0 {
					found = cells[i]
				} else if p.Retest != "" {
					text += " |"
					continue
				}
				text += " " + outcomesOf(found) + " |"
			}
		}
	}
	return text + "\n"
}

// outcomesOf names a cell's outcome, or counts them if it has several trials.
func outcomesOf(c result.Cell) string {
	total := c.Pass + c.Fail + c.Soft + c.Error
	if total == 0 {
		return "not run"
	}
	var parts []string
	for i, n := range []int{c.Pass, c.Fail, c.Soft, c.Error} {
		if name := []spec.Outcome{spec.Pass, spec.Fail, spec.Soft, spec.Error}[i]; n == 1 && total == 1 {
			return string(name)
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, name))
		}
	}
	return strings.Join(parts, ", ")
}
