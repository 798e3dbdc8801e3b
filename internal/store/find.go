package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
)

// List returns the runs under root that can be opened, oldest first.
func List(root string) []*Run {
	entries, _ := os.ReadDir(root) // no folder, no runs
	var runs []*Run
	for _, e := range entries {
		if r, err := Open(filepath.Join(root, e.Name())); err == nil {
			runs = append(runs, r)
		}
	}
	slices.SortStableFunc(runs, func(a, b *Run) int { return a.Plan.Created.Compare(b.Plan.Created) })
	return runs
}

// Latest names the newest run.
const Latest = "latest"

// Find opens a run. The name is a run's id under root, a run's folder, Latest, or a folder of runs, which stands for its latest
// run. If command is not "", only a run made by that command, and not regraded, can be the latest.
func Find(root, name, command string) (*Run, error) {
	if name == "" || name == Latest {
		return latest(root, command)
	}
	for _, dir := range []string{filepath.Join(root, name), name} {
		if _, err := os.Stat(filepath.Join(dir, planFile)); err == nil {
			return Open(dir)
		}
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return latest(name, command)
	}
	var ids []string
	for _, r := range List(root) {
		ids = append(ids, r.Plan.Run)
	}
	return nil, fmt.Errorf("there is no run %q in %s; %s", name, input.Display(root), input.Suggest(name, ids))
}

// latest opens the newest run under root. command is as for Find.
func latest(root, command string) (*Run, error) {
	for _, r := range slices.Backward(List(root)) {
		madeByCommand := r.Plan.Command == command && r.Plan.Regraded == ""
		if command != "" && !madeByCommand {
			continue
		}
		if err := unreadableAfter(root, filepath.Base(r.Dir)); err != nil {
			return nil, fmt.Errorf("%w\nThat may be the latest run. For the latest that can be read, name %s", err, input.Display(r.Dir))
		}
		return r, nil
	}
	if err := unreadableAfter(root, ""); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s holds no run of keepcut %s; start one, or give a run's folder", input.Display(root), cmp.Or(command, "run"))
}

// unreadableAfter returns the error of a run that is later than id and cannot be opened, or nil. List skips such a run, and an
// earlier run must not be mistaken for the latest: its verdicts may be the opposite.
func unreadableAfter(root, id string) error {
	entries, _ := os.ReadDir(root) // no folder, no runs
	for _, e := range slices.Backward(entries) {
		dir := filepath.Join(root, e.Name())
		if e.Name() > id && IsRun(dir) {
			if _, err := Open(dir); err != nil && !errors.Is(err, fs.ErrNotExist) { // with no plan, it has not started
				return err
			}
		}
	}
	return nil
}
