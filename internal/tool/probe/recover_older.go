package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
)

// The older runner is the tool that keepcut probe replaces. If it was killed during an ablation, a file is still moved away.
// The functions here read the records that it left, and put the file back.

// recoverMarker reads the older runner's first format: a list of targets and their backups.
// That format has no lock, so every entry is assumed to belong to a killed ablation.
func (s Suite) recoverMarker(marker string) error {
	if !exists(marker) {
		return nil
	}
	data, err := input.ReadBytes(marker)
	for line := range strings.Lines(string(input.Clean(data))) {
		target, backup, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		switch {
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

// olderRunnerWait is how long a run waits for the older runner to finish an ablation.
const olderRunnerWait = 2 * time.Second

// recoverState reads the older runner's second format: a folder with KEY.json, KEY.backup and KEY.lock for each target.
func (s Suite) recoverState(ctx context.Context, dir string) (live bool, err error) {
	entries, _ := os.ReadDir(dir) // the folder seldom exists
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		base := strings.TrimSuffix(path, filepath.Ext(path))
		ext := filepath.Ext(path)
		backupWithoutRecord := ext == ".backup" && !exists(base+".json") && exists(path)
		if ext != ".json" && !backupWithoutRecord {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, olderRunnerWait)
		lock, lockErr := waitForLock(limited, base+".lock", false, func() {})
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

// recoverRecord restores the target that base.json names from base.backup, and removes base.json.
func (s Suite) recoverRecord(base string) error {
	record := base + ".json"
	backup := base + ".backup"
	var r struct {
		Version int `json:"schemaVersion"`
		Target  string
	}
	data, err := input.ReadBytes(record)
	valid := err == nil && json.Unmarshal(data, &r) == nil && r.Version == 1 && filepath.IsAbs(r.Target)
	info, backupErr := os.Lstat(backup)
	switch {
	case !exists(record) && backupErr != nil: // the older runner has just finished
		return nil
	case !valid, backupErr == nil && !info.Mode().IsRegular():
		const format = "what an ablation left in %s.* cannot be understood, and stays; put the backup where it belongs, and remove the rest"
		s.Say(fmt.Sprintf(format, base))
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
