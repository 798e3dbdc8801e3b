package cli

import (
	"context"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/store"
)

// keepUnjudged keeps a resumed run from paying for the agent again where only the judge failed.
func (s *session) keepUnjudged(ctx context.Context, run *store.Run) (err error) {
	if s.adaptive() { // a search runs no trial again
		return nil
	}
	regrader := &regrade.Regrader{Plan: s.plan, Lab: s.lab}
	s.unjudged, err = regrader.Unjudged(ctx, run)
	if err != nil || len(s.unjudged) == 0 {
		return err
	}
	for _, record := range s.unjudged {
		s.history.Keep(record, false)
	}
	next := "the judge is asked again"
	if s.remote != nil { // the judge's key is on the workers, and they alone add to the run
		next = "keepcut regrade asks the judge again"
	}
	fact := "only the judge failed on " + term.Count(len(s.unjudged), "trial") + "; the agent is not run again, and " + next
	s.offer.Facts = append(s.offer.Facts, [2]string{"unjudged", fact})
	return nil
}

// rejudge asks the judge again about the trials that keepUnjudged found, and counts the cost against the budget.
func (s *session) rejudge(ctx context.Context) error {
	if len(s.unjudged) == 0 {
		return nil
	}
	regrader := &regrade.Regrader{Plan: s.plan, Lab: s.lab}
	if err := regrader.Rejudge(ctx, s.run, s.unjudged, s.flags.Budget, s.history.Ledger.Spent()); err != nil {
		return err
	}
	ledger, err := s.run.Ledger()
	if err != nil {
		return err
	}
	ledger.Abandon()
	s.history.Ledger = ledger
	return nil
}
