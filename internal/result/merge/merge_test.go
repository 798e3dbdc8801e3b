package merge

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

func onePlan() spec.Plan {
	return spec.Plan{
		Schema: spec.Schema, Command: "run", Shard: spec.Shard{Index: 1, Count: 1},
		Harnesses: []spec.PlannedHarness{{Name: "h", Version: "1"}},
		Arms:      []spec.PlannedArm{{Name: "full"}}, Rows: []spec.Row{{Case: "a", Harness: "h", Runs: 4}},
	}
}

// A try is an attempt. With no outcome it was lost, and torn means that a kill came between its record and its end.
type try struct {
	id, minute int
	outcome    spec.Outcome
	cost       float64
	torn       bool
}

func shard(t *testing.T, id string, tries ...try) *store.Run {
	p := onePlan()
	p.Run = id
	w, err := store.Restore(t.TempDir(), p, nil, redact.New())
	testkit.Check(t, err)
	for i, a := range tries {
		testkit.Check(t, w.Note(store.Entry{ID: a.id, Reserved: &a.cost}))
		if a.outcome == "" {
			continue
		}
		end := spec.Attempt{Summary: trace.Summary{End: trace.Completed, Cost: &a.cost}, Started: time.Unix(int64(60*a.minute), 0).UTC()}
		testkit.Check(
			t,
			w.Add(
				spec.Record{
					Order:    spec.Order{ID: a.id, Cell: p.Rows[0].Cell("full"), Repeat: a.id},
					Outcome:  a.outcome,
					Serial:   i + 1,
					Attempts: []spec.Attempt{end},
				},
			),
		)
		if !a.torn {
			testkit.Check(t, w.Note(store.Entry{ID: a.id, Ended: &end}))
		}
	}
	testkit.Check(t, w.Close())
	return &w.Run
}

// The costs are powers of two, so the total says which attempts were counted.
func TestEachTrialAndEachAttemptCountsOnce(t *testing.T) {
	first := try{1, 1, spec.Fail, 1, false}
	second := try{2, 2, spec.Error, 2, false}
	full := shard(t, "x", first, second, try{3, 3, spec.Fail, 4, true}, try{4, 0, "", 8, false})
	shards := []*store.Run{
		full, full,
		shard(t, "x", first, try{2, 0, "", 2, false}),                 // copied while trial 2 ran
		shard(t, "x", first, second, try{3, 5, spec.Pass, 16, false}), // resumed elsewhere
		shard(t, "y", try{1, 6, spec.Pass, 32, false}, try{2, 7, spec.Pass, 64, false}, try{4, 8, spec.Error, 128, false}),
	}
	ids := map[string]bool{}
	for seed := range uint64(8) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(shards), func(i, j int) { shards[i], shards[j] = shards[j], shards[i] })
		run, err := Into(t.TempDir(), shards, redact.New())
		testkit.Check(t, err)
		records, err := run.InOrder()
		testkit.Check(t, err)
		var got []string
		for _, r := range records {
			got = append(got, r.Origin+" "+string(r.Outcome))
		}
		if want := []string{"x/1 fail", "y/2 pass", "x/3 fail", "y/4 error"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		ledger, err := run.Ledger()
		testkit.Check(t, err)
		ledger.Abandon()
		if ledger.Spent() != 255 || ledger.Lost != 1 || run.Plan.Merged.Repeated != 2 {
			t.Errorf("spent %g with %d lost and %d repeated, want 255, 1 and 2", ledger.Spent(), ledger.Lost, run.Plan.Merged.Repeated)
		}
		ids[run.Plan.Run] = true
	}
	if len(ids) != 1 {
		t.Errorf("the order of the shards changed the id: %v", ids)
	}
}

func TestOtherPlansAreRefused(t *testing.T) {
	for want, change := range map[string]func(*spec.Plan){
		"the harness h was at version 1, and is at 2": func(p *spec.Plan) { p.Harnesses[0].Version = "2" },
		"was live":                     func(p *spec.Plan) { p.Rehearsed = true },
		"the version of keepcut":       func(p *spec.Plan) { p.Keepcut = "9" },
		"--fail-on was not set":        func(p *spec.Plan) { p.FailOn = "regression" },
		"the commit of --against":      func(p *spec.Plan) { p.Against = &spec.Against{Commit: "abc"} },
		"the number of runs was 4":     func(p *spec.Plan) { p.Rows[0].Runs = 5 },
		"the settings of the arm full": func(p *spec.Plan) { p.Arms[0].Settings = "other" },
	} {
		other := shard(t, "y")
		root := filepath.Join(t.TempDir(), "out")
		change(&other.Plan)
		_, err := Into(root, []*store.Run{shard(t, "x"), other}, redact.New())
		if _, made := os.Stat(root); err == nil || !strings.Contains(err.Error(), want) || made == nil {
			t.Errorf("got %v, want %q and no folder", err, want)
		}
	}
}
