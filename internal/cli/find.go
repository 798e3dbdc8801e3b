package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/compat/legacy"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/store"
)

// findRun opens the run that a command's argument names; see store.Find.
func findRun(args []string, command string) (*store.Run, error) {
	var o project.Options
	if err := locate(&o); err != nil {
		return nil, err
	}
	name := store.Latest
	if len(args) > 0 {
		name = args[0]
	}
	return store.Find(o.Out, name, command)
}

// readRun is findRun for a command that only reads. It also accepts an older tool's result file.
// The run can be used until release is called.
func (a *app) readRun(args []string) (run *store.Run, release func(), err error) {
	run, err = findRun(args, "")
	if err == nil || len(args) == 0 {
		return run, func() {}, err
	}
	path := args[0]
	info, statErr := os.Stat(path)
	switch {
	case statErr != nil && slices.Contains([]string{".json", ".jsonl"}, filepath.Ext(path)):
		return nil, nil, fmt.Errorf("there is no file %s; name a results/*.jsonl or a summary.json, or a run that keepcut runs lists", path)
	case statErr != nil:
		return nil, nil, err
	case info.IsDir():
		path = legacy.In(path)
		if path == "" || store.IsRun(args[0]) {
			return nil, nil, err
		}
	case store.IsRun(filepath.Dir(path)): // such as keepcut's own summary.json
		run, err = store.Open(filepath.Dir(path))
		if !errors.Is(err, fs.ErrNotExist) {
			return run, func() {}, err
		}
	}
	return a.convertRun(path)
}

// convertRun turns an older tool's result file into a temporary run, which release removes.
func (a *app) convertRun(path string) (run *store.Run, release func(), err error) {
	root, err := os.MkdirTemp("", "keepcut-converted-")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _ = os.RemoveAll(root) } // if this fails, what remains is private and redacted
	// Those tools gave the agent the user's whole environment, and redacted nothing.
	a.redactor = redact.New(redact.Likely(a.host)...)
	run, warnings, err := legacy.Convert(path, root, a.redactor)
	if err != nil {
		release()
		return nil, nil, err
	}
	a.warn(warnings...)
	return run, release, nil
}
