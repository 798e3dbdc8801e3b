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

// Into stores the merged run under root, and opens it. The run's id is derived from its content, so an identical merge
// is stored only once. Into needs at least one shard. It holds all records in memory, but no traces.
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
	if err != nil {
		return nil, err
	}
	if err := check(shards, root); err != nil {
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
	plan := mergedPlan(shards, entries, len(trials), repeated)
	dir := filepath.Join(root, plan.Run)
	if store.IsRun(dir) {
		return store.Open(dir)
	}
	for i := range trials {
		t := &trials[i]
		// The origin stops --reuse from counting a shard's trial and this copy as two trials.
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

// write creates the run in dir atomically: it fills a scratch folder, and renames that.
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
	fillErr := w.Fill(entries, trials)
	closeErr := w.Close()
	if err := errors.Join(fillErr, closeErr); err != nil {
		return err
	}
	return os.Rename(w.Dir, dir)
}

const scratchPrefix = ".merging-"

// mergedPlan returns the plan of the merged run. The plan is dated by the last attempt, so that a more complete merge
// is the later run.
func mergedPlan(shards []*store.Run, entries []store.Entry, trials, repeated int) spec.Plan {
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

// choose returns one record for each trial, in the order of the plan. repeated counts the duplicate results that were
// left out.
func choose(shards []*store.Run) (trials []store.Copy, repeated int, err error) {
	type result struct {
		run     string
		id      int
		started int64
	}
	sharding := matrix.NewSharding(shards[0].Plan, shards[0].Plan.Shard.Count)
	chosen := map[int]store.Copy{}
	results := map[result]bool{}
	errored := map[int][]spec.Attempt{} // a shard that is run again must not erase its crashes
	for _, s := range shards {
		var stray error
		err := s.Records(func(r spec.Record) {
			other, has := chosen[r.ID]
			wrongShard := sharding.Of(r.Order) != s.Plan.Shard.Index
			conflicts := has && (other.Order != r.Order || other.Key != r.Key)
			if wrongShard || conflicts {
				stray = fmt.Errorf(
					"%s: its trial %d is not the one that the shard %s has; restore the run, or leave it out",
					input.Display(s.Dir),
					r.ID,
					s.Plan.Shard,
				)
			}
			if r.Outcome != spec.Error {
				results[result{run: s.Plan.Run, id: r.ID, started: r.Last().Started.UnixNano()}] = true
			} else {
				errored[r.ID] = append(errored[r.ID], r.Attempts...)
			}
			if !has || supersedes(r, other.Record) {
				chosen[r.ID] = store.Copy{From: s, Record: r}
			}
		})
		if err != nil {
			return nil, 0, err
		}
		if stray != nil {
			return nil, 0, stray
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

// supersedes reports whether r counts in place of other, a record of the same trial. As within one run, the first
// result stands, so running a shard again cannot improve on it. A result replaces an error, and a later error replaces
// an earlier one.
func supersedes(r, other spec.Record) bool {
	errored := r.Outcome == spec.Error
	switch {
	case errored != (other.Outcome == spec.Error):
		return !errored
	case errored:
		return r.Last().Started.After(other.Last().Started)
	}
	return r.Last().Started.Before(other.Last().Started)
}
