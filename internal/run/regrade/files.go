package regrade

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/spec"
)

// startFiles holds some files of a workspace as they were before the agent started. A path that did not exist has a
// nil entry. A path about which nothing is known has no entry.
type startFiles map[string]*fstest.MapFile

// read returns a file of a workspace, or nil if it does not exist. A file whose content cannot be relied on has the
// mode fs.ModeIrregular.
func read(workspace fs.FS, name string) *fstest.MapFile {
	info, err := fs.Stat(workspace, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.IsDir() {
		return &fstest.MapFile{Mode: fs.ModeDir}
	}
	// A link's content is unreliable, because the agent may have changed the target under its own name.
	link, _ := fs.Lstat(workspace, name)
	if err == nil && link.Mode().IsRegular() && info.Size() <= input.MaxFileBytes {
		if data, err := fs.ReadFile(workspace, name); err == nil {
			return &fstest.MapFile{Data: data}
		}
	}
	return &fstest.MapFile{Mode: fs.ModeIrregular}
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// files is an fs.FS of a workspace as a trial left it, rebuilt from the stored changes and the start files. Opening a
// file that was not stored gives grade.ErrUnknown.
type files struct {
	changes []spec.Change
	start   func() startFiles
}

func (f files) Open(name string) (fs.File, error) {
	file, err := f.find(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return fstest.MapFS{name: file}.Open(name)
}

// find returns a file as the trial left it. It looks in the stored changes first, and then in the start files.
func (f files) find(name string) (*fstest.MapFile, error) {
	for _, c := range f.changes {
		switch {
		case c.Hides(name):
			return nil, fs.ErrPermission
		case c.Kind == spec.Unreadable && c.Path == name:
			return &fstest.MapFile{Mode: fs.ModeDir}, nil
		}
	}
	// The agent changed this path, or a path above it.
	if i := slices.IndexFunc(f.changes, func(c spec.Change) bool { return within(name, c.Path) }); i >= 0 {
		c := f.changes[i]
		switch {
		case c.Link, c.Omitted && c.Kind != spec.Deleted:
			return nil, grade.ErrUnknown
		case c.Kind == spec.Deleted && c.Path == name:
			return nil, fs.ErrNotExist
		case c.Path == name:
			return &fstest.MapFile{Data: c.After}, nil
		}
	}
	// The agent left something below this path, so the path is a folder.
	if slices.ContainsFunc(f.changes, func(c spec.Change) bool { return within(c.Path, name) && c.Kind != spec.Deleted }) {
		return &fstest.MapFile{Mode: fs.ModeDir}, nil
	}
	// Changes do not record git's own files or folders, so nothing is known about either.
	file, known := f.start()[name]
	inGit := slices.Contains(strings.Split(name, "/"), ".git")
	notRegular := file != nil && file.Mode != 0
	switch {
	case !known || inGit || notRegular:
		return nil, grade.ErrUnknown
	case file == nil:
		return nil, fs.ErrNotExist
	}
	return file, nil
}
