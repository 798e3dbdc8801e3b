package process

import (
	"context"
	"errors"
	"os"
)

// Windows has no process groups of the kind needed. This file lets keepcut
// build there, so that it can point to WSL.

// A Supervisor cannot be started on Windows.
type Supervisor struct{}

// Start fails.
func Start(string, *os.File) (*Supervisor, error) { return nil, errors.ErrUnsupported }

// Close fails.
func (*Supervisor) Close() error { return errors.ErrUnsupported }

// Run fails.
func (*Supervisor) Run(context.Context, Command) (Exit, error) { return Exit{}, errors.ErrUnsupported }

// TryLock fails.
func TryLock(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// TryLockExisting fails.
func TryLockExisting(string, bool) (*os.File, error) { return nil, errors.ErrUnsupported }

// Owns reports false.
func Owns(os.FileInfo) bool { return false }

func supervise(string) {}
