// Package fidelity checks by observation that trials are faithful to the user's own CLI. It compares the request that
// the plain CLI sends in a copy of the repository with the requests of the arms full and bare. It therefore needs no
// list of the ways in which a CLI loads text.
//
// The plain CLI is the CLI as the user would start it, among the repository's own files. The arm full should send all
// the instructions that the plain CLI sends, and the arm bare should send none.
package fidelity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
)

// A Fault is a file whose text is missing from the arm full, or present in the arm bare.
type Fault struct {
	Harness string `json:"harness"`
	Arm     string `json:"arm"`
	File    string `json:"file"`
	// Line is one of the file's lines that appeared in a request.
	Line int `json:"line"`
}

// Fix says what a user can do about a Fault.
const Fix = `stop the CLI from loading it, or list it in keepcut.yaml, as in instructions: {include: ["...", FILE]}, ` +
	`where "..." keeps the files that keepcut finds by itself`

// Place returns the file and the line.
func (f Fault) Place() string { return fmt.Sprintf("%s:%d", f.File, f.Line) }

// Problem says what is wrong with the file.
func (f Fault) Problem() string {
	if f.Arm == bareArm {
		return f.Harness + " sends its text even in the arm bare"
	}
	return f.Harness + " sends its text in the repository, but not in the arm full"
}

// Refusal returns an error that lists the faults, or nil if there are none.
func Refusal(faults []Fault) error {
	if len(faults) == 0 {
		return nil
	}
	var errs []error
	for _, f := range faults {
		errs = append(errs, fmt.Errorf("%s: %s", f.Place(), f.Problem()))
	}
	return fmt.Errorf("%w\na comparison of arms would be void, so nothing was spent; for each file, %s", errors.Join(errs...), Fix)
}

// A scope says which of the two arms a comparison looks at.
type scope struct{ full, bare bool }

// Compare returns the faults on each of a plan's agent CLIs that is installed. It costs
// nothing, and needs a lab that is idle. A comparison that cannot be made is a warning.
func Compare(ctx context.Context, p *plan.Plan, lab *lab.Lab) (faults []Fault, warnings []string) {
	return compare(ctx, p, lab, scope{full: true, bare: true})
}

// Prove is Compare for the step before a run, and returns the faults as an error. It looks only for faults that could
// invalidate this run. A rehearsal spends nothing, and is not checked.
func Prove(ctx context.Context, p *plan.Plan, lab *lab.Lab) (warnings []string, err error) {
	if p.Stored.Rehearsed {
		return nil, nil
	}
	faults, warnings := compare(ctx, p, lab, scopeOf(p))
	return warnings, cmp.Or(ctx.Err(), Refusal(faults))
}

// scopeOf returns the arms whose fidelity a run depends on. The arm full matters if some arm has the repository's
// instructions. The arm bare matters if some arm lacks any of them. An arm that has only a plugin or a skill needs
// neither.
func scopeOf(p *plan.Plan) scope {
	if p.Stored.Command == "ablate" {
		return scope{full: true, bare: true}
	}
	var s scope
	for _, arm := range p.Resolved {
		if arm.SubjectOnly {
			continue
		}
		keepsNothing := arm.Keep != nil && len(arm.Keep) == 0
		s.full = s.full || !keepsNothing
		s.bare = s.bare || keepsNothing || slices.Contains(arm.Subset, false)
	}
	return s
}

func compare(ctx context.Context, p *plan.Plan, lab *lab.Lab, s scope) (faults []Fault, warnings []string) {
	if !s.full && !s.bare {
		return nil, nil
	}
	for _, h := range p.Project.InUse {
		_, missing := h.Path()
		if h.Install == "" || missing != nil {
			continue
		}
		found, err := compareOn(ctx, p, lab, h, s)
		faults = append(faults, found...)
		if err != nil && ctx.Err() == nil {
			reason := lab.Runner.Message(err.Error())
			warnings = append(warnings, fmt.Sprintf("the arms were not compared with what %s sends in the repository: %s", h.Name, reason))
		}
	}
	return faults, warnings
}
