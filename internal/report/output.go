package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
)

// WriteFile passes write the file that --output names. Where possible, the file is replaced whole or not at all.
// jobSummary is the path of GitHub's job summary, or "". That file is appended to, as are file descriptors.
func WriteFile(path, jobSummary string, write func(io.Writer) error) error {
	if IsFolder(path) {
		return fmt.Errorf("--output %s is a folder; name a file", path)
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	info, err := os.Lstat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("--output %s: there is no folder %s; make it first", path, filepath.Dir(path))
		}
		err = atomicfile.Stream(path, 0o600, write)
	case err != nil: // reported below
	case isShared(path, info, jobSummary):
		err = writeInPlace(path, os.O_APPEND, write)
	case info.Mode().IsRegular() && replaceable(target):
		err = atomicfile.Stream(target, info.Mode().Perm(), write)
	default:
		err = writeInPlace(path, os.O_CREATE|os.O_TRUNC, write)
	}
	// Report the user's path, since the name of a temporary file would mean nothing to them.
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if ok && (pathErr.Path == path || strings.HasPrefix(filepath.Base(pathErr.Path), ".keepcut-")) {
		return fmt.Errorf("--output %s: %w; name another file", path, pathErr.Err)
	}
	return err
}

// WriteFileUnsynced writes one file of a folder that may get thousands. Syncing each one would take minutes.
func WriteFileUnsynced(path string, write func(io.Writer) error) error {
	if err := writeInPlace(path, os.O_CREATE|os.O_TRUNC, write); err != nil {
		return fmt.Errorf("--output: %w; name another folder", err)
	}
	return nil
}

// isShared reports whether other programs write to a file too, because it is a file descriptor or GitHub's job summary.
func isShared(path string, info fs.FileInfo, jobSummary string) bool {
	if path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/") {
		return true
	}
	summary, err := os.Stat(jobSummary)
	return err == nil && os.SameFile(summary, info)
}

func writeInPlace(path string, flag int, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o600)
	if err != nil {
		return err
	}
	err = write(f)
	return errors.Join(err, f.Close())
}

// replaceable reports whether the user may write to a file, and may put another in its place.
func replaceable(path string) bool {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil || f.Close() != nil {
		return false
	}
	sibling, err := os.CreateTemp(filepath.Dir(path), ".keepcut-*")
	if err != nil {
		return false
	}
	closeErr := sibling.Close()
	removeErr := os.Remove(sibling.Name())
	return closeErr == nil && removeErr == nil
}

// IsFolder reports whether --output names a folder: one that exists, or any with a slash at its end.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || err == nil && info.IsDir() && path != "-"
}
