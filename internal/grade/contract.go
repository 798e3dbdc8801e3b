package grade

import (
	"github.com/keepcut/keepcut/internal/grade/contract"
	"github.com/keepcut/keepcut/internal/spec"
)

func (c check) contract(rule spec.Contract) spec.Finding {
	v := contract.Check(rule, c.Trace, c.redacted)
	return spec.Finding{
		Outcome:  v.Outcome,
		Step:     v.Step,
		Wanted:   v.Wanted,
		Found:    v.Found,
		Reason:   v.Reason,
		Unstored: v.Unstored,
		Clues:    spec.Clues{NeverArose: v.NeverArose},
	}
}
