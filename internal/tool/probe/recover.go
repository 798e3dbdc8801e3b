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

	"github.com/keepcut/keepcut/internal/base/input"
)

// recover restores the files that killed ablations left away. It reads keepcut's own records, and both formats of
// the runner that keepcut probe replaces. live reports whether that older runner has an ablation in progress.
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
		markerErr := s.recoverMarker(filepath.Join(dir, ".ablation-active"))
		err = errors.Join(err, stateErr, markerErr)
	}
	return live, err
}

// RecoverAbove restores any file that a killed ablation moved out of dir's repository.
// Call it before looking for a suite: the missing file may be the configuration that says where the suite is.
func RecoverAbove(ctx context.Context, dir string, say func(string)) error {
	for ; ; dir = filepath.Dir(dir) {
		s := Suite{Root: dir, Say: say}
		for _, place := range s.absenceDirs() {
			record := filepath.Join(place, recordName)
			// In a sticky folder such as /tmp, another user may have written the record.
			info, err := os.Stat(dir)
			if err != nil || info.Mode()&fs.ModeSticky != 0 || !exists(record) {
				continue
			}
			lock, err := waitForLock(ctx, dir, false, s.sayWaiting)
			if err != nil {
				return err
			}
			err = s.recoverOwn(record)
			if err := errors.Join(err, lock.Close()); err != nil {
				return err
			}
		}
		if exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			return nil
		}
	}
}

// rescue moves a backup to its target. If the target exists, the target stays as it is:
// an identical backup is removed, and a different backup is kept beside the target.
func (s Suite) rescue(target, backup string) error {
	switch {
	case !exists(target):
		if err := move(backup, target); err != nil {
			return fmt.Errorf("cannot recover %s from %s: %w; move it there yourself", target, backup, err)
		}
		s.Say("recovered orphaned ablation backup -> " + target)
	case backup == target+".bak": // the user may have made this file, so it is not moved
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

// recoverOwn restores the file that one of keepcut's own records names, if the record exists.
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
