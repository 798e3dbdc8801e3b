package probe

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
)

// waitForLock locks a file or a folder, however long that takes. After a quarter of a second it calls waiting, once.
func waitForLock(ctx context.Context, path string, shared bool, waiting func()) (*os.File, error) {
	for tries := 0; ; tries++ {
		if lock, err := process.TryLockExisting(path, shared); !errors.Is(err, process.ErrLocked) {
			return lock, err
		}
		if tries == 50 {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (s Suite) sayWaiting() { s.Say("waiting for another keepcut probe in this project") }

// Enter waits until probes can be run, and puts back what a killed ablation took away.
// Ordinary runs share the project's lock. An ablation sets alone, since other runs would see the missing file as a regression.
// disturbed means that the older runner (the tool that keepcut probe replaces, which ignores this lock) has a file moved
// away right now.
func (s Suite) Enter(ctx context.Context, alone bool) (leave func(), disturbed bool, err error) {
	project, err := waitForLock(ctx, s.Root, !alone, s.sayWaiting)
	if err != nil {
		return nil, false, err
	}
	err = s.exclusively(ctx, func() (err error) {
		disturbed, err = s.recover(ctx)
		return err
	})
	if err != nil {
		return nil, false, errors.Join(err, project.Close())
	}
	return func() { _ = project.Close() }, disturbed, nil // it was only read
}

// exclusively calls work while it holds the suite's lock. The work should be short.
func (s Suite) exclusively(ctx context.Context, work func() error) error {
	dir := s.Probes
	if dir == s.Root { // Enter has already locked the root
		dir = filepath.Dir(dir)
	}
	lock, err := waitForLock(ctx, dir, false, func() {})
	if err != nil {
		return err
	}
	err = work()
	return errors.Join(err, lock.Close())
}
