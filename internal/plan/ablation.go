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

	unrunCovers  map[string]string // by unit id
	subjectsOnly bool
	recent       []Arm // the sets that were rendered last
}

// Search plans a search over the selected cases.
func (p *Project) Search(q Question) (*Ablation, error) {
	settings, settingsErr := p.ablationArm()
	pinned, pinErr := p.Pinned()
	if err := errors.Join(settingsErr, pinErr); err != nil {
		return nil, err
	}
	focused := len(q.Units) > 0
	a := &Ablation{
		Question: q,
		Units:    p.Instructions.Units,
		Problem:  ablate.Problem{Margin: q.Margin, CutUntested: q.CutUntested, Seed: p.Seed, Focused: focused},
	}
	p.setTriggersAside(pinned)
	if p.shared != nil {
		a.Units = slices.DeleteFunc(slices.Clone(a.Units), func(u instruction.Unit) bool { return !u.File.Shared })
	}
	var err error
	if focused {
		if a.Units, err = p.focusUnits(q.Units); err != nil {
			return nil, err
		}
	}
	if a.unrunCovers, err = p.unrunCovers(a.Units); err != nil {
		return nil, err
	}
	if focused {
		if err := p.focusCases(a.Units, a.unrunCovers); err != nil {
			return nil, err
		}
	}
	if len(a.Units) == 0 {
		return nil, fmt.Errorf("%s loads no instructions from %s, so there is nothing to ablate", p.InUse[0].Name, p.Config.Dir)
	}
	// Cases that are all about a plugin or a skill run without the project's instructions.
	a.subjectsOnly = len(p.Arms) == 0 && p.defaultArms()[0] == config.With
	if a.subjectsOnly && !focused {
		a.Units = slices.DeleteFunc(slices.Clone(a.Units), func(u instruction.Unit) bool { return u.File.Subject == "" })
	}
	if a.Plan, err = p.Plan("ablate", []Arm{settings}); err != nil {
		return nil, err
	}
	for _, u := range a.Units {
		harness, reach := p.BestReach(u)
		unit := ablate.Unit{ID: u.ID, Path: cmp.Or(append(reach.Paths, u.File.Path)...), Tokens: p.Tokens(u, harness), Pinned: pinned.Touches(u)}
		if reach.Delivery == instruction.Never {
			unit.Undelivered = reach.Reason
		} else if !strings.HasPrefix(u.File.Source, p.PatchDir()+"/") {
			unit.Pinned = true
			p.Warnf("%s lies outside %s, where prune cannot reach it, so it is pinned", u.File.Path, p.PatchDir())
		}
		if p.isProgram(u) {
			unit.Program, unit.Path = true, u.ID
		}
		unit.UnrunCover = a.unrunCovers[u.ID]
		a.Problem.Units = append(a.Problem.Units, unit)
	}
	a.noteUnrunCovers()
	for i := range a.Stored.Rows {
		a.Stored.Rows[i].Runs = 0 // the search decides
		a.Problem.Cases = append(a.Problem.Cases, a.problemCase(a.Stored.Rows[i]))
	}
	// This repository's root file may repeat a shared rule, and hide that the others need it.
	if p.shared != nil && slices.ContainsFunc(p.Instructions.Files, ownRoot) {
		for _, c := range slices.Clone(a.Problem.Cases) {
			c.Case += withoutRoot
			a.Problem.Cases = append(a.Problem.Cases, c)
			a.Stored.Rows = append(a.Stored.Rows, c.Row)
		}
		a.Notes = append(
			a.Notes,
			[2]string{"also", "every case runs without this repository's root file too, since that may repeat a shared rule"},
		)
	}
	return a, nil
}

// setTriggersAside keeps a trigger query from deciding its own skill's verdict: without the skill it
// cannot fire, whatever it is worth. Such queries are left out or, if there is nothing else, their skills are pinned.
func (p *Project) setTriggersAside(pinned instruction.Subset) {
	others := slices.DeleteFunc(slices.Clone(p.Suite), func(c spec.Case) bool { return c.Format == spec.TriggerFormat })
	const why = "a trigger set shows whether a skill fires, and not whether it helps, so "
	switch {
	case len(others) == len(p.Suite):
	case len(others) > 0:
		p.Suite = others
		p.Warnf(why + "its queries are left out; keepcut run measures them")
	default:
		for _, f := range p.Instructions.Files {
			if f.Kind == instruction.Skill && slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return c.Skill == filepath.Dir(f.Source) }) {
				pinned.MarkFile(f, true)
				p.Warnf(why+"%s is pinned; give it an evals.json", f.Path)
			}
		}
	}
}

