// Package workspace builds the folders that agents work in, and sees what they changed.
package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// A Slot is a locked folder in which trials run one after another. Its path reveals neither the run nor the arm. The path is the
// same for every trial, so repeats send the same prompt and benefit from the provider's cache.
type Slot struct {
	// Dir holds the other four folders. Work is the workspace, Home a fresh home folder and Temp a temporary folder. Setup is made
	// when needed, for the files that a harness is given outside the workspace.
	Dir, Work, Home, Temp, Setup string

	// sandbox confines the slot's commands, if it is not nil.
	sandbox *sandbox.Policy
	// forScaffolds is added to sandbox while a scaffold runs. A scaffold is a case's own script that sets up the workspace.
	forScaffolds sandbox.Policy
	lock         *os.File
	supervisor   *process.Supervisor
	blank        blankRepository
	// tools is nil until Equip is called.
	tools *Tools
	// hasRepo means that the workspace has the repository's files.
	hasRepo bool
	// warm means that WarmUp has run.
	warm bool
}

// Root returns the private folder that holds this user's slots. It uses the first temporary folder that is outside all
// the folders in avoid, because agents load instructions from the folders above their workspace.
func Root(avoid ...string) (string, error) {
	for _, temp := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		temp, err := filepath.EvalSymlinks(temp)
		if err != nil || !filepath.IsAbs(temp) || insideAny(temp, avoid) {
			continue
		}
		root := filepath.Join(temp, RootName())
		if err := os.Mkdir(root, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
			return "", fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
		}
		info, err := os.Lstat(root)
		private := err == nil && info.IsDir() && process.Owns(info) && info.Mode().Perm()&0o077 == 0
		if !private {
			return "", fmt.Errorf("%s is not a private folder of yours; remove it, or set TMPDIR to another place", root)
		}
		return root, nil
	}
	return "", errors.New("no temporary folder lies outside your home and this repository; set TMPDIR to one that does")
}

// RootName is the name of the folder that Root returns.
func RootName() string { return "kc-" + strconv.Itoa(os.Getuid()) }

func insideAny(path string, dirs []string) bool {
	for _, dir := range dirs {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && dir != "/" && sandbox.Within(path, dir) {
			return true
		}
	}
	return false
}

// Acquire locks the first free slot under root.
func Acquire(root string) (*Slot, error) {
	for n := 1; ; n++ {
		dir := filepath.Join(root, strconv.Itoa(n))
		lock, err := process.TryLock(dir + ".lock")
		if errors.Is(err, process.ErrLocked) {
			continue
		}
		if err != nil {
			return nil, err
		}
		supervisor, err := process.Start(dir, lock)
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		in := func(name string) string { return filepath.Join(dir, name) }
		return &Slot{
			Dir:        dir,
			Work:       in("project"),
			Home:       in("home"),
			Temp:       in("tmp"),
			Setup:      in("setup"),
			lock:       lock,
			supervisor: supervisor,
		}, nil
	}
}

// Close wipes the slot and unlocks it.
func (s *Slot) Close() error { return errors.Join(s.supervisor.Close(), s.lock.Close()) }

// Confine runs every later command in a sandbox with the policy p. It adds that the slot's own folders can be written, and that
// no other slot can be read.
func (s *Slot) Confine(p sandbox.Policy) {
	s.sandbox = &sandbox.Policy{
		Hidden:   sandbox.Normal(append(slices.Clone(p.Hidden), filepath.Dir(s.Dir))...),
		Readable: append(slices.Clone(p.Readable), s.Dir),
		Writable: append(slices.Clone(p.Writable), s.Work, s.Home, s.Temp),
	}
}

// AllowScaffolds adds the Hidden and Readable paths of a policy to the sandbox of scaffolds alone.
func (s *Slot) AllowScaffolds(p sandbox.Policy) { s.forScaffolds = p }

// Confined reports whether the slot's commands run in a sandbox.
func (s *Slot) Confined() bool { return s.sandbox != nil }

// Forget empties the home and the temporary folder, except for git's settings and the warm caches.
func (s *Slot) Forget() error {
	homeErr := empty(s.Home, s.gitConfig())
	tempErr := empty(s.Temp)
	prepareErr := s.prepareHome()
	return errors.Join(homeErr, tempErr, prepareErr)
}

// Wipe empties the slot's folders. It does not remove them, since the sandbox's rules are tied to the folders themselves and not
// to their names.
func (s *Slot) Wipe() error {
	own := []string{s.Work, s.Home, s.Temp}
	keep := own
	if s.warm {
		keep = append(keep, s.warmDir())
	}
	err := empty(s.Dir, keep...)
	for _, dir := range own {
		err = errors.Join(err, empty(dir))
	}
	return err
}

// empty makes dir a folder that holds nothing but keep.
func empty(dir string, keep ...string) error {
	const mode = 0o700
	info, err := os.Lstat(dir)
	switch {
	case err != nil || !info.IsDir():
		return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, mode))
	case info.Mode().Perm() != mode:
		if err := os.Chmod(dir, mode); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if p := filepath.Join(dir, e.Name()); !slices.Contains(keep, p) {
			err = errors.Join(err, process.RemoveAll(p))
		}
	}
	return err
}

// Sweep wipes the slots under root that nobody holds, and returns how many had anything in them.
func Sweep(root string) (n int, err error) {
	entries, err := os.ReadDir(root)
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		dir := filepath.Join(root, e.Name())
		if lock, lockErr := process.TryLock(dir + ".lock"); lockErr == nil {
			n++
			err = errors.Join(err, process.RemoveAll(dir), lock.Close())
		}
	}
	return n, err
}
