// Package fidelity finds out by observation whether trials stand for the user's own CLI.
// It compares the request that the plain CLI sends in a copy of the repository with those
// of the arms full and bare, and so needs no list of the ways in which a CLI loads text.
package fidelity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Fault is a file whose text is missing from the arm full, or present in the arm bare.
type Fault struct {
	Harness string `json:"harness"`
	Arm     string `json:"arm"`
	File    string `json:"file"`
	// Line is one of the lines that were seen to arrive.
	Line int `json:"line"`
}

// Fix says what a user can do about a Fault.
const Fix = "list it with your other instruction files under instructions.include in keepcut.yaml, or stop the CLI from loading it"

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

// Compare returns the faults on each of a plan's agent CLIs that is installed. It costs
// nothing, and needs a lab that is idle. A comparison that cannot be made is a warning.
func Compare(ctx context.Context, p *plan.Plan, lab *plan.Lab) (faults []Fault, warnings []string) {
	for _, h := range p.InUse {
		_, missing := h.Path()
		if h.Install == "" || missing != nil {
			continue
		}
		found, err := compareOn(ctx, p, lab, h)
		faults = append(faults, found...)
		if err != nil && ctx.Err() == nil {
			reason := lab.Runner.Message(err.Error())
			warnings = append(warnings, fmt.Sprintf("the arms were not compared with what %s sends in the repository: %s", h.Name, reason))
		}
	}
	return faults, warnings
}

// Prove is Compare for the step before a run, with the faults as an error. A rehearsal spends nothing, and is let through.
func Prove(ctx context.Context, p *plan.Plan, lab *plan.Lab) (warnings []string, err error) {
	if p.Stored.Rehearsed {
		return nil, nil
	}
	faults, warnings := Compare(ctx, p, lab)
	return warnings, cmp.Or(ctx.Err(), Refusal(faults))
}

// A comparison is the work of Compare on one harness.
type comparison struct {
	lab *plan.Lab
	// idle holds the numbers of the lab's workers that are free.
	idle chan int
}

func compareOn(ctx context.Context, p *plan.Plan, lab *plan.Lab, h *harness.Harness) ([]Fault, error) {
	views, err := newViews(p, h)
	if err != nil {
		return nil, err
	}
	c := comparison{lab: lab, idle: make(chan int, lab.Workers())}
	for worker := range lab.Workers() {
		c.idle <- worker
	}
	var missing, leaked []Fault
	var missingErr, leakedErr error
	var both sync.WaitGroup
	both.Go(func() { missing, missingErr = c.missing(ctx, views) })
	both.Go(func() { leaked, leakedErr = c.leaked(ctx, views) })
	both.Wait()
	return slices.Concat(missing, leaked), errors.Join(missingErr, leakedErr)
}

// missing returns the files whose text the plain CLI sends, and the arm full lacks in some kind of workspace.
func (c comparison) missing(ctx context.Context, v views) ([]Fault, error) {
	// A workspace that is the same as the repository needs no request.
	fulls := slices.DeleteFunc(slices.Clone(v.full), v.plain.sameAs)
	if len(fulls) == 0 {
		return nil, nil
	}
	requests, err := c.requests(ctx, append([]view{v.plain}, fulls...)...)
	if err != nil {
		return nil, err
	}
	sent := phrasesOf(requests[0])
	lost := phrases{}
	for _, request := range requests[1:] {
		lost.addDifference(sent, phrasesOf(request))
	}
	return c.trace(ctx, v.plain, lost, v.exempt, fullArm)
}

// leaked returns the files whose text is sent in the arm bare.
func (c comparison) leaked(ctx context.Context, v views) ([]Fault, error) {
	if len(v.bare.paths()) == 0 {
		return nil, nil
	}
	requests, err := c.requests(ctx, v.bare)
	if err != nil {
		return nil, err
	}
	exempt := func(path string) bool { return v.exempt(path) || isClaudeSettings(path) }
	return c.trace(ctx, v.bare, phrasesOf(requests[0]), exempt, bareArm)
}

// isClaudeSettings reports whether a file holds Claude Code's settings. Words of theirs that
// the CLI sends, such as a language or a commit's trailer, are meant to be alike in every arm.
func isClaudeSettings(path string) bool {
	return path == ".claude/settings.json" || path == ".claude/settings.local.json"
}

// trace returns the files of a view from which some phrases of its request came.
//
// That a file has a phrase proves nothing: the file may quote the CLI's own prompt, list the
// repository's files or repeat another file. So each such line gets a marker, and the CLI
// is started again. Only a file whose marker arrives is at fault.
func (c comparison) trace(ctx context.Context, v view, wanted phrases, exempt func(string) bool, arm string) ([]Fault, error) {
	var marks []mark
	marked := spec.Tree{}
	for _, path := range v.paths() {
		if len(wanted) == 0 || exempt(path) {
			continue
		}
		data, found := markLines(path, v.read(path), wanted, len(marks))
		if len(found) > 0 {
			marked[path] = spec.File{Data: data}
			marks = append(marks, found...)
		}
	}
	if len(marks) == 0 {
		return nil, nil
	}
	requests, err := c.requests(ctx, v.with(marked))
	if err != nil {
		return nil, err
	}
	var faults []Fault
	for _, m := range arrived(marks, requests[0]) {
		faults = append(faults, Fault{Harness: v.spec.Harness, Arm: arm, File: m.file, Line: m.line})
	}
	return faults, nil
}

// requests returns the text of each view's first request, with its tools.
func (c comparison) requests(ctx context.Context, views ...view) ([]string, error) {
	texts := make([]string, len(views))
	errs := make([]error, len(views))
	var all sync.WaitGroup
	for i, v := range views {
		all.Go(func() {
			worker := <-c.idle
			request, err := c.lab.FirstRequest(ctx, worker, v.spec, v.source)
			c.idle <- worker
			texts[i] = request.Text() + "\n" + unescape(request.ToolText)
			errs[i] = err
		})
	}
	all.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}
