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

// A place is where an attempt stands in a run, and so in every copy of it.
type place struct {
	run        string
	serial, id int
}

// spending returns a journal that has every attempt of the shards once. Copies of a run share
// their early attempts; two that were resumed apart have different ones in the same place.
func spending(shards []*store.Run) (entries []store.Entry, err error) {
	var places []place
	starts := map[place]store.Entry{}
	ends := map[place][]spec.Digest{}
	for _, s := range shards {
		attempts, err := attemptsOf(s)
		if err != nil {
			return nil, err
		}
		for i, a := range attempts {
			at := place{s.Plan.Run, i + 1, a.start.ID}
			if _, known := starts[at]; !known {
				places = append(places, at)
				starts[at] = a.start
			}
			if hash := spec.HashOf(a.end); a.end != nil && !slices.Contains(ends[at], hash) {
				ends[at] = append(ends[at], hash)
				entries = append(entries, a.start, store.Entry{Schema: spec.Schema, ID: at.id, Ended: a.end})
			}
		}
	}
	for _, at := range places {
		if ends[at] == nil { // lost, in every copy
			entries = append(entries, starts[at])
		}
	}
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return a.ID - b.ID })
	return entries, nil
}

// attemptsOf returns a run's attempts by their serial numbers, the first at 0.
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
		// A kill can come between a trial's record and its attempt's end.
		if i, ok := latest[r.ID]; ok && i+1 == r.Serial && all[i].end == nil && len(r.Attempts) > 0 {
			all[i].end = new(r.Last())
		}
		return nil
	})
	return all, err
}
