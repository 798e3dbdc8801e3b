package plan

import (
	"errors"
	"slices"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// Matrix plans the selected cases under the selected arms.
func Matrix(p *project.Project) (*Plan, error) {
	if p.Options.Against != "" {
		return against(p)
	}
	selected, err := selectArms(p)
	errs := []error{err}
	var arms []Arm
	for _, a := range selected {
		arm, err := Resolve(p, a)
		arms = append(arms, arm)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	plan, err := New(p, "run", arms)
	if err == nil {
		plan.warnOfTwinArms()
	}
	return plan, err
}

// Twins returns the pairs of arms that differ only in their names.
func (p *Plan) Twins() (twins [][2]string) {
	for i, a := range p.Stored.Arms {
		j := slices.IndexFunc(
			p.Stored.Arms[:i],
			func(b spec.PlannedArm) bool { return a.Settings == b.Settings && slices.Equal(a.Files, b.Files) },
		)
		if j >= 0 {
			twins = append(twins, [2]string{p.Stored.Arms[j].Name, a.Name})
		}
	}
	return twins
}

func (p *Plan) warnOfTwinArms() {
	for _, pair := range p.Twins() {
		p.Warnf("the arms %s and %s are the same, so any difference between them is chance", pair[0], pair[1])
	}
}
