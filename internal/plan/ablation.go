package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A Question is what the flags of ablate ask.
type Question struct {
	// Units are selectors for the units to ask about together. If there are none, the question is about every unit.
	Units  []string
	Margin float64
	// MarginForAll means that the user gave Margin, which then replaces every grader's own.
	MarginForAll bool
	CutUntested  bool
	// Edit asks whether the edit since the ref of --against is safe, in place of a verdict on units.
	Edit bool `json:",omitempty"`
}

// An Ablation is a plan for the keep-or-cut search.
type Ablation struct {
	*Plan
	Question Question
	Problem  ablate.Problem
	// Units holds the instructions behind Problem.Units, in the same order.
	Units []instruction.Unit
	// RuleGraders holds the graders behind Problem.Rules, in the same order.
	RuleGraders []spec.Grader

	// UnrunCovers maps the id of a unit to a case that covers the unit and is not in this run.
	UnrunCovers map[string]string

	subjectsOnly bool
	recent       []Arm // the arms that were rendered most recently, newest first
}

// Search plans a keep-or-cut search over the selected cases.
func Search(p *project.Project, q Question) (*Ablation, error) {
	if q.Edit {
		return planCertificate(p, q)
	}
	return planSearch(newEmpty(p), q)
}

// Narrowed plans the search that --unit would start for some of an ablation's units, with what the ablation knows of its cases
// and graders. The result can be priced and forecast, but not run.
func (a *Ablation) Narrowed(units []string) (*Ablation, error) {
	question := a.Question
	question.Units = units
	empty := newEmpty(a.Project)
	empty.skipsBase = true
	narrowed, err := planSearch(empty, question)
	if err != nil {
		return nil, err
	}
	narrowed.MarkIdle(IdleCases(a.Problem))
	narrowed.MarkUnproven(UnprovenRules(a.Problem))
	narrowed.SetHints(HintsOf(a.Problem))
	return narrowed, nil
}

func planSearch(empty *Plan, q Question) (*Ablation, error) {
	p := empty.Project
	arm, armErr := ablationArm(p)
	pinned, pinErr := p.Pinned()
	if err := errors.Join(armErr, pinErr); err != nil {
		return nil, err
	}
	a := &Ablation{
		Plan:     empty,
		Question: q,
		Problem:  ablate.Problem{Margin: q.Margin, CutUntested: q.CutUntested, Seed: p.Options.Seed, Focused: len(q.Units) > 0},
	}
	a.setTriggersAside(pinned)
	if err := a.chooseUnits(); err != nil {
		return nil, err
	}
	if err := a.fill("ablate", []Arm{arm}); err != nil {
		return nil, err
	}
	for _, u := range a.Units {
		a.Problem.Units = append(a.Problem.Units, a.problemUnit(u, pinned))
	}
	a.noteUnrunCovers()
	for i := range a.Stored.Rows {
		a.Stored.Rows[i].Runs = 0 // the search decides how often a row runs
		a.Problem.Cases = append(a.Problem.Cases, a.problemCase(a.Stored.Rows[i]))
	}
	a.addRules()
	if p.Shared != nil && slices.ContainsFunc(p.Instructions.Files, ownRoot) {
		a.addRowsWithoutRoot()
	}
	return a, nil
}

// chooseUnits sets the units that the search asks about. With --unit, it also narrows the cases to those that cover the units.
func (a *Ablation) chooseUnits() error {
	p := a.Project
	units := slices.Clone(p.Instructions.Units)
	if p.Shared != nil {
		units = slices.DeleteFunc(units, func(u instruction.Unit) bool { return !u.File.Shared })
	}
	if !a.Problem.Focused && p.Options.Split == "" && p.Split() != instruction.ByFile {
		units = p.Instructions.DivideAlong(units, p.Guards())
	}
	var err error
	if a.Problem.Focused {
		if units, err = a.focusUnits(a.Question.Units); err != nil {
			return err
		}
	}
	if a.UnrunCovers, err = p.UnrunCovers(units); err != nil {
		return err
	}
	if a.Problem.Focused {
		if err := a.focusCases(units, a.UnrunCovers); err != nil {
			return err
		}
	}
	if len(units) == 0 {
		return fmt.Errorf("%s loads no instructions from %s, so there is nothing to ablate", p.InUse[0].Name, p.Config.Dir)
	}
	// If every case tests a plugin or a skill, the trials run without the project's instructions.
	a.subjectsOnly = len(p.Options.Arms) == 0 && defaultArms(a.Project)[0] == config.With
	if a.subjectsOnly && !a.Problem.Focused {
		units = slices.DeleteFunc(units, func(u instruction.Unit) bool { return u.File.Subject == "" })
	}
	sortSettingsUnits(units)
	a.Units = units
	return nil
}

// sortSettingsUnits sorts the units of each settings file by id. A fleet worker may get such
// a file with its keys in another order, and must still arrive at the same problem.
func sortSettingsUnits(units []instruction.Unit) {
	for start := 0; start < len(units); {
		end := start + 1
		for end < len(units) && units[end].File == units[start].File {
			end++
		}
		if units[start].File.Kind == instruction.Settings {
			slices.SortFunc(units[start:end], func(u, v instruction.Unit) int { return cmp.Compare(u.ID, v.ID) })
		}
		start = end
	}
}

