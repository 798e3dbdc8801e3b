package probe

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/store"
)

// An absence is the record on disk of a file that an ablation has moved away.
//
// The file is moved by renaming, so at every instant it is whole in one place, with its mode, owner and times.
// The record is written before the move, and removed after the file is back.
// Paths inside the project are relative, since the project's folder may be moved.
type absence struct {
	Schema int    `json:"schema"`
	Target string `json:"target"`
	// Backups are the two places that the file may have been moved to: beside the record, or beside the target.
	Backups []string `json:"backups"`

	// record is the path of the record itself.
	record string
	// info and data are a copy of the file in memory, in case a probe deletes the backup.
	info fs.FileInfo
	data []byte
}

// absenceDirs returns the folders that may hold a record. The folder under .git is preferred, since git clean leaves it alone.
func (s Suite) absenceDirs() []string {
	return []string{filepath.Join(s.Root, ".git", "keepcut-ablation"), filepath.Join(s.Root, store.Folder, "ablation")}
}

const recordName = "record.json"

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s Suite) relative(path string) string {
	if rel, err := filepath.Rel(s.Root, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

func (s Suite) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Root, path)
}

// takeAway records where the target is going, and then moves the target there.
func (s Suite) takeAway(target string) (absence, error) {
	dir := s.absenceDirs()[0]
	if !isDir(filepath.Dir(dir)) {
		dir = s.absenceDirs()[1]
	}
	// A file on another file system can only be moved to a name beside it.
	beside := freeName(filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+".ablated"))
	backups := []string{filepath.Join(dir, "file"), beside}
	if exists(backups[0]) {
		return absence{}, fmt.Errorf(
			"%s is left from an earlier ablation, whose record is gone; move it to where it belongs",
			input.Display(backups[0]),
		)
	}
	a := absence{
		Schema:  Schema,
		Target:  s.relative(target),
		Backups: []string{s.relative(backups[0]), s.relative(backups[1])},
		record:  filepath.Join(dir, recordName),
	}
	if data, err := input.ReadBytes(target); err == nil {
		a.data = data
		a.info, _ = os.Lstat(target) // if this fails, info is nil and the copy in memory is not used
	}
	err := a.save()
	if err == nil {
		err = os.Rename(target, backups[0])
		if errors.Is(err, syscall.EXDEV) {
			err = os.Rename(target, backups[1])
		}
	}
	if err != nil {
		a.forget()
		return a, fmt.Errorf("cannot take %s away: %w", input.Display(target), err)
	}
	return a, nil
}

// save writes the record and syncs it to disk.
func (a absence) save() error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	dir := filepath.Dir(a.record)
	if err := store.MakePrivate(dir); err != nil {
		return err
	}
	if err := atomicfile.WriteLocked(a.record, data, 0o600); err != nil {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(dir))
}

// forget removes the record, and the folders that were made for it if they are empty.
func (a absence) forget() {
	dir := filepath.Dir(a.record)
	root := filepath.Dir(filepath.Dir(dir))
	for _, path := range []string{a.record, filepath.Join(dir, ".gitignore"), dir, filepath.Join(root, store.Folder)} {
		_ = os.Remove(path) // a leftover does no harm
	}
}

// backup returns the path that the file was moved to, or "" if no backup exists.
func (s Suite) backup(a absence) string {
	for _, path := range a.Backups {
		if exists(s.absolute(path)) {
			return s.absolute(path)
		}
	}
	return ""
}

// bringBack undoes takeAway. If a different file has appeared at the target's path, that file is renamed and the user is told.
func (s Suite) bringBack(a absence) (recreated bool, err error) {
	target := s.absolute(a.Target)
	backup := s.backup(a)
	if backup == "" && a.info != nil && a.info.Mode().IsRegular() {
		// A probe deleted the backup. Write it again from the copy in memory.
		backup = s.absolute(a.Backups[1])
		err := os.MkdirAll(filepath.Dir(backup), 0o755)
		if err == nil {
			err = writeLike(backup, a.data, a.info)
		}
		if err != nil {
			backup = ""
		}
	}
	if backup == "" {
		return false, fmt.Errorf("a probe removed the folder %s, which held %s; restore that file from git", filepath.Dir(a.record), target)
	}
	recreated = exists(target)
	if recreated && alike(target, backup) {
		err = os.Remove(target)
	} else if recreated {
		aside := freeName(target + ".during-ablation")
		err = move(target, aside)
		if err == nil {
			s.Say(fmt.Sprintf("%s was made again while it was away; that version is kept as %s", target, aside))
		}
	}
	if err == nil {
		err = move(backup, target)
	}
	if err != nil {
		return recreated, fmt.Errorf("cannot put %s back (%w); it is safe in %s, and the next keepcut probe tries again", target, err, backup)
	}
	a.forget()
	return recreated, nil
}
