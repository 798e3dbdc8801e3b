package conduct

import (
	"context"

	"github.com/keepcut/keepcut/internal/spec"
)

// redoCleanups repeats the cleanups that failed or never ran in a resumed run. Once all have succeeded,
// each trial that a failed cleanup had turned into an error gets its verdict back.
func (s *session) redoCleanups(ctx context.Context) error {
	if s.options.Resumed == nil {
		return nil
	}
	pending, err := s.run.Debts()
	if err != nil {
		return err
	}
	if err := s.lab.Settle(ctx, pending); err != nil {
		return err
	}
	// An ablation chose its later trials after seeing those errors. The errors must stay, or its replay would choose differently.
	if s.search != nil {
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
