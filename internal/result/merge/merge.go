// Package merge puts the shards of one plan together as an ordinary run. It only
// reads them, and the result does not depend on their order or on how often one is given.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// Into stores the merged run under root, unless it is there already: its id follows from its content.
// It needs at least one shard, and holds all their records, but no trace.
func Into(root string, shards []*store.Run, redactor *redact.Redactor) (*store.Run, error) {
	shards = slices.SortedFunc(slices.Values(shards), func(a, b *store.Run) int {
		return cmp.Or(
			a.Plan.Shard.Index-b.Plan.Shard.Index,
			a.Plan.Created.Compare(b.Plan.Created),
			cmp.Compare(a.Plan.Run, b.Plan.Run),
			cmp.Compare(a.Dir, b.Dir),
		)
	})
	root, err := filepath.Abs(root)
	if err = cmp.Or(err, check(shards, root)); err != nil {
		return nil, err
	}
	trials, repeated, err := choose(shards)
	if err != nil {
		return nil, err
	}
	entries, err := spending(shards)
	if err != nil {
		return nil, err
	}
	plan := whole(shards, entries, len(trials), repeated)
	dir := filepath.Join(root, plan.Run)
	if store.IsRun(dir) {
		return store.Open(dir)
	}
	for i := range trials {
		t := &trials[i]
		// The origin keeps --reuse from taking a shard's trial and this copy as two.
		t.Origin = t.From.Origin(t.Record)
		t.Serial = 0
		if t.Workspace != "" {
			t.Workspace, _ = filepath.Rel(dir, filepath.Join(t.From.Dir, t.Workspace)) // both are absolute
		}
	}
	if err := write(dir, plan, entries, trials, redactor); err != nil {
		return nil, err
	}
	return store.Open(dir)
}

// write makes a run appear in dir whole, or not at all.
func write(dir string, plan spec.Plan, entries []store.Entry, trials []store.Copy, redactor *redact.Redactor) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return fmt.Errorf("%w; choose another place with --out", err)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), scratchPrefix)
	if err != nil {
		return fmt.Errorf("%w; choose another place with --out", err)
	}
	defer os.RemoveAll(scratch)
	w, err := store.Restore(scratch, plan, nil, redactor)
	if err != nil {
		return err
	}
	if err := errors.Join(w.Fill(entries, trials), w.Close()); err != nil {
		return err
	}
	return os.Rename(w.Dir, dir)
}

const scratchPrefix = ".merging-"

// whole returns the plan of the merged run. It dates from the last attempt, so that a fuller merge is the later run.
func whole(shards []*store.Run, entries []store.Entry, trials, repeated int) spec.Plan {
	p := shards[0].Plan
	p.Merged = &spec.Merged{Count: p.Shard.Count, Repeated: repeated}
	p.Shard = spec.Shard{}
	p.Request.Flags = maps.Clone(p.Request.Flags)
	delete(p.Request.Flags, "shard")
	for _, s := range shards {
		if !p.Merged.Has(s.Plan.Run) {
			p.Merged.Runs = append(p.Merged.Runs, spec.ShardRun{Index: s.Plan.Shard.Index, Run: s.Plan.Run})
		}
		p.Subscription = p.Subscription || s.Plan.Subscription
		if s.Plan.Created.After(p.Created) {
			p.Created = s.Plan.Created
		}
	}
	for _, e := range entries {
		if e.Ended != nil && e.Ended.Started.After(p.Created) {
			p.Created = e.Ended.Started.UTC()
		}
	}
	p.Run = p.Created.UTC().Format("20060102-150405-") + string(spec.HashOf([]any{p.Merged, entries, trials}))[:8]
	return p
}

// choose returns one record a trial, in the order of the plan, and counts the other results that it leaves out.
func choose(shards []*store.Run) (trials []store.Copy, repeated int, err error) {
	type result struct {
		run     string
		id      int
		started int64
	}
	deal := matrix.NewSharding(shards[0].Plan, shards[0].Plan.Shard.Count)
	chosen := map[int]store.Copy{}
	results := map[result]bool{}
	errored := map[int][]spec.Attempt{} // a shard that is run again must not erase its crashes
	for _, s := range shards {
		var stray error
		err := s.Records(func(r spec.Record) {
			rival, has := chosen[r.ID]
			if deal.Of(r.Order) != s.Plan.Shard.Index || has && (rival.Order != r.Order || rival.Key != r.Key) {
				stray = fmt.Errorf(
					"%s: its trial %d is not the one that the shard %s has; restore the run, or leave it out",
					input.Display(s.Dir),
					r.ID,
					s.Plan.Shard,
				)
			}
			if r.Outcome != spec.Error {
				results[result{s.Plan.Run, r.ID, r.Last().Started.UnixNano()}] = true
			} else {
				errored[r.ID] = append(errored[r.ID], r.Attempts...)
			}
			if !has || supersedes(r, rival.Record) {
				chosen[r.ID] = store.Copy{From: s, Record: r}
			}
		})
		if err = cmp.Or(err, stray); err != nil {
			return nil, 0, err
		}
	}
	repeated = len(results)
	for _, id := range slices.Sorted(maps.Keys(chosen)) {
		trial := chosen[id]
		earlier := slices.DeleteFunc(errored[id], func(a spec.Attempt) bool {
			return a.Started.IsZero() || !a.Started.Before(trial.Last().Started)
		})
		trial.Record = trial.After(earlier)
		trials = append(trials, trial)
		if trial.Outcome != spec.Error {
			repeated--
		}
	}
	return trials, repeated, nil
}

// supersedes says which of two records of a trial counts. As within one run, the first result
// stands, so that running a shard again cannot improve on it, and an error gives way to any later try.
func supersedes(r, rival spec.Record) bool {
	switch errored := r.Outcome == spec.Error; {
	case errored != (rival.Outcome == spec.Error):
		return !errored
	case errored:
		return r.Last().Started.After(rival.Last().Started)
	}
	return r.Last().Started.Before(rival.Last().Started)
}