// addRowsWithoutRoot runs every case a second time, without the repository's root file.
// That file may repeat a shared rule, and would then hide that other repositories need the rule.
func (a *Ablation) addRowsWithoutRoot() {
	for _, c := range slices.Clone(a.Problem.Cases) {
		c.Case += withoutRoot
		a.Problem.Cases = append(a.Problem.Cases, c)
		a.Stored.Rows = append(a.Stored.Rows, c.Row)
	}
	a.Note("also", "every case runs without this repository's root file too, since that may repeat a shared rule")
}

// setTriggersAside keeps a trigger query from deciding the verdict on its own skill. Without the skill the query always
// fails, however useless the skill is. The queries are left out or, if there are no other cases, their skills are pinned.
func (p *Plan) setTriggersAside(pinned instruction.Subset) {
	others := p.Project.WithCases(func(c spec.Case) bool { return c.Format != spec.TriggerFormat })
	const why = "a trigger set shows whether a skill fires, and not whether it helps, so "
	switch {
	case len(others.Suite) == len(p.Project.Suite):
	case len(others.Suite) > 0:
		p.Project = others
		p.Warn(why + "its queries are left out; keepcut run measures them")
	default:
		for _, f := range p.Project.Instructions.Files {
			testsFile := func(c spec.Case) bool { return c.Skill == filepath.Dir(f.Source) }
			if f.Kind == instruction.Skill && slices.ContainsFunc(p.Project.Suite, testsFile) {
				pinned.MarkFile(f, true)
				p.Warnf(why+"%s is pinned; give it an evals.json", f.Path)
			}
		}
	}
}

// withoutRoot is the suffix of a case's name in the rows that run with only the shared rules.
const withoutRoot = " (without the root file)"

// OriginalCase returns the name of the case that a row of the problem was made from.
func (a *Ablation) OriginalCase(name string) string {
	if a.Project.Shared == nil {
		return name
	}
	return strings.TrimSuffix(name, withoutRoot)
}

func ownRoot(f *instruction.File) bool {
	return f.Kind == instruction.Root && !f.Shared && f.Delivered()
}

// ablationArm returns the arm that keeps every instruction, with the settings of the arm that --arm names.
func ablationArm(p *project.Project) (Arm, error) {
	chosen := []config.Arm{{}}
	if len(p.Options.Arms) > 0 {
		var err error
		if chosen, err = selectArms(p); err != nil {
			return Arm{}, err
		}
	}
	arm, err := Resolve(p, chosen[0])
	if err == nil && (len(chosen) > 1 || arm.Overlay != "" || slices.Contains(arm.Subset, false)) {
		err = errors.New(
			"--arm: ablate makes its own arms, and takes only the settings of one that keeps every instruction; compare arms with keepcut run",
		)
	}
	arm.Name = ablate.Full
	return arm, err
}

// Subset returns the instructions that remain if only the marked units of the Problem are kept.
func (a *Ablation) Subset(kept []bool) instruction.Subset {
	sub := a.Project.Instructions.All()
	for i, u := range a.Units {
		sub.Mark(u, kept[i])
	}
	return sub
}

// maxRecentArms is the number of rendered arms that an Ablation keeps.
const maxRecentArms = 16

// Spec returns the specification of a trial that the search has ordered. kept says which units the trial's arm has.
// The trial's files are exactly what prune would leave.
func (a *Ablation) Spec(o spec.Order, kept []bool) spec.Spec {
	if a.Question.Edit {
		return a.Plan.Spec(o)
	}
	caseName := a.OriginalCase(o.Case)
	lacksRoot := caseName != o.Case
	armName := o.Arm
	if lacksRoot {
		armName += withoutRoot
	}
	i := slices.IndexFunc(a.recent, func(arm Arm) bool { return arm.Name == armName })
	if i < 0 {
		older := a.recent[:min(len(a.recent), maxRecentArms-1)]
		a.recent = append([]Arm{a.render(armName, kept, lacksRoot)}, older...)
		i = 0
	}
	c := a.Project.Case(caseName)
	s := a.SpecOfCase(o, c, a.recent[i])
	s.Rules = a.RulesOf(c)
	return a.watchUnits(s)
}

// render returns the arm that has only the kept units. With lacksRoot, it also lacks the repository's root file and its imports.
func (a *Ablation) render(name string, kept []bool, lacksRoot bool) Arm {
	arm := a.Resolved[0]
	arm.Name = name
	arm.Subset = a.Subset(kept)
	texts := a.Project.Instructions.Pruned(arm.Subset)
	maps.DeleteFunc(texts, func(f *instruction.File, _ []byte) bool {
		holdsUnit := func(u instruction.Unit) bool { return u.File == f }
		if a.subjectsOnly && f.Subject == "" && !slices.ContainsFunc(a.Units, holdsUnit) {
			return true
		}
		return lacksRoot && !f.Shared && (f.Kind == instruction.Root || f.Kind == instruction.Imported)
	})
	arm.Files = placeFiles(a.Project, texts)
	return arm
}
