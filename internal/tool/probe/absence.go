package probe

import (
	"bytes"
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

// A file is taken away by renaming it, so at every instant it is whole in one place, with its
// mode, owner and times. The record of where is on disk before the move, and is removed after its return.

// An absence is that record. Paths inside the project are relative to it, since it may be moved.
type absence struct {
	Schema int    `json:"schema"`
	Target string `json:"target"`
	// Backups are the places that the file may be in.
	Backups []string `json:"backups"`

	record string
	// info and data are a copy in memory, for a probe that cleans the backup away.
	info fs.FileInfo
	data []byte
}

// absenceDirs may hold a record. git's own folder comes first, where git clean does not reach.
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

func (s Suite) takeAway(target string) (absence, error) {
	dir := s.absenceDirs()[0]
	if !isDir(filepath.Dir(dir)) {
		dir = s.absenceDirs()[1]
	}
	// A file on another file system can only be moved to a name beside it.
	backups := []string{filepath.Join(dir, "file"), freeName(filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+".ablated"))}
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
		a.info, _ = os.Lstat(target) // without it, there is no copy
	}
	data, err := json.Marshal(a)
	err = errors.Join(err, store.MakePrivate(dir))
	if err == nil {
		err = errors.Join(atomicfile.WriteLocked(a.record, data, 0o600), atomicfile.SyncDir(filepath.Dir(dir)))
	}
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

// forget removes the record, and its folder if no file is left in it.
func (a absence) forget() {
	dir := filepath.Dir(a.record)
	for _, path := range []string{a.record, filepath.Join(dir, ".gitignore"), dir, filepath.Join(filepath.Dir(filepath.Dir(dir)), store.Folder)} {
		_ = os.Remove(path) // what stays does no harm
	}
}

// backup returns where the file is, or "" if it is not away.
func (s Suite) backup(a absence) string {
	for _, path := range a.Backups {
		if exists(s.absolute(path)) {
			return s.absolute(path)
		}
	}
	return ""
}

// bringBack ends this process's own ablation. A file that has taken the place meanwhile is set aside, and reported.
func (s Suite) bringBack(a absence) (remade bool, err error) {
	target := s.absolute(a.Target)
	backup := s.backup(a)
	if backup == "" && a.info != nil && a.info.Mode().IsRegular() {
		backup = s.absolute(a.Backups[1])
		if err := os.MkdirAll(filepath.Dir(backup), 0o755); err != nil || writeLike(backup, a.data, a.info) != nil {
			backup = ""
		}
	}
	if backup == "" {
		return false, fmt.Errorf("a probe removed the folder %s, which held %s; restore that file from git", filepath.Dir(a.record), target)
	}
	remade = exists(target)
	if remade && alike(target, backup) {
		err = os.Remove(target)
	} else if remade {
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
		return remade, fmt.Errorf("cannot put %s back (%w); it is safe in %s, and the next keepcut probe tries again", target, err, backup)
	}
	a.forget()
	return remade, nil
}

// freeName returns path or, if that is taken, path with a number.
func freeName(path string) string {
	free := path
	for n := 2; exists(free); n++ {
		free = fmt.Sprintf("%s-%d", path, n)
	}
	return free
}

// alike reports whether two paths are files with the same bytes, or links to the same place.
func alike(a, b string) bool {
	linkA, errA := os.Readlink(a)
	if linkB, errB := os.Readlink(b); errA == nil || errB == nil {
		return linkA == linkB
	}
	dataA, errA := input.ReadBytes(a)
	dataB, errB := input.ReadBytes(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

// move gives a file a name that must be free.
func move(from, to string) error {
	if exists(to) {
		return &fs.PathError{Op: "create", Path: to, Err: fs.ErrExist}
	}
	info, err := os.Lstat(from)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name has just been taken.
	err = errors.ErrUnsupported
	if info.Mode().IsRegular() {
		err = os.Link(from, to)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(from, to)
		if errors.Is(err, syscall.EXDEV) {
			err = copyFile(from, to, info)
		}
	}
	if err == nil {
		err = atomicfile.SyncDir(filepath.Dir(to))
	}
	if err == nil && exists(from) {
		err = os.Remove(from)
	}
	return err
}

func copyFile(from, to string, info fs.FileInfo) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeLike(to, data, info)
}

// writeLike writes a file with the mode and the time of another.
func writeLike(path string, data []byte, info fs.FileInfo) error {
	if err := atomicfile.Write(path, data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(path, info.ModTime(), info.ModTime())
}