// withoutRoot ends the name of a case that runs with the shared rules alone.
const withoutRoot = " (without the root file)"

// originalCase returns the name of the case that a row of the problem was made from.
func (a *Ablation) originalCase(name string) string {
	if a.shared == nil {
		return name
	}
	return strings.TrimSuffix(name, withoutRoot)
}

func ownRoot(f *instruction.File) bool {
	return f.Kind == instruction.Root && !f.Shared && f.Delivered()
}

// ablationArm returns the full set, with the settings of the arm that --arm names.
func (p *Project) ablationArm() (Arm, error) {
	chosen := []config.Arm{{}}
	if len(p.Arms) > 0 {
		var err error
		if chosen, err = p.selectArms(); err != nil {
			return Arm{}, err
		}
	}
	arm, err := p.Resolve(chosen[0])
	if err == nil && (len(chosen) > 1 || arm.Overlay != "" || slices.Contains(arm.Subset, false)) {
		err = errors.New(
			"--arm: ablate makes its own arms, and takes only the settings of one that keeps every instruction; compare arms with keepcut run",
		)
	}
	arm.Name = ablate.Full
	return arm, err
}

func (a *Ablation) problemCase(row spec.Row) ablate.Case {
	c := ablate.Case{Row: row, Graders: a.problemGraders(a.Case(row.Case))}
	c.Steers, c.Names = a.Covering(a.Case(row.Case), a.Units)
	for i, u := range a.Units {
		reach := u.File.Reach[row.Harness] // by file: removing text can bring a unit inside a size cap
		if u.File.Kind == instruction.Part {
			reach = a.reach(u, row.Harness, a.Case(row.Case))
		}
		switch reach.Delivery {
		case instruction.Never:
			c.Unread = append(c.Unread, i)
		case instruction.OnDemand:
			c.OnDemand = append(c.OnDemand, i)
		case instruction.Always:
			if a.isProgram(u) { // it counts only once it has been seen to start
				c.OnDemand = append(c.OnDemand, i)
			}
		}
	}
	return c
}

// problemGraders returns the graders that decide whether a case passes, each with its margin.
func (a *Ablation) problemGraders(c spec.Case) []ablate.Grader {
	redactor := a.Redactor()
	var graders []ablate.Grader
	for _, g := range a.graders(c, a.Resolved[0]) {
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
	sub := a.Instructions.All()
	for i, u := range a.Units {
		sub.Mark(u, kept[i])
	}
	return sub
}

// Spec returns the specification of a trial that a search has ordered, whose arm has the
// kept units. Its files are exactly what prune would leave.
func (a *Ablation) Spec(o spec.Order, kept []bool) spec.Spec {
	name := a.originalCase(o.Case)
	key := o.Arm
	if name != o.Case {
		key += withoutRoot
	}
	i := slices.IndexFunc(a.recent, func(arm Arm) bool { return arm.Name == key })
	if i < 0 {
		arm := a.Resolved[0]
		arm.Name = key
		arm.Subset = a.Subset(kept)
		texts := a.Instructions.Pruned(arm.Subset)
		maps.DeleteFunc(texts, func(f *instruction.File, _ []byte) bool {
			if a.subjectsOnly && f.Subject == "" && !slices.ContainsFunc(a.Units, func(u instruction.Unit) bool { return u.File == f }) {
				return true
			}
			return key != o.Arm && !f.Shared && (f.Kind == instruction.Root || f.Kind == instruction.Imported)
		})
		arm.Files = a.place(texts)
		i = 0
		a.recent = append([]Arm{arm}, a.recent[:min(len(a.recent), 15)]...)
	}
	return a.watchUnits(a.specOf(o, a.Case(name), a.recent[i]))
}
