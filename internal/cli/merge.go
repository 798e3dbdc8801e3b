package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/result/merge"
	"github.com/keepcut/keepcut/internal/store"
)

// reportRun ends the run that report's arguments stand for, and gives it to write.
// Shards are merged, and kept under out unless that is "". One shard that is named alone
// is shown as it is, unless the whole plan is wanted: to keep it, or to gate on it.
func (a *app) reportRun(args []string, out string, gate bool, write func(*store.Run, *result.Document) error) error {
	shards, err := a.findShards(args)
	if err != nil {
		return err
	}
	e := ending{reporting: true, ungated: !gate}
	e.show = func(doc *result.Document) error { return write(e.run, doc) }
	if shards == nil {
		run, release, err := a.readRun(args)
		if err != nil {
			return err
		}
		defer release()
		if out == "" && (!gate || run.Plan.Shard.Whole()) {
			e.run = run
			return a.endRun(e)
		}
		shards = []*store.Run{run}
	}
	if out == "" {
		scratch, err := os.MkdirTemp("", "keepcut-merged-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch) // what stays is private, and redacted
		if e.run, err = merge.Into(scratch, shards, a.redactor); err != nil {
			return err
		}
		e.show = func(doc *result.Document) error {
			doc.Dir = ""
			return write(e.run, doc)
		}
		return a.endRun(e)
	}
	if err := locate(&e.flags.Options); err != nil {
		return err
	}
	if e.run, err = merge.Into(out, shards, a.redactor); err != nil {
		return err
	}
	if e.writer, err = store.Continue(e.run, a.redactor); err != nil {
		return err
	}
	defer e.writer.Close() // nothing is added to its journals
	return a.endRun(e)
}

// findShards returns the runs to merge, or nil if the arguments name a single run.
func (a *app) findShards(args []string) (shards []*store.Run, err error) {
	var o plan.Options
	if err := locate(&o); err != nil {
		return nil, err
	}
	if len(args) <= 1 {
		dir := o.Out
		if len(args) == 1 && cmp.Or(args[0], store.Latest) != store.Latest {
			dir = args[0]
			if !holdsRuns(o.Out, dir) {
				return nil, nil
			}
		}
		return a.latestShards(dir)
	}
	for _, name := range args {
		if !holdsRuns(o.Out, name) {
			run, err := store.Find(o.Out, name, "")
			if err != nil {
				return nil, err
			}
			shards = append(shards, run)
			continue
		}
		runs, faults := merge.Under(name)
		if len(runs)+len(faults) == 0 {
			faults = append(faults, fmt.Errorf("%s holds no run", input.Display(name)))
		}
		a.warnOfFaults(faults)
		shards = append(shards, slices.DeleteFunc(runs, func(r *store.Run) bool { return r.Plan.Merged != nil || r.Plan.Regraded != "" })...)
	}
	if len(shards) == 0 {
		return nil, errors.New("none of those folders holds a shard; give the folders that keepcut run --shard wrote to")
	}
	return shards, nil
}

// holdsRuns reports whether a name is a folder, and is not one run: see store.Find.
func holdsRuns(root, name string) bool {
	for _, dir := range []string{filepath.Join(root, name), name} {
		if _, err := store.Open(dir); !errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	info, err := os.Stat(name)
	return err == nil && info.IsDir() && name != store.Latest
}

// latestShards returns the latest run in a folder and its siblings, or nil if it is not a shard.
func (a *app) latestShards(dir string) ([]*store.Run, error) {
	endsInShard := func(runs []*store.Run) bool {
		return len(runs) > 0 && !runs[len(runs)-1].Plan.Shard.Whole() && runs[len(runs)-1].Plan.Regraded == ""
	}
	direct := store.List(dir)
	if len(direct) > 0 && direct[len(direct)-1].Plan.Merged == nil && !endsInShard(direct) {
		return nil, nil
	}
	runs, faults := merge.Under(dir)
	runs = merge.Sources(runs)
	if !endsInShard(runs) {
		return nil, nil
	}
	a.warnOfFaults(faults)
	return merge.Siblings(runs[len(runs)-1], runs)
}

func (a *app) warnOfFaults(faults []error) {
	for _, fault := range faults {
		_ = term.Warnings(a.stderr, a.log, []string{"left out: " + fault.Error()}) // a closed stderr must not stop a report
	}
}
