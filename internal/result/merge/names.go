package merge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/store"
)

// Find returns the shards that a command's arguments name, or nil if they name a single run.
// A name is a run's id under root, a run's folder, or a folder of runs. leftOut says which runs could not be read.
func Find(root string, names []string) (shards []*store.Run, leftOut []error, err error) {
	if len(names) <= 1 {
		if len(names) == 0 || names[0] == "" || names[0] == store.Latest {
			return latestShards(root)
		}
		if isFolderOfRuns(root, names[0]) {
			return latestShards(names[0])
		}
		return nil, nil, nil
	}
	for _, name := range names {
		if !isFolderOfRuns(root, name) {
			run, err := store.Find(root, name, "")
			if err != nil {
				return nil, leftOut, err
			}
			shards = append(shards, run)
			continue
		}
		runs, faults := Under(name)
		if len(runs)+len(faults) == 0 {
			faults = append(faults, fmt.Errorf("%s holds no run", input.Display(name)))
		}
		leftOut = append(leftOut, faults...)
		for _, run := range runs {
			if run.Plan.Merged == nil && run.Plan.Regraded == "" {
				shards = append(shards, run)
			}
		}
	}
	if len(shards) == 0 {
		return nil, leftOut, errors.New("none of those folders holds a shard; give the folders that keepcut run --shard wrote to")
	}
	return shards, leftOut, nil
}

// isFolderOfRuns reports whether a name is a folder, and store.Find would not take it for one run.
func isFolderOfRuns(root, name string) bool {
	for _, dir := range []string{filepath.Join(root, name), name} {
		if _, err := store.Open(dir); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	info, err := os.Stat(name)
	return err == nil && info.IsDir() && name != store.Latest
}

// latestShards returns the latest run in a folder with the other shards of its plan, or nil if that run is not a shard.
func latestShards(dir string) (shards []*store.Run, leftOut []error, err error) {
	isShard := func(run *store.Run) bool { return !run.Plan.Shard.Whole() && run.Plan.Regraded == "" }
	if direct := store.List(dir); len(direct) > 0 {
		latest := direct[len(direct)-1]
		if latest.Plan.Merged == nil && !isShard(latest) {
			return nil, nil, nil
		}
	}
	runs, leftOut := Under(dir)
	runs = Sources(runs)
	if len(runs) == 0 || !isShard(runs[len(runs)-1]) {
		return nil, nil, nil
	}
	shards, err = Siblings(runs[len(runs)-1], runs)
	return shards, leftOut, err
}
