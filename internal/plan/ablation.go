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
	// Units select the units to ask about, as one set. With none, the question is about all.
	Units  []string
	Margin float64
	// MarginForAll means that the user gave Margin, which then replaces every grader's own.
	MarginForAll bool
	CutUntested  bool
}

// An Ablation is a plan for the keep-or-cut search.
type Ablation struct {
	*Plan
	Question Question
	Problem  ablate.Problem
	// Units are those of the Problem.
	Units []instruction.Unit

	// UnrunCovers maps the id of a unit to a case that covers the unit and is not in this run.
	UnrunCovers map[string]string

	subjectsOnly bool
	recent       []Arm // the sets that were rendered last
}

// Search plans a keep-or-cut search over the selected cases.
func Search(p *project.Project, q Question) (*Ablation, error) {
	arm, armErr := ablationArm(p)
	pinned, pinErr := p.Pinned()
	if err := errors.Join(armErr, pinErr); err != nil {
		return nil, err
	}
	a := &Ablation{
		Plan:     newEmpty(p),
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

// problemUnit describes a unit to the search.
func (a *Ablation) problemUnit(u instruction.Unit, pinned instruction.Subset) ablate.Unit {
	p := a.Project
	harness, reach := p.BestReach(u)
	unit := ablate.Unit{
		ID:         u.ID,
		Path:       cmp.Or(append(reach.Paths, u.File.Path)...),
		Tokens:     p.Tokens(u, harness),
		Pinned:     pinned.Touches(u),
		UnrunCover: a.UnrunCovers[u.ID],
	}
	if reach.Delivery == instruction.Never {
		unit.Undelivered = reach.Reason
	} else if !strings.HasPrefix(u.File.Source, p.PatchDir()+"/") {
		unit.Pinned = true
		a.Warnf("%s lies outside %s, where prune cannot reach it, so it is pinned", u.File.Path, p.PatchDir())
	}
	if isProgram(p, u) {
		unit.Program = true
		unit.Path = u.ID
	}
	return unit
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

// setTriggersAside keeps a trigger query from deciding its own skill's verdict: without the skill it
// cannot fire, whatever it is worth. Such queries are left out or, if there is nothing else, their skills are pinned.
func (p *Plan) setTriggersAside(pinned instruction.Subset) {
	others := p.Project.WithCases(func(c spec.Case) bool { return c.Format != spec.TriggerFormat })
	const why = "a trigger set shows whether a skill fires, and not whether it helps, so "
	switch {
	case len(others.Suite) == len(p.Project.Suite):
	case len(others.Suite) > 0:
		p.Project = others
		p.Warnf(why + "its queries are left out; keepcut run measures them")
	default:
		for _, f := range p.Project.Instructions.Files {
			if f.Kind == instruction.Skill && slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return c.Skill == filepath.Dir(f.Source) }) {
				pinned.MarkFile(f, true)
				p.Warnf(why+"%s is pinned; give it an evals.json", f.Path)
			}
		}
	}
}

// withoutRoot ends the name of a case that runs with the shared rules alone.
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

// ablationArm returns the full set, with the settings of the arm that --arm names.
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

func (a *Ablation) problemCase(row spec.Row) ablate.Case {
	c := ablate.Case{Row: row, Graders: a.problemGraders(a.Project.Case(row.Case))}
	c.Steers, c.Names = a.Project.Covering(a.Project.Case(row.Case), a.Units)
	for i, u := range a.Units {
		reach := u.File.Reach[row.Harness] // by file: removing text can bring a unit inside a size cap
		if u.File.Kind == instruction.Part {
			reach = a.Project.ReachIn(u, row.Harness, a.Project.Case(row.Case))
		}
		switch reach.Delivery {
		case instruction.Never:
			c.Unread = append(c.Unread, i)
		case instruction.OnDemand:
			c.OnDemand = append(c.OnDemand, i)
		case instruction.Always:
			if isProgram(a.Project, u) { // it counts only once it has been seen to start
				c.OnDemand = append(c.OnDemand, i)
			}
		}
	}
	return c
}

// problemGraders returns the graders that decide whether a case passes, each with its margin.
func (a *Ablation) problemGraders(c spec.Case) []ablate.Grader {
	redactor := a.Project.Redactor()
	var graders []ablate.Grader
	for _, g := range a.GradersIn(c, a.Resolved[0]) {
		if g.Indicator {
			continue
		}
		grader := ablate.Grader{Name: redactor.String(g.Name)} // as in its findings
		switch {
		case a.Question.MarginForAll:
		case g.Margin != 0:
			grader.Margin = g.Margin
		case g.Forbids():
			grader.Margin = ablate.ProhibitionMargin
		}
		graders = append(graders, grader)
	}
	return graders
}

// Subset returns the instructions that remain if only the marked units of the Problem are kept.
func (a *Ablation) Subset(kept []bool) instruction.Subset {
	sub := a.Project.Instructions.All()
	for i, u := range a.Units {
		sub.Mark(u, kept[i])
	}
	return sub
}

// Spec returns the specification of a trial that a search has ordered, whose arm has the
// kept units. Its files are exactly what prune would leave.
func (a *Ablation) Spec(o spec.Order, kept []bool) spec.Spec {
	name := a.OriginalCase(o.Case)
	key := o.Arm
	if name != o.Case {
		key += withoutRoot
	}
	i := slices.IndexFunc(a.recent, func(arm Arm) bool { return arm.Name == key })
	if i < 0 {
		arm := a.Resolved[0]
		arm.Name = key
		arm.Subset = a.Subset(kept)
		texts := a.Project.Instructions.Pruned(arm.Subset)
		maps.DeleteFunc(texts, func(f *instruction.File, _ []byte) bool {
			if a.subjectsOnly && f.Subject == "" && !slices.ContainsFunc(a.Units, func(u instruction.Unit) bool { return u.File == f }) {
				return true
			}
			return key != o.Arm && !f.Shared && (f.Kind == instruction.Root || f.Kind == instruction.Imported)
		})
		arm.Files = placeFiles(a.Project, texts)
		i = 0
		a.recent = append([]Arm{arm}, a.recent[:min(len(a.recent), 15)]...)
	}
	return a.watchUnits(a.SpecOfCase(o, a.Project.Case(name), a.recent[i]))
}

// MarkIdle marks the cases that FindIdle found when the run began.
func (a *Ablation) MarkIdle(names []string) {
	for i, c := range a.Problem.Cases {
		a.Problem.Cases[i].Idle = slices.Contains(names, a.OriginalCase(c.Case))
	}
}

// IdleCases names the cases that a problem marks as idle.
func IdleCases(problem ablate.Problem) []string {
	var names []string
	for _, c := range problem.Cases {
		if c.Idle {
			names = append(names, c.Case)
		}
	}
	return names
}

// noteUnrunCovers says in the plan which units cannot be cut, and which case each one waits for.
func (a *Ablation) noteUnrunCovers() {
	var cases []string
	units := map[string][]string{}
	for _, u := range a.Problem.Units {
		if u.UnrunCover == "" || u.Pinned || u.Undelivered != "" {
			continue
		}
		if units[u.UnrunCover] == nil {
			cases = append(cases, u.UnrunCover)
		}
		units[u.UnrunCover] = append(units[u.UnrunCover], u.ID)
	}
	for _, name := range cases {
		text := fmt.Sprintf("of %s: the case %s guards it and is not in this run", units[name][0], name)
		if n := len(units[name]); n > 1 {
			text = fmt.Sprintf("of %s and %d more: the case %s guards them and is not in this run", units[name][0], n-1, name)
		}
		a.Notes = append(a.Notes, Fact{Label: "no cut", Text: text})
	}
}
