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

// startFiles are some paths of a workspace before the agent started. A path
// that did not exist has a nil entry, and one that is not known has none.
type startFiles map[string]*fstest.MapFile

func read(workspace fs.FS, name string) *fstest.MapFile {
	info, err := fs.Stat(workspace, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.IsDir() {
		return &fstest.MapFile{Mode: fs.ModeDir}
	}
	// What is behind a link may have changed under another name.
	if link, _ := fs.Lstat(workspace, name); err == nil && link.Mode().IsRegular() && info.Size() <= input.MaxFileBytes {
		if data, err := fs.ReadFile(workspace, name); err == nil {
			return &fstest.MapFile{Data: data}
		}
	}
	return &fstest.MapFile{Mode: fs.ModeIrregular}
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// files is a workspace as a trial left it, as far as that was stored.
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

func (f files) find(name string) (*fstest.MapFile, error) {
	for _, c := range f.changes {
		switch {
		case c.Hides(name):
			return nil, fs.ErrPermission
		case c.Kind == spec.Unreadable && c.Path == name:
			return &fstest.MapFile{Mode: fs.ModeDir}, nil
		}
	}
	if i := slices.IndexFunc(f.changes, func(c spec.Change) bool { return within(name, c.Path) }); i >= 0 {
		switch c := f.changes[i]; {
		case c.Link || c.Omitted && c.Kind != spec.Deleted:
			return nil, grade.ErrUnknown
		case c.Kind == spec.Deleted && c.Path == name:
			return nil, fs.ErrNotExist
		case c.Path == name:
			return &fstest.MapFile{Data: c.After}, nil
		}
	}
	if slices.ContainsFunc(f.changes, func(c spec.Change) bool { return within(c.Path, name) && c.Kind != spec.Deleted }) {
		return &fstest.MapFile{Mode: fs.ModeDir}, nil
	}
	// Changes leave out git's own files, and folders.
	file, known := f.start()[name]
	switch {
	case !known || slices.Contains(strings.Split(name, "/"), ".git") || file != nil && file.Mode != 0:
		return nil, grade.ErrUnknown
	case file == nil:
		return nil, fs.ErrNotExist
	}
	return file, nil
}
