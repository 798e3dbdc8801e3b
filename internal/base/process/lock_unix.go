//go:build unix

package process

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// TryLock locks the file at path, creating it if need be. The lock lasts until
// the file is closed, or until every process that has it open has died.
func TryLock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	return lock(f, false)
}

// TryLockExisting is TryLock for a file or a folder that already exists, and creates nothing. Any number of shared locks can be
// held together.
func TryLockExisting(path string, shared bool) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return lock(f, shared)
}

func lock(f *os.File, shared bool) (*os.File, error) {
	kind := syscall.LOCK_EX
	if shared {
		kind = syscall.LOCK_SH
	}
	err := syscall.Flock(int(f.Fd()), kind|syscall.LOCK_NB)
	if err == nil {
		return f, nil
	}
	_ = f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
}
