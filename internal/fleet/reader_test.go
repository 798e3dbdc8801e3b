package fleet

import (
	"errors"
	"testing"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/fleet/depot"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// sampleRunDepot opens a stored sample of the first format. The sample must never be regenerated.
func sampleRunDepot(t *testing.T) runDepot {
	d, err := depot.Open(t.Context(), "../../e2e/testdata/stored/schema-1/fleet-store")
	testkit.Check(t, err)
	return runDepot{d, "20261225-154145-3tiv"}
}

func TestAFolderThatWentOnByItselfIsNotMixedIn(t *testing.T) {
	s := sampleRunDepot(t)
	run, err := s.restore(t.Context(), t.TempDir(), redact.New())
	testkit.Check(t, err)
	defer run.Close()
	testkit.Check(t, run.Add(spec.Record{Schema: spec.Schema, Order: spec.Order{ID: 1}, Outcome: spec.Soft, Attempts: []spec.Attempt{{}}}))
	r, err := s.reader(run)
	testkit.Check(t, err)
	if _, err := r.catchUp(t.Context()); !errors.Is(err, errDiverged) || r.read.records != 0 {
		t.Errorf("after %d records: %v", r.read.records, err)
	}
}

func TestAStoredRunOpensWhole(t *testing.T) {
	s, root := sampleRunDepot(t), t.TempDir()
	var first *result.Document
	for range 2 { // a second reader adds nothing
		run, err := s.restore(t.Context(), root, redact.New())
		testkit.Check(t, err)
		r, err := s.reader(run)
		testkit.Check(t, err)
		_, err = r.catchUp(t.Context())
		testkit.Check(t, err)
		doc, err := result.Build(&run.Run)
		testkit.Check(t, err)
		testkit.Check(t, run.Close())
		if first == nil {
			first = doc
		}
		if !doc.Complete || doc.Units[0].Verdict != ablate.Keep || doc.Trials != r.status.Done ||
			r.read != (lengths{2 * first.Trials, first.Trials}) ||
			doc != first && r.had != r.read {
			t.Errorf("%+v, after %+v lines", doc, r.read)
		}
	}
}
