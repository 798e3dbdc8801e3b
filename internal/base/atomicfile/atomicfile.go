// Package atomicfile replaces files so that a crash leaves the old content or
// the new, never a mixture.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Staged file is written and synced beside its destination, but not yet in place.
type Staged struct{ temp, path string }

// Stage writes data to a temporary sibling of path.
func Stage(path string, data []byte, mode fs.FileMode) (Staged, error) {
	f, err := os.CreateTemp(filepath.Dir(path), ".keepcut-*")
	if err != nil {
		return Staged{}, err
	}
	return stage(f, path, data, mode)
}

func stage(f *os.File, path string, data []byte, mode fs.FileMode) (Staged, error) {
	s := Staged{f.Name(), path}
	_, err := f.Write(data)
	if err == nil && mode != 0o600 {
		err = f.Chmod(mode)
	}
	if err == nil {
		err = Sync(f)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		s.Discard()
		return Staged{}, err
	}
	return s, nil
}

// Commit puts the file in place.
func (s Staged) Commit() error {
	if err := os.Rename(s.temp, s.path); err != nil {
		s.Discard()
		return err
	}
	return SyncDir(filepath.Dir(s.path))
}

// SyncDir makes the changes to a folder's entries last.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(Sync(dir), dir.Close())
}

// Discard removes the temporary file, if it is still there.
func (s Staged) Discard() { _ = os.Remove(s.temp) }

// Write replaces the file at path.
func Write(path string, data []byte, mode fs.FileMode) error {
	s, err := Stage(path, data, mode)
	if err != nil {
		return err
	}
	return s.Commit()
}

// WriteLocked is Write for a caller that holds a lock on path. Its temporary file
// always has the same name, so one that a kill leaves behind goes with the next write.
func WriteLocked(path string, data []byte, mode fs.FileMode) error {
	temp := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".keepcut")
	_ = os.Remove(temp) // there is seldom one
	f, err := os.OpenFile(temp, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	s, err := stage(f, path, data, mode)
	if err != nil {
		return err
	}
	return s.Commit()
}

// Sync flushes f to disk, on file systems that can.
func Sync(f *os.File) error {
	err := f.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
