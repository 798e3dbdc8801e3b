package conduct

import (
	"context"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/run/regrade"
	"github.com/keepcut/keepcut/internal/store"
)

// keepUnjudged finds a resumed run's trials in which only the judge failed, so that the agent is not paid for them again.
func (s *session) keepUnjudged(ctx context.Context, run *store.Run) (err error) {
	if s.search != nil { // a search never repeats a trial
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
	if s.options.Remote != nil { // the judge's key is on the workers, and only they may add to the run
		next = "keepcut regrade asks the judge again"
	}
	fact := "only the judge failed on " + term.Count(len(s.unjudged), "trial") + "; the agent is not run again, and " + next
	s.addFact("unjudged", fact)
	return nil
}

// rejudge asks the judge again about the trials that keepUnjudged found, and counts the cost against the budget.
func (s *session) rejudge(ctx context.Context) error {
	if len(s.unjudged) == 0 {
		return nil
	}
	regrader := &regrade.Regrader{Plan: s.plan, Lab: s.lab}
	if err := regrader.Rejudge(ctx, s.run, s.unjudged, s.options.Limits.Budget, s.history.Ledger.Spent()); err != nil {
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
