package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// Settle runs the cleanups that an earlier command left undone.
func (l *Lab) Settle(ctx context.Context, debts []spec.Debt) (err error) {
	for _, d := range debts {
		i := slices.IndexFunc(l.project.Suite, func(c spec.Case) bool { return c.Name == d.Order.Case && c.Cleanup != nil })
		slot, slotErr := l.slot(0)
		if i < 0 || slotErr != nil {
			return errors.Join(slotErr, fmt.Errorf("the cleanup of trial %d, of the case %s, cannot be done", d.Order.ID, d.Order.Case))
		}
		c := l.project.Suite[i]
		if settleErr := l.Runner.Settle(ctx, slot, *c.Cleanup, d); settleErr != nil {
			why := l.Runner.Message(settleErr.Error())
			if c.Bounded != nil {
				why = "run its commands by hand to see why"
			}
			err = errors.Join(err, fmt.Errorf("the cleanup of trial %d, of the case %s, still fails: %s", d.Order.ID, c.Name, why))
		}
	}
	return err
}
