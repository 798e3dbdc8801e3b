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

// depth is how many folders deep Under looks. It reaches DIR/ARTIFACT/.keepcut/runs/RUN.
const depth = 4

// Under returns the runs in a folder and its subfolders, oldest first, and an error for each run that cannot be
// opened.
func Under(dir string) (runs []*store.Run, faults []error) {
	var walk func(dir string, left int)
	walk = func(dir string, left int) {
		entries, _ := os.ReadDir(dir) // if the folder cannot be listed, its shard is reported as missing
		for _, e := range entries {
			path := filepath.Join(dir, e.Name())
			info, err := os.Stat(path)
			if err != nil || !info.IsDir() || strings.HasPrefix(e.Name(), scratchPrefix) {
				continue
			}
			run, err := store.Open(path)
			switch {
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

// Sources returns runs without any merged run whose shards are also in runs. Those shards may have been resumed since
// the merge.
func Sources(runs []*store.Run) []*store.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *store.Run) bool {
		return r.Plan.Regraded == "" && slices.ContainsFunc(runs, func(s *store.Run) bool { return r.Plan.Merged.Has(s.Plan.Run) })
	})
}

// Siblings returns the runs that are shards of the same plan as of. Shards of other plans are ignored, unless such a
// shard has the index of a missing sibling. It was then probably meant to be that sibling, and Siblings returns an
// error that lists the differences.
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
		s := r.Plan.Shard
		if !has[s.Index] && s.Index <= of.Plan.Shard.Count {
			return nil, samePlan(r, of)
		}
	}
	return siblings, nil
}
