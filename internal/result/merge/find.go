package merge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/store"
)

// depth reaches DIR/ARTIFACT/.keepcut/runs/RUN.
const depth = 4

// Under returns the runs in a folder and in those below it, oldest first, and the faults of those that cannot be opened.
func Under(dir string) (runs []*store.Run, faults []error) {
	var walk func(dir string, left int)
	walk = func(dir string, left int) {
		entries, _ := os.ReadDir(dir) // what cannot be listed holds no run, and its shard is named as missing
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			if info, err := os.Stat(path); err != nil || !info.IsDir() || strings.HasPrefix(e.Name(), scratchPrefix) {
				continue
			}
			switch run, err := store.Open(path); {
			case err == nil:
				runs = append(runs, run)
			case store.IsRun(path):
				faults = append(faults, err)
			case errors.Is(err, fs.ErrNotExist) && left > 1:
				walk(path, left-1)
			}
		}
	}
	walk(dir, depth)
	slices.SortStableFunc(runs, func(a, b *store.Run) int { return a.Plan.Created.Compare(b.Plan.Created) })
	return runs, faults
}

// Sources leaves out the runs that were merged from others among them, which may have gone on since.
func Sources(runs []*store.Run) []*store.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *store.Run) bool {
		return r.Plan.Regraded == "" && slices.ContainsFunc(runs, func(s *store.Run) bool { return r.Plan.Merged.Has(s.Plan.Run) })
	})
}

// Siblings returns those of some runs that are shards of the same plan as one. Shards of other
// plans are passed over, unless one stands where a sibling is missing: it was then meant to be that.
func Siblings(of *store.Run, runs []*store.Run) (siblings []*store.Run, err error) {
	var others []*store.Run
	has := map[int]bool{}
	for _, r := range runs {
		switch {
		case r.Plan.Shard.Whole() || r.Plan.Regraded != "":
		case len(differences(of.Plan, r.Plan)) == 0:
			siblings = append(siblings, r)
			has[r.Plan.Shard.Index] = true
		default:
			others = append(others, r)
		}
	}
	for _, r := range slices.Backward(others) {
		if s := r.Plan.Shard; !has[s.Index] && s.Index <= of.Plan.Shard.Count {
			return nil, samePlan(r, of)
		}
	}
	return siblings, nil
}
