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

// Hold keeps any probe from taking a file out of dir's repository until release is called, and puts back
// what a killed ablation took. It fails if an ablation is going on: waiting would hang a probe that runs keepcut.
func Hold(ctx context.Context, dir string, say func(string)) (release func(), err error) {
	folders := foldersUpToRepository(dir)
	for _, folder := range folders {
		lock, err := share(folder)
		if err != nil {
			return nil, err
		}
		if lock != nil {
			_ = lock.Close() // recovering needs the folder to itself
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
		lock, err := share(folder)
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

// share takes a folder's shared lock. The lock is nil where none can be had, since no ablation can run there either.
func share(folder string) (*os.File, error) {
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
