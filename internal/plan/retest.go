package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Retest is a choice of cells from an earlier run.
type Retest struct {
	// Of is the run in which the cells did not pass.
	Of    string
	Cells []spec.Cell
	// Arms, if there are any, are globs that narrow the choice.
	Arms []string
	// Narrowed means that the user left cases out on purpose, so a missing case needs no warning.
	Narrowed bool
	// request is the command line under which the cells were planned.
	request spec.Request
}

// Failed chooses the cells of a run in which some planned trial did not pass, or did not run.
func Failed(run *store.Run) (*Retest, error) {
	if s := run.Plan.Shard; !s.Whole() {
		return nil, fmt.Errorf(
			"the run %s is only the shard %s; merge the shards with keepcut report DIR... --out DIR, and name that run",
			run.Plan.Run,
			s,
		)
	}
	passes := map[spec.Cell]int{}
	err := run.Records(func(r spec.Record) {
		if r.Outcome == spec.Pass {
			passes[r.Cell]++
		}
	})
	return &Retest{Of: run.Plan.Run, Cells: cellsShortOf(run.Plan, passes), request: run.Plan.Request}, err
}

// ResumedRetest returns the cells that a stored retest started with. It does not read the run that the cells came from.
func ResumedRetest(p spec.Plan) *Retest {
	return &Retest{Of: p.Retest, Cells: cellsShortOf(p, nil), request: p.Request}
}

func cellsShortOf(p spec.Plan, passes map[spec.Cell]int) (cells []spec.Cell) {
	for _, row := range p.Rows {
		for _, arm := range p.ArmsOf(row) {
			if cell := row.Cell(arm.Name); passes[cell] < row.Runs {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

// Narrow leaves only the cells of a retest in the plan, and reports whether there are any.
// If the request now names other models or harnesses, each failing pair of case and arm runs on all of those.
// The plan keeps all its arms, so the first arm is still the baseline for comparisons and gates.
func (p *Plan) Narrow(r Retest, now spec.Request) bool {
	stored := &p.Stored
	onOtherAgents := now.Flags["model"] != r.request.Flags["model"] || now.Flags["harness"] != r.request.Flags["harness"]
	key := func(c spec.Cell) spec.Cell {
		if onOtherAgents {
			c.Harness, c.Model = "", ""
		}
		return c
	}
	wanted := map[spec.Cell]bool{}
	found := map[spec.Cell]bool{}
	for _, c := range r.Cells {
		matchesArm := func(glob string) bool { return len(project.Matching(glob, []string{c.Arm})) > 0 }
		wanted[key(c)] = len(r.Arms) == 0 || slices.ContainsFunc(r.Arms, matchesArm)
	}
	var rows []spec.Row
	used := map[string]bool{}
	for _, row := range stored.Rows {
		var arms []string
		for _, arm := range stored.ArmsOf(row) {
			if c := key(row.Cell(arm.Name)); wanted[c] {
				arms = append(arms, arm.Name)
				found[c] = true
			}
		}
		row.Arms = arms
		if arms != nil {
			rows = append(rows, row)
			used[row.Case] = true
		}
	}
	for _, c := range r.Cells {
		if wanted[key(c)] && !found[key(c)] {
			p.warnOfLost(r, c)
		}
	}
	stored.Retest = r.Of
	stored.Rows = rows
	stored.Cases = slices.DeleteFunc(stored.Cases, func(c spec.PlannedCase) bool { return !used[c.Name] })
	p.Project = p.Project.WithCases(func(c spec.Case) bool { return used[c.Name] })
	return rows != nil
}

func (p *Plan) warnOfLost(r Retest, c spec.Cell) {
	switch {
	case !slices.ContainsFunc(p.Project.Suite, func(one spec.Case) bool { return one.Name == c.Case }):
		if !r.Narrowed {
			p.Warnf("the case %s did not pass in %s, and no longer exists", c.Case, r.Of)
		}
	case !slices.ContainsFunc(p.Resolved, func(a Arm) bool { return a.Name == c.Arm }):
		p.Warnf("the arm %s did not pass in %s, and is no longer among the arms", c.Arm, r.Of)
	default:
		p.Warnf("the case %s did not pass in %s on %s with %s, which is no longer planned; give --harness or --model to say where to retest it",
			c.Case, r.Of, c.Harness, cmp.Or(c.Model, "its default model"))
	}
}
