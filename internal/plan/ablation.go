package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/ablate"
	"github.com/keepcut/keepcut/internal/config"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Question is what the flags of ablate ask.
type Question struct {
	// Unit selects the one unit to ask about; "" asks about all.
	Unit        string
	Margin      float64
	CutUntested bool
}

// An Ablation is a plan for the keep-or-cut search.
type Ablation struct {
	*Plan
	Question Question
	Problem  ablate.Problem
	// Units are those of the Problem.
	Units []instruction.Unit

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
	a := &Ablation{Question: q, Units: p.Instructions.Units, Problem: ablate.Problem{Margin: q.Margin, CutUntested: q.CutUntested, Seed: p.Seed, Focused: q.Unit != ""}}
	p.setTriggersAside(pinned)
	if p.shared != nil {
		a.Units = slices.DeleteFunc(slices.Clone(a.Units), func(u instruction.Unit) bool { return !u.File.Shared })
	}
	if q.Unit != "" {
		u, err := p.focus(q.Unit)
		if err != nil {
			return nil, err
		}
		a.Units = []instruction.Unit{u}
	}
	if len(a.Units) == 0 {
		return nil, fmt.Errorf("%s loads no instructions from %s, so there is nothing to ablate", p.InUse[0].Name, p.Config.Dir)
	}
	// Cases that are all about a plugin or a skill run without the project's instructions.
	if a.subjectsOnly = len(p.Arms) == 0 && p.defaultArms()[0] == config.With; a.subjectsOnly && q.Unit == "" {
		a.Units = slices.DeleteFunc(slices.Clone(a.Units), func(u instruction.Unit) bool { return u.File.Subject == "" })
	}
	var err error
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
		a.Problem.Units = append(a.Problem.Units, unit)
	}
	for i := range a.Stored.Rows {
		a.Stored.Rows[i].Runs = 0 // the search decides
		a.Problem.Cases = append(a.Problem.Cases, a.problemCase(a.Stored.Rows[i]))
	}
	// This repository's root file may repeat a shared rule, and hide that the others need it.
	if p.shared != nil && slices.ContainsFunc(p.Instructions.Files, ownRoot) {
		for _, c := range slices.Clone(a.Problem.Cases) {
			c.Case += withoutRoot
			a.Problem.Cases, a.Stored.Rows = append(a.Problem.Cases, c), append(a.Stored.Rows, c.Row)
		}
		a.Notes = append(a.Notes, [2]string{"also", "every case runs without this repository's root file too, since that may repeat a shared rule"})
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
		err = errors.New("--arm: ablate makes its own arms, and takes only the settings of one that keeps every instruction; compare arms with keepcut run")
	}
	arm.Name = ablate.Full
	return arm, err
}

// focus resolves --unit, and narrows the suite to the cases that guard it.
func (p *Project) focus(selector string) (instruction.Unit, error) {
	sub, err := p.Instructions.Select(spec.Selector{Text: selector, Where: "--unit"})
	if err != nil {
		return instruction.Unit{}, err
	}
	u, ok := p.Instructions.AsUnit(sub, selector)
	if !ok {
		return u, fmt.Errorf("--unit: %q selects more than one file or section; name one, such as %s", selector, u.ID)
	}
	if remains := p.Remains(sub); remains != "" {
		p.Warnf("the verdict is on the text of %s alone; its %s", u.ID, remains)
	}
	guarding := slices.DeleteFunc(slices.Clone(p.Suite), func(c spec.Case) bool {
		guarded, _ := p.Select(c.Guards) // the plan warns of guards that match nothing
		return !guarded.Touches(u)
	})
	if len(guarding) == 0 && len(p.Cases) == 0 {
		return u, fmt.Errorf("no case guards %s; add it to the guards of a case that should fail without it, or choose cases with --case", u.ID)
	}
	p.Suite = orElse(guarding, p.Suite)
	return u, nil
}

func (a *Ablation) problemCase(row spec.Row) ablate.Case {
	c := ablate.Case{Row: row}
	c.Steers, c.Names = a.Guarding(a.Case(row.Case), a.Units)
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
		}
	}
	return c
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
	name, key := o.Case, o.Arm
	if original, cut := strings.CutSuffix(o.Case, withoutRoot); cut && a.shared != nil {
		name, key = original, o.Arm+withoutRoot
	}
	i := slices.IndexFunc(a.recent, func(arm Arm) bool { return arm.Name == key })
	if i < 0 {
		arm := a.Resolved[0]
		arm.Name, arm.Subset = key, a.Subset(kept)
		texts := a.Instructions.Pruned(arm.Subset)
		maps.DeleteFunc(texts, func(f *instruction.File, _ []byte) bool {
			return a.subjectsOnly && f.Subject == "" && f != a.Units[0].File || key != o.Arm && !f.Shared && (f.Kind == instruction.Root || f.Kind == instruction.Imported)
		})
		arm.Files = a.place(texts)
		i, a.recent = 0, append([]Arm{arm}, a.recent[:min(len(a.recent), 15)]...)
	}
	return a.specOf(o, a.Case(name), a.recent[i])
}
