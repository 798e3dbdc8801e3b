package cli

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

// writeOutput gives write the file that --output names, with secrets redacted.
// A file is replaced whole or not at all, wherever that is possible.
func (a *app) writeOutput(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" || path == "/dev/stdout" {
		return write(a.stdout)
	}
	redacted := func(w io.Writer) error { return write(redacting{a, w}) }
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	info, err := os.Lstat(target)
	switch {
	case isFolder(path):
		return fmt.Errorf("--output %s is a folder; name a file", path)
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("--output %s: there is no folder %s; make it first", path, filepath.Dir(path))
		}
		err = atomicfile.Stream(path, 0o600, redacted)
	case err != nil:
	case a.sharedFile(path, info):
		err = writeInPlace(path, os.O_APPEND, redacted)
	case info.Mode().IsRegular() && replaceable(target):
		err = atomicfile.Stream(target, info.Mode().Perm(), redacted)
	default:
		err = writeInPlace(path, os.O_CREATE|os.O_TRUNC, redacted)
	}
	// The name of a temporary file would mean nothing to the user.
	if pe, ok := errors.AsType[*fs.PathError](err); ok && (pe.Path == path || strings.HasPrefix(filepath.Base(pe.Path), ".keepcut-")) {
		return fmt.Errorf("--output %s: %w; name another file", path, pe.Err)
	}
	return err
}

// writeOneOfMany is writeOutput for a file in a folder of thousands, which would take minutes if each waited for the disk.
func (a *app) writeOneOfMany(path string, write func(io.Writer) error) error {
	if err := writeInPlace(path, os.O_CREATE|os.O_TRUNC, func(w io.Writer) error { return write(redacting{a, w}) }); err != nil {
		return fmt.Errorf("--output: %w; name another folder", err)
	}
	return nil
}

// sharedFile reports whether others write to a file too: it stands for a descriptor, or is GitHub's job summary.
func (a *app) sharedFile(path string, info fs.FileInfo) bool {
	if path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/") {
		return true
	}
	summary, err := os.Stat(a.host["GITHUB_STEP_SUMMARY"])
	return err == nil && os.SameFile(summary, info)
}

func writeInPlace(path string, flag int, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}

// replaceable reports whether the user may write to a file, and may put another in its place.
func replaceable(path string) bool {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil || f.Close() != nil {
		return false
	}
	sibling, err := os.CreateTemp(filepath.Dir(path), ".keepcut-*")
	return err == nil && errors.Join(sibling.Close(), os.Remove(sibling.Name())) == nil
}

// isFolder reports whether --output names a folder: one that exists, or any with a slash at its end.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || err == nil && info.IsDir() && path != "-"
}
