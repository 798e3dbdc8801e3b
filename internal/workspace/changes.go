package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// Limits on the content that a trial's changes hold. Beyond them a change is
// listed without its content.
const (
	MaxChangeBytes  = 2 << 20
	MaxChangesBytes = 16 << 20
)

// A Snapshot is the state of a workspace before the agent starts.
type Snapshot struct {
	// base is the folder that the workspace was cloned from, or "".
	base    string
	entries map[string]entry
	// unreadable holds the folders that could not be read after the fixture ran.
	unreadable map[string]fs.FileInfo
}

// An entry is one file or link in a Snapshot. If neither held nor inBase is set, its content was too large or unreadable.
type entry struct {
	info fs.FileInfo
	// held means that data is the file's content.
	held bool
	data []byte
	// inBase means that the file is unchanged from the base, where its content can be read.
	inBase bool
}

// walk visits the files and links of a workspace, outside .git. It returns the folders
// that it could not read, each with its state, or with nil if that is unknown too.
func walk(root *os.Root, visit func(rel string, info fs.FileInfo)) map[string]fs.FileInfo {
	dir := root.Name()
	unreadable := map[string]fs.FileInfo{}
	skip := func(folder string, err error) {
		if !errors.Is(err, fs.ErrNotExist) {
			rel, _ := filepath.Rel(dir, folder) // the folder is inside dir
			unreadable[filepath.ToSlash(rel)], _ = os.Lstat(folder)
		}
	}
	_ = filepath.WalkDir(dir, func(p string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			skip(p, err)
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.Type().IsRegular() || d.Type()&fs.ModeSymlink != 0:
			info, err := d.Info()
			if err != nil { // the folder can be listed, but not entered
				skip(filepath.Dir(p), err)
				return nil
			}
			visit(filepath.ToSlash(p[len(dir)+1:]), info)
		}
		return nil
	})
	return unreadable
}

// readContent returns up to limit bytes of a file, or the target of a link. It reports whether that is the whole content.
func readContent(dir, rel string, info fs.FileInfo, limit int64) ([]byte, bool) {
	name := filepath.Join(dir, rel)
	if !info.Mode().IsRegular() {
		link, err := os.Readlink(name)
		return []byte(link), err == nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	data := make([]byte, min(info.Size(), limit))
	_, err = io.ReadFull(f, data)
	return data, err == nil && info.Size() <= limit
}

func sameStat(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// Take records the state of a workspace. base is the folder that the workspace was cloned from, or "".
func Take(root *os.Root, base string) Snapshot {
	s := Snapshot{base: base, entries: map[string]entry{}}
	// budget is how many more bytes of content the snapshot may hold in memory.
	budget := int64(4 * MaxChangesBytes)
	s.unreadable = walk(root, func(rel string, info fs.FileInfo) {
		e := entry{info: info}
		if base != "" && info.Mode().IsRegular() {
			original, err := os.Lstat(filepath.Join(base, rel))
			e.inBase = err == nil && sameStat(original, info)
		}
		if !e.inBase && info.Size() <= min(MaxChangeBytes, budget) {
			e.data, e.held = readContent(root.Name(), rel, info, MaxChangeBytes)
			budget -= info.Size()
		}
		s.entries[rel] = e
	})
	return s
}

// Changes returns how the workspace now differs from s, by path.
func (s Snapshot) Changes(root *os.Root) []spec.Change {
	now := map[string]fs.FileInfo{}
	var paths []string
	unreadable := walk(root, func(rel string, info fs.FileInfo) {
		now[rel] = info
		// A file written just before the agent started may be rewritten within
		// one tick of the clock, so held content is always compared.
		if e, ok := s.entries[rel]; !ok || e.held || !sameStat(e.info, info) {
			paths = append(paths, rel)
		}
	})
	var changes []spec.Change
	for rel, info := range unreadable {
		was := s.unreadable[rel]
		if was == nil || info == nil || !sameStat(was, info) {
			changes = append(changes, spec.Change{Path: rel, Kind: spec.Unreadable, Omitted: true})
		}
	}
	for rel := range s.entries {
		// A file in a folder that cannot be read may still be there.
		if now[rel] == nil && !slices.ContainsFunc(changes, func(c spec.Change) bool { return c.Hides(rel) }) {
			paths = append(paths, rel)
		}
	}
	// Files in the top folders come first, so that they get their content stored before the budget runs out.
	slices.SortFunc(paths, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), cmp.Compare(a, b))
	})
	budget := MaxChangesBytes
	for _, rel := range paths {
		c, changed := s.change(root, rel, now[rel])
		if !changed {
			continue
		}
		size := len(c.Before) + len(c.After)
		if c.Omitted || size > budget {
			c.Before = nil
			c.After = nil
			c.Omitted = true
		} else {
			budget -= size
		}
		changes = append(changes, c)
	}
	slices.SortFunc(changes, func(a, b spec.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}

// change compares one path with the snapshot. now is nil if the file has been deleted.
func (s Snapshot) change(root *os.Root, rel string, now fs.FileInfo) (c spec.Change, changed bool) {
	c = spec.Change{Path: rel, Kind: spec.Changed}
	old, existed := s.entries[rel]
	switch {
	case !existed:
		c.Kind = spec.Created
	case now == nil:
		c.Kind = spec.Deleted
	}
	if !old.held && isDependency(rel) {
		c.Omitted = true
		c.Opaque = true
		return c, true
	}
	// hasBefore and hasAfter mean that the content on that side is known. A file that does not exist is known to have none.
	hasBefore := old.held || !existed
	hasAfter := now == nil
	c.Before = old.data
	if old.inBase {
		c.Before, hasBefore = readContent(s.base, rel, old.info, MaxChangeBytes)
	}
	if now != nil {
		c.After, hasAfter = readContent(root.Name(), rel, now, MaxChangeBytes)
		c.Link = !now.Mode().IsRegular()
	}
	c.Omitted = !hasBefore || !hasAfter
	c.Opaque = bytes.IndexByte(c.Before, 0) >= 0 || bytes.IndexByte(c.After, 0) >= 0
	same := c.Kind == spec.Changed && !c.Omitted && old.info.Mode() == now.Mode() && bytes.Equal(c.Before, c.After)
	return c, !same
}

func isDependency(rel string) bool {
	return slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool {
		return name == "node_modules" || name == ".venv" || name == "__pycache__"
	})
}
