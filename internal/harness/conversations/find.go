package conversations

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/harness/registry"
)

// findFiles returns the files that may be logs, each once.
func (r *reading) findFiles() ([]string, error) {
	var files []string
	for _, path := range r.options.Paths {
		found, err := r.filesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(r.options.Paths) == 0 {
		files = r.usersFiles()
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// usersFiles asks each CLI's adapter for the user's logs. Some of them may be of other repositories.
func (r *reading) usersFiles() []string {
	var files []string
	for _, cli := range registry.CLIs() {
		if cli.FindLogs != nil {
			files = append(files, cli.FindLogs(r.options.Env, r.checkout.worktrees)...)
		}
	}
	return files
}

// filesAt returns path if it is a file, and the files below it if it is a folder.
func (r *reading) filesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; name a log, or a folder that holds logs", path)
	}
	if err != nil || !info.IsDir() {
		return []string{filepath.Clean(path)}, nil
	}
	var files []string
	// The separator makes the walk enter path even if it is a link.
	err = filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			r.counter.addUnknown(name, errUnreadable)
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case !entry.IsDir() && !isCompanion(name):
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

// isCompanion reports whether a file is one that a CLI keeps beside its logs.
func isCompanion(file string) bool {
	for _, format := range registry.Logs() {
		for _, glob := range format.Companions {
			if doublestar.MatchUnvalidated(glob, filepath.ToSlash(file)) {
				return true
			}
		}
	}
	return false
}
