package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
)

// Hold stops keepcut probe --ablate from moving a file out of dir's repository until release is called.
// It first restores any file that a killed ablation left away.
// Hold fails at once if an ablation is running, since waiting would hang a probe that itself runs keepcut.
func Hold(ctx context.Context, dir string, say func(string)) (release func(), err error) {
	folders := foldersUpToRepository(dir)
	for _, folder := range folders {
		lock, err := lockShared(folder)
		if err != nil {
			return nil, err
		}
		if lock != nil {
			_ = lock.Close() // RecoverAbove needs the exclusive lock
		}
	}
	if err := RecoverAbove(ctx, dir, say); err != nil {
		return nil, err
	}

	var locks []*os.File
	release = func() {
		for _, lock := range locks {
			_ = lock.Close() // it was only read
		}
	}
	for _, folder := range folders {
		lock, err := lockShared(folder)
		if err != nil {
			release()
			return nil, err
		}
		if lock != nil {
			locks = append(locks, lock)
		}
	}
	return release, nil
}

// lockShared takes a folder's shared lock. It returns nil if the folder cannot be locked at all: no ablation can run there either.
func lockShared(folder string) (*os.File, error) {
	lock, err := process.TryLockExisting(folder, true)
	if errors.Is(err, process.ErrLocked) {
		const message = "keepcut probe --ablate is at work in %s, and trials would lack the file that it takes away; try again when it has ended"
		return nil, fmt.Errorf(message, input.Display(folder))
	}
	return lock, nil
}

// foldersUpToRepository returns dir and the folders above it, as far as the top of its repository, or dir alone if it is in none.
func foldersUpToRepository(dir string) []string {
	var folders []string
	for folder := dir; ; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
		if exists(filepath.Join(folder, ".git")) {
			return folders
		}
		if folder == filepath.Dir(folder) {
			return folders[:1]
		}
	}
}
