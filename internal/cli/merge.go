package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/input"
	"github.com/keepcut/keepcut/internal/merge"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

// readResult returns the run that report's arguments stand for, which can be used until release is called.
// Shards are merged, and kept under out unless that is "". One shard that is named alone
// is shown as it is, unless the whole plan is wanted: to keep it, or to gate on it.
func (a *app) readResult(args []string, out string, gate bool) (run *store.Run, doc *result.Document, release func(), err error) {
	shards, err := a.findShards(args)
	if err != nil {
		return nil, nil, nil, err
	}
	if release = func() {}; shards == nil {
		if run, release, err = a.readRun(args); err != nil {
			return nil, nil, nil, err
		}
		if out != "" || gate && !run.Plan.Shard.Whole() {
			shards = []*store.Run{run}
		}
	}
	switch {
	case shards == nil:
		doc, err = result.Build(run)
	case out != "":
		run, doc, err = a.keepMerged(shards, out)
	default:
		var root string
		if root, err = os.MkdirTemp("", "keepcut-merged-"); err != nil {
			break
		}
		release = func() { _ = os.RemoveAll(root) } // what stays is private, and redacted
		if run, err = merge.Into(root, shards, a.redactor); err != nil {
			break
		}
		if doc, err = result.Build(run); err == nil {
			doc.Dir = ""
		}
	}
	if err != nil {
		release()
	}
	return run, doc, release, err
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
			if dir = args[0]; !holdsRuns(o.Out, dir) {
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
	if runs = merge.Sources(runs); !endsInShard(runs) {
		return nil, nil
	}
	a.warnOfFaults(faults)
	return merge.Siblings(runs[len(runs)-1], runs)
}

func (a *app) warnOfFaults(faults []error) {
	for _, fault := range faults {
		_ = report.Warnings(a.stderr, a.log, []string{"left out: " + fault.Error()}) // a closed stderr must not stop a report
	}
}

// keepMerged merges shards into a run under out, with the files that run writes beside one.
func (a *app) keepMerged(shards []*store.Run, out string) (*store.Run, *result.Document, error) {
	run, err := merge.Into(out, shards, a.redactor)
	if err != nil {
		return nil, nil, err
	}
	doc, err := result.Build(run)
	if err != nil {
		return nil, nil, err
	}
	w, err := store.Continue(run, a.redactor)
	if err != nil {
		return nil, nil, err
	}
	s := a.storedSession(w)
	err = locate(&s.flags.Options)
	return run, doc, errors.Join(err, s.aggregate(doc), a.contracts(w, doc), a.teaching(w, doc), w.Close())
}

// storedSession is as much of the session that made a run as its ending needs.
func (a *app) storedSession(run *store.Writer) *session {
	s := &session{app: a, run: run}
	s.flags.Jobs = 1
	if threshold, err := strconv.ParseFloat(run.Plan.Request.Flags["threshold"], 64); err == nil {
		s.flags.threshold = &threshold
	}
	return s
}

// storedGates is report --gate.
func (a *app) storedGates(run *store.Run, doc *result.Document) error {
	if !doc.Complete {
		return exitError{exitIncomplete, errors.New(strings.TrimSpace("incomplete: some trials did not run, or stayed in error. " + doc.Merged.Lacks()))}
	}
	debts, err := run.Debts()
	if err == nil && len(debts) > 0 {
		err = exitError{exitIncomplete, fmt.Errorf("incomplete: the cleanup of %s failed", report.Count(len(debts), "trial"))}
	}
	return cmp.Or(err, a.storedSession(&store.Writer{Run: *run}).gates(doc))
}
