package cli

import (
	"context"

	"github.com/keepcut/keepcut/internal/spec"
)

// redoCleanups does the cleanups that a resumed run still owes. Once all have succeeded,
// each trial that a failed cleanup had turned into an error gets its verdict back.
func (s *session) redoCleanups(ctx context.Context) error {
	if s.flags.resumed == nil {
		return nil
	}
	debts, err := s.run.Debts()
	if err != nil {
		return err
	}
	if err := s.lab.Settle(ctx, debts); err != nil {
		return err
	}
	if s.adaptive() { // a search chose its later trials by that error, and must replay as it ran
		return nil
	}
	var restored []spec.Record
	err = s.run.Records(func(r spec.Record) {
		if record, ok := r.CleanedUp(); ok {
			restored = append(restored, record)
		}
	})
	if err != nil {
		return err
	}
	for _, record := range restored {
		if err := s.run.Add(record); err != nil {
			return err
		}
	}
	return nil
}
