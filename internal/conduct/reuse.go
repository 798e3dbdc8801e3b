package conduct

import (
	"context"

	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// findReusable serves --reuse. It finds the trials of earlier runs that this run can take, and adds them to the offer.
func (s *session) findReusable(ctx context.Context) (err error) {
	resumedID := ""
	if s.options.Resumed != nil {
		resumedID = s.options.Resumed.Plan.Run
	}
	regrader := &regrade.Regrader{Plan: s.plan, Lab: s.lab}
	s.reusable, err = regrade.NewPool(regrader, s.options.RunsDir, resumedID, s.history.Origins)
	if err != nil {
		return err
	}
	lines := s.reusable.Offer()
	if s.search == nil { // a search does not know its trials in advance
		var taken int
		taken, lines, err = s.reusable.Choose(ctx, s.remainingTrials)
		if err != nil {
			return err
		}
		s.offer.Done += taken
	}
	label := "reuse"
	for _, line := range lines {
		s.addFact(label, line)
		label = ""
	}
	return nil
}

// remainingTrials iterates over the planned trials that the run has not done yet.
func (s *session) remainingTrials(yield func(spec.Spec) bool) {
	orders := matrix.New(s.plan.Stored)
	for {
		order, more := orders.Next()
		if !more {
			return
		}
		if s.history.Has(order.ID) {
			continue
		}
		if !yield(s.specOf(order)) {
			return
		}
	}
}

// copyReused adds all the reusable trials to the run at once. A fleet needs that, because its workers cannot see earlier runs.
func (s *session) copyReused() error {
	orders := matrix.New(s.plan.Stored)
	for {
		order, more := orders.Next()
		if !more {
			return nil
		}
		record, found, err := s.reusable.Take(s.specOf(order), s.run)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if err := s.run.Add(record); err != nil {
			return err
		}
	}
}
