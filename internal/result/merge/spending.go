package merge

import (
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// An attempt is a start of an agent, and its end if that is known.
type attempt struct {
	start store.Entry
	end   *spec.Attempt
}

// An attemptKey identifies an attempt in a run, and in every copy of that run.
type attemptKey struct {
	run        string
	serial, id int
}

// spending returns a journal that has every attempt of the shards exactly once. Copies of a run share their early
// attempts. Copies that were resumed separately can have different attempts under one key, and all of those are kept.
func spending(shards []*store.Run) (entries []store.Entry, err error) {
	var keys []attemptKey
	starts := map[attemptKey]store.Entry{}
	ends := map[attemptKey][]spec.Digest{}
	for _, s := range shards {
		attempts, err := attemptsOf(s)
		if err != nil {
			return nil, err
		}
		for i, a := range attempts {
			key := attemptKey{run: s.Plan.Run, serial: i + 1, id: a.start.ID}
			if _, known := starts[key]; !known {
				keys = append(keys, key)
				starts[key] = a.start
			}
			hash := spec.HashOf(a.end)
			if a.end != nil && !slices.Contains(ends[key], hash) {
				ends[key] = append(ends[key], hash)
				entries = append(entries, a.start, store.Entry{Schema: spec.Schema, ID: key.id, Ended: a.end})
			}
		}
	}
	for _, key := range keys {
		if ends[key] == nil { // no copy saw the attempt end
			entries = append(entries, starts[key])
		}
	}
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return a.ID - b.ID })
	return entries, nil
}

// attemptsOf returns a run's attempts in the order of their serial numbers. Serial 1 is at index 0.
func attemptsOf(run *store.Run) (all []attempt, err error) {
	latest := map[int]int{}
	err = run.Lines(func(e store.Entry) error {
		if e.Ended == nil {
			latest[e.ID] = len(all)
			all = append(all, attempt{start: e})
		} else if i, ok := latest[e.ID]; ok {
			all[i].end = e.Ended
		}
		return nil
	}, func(r spec.Record) error {
		// If keepcut was killed after it wrote a trial's record but before the attempt's end, take the end from the record.
		i, ok := latest[r.ID]
		if ok && i+1 == r.Serial && all[i].end == nil && len(r.Attempts) > 0 {
			all[i].end = new(r.Last())
		}
		return nil
	})
	return all, err
}
