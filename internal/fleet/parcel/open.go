package parcel

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/diff"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Open unpacks the parcel into an empty folder, and makes its plan. search is set only when the plan is an ablation.
// Trials will not be able to read the hidden paths. The plan does not have the versions of the CLIs yet.
func (parcel *Parcel) Open(
	ctx context.Context, host workspace.Env, dir string, hidden ...string,
) (p *plan.Plan, search *plan.Ablation, err error) {
	source := newSource(parcel, dir, hidden)
	return parcel.open(ctx, source, source.options(host))
}

func (parcel *Parcel) open(ctx context.Context, s *source, o project.Options) (*plan.Plan, *plan.Ablation, error) {
	for _, folder := range append(s.absoluteAll(parcel.Folders), o.Dir) {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, nil, err
		}
	}
	if err := workspace.WriteTree(s.root, parcel.Files); err != nil {
		return nil, nil, err
	}
	loaded, err := project.LoadFrom(s, o)
	if err != nil {
		return nil, nil, err
	}
	if err := checkInside(loaded, s.root); err != nil {
		return nil, nil, err
	}
	p, search, err := parcel.replan(loaded)
	if err != nil {
		return nil, nil, err
	}
	if changes := parcel.changes(p, search); len(changes) > 0 {
		return nil, nil, errors.New(strings.Join(changes, "; "))
	}
	return p, search, ctx.Err()
}

// replan makes the parcel's plan from the unpacked project.
func (parcel *Parcel) replan(loaded *project.Project) (*plan.Plan, *plan.Ablation, error) {
	if parcel.Question == nil {
		p, err := plan.Matrix(loaded)
		return p, nil, err
	}
	search, err := plan.Search(loaded, *parcel.Question)
	if err != nil {
		return nil, nil, err
	}
	search.MarkIdle(parcel.IdleCases)
	search.MarkUnproven(parcel.UnprovenRules)
	search.SetHints(parcel.Hints)
	return search.Plan, search, nil
}

// changes says how a plan that was made from the parcel differs from the plan that was sent.
func (parcel *Parcel) changes(p *plan.Plan, search *plan.Ablation) []string {
	// The sent plan may have only some of the cells, and already has the versions of the CLIs. Neither is a change.
	sent := parcel.Plan
	made := p.Stored
	made.Rows = sent.Rows
	made.Harnesses = sent.Harnesses
	made.Cases = slices.DeleteFunc(slices.Clone(made.Cases), func(have spec.PlannedCase) bool {
		return !slices.ContainsFunc(sent.Cases, func(want spec.PlannedCase) bool { return want.Name == have.Name })
	})
	var changes []string
	if len(parcel.Reduced) > 0 {
		// The text of a reduced file differs from the original, so only the part that trials get is compared.
		sent.Arms = withoutSettingsFiles(p.Project, sent.Arms)
		made.Arms = withoutSettingsFiles(p.Project, made.Arms)
		if settingsHash(p) != parcel.Settings {
			changes = append(changes, "the repository's settings changed")
		}
	}
	changes = append(changes, diff.Plans(sent, made)...)
	if search != nil && spec.HashOf(search.Problem) != parcel.Problem {
		changes = append(changes, "the units changed")
	}
	return changes
}
