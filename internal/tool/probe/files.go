package probe

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/input"
)

// freeName returns path or, if that is taken, path with a number.
func freeName(path string) string {
	free := path
	for n := 2; exists(free); n++ {
		free = fmt.Sprintf("%s-%d", path, n)
	}
	return free
}

// alike reports whether two paths are files with the same bytes, or links to the same place.
func alike(a, b string) bool {
	linkA, errA := os.Readlink(a)
	linkB, errB := os.Readlink(b)
	if errA == nil || errB == nil {
		return linkA == linkB
	}
	dataA, errA := input.ReadBytes(a)
	dataB, errB := input.ReadBytes(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

// move renames a file, also across file systems. It fails if the new name is taken.
func move(from, to string) error {
	if exists(to) {
		return &fs.PathError{Op: "create", Path: to, Err: fs.ErrExist}
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name has just been taken.
	err = errors.ErrUnsupported
	if info.Mode().IsRegular() {
		err = os.Link(from, to)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(from, to)
		if errors.Is(err, syscall.EXDEV) {
			err = copyFile(from, to, info)
		}
	}
	if err == nil {
		err = atomicfile.SyncDir(filepath.Dir(to))
	}
	if err == nil && exists(from) {
		err = os.Remove(from)
	}
	return err
}

func copyFile(from, to string, info fs.FileInfo) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeLike(to, data, info)
}

// writeLike writes a file with the mode and the modification time in info.
func writeLike(path string, data []byte, info fs.FileInfo) error {
	if err := atomicfile.Write(path, data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(path, info.ModTime(), info.ModTime())
}
