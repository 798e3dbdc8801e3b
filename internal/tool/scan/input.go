package scan

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/keepcut/keepcut/internal/store"
)

// Input counts one argument of keepcut scan: a log file, a run's folder, a folder of runs, or a name for findRun.
// It never passes on an error of os or store, because those name paths, and scan prints none.
func (s *Scanner) Input(ctx context.Context, name string, findRun func(string) (*store.Run, error)) error {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		run, err := findRun(name)
		if err != nil || name == "" {
			return errors.New("there is no such file, and no such run")
		}
		return s.Run(ctx, run)
	}
	if err != nil || !info.IsDir() {
		return s.File(ctx, name)
	}
	var run *store.Run
	switch {
	case store.IsRun(name):
		run, err = store.Open(name)
	case len(store.List(name)) > 0:
		run, err = store.Find(name, store.Latest, "")
	default:
		return errors.New("a folder that is not a run; name the logs in it")
	}
	if err != nil {
		return ErrDamagedRun
	}
	return s.Run(ctx, run)
}
