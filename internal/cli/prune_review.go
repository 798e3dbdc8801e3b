package cli

import (
	"slices"

	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

// A runReview says whether an ablation's patch, which removes the units that can be cut, still suits the project today.
type runReview struct {
	project.Review
	// added are the instruction files that have appeared since the run.
	added []string
}

// reviewRun checks a run's patch against the project as it is today, and points the patch at this checkout.
func (a *app) reviewRun(run *store.Run, o project.Options, v result.Verdicts) (runReview, error) {
	o.Harnesses = nil
	for _, h := range run.Plan.Harnesses {
		o.Harnesses = append(o.Harnesses, h.Name)
	}
	o.SharedDir = ""
	o.RulesSource = ""
	if run.Plan.Shared {
		o.SharedDir = v.Patch.Dir
	} else {
		v.Patch.Dir = o.Dir // the run may have been made in another checkout, as in CI
	}
	p, err := a.load(o)
	if err != nil {
		return runReview{}, err
	}
	var r runReview
	for name := range prune.Inputs(v.Patch.Dir, p.Instructions) {
		if v.Patch.Inputs[name] == "" {
			r.added = append(r.added, name)
		}
	}
	slices.Sort(r.added)

	// A plugin or a skill under test is found through its cases. If the cases cannot be read,
	// a pin on the plugin matches nothing, and the review reports that.
	o.NoCases = false
	o.CasesOptional = true
	o.EvalDir = run.Plan.Request.Flags["eval-dir"]
	for _, path := range run.Plan.Request.Paths {
		o.Paths = append(o.Paths, p.Config.Path(path))
	}
	if withCases, err := a.load(o); err == nil {
		p = withCases
	}
	removed := p.Instructions.None()
	for _, u := range v.Conclusion.Units {
		if u.Remove {
			removed.MarkAll(p.Instructions.SelectID(u.ID), true)
		}
	}
	r.Review = p.Review(v.Patch, removed)
	return r, nil
}
