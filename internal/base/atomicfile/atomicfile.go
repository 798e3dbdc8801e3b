// Package atomicfile replaces files so that a crash leaves the old content or
// the new, never a mixture.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// tempMode is the mode that a temporary file is created with.
const tempMode = 0o600

// Write replaces the file at path.
func Write(path string, data []byte, mode fs.FileMode) error {
	return Stream(path, mode, writeBytes(data))
}

// Stream is Write for content too large to hold in memory. If write fails, the old file stays.
func Stream(path string, mode fs.FileMode, write func(io.Writer) error) error {
	temp, err := createTemp(path)
	if err != nil {
		return err
	}
	return replace(temp, path, mode, write)
}

// WriteLocked is Write for a caller that holds a lock on path. The temporary file always
// has the same name, so the next write removes any that a killed process has left behind.
func WriteLocked(path string, data []byte, mode fs.FileMode) error {
	name := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".keepcut")
	_ = os.Remove(name) // usually there is no such file
	temp, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, tempMode)
	if err != nil {
		return err
	}
	return replace(temp, path, mode, writeBytes(data))
}

// A Staged file is written and synced beside its destination, but not yet in place.
type Staged struct{ temp, path string }

// Stage writes data to a temporary sibling of path.
func Stage(path string, data []byte, mode fs.FileMode) (Staged, error) {
	temp, err := createTemp(path)
	if err != nil {
		return Staged{}, err
	}
	return stage(temp, path, mode, writeBytes(data))
}

// Commit renames the temporary file to its destination, and syncs the folder.
func (s Staged) Commit() error {
	if err := os.Rename(s.temp, s.path); err != nil {
		s.Discard()
		return err
	}
	return SyncDir(filepath.Dir(s.path))
}

// Discard removes the temporary file, if it is still there.
func (s Staged) Discard() { _ = os.Remove(s.temp) }

// A tempFile is an open temporary file: an *os.File, or in tests a file that fails.
type tempFile interface {
	io.WriteCloser
	Name() string
	Chmod(fs.FileMode) error
	Sync() error
}

func createTemp(path string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(path), ".keepcut-*")
}

func writeBytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// replace fills temp and renames it to path.
func replace(temp tempFile, path string, mode fs.FileMode, write func(io.Writer) error) error {
	staged, err := stage(temp, path, mode, write)
	if err != nil {
		return err
	}
	return staged.Commit()
}

// stage fills, syncs and closes temp. If any step fails, it removes the file.
func stage(temp tempFile, path string, mode fs.FileMode, write func(io.Writer) error) (Staged, error) {
	staged := Staged{temp: temp.Name(), path: path}
	err := write(temp)
	if err == nil && mode != tempMode {
		err = temp.Chmod(mode)
	}
	if err == nil {
		err = Sync(temp)
	}
	err = errors.Join(err, temp.Close())
	if err != nil {
		staged.Discard()
		return Staged{}, err
	}
	return staged, nil
}

// SyncDir flushes a folder's entries to disk, so that a rename in the folder survives a crash.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(Sync(dir), dir.Close())
}

// Sync flushes a file to disk. A file system that does not support syncing is not an error.
func Sync(file interface{ Sync() error }) error {
	err := file.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
