package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
)

// recover puts back the files of ablations that were killed: keepcut's, and those of both designs
// of the runner that it replaces. It reports whether that runner has an ablation in progress.
func (s Suite) recover(ctx context.Context) (live bool, err error) {
	for _, dir := range s.absenceDirs() {
		err = errors.Join(err, s.recoverOwn(filepath.Join(dir, recordName)))
	}
	dirs := []string{s.Dir}
	for _, place := range places() {
		if dir := filepath.Join(s.Root, place); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		held, stateErr := s.recoverState(ctx, filepath.Join(dir, ".ablation-state"))
		live = live || held
		err = errors.Join(err, stateErr, s.recoverMarker(filepath.Join(dir, ".ablation-active")))
	}
	return live, err
}

// RecoverAbove puts back what a killed ablation took from dir's repository. It comes
// before a suite is looked for, since that file may be the one that says where the suite is.
func RecoverAbove(ctx context.Context, dir string, say func(string)) error {
	for ; ; dir = filepath.Dir(dir) {
		s := Suite{Root: dir, Say: say}
		for _, place := range s.absenceDirs() {
			record := filepath.Join(place, recordName)
			// In a folder such as /tmp, a record may be anyone's.
			if info, err := os.Stat(dir); err != nil || info.Mode()&fs.ModeSticky != 0 || !exists(record) {
				continue
			}
			lock, err := wait(ctx, dir, false, s.sayWaiting)
			if err == nil {
				err = errors.Join(s.recoverOwn(record), lock.Close())
			}
			if err != nil {
				return err
			}
		}
		if exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return nil
		}
	}
}

// rescue returns a backup to its place. It never replaces a file, and leaves no backup behind but the user's own.
func (s Suite) rescue(target, backup string) error {
	switch {
	case !exists(target):
		if err := move(backup, target); err != nil {
			return fmt.Errorf("cannot recover %s from %s: %w; move it there yourself", target, backup, err)
		}
		s.Say("recovered orphaned ablation backup -> " + target)
	case backup == target+".bak": // which may be the user's own
		if !alike(target, backup) {
			s.Say(fmt.Sprintf("%s has changed since an ablation was killed, and stays as it is; compare it with %s", target, backup))
		}
	case alike(target, backup):
		return os.Remove(backup)
	default:
		aside := freeName(target + ".before-ablation")
		if err := move(backup, aside); err != nil {
			return fmt.Errorf("cannot recover the earlier %s from %s: %w; move it away yourself", target, backup, err)
		}
		s.Say(fmt.Sprintf("%s has changed since an ablation was killed, and stays as it is; what it held before is in %s", target, aside))
	}
	return nil
}

func (s Suite) recoverOwn(record string) error {
	data, err := os.ReadFile(record)
	if !exists(record) {
		return nil
	}
	a := absence{record: record}
	if err != nil || json.Unmarshal(data, &a) != nil || a.Target == "" || a.Schema > Schema {
		return fmt.Errorf("%s cannot be read; move any file beside it to where it belongs, and remove its folder", input.Display(record))
	}
	if backup := s.backup(a); backup != "" {
		if err := s.rescue(s.absolute(a.Target), backup); err != nil {
			return err
		}
	}
	a.forget()
	return nil
}

// recoverMarker reads the first design's list of targets and backups. That design kept no lock, so every entry is taken to be dead.
func (s Suite) recoverMarker(marker string) error {
	if !exists(marker) {
		return nil
	}
	data, err := input.ReadBytes(marker)
	for line := range strings.Lines(string(input.Clean(data))) {
		switch target, backup, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); {
		case target == "":
		case filepath.IsAbs(target) && filepath.IsAbs(backup) && exists(backup):
			err = errors.Join(err, s.rescue(target, backup))
		case !exists(target):
			s.Say(fmt.Sprintf("an ablation of %s was killed, and its backup %s is not there; restore the file from git", target, backup))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(marker)
}

// patience is how long a run waits for the older runner to finish an ablation.
const patience = 2 * time.Second

// recoverState reads the second design's folder, which has KEY.json, KEY.backup and KEY.lock for each target.
func (s Suite) recoverState(ctx context.Context, dir string) (live bool, err error) {
	entries, _ := os.ReadDir(dir) // there is seldom one
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		base := strings.TrimSuffix(path, filepath.Ext(path))
		if ext := filepath.Ext(path); ext != ".json" && (ext != ".backup" || exists(base+".json") || !exists(path)) {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, patience)
		lock, lockErr := wait(limited, base+".lock", false, func() {})
		cancel()
		if lockErr != nil && !errors.Is(lockErr, fs.ErrNotExist) {
			live = true
			s.Say("another process is ablating a file, which is left alone: " + path)
			continue
		}
		err = errors.Join(err, s.recoverRecord(base))
		if lock != nil {
			_ = lock.Close() // it was only read
		}
	}
	return live, err
}

func (s Suite) recoverRecord(base string) error {
	record := base + ".json"
	backup := base + ".backup"
	var r struct {
		Version int `json:"schemaVersion"`
		Target  string
	}
	data, err := input.ReadBytes(record)
	switch info, backupErr := os.Lstat(backup); {
	case !exists(record) && backupErr != nil: // its owner has finished
		return nil
	case err != nil || json.Unmarshal(data, &r) != nil || r.Version != 1 || !filepath.IsAbs(r.Target),
		backupErr == nil && !info.Mode().IsRegular():
		s.Say(
			fmt.Sprintf("what an ablation left in %s.* cannot be understood, and stays; put the backup where it belongs, and remove the rest", base),
		)
		return nil
	case backupErr == nil:
		if err := s.rescue(r.Target, backup); err != nil {
			return err
		}
	case !exists(r.Target):
		s.Say(fmt.Sprintf("an ablation of %s was killed, and its backup %s is not there; restore the file from git", r.Target, backup))
	}
	return os.Remove(record)
}
