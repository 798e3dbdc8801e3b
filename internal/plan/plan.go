// Package plan turns a project into a plan: its arms, its rows, the hashes of its inputs, its price,
// and the specification of each trial.
package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Plan is a project's cases, arms and harnesses, ready to become trials.
type Plan struct {
	// Project holds only the cases that the plan runs.
	Project *project.Project
	// Past is set only in a run against a git ref.
	Past *project.Past
	// Stored is the part of the plan that is saved with the run.
	Stored spec.Plan
	// Resolved holds the arms of Stored, with their files.
	Resolved []Arm
	// Repo holds the files that cases with "workspace: repo" start from, if there are such cases.
	Repo workspace.Base
	// Commits holds the same for the cases that start at a commit, by that commit.
	Commits map[string]workspace.Base
	// Notes are shown with the plan's other facts.
	Notes []Fact
	// Warnings holds the project's warnings, followed by the plan's own.
	Warnings []string

	// skipsBase leaves Repo and its hash unset, since the hash reads the whole repository.
	skipsBase bool
}

// A Fact is one labelled line in the description of a plan.
type Fact struct{ Label, Text string }

// New plans the project's selected cases under the given arms.
func New(p *project.Project, command string, arms []Arm) (*Plan, error) {
	plan := newEmpty(p)
	err := plan.fill(command, arms)
	return plan, err
}

// newEmpty returns a plan that has no arms and no rows yet.
func newEmpty(p *project.Project) *Plan {
	return &Plan{Project: p, Warnings: slices.Clone(p.Warnings)}
}

// Warn adds those of the warnings that the plan does not have yet.
func (p *Plan) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
}

// Warnf formats a warning, and adds it unless the plan has it already.
func (p *Plan) Warnf(format string, args ...any) { p.Warn(fmt.Sprintf(format, args...)) }

// Note adds a fact to Notes.
func (p *Plan) Note(label, text string) { p.Notes = append(p.Notes, Fact{Label: label, Text: text}) }

// Free reports whether the plan cannot cost anything.
func (p *Plan) Free() bool { return p.Stored.Rehearsed && !p.Project.UsesOwnCommand() }

// fill gives an empty plan its arms, and works out Stored and Repo.
func (p *Plan) fill(command string, arms []Arm) error {
	o := p.Project.Options
	p.Resolved = arms
	p.Stored = spec.Plan{
		Schema:    spec.Schema,
		Command:   command,
		Created:   time.Now().UTC(),
		Label:     o.Label,
		Seed:      o.Seed,
		FailOn:    o.FailOn,
		Shared:    p.Project.Shared != nil,
		Units:     describeUnits(p.Project),
		Plugins:   describePlugins(p.Project),
		Rehearsed: p.Project.Rehearsed() || command == surveyCommand,
	}
	rehearsalErr := p.checkRehearsal()
	shellErr := p.checkShell()

	stored := &p.Stored
	shell := p.Project.Config.Shell
	if shell != (spec.Shell{}) {
		stored.Shell = spec.HashOf(shell)
	}
	if command == "run" {
		stored.Teaching = shell.Guard != nil || slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return c.Teaching })
		stored.Contracts = slices.ContainsFunc(p.Project.Suite, hasContract)
	}
	for _, h := range p.Project.InUse {
		stored.Harnesses = append(stored.Harnesses, spec.PlannedHarness{Name: h.Name})
		if !stored.Rehearsed && p.Project.Login(h).Subscription {
			stored.Subscription = true
		}
	}
	for _, arm := range arms {
		stored.Arms = append(stored.Arms, describeArm(p.projectOf(arm), arm))
	}
	baseErr := p.findBase()
	for _, c := range p.Project.Suite {
		stored.Cases = append(stored.Cases, p.describeCase(c))
		stored.Rows = append(stored.Rows, p.rowsOf(c)...)
	}
	stored.Rules = p.describeRules()
	stored.HooksOff = len(p.Project.Automation.Hooks) > 0 && !p.Project.HooksOn()
	return errors.Join(rehearsalErr, shellErr, baseErr)
}

func hasContract(c spec.Case) bool {
	return slices.ContainsFunc(c.Graders, func(g spec.Grader) bool { return g.Contract != nil })
}

// describeUnits returns the stored form of the units that reach a model. The result is never nil.
func describeUnits(p *project.Project) []spec.PlannedUnit {
	units := []spec.PlannedUnit{}
	for _, u := range p.Instructions.Units {
		if u.File.Delivered() {
			units = append(units, spec.PlannedUnit{ID: u.ID, Bytes: len(u.Text()), Hash: spec.Hash(u.Text())})
		}
	}
	return units
}

// findBase sets Repo and its hash, if any case has "workspace: repo".
func (p *Plan) findBase() error {
	if p.skipsBase || !slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return c.Repo }) {
		return nil
	}
	base, warnings, err := p.Project.Base()
	if err != nil {
		return err
	}
	p.Warn(warnings...)
	p.Repo = base
	p.Commits, err = p.Project.CommitBases(base)
	if err != nil {
		return err
	}
	p.Stored.Base, err = base.Hash()
	return err
}

// BaseOf identifies the repository's files that a case starts from.
func (p *Plan) BaseOf(c spec.Case) spec.Digest {
	if c.Commit == "" {
		return p.Stored.Base
	}
	digest, _ := p.Commits[c.Commit].Hash() // hashing a commit's base reads no file
	return digest
}

// DefaultRuns is the number of repeats when neither the flags nor the case give one.
const DefaultRuns = 3

func (p *Plan) checkRehearsal() error {
	if !p.Stored.Rehearsed {
		return nil
	}
	requested := p.Project.Options.Rehearse || p.Stored.Command == surveyCommand
	if !requested && slices.ContainsFunc(p.Project.InUse, func(h *harness.Harness) bool { return h.Play == nil }) {
		return errors.New("the scripted harness cannot share a run with a live one; add --rehearse, or run it alone")
	}
	var unscripted []string
	for _, c := range p.Project.Suite {
		if len(c.Stage.Script) == 0 {
			unscripted = append(unscripted, c.Name)
		}
	}
	if len(unscripted) > 0 && p.Stored.Command != surveyCommand { // a survey is not a rehearsal that the user asked for
		p.Warnf("no rehearsal script in %s: the model will do nothing there", strings.Join(unscripted, ", "))
	}
	return nil
}

// LeavesSandbox reports whether the plan runs a command of the project with the user's environment and no sandbox.
func (p *Plan) LeavesSandbox() bool {
	return slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return c.Cleanup != nil })
}
