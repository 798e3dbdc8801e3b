package fleet

import (
	"errors"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/fleet/depot"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestOnlyTheRunsStoreCanSayThatAnAttemptWasNotMade(t *testing.T) {
	ctx := t.Context()
	d, err := depot.Open(ctx, t.TempDir())
	testkit.Check(t, err)
	s := &workerRun{runDepot: runDepot{d, "r"}}
	if _, _, err := s.readClaim(ctx, "k"); !errors.Is(err, errOtherStore) {
		t.Errorf("in another store: %v", err)
	}
	done := attempt{Record: spec.Record{Outcome: spec.Pass, Attempts: []spec.Attempt{{}}}}
	for _, step := range []struct {
		value any
		key   []string
		want  spec.Outcome
	}{
		{runHeader{}, []string{"run"}, ""},
		{1, []string{"claims", "k"}, spec.Error},
		{done, []string{"attempts", "k-1"}, spec.Error},
		{"k-1", []string{"claims", "k"}, spec.Pass},
	} {
		testkit.Check(t, s.runDepot.save(ctx, step.value, step.key...))
		if o, _, err := s.readClaim(ctx, "k"); err != nil || o.Outcome != step.want || o.Attempt.Unstarted {
			t.Errorf("after writing %s: %+v, %v", step.key, o, err)
		}
	}
}
