package grade

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

var errTooLarge = errors.New("the file is too large to search")

// read returns the content of a file in the workspace.
func (c check) read(name string) (string, error) {
	info, err := fs.Stat(c.Files, name)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // reading a pipe would never end
		return "", errors.New("not a regular file")
	case info.Size() > input.MaxFileBytes:
		return "", errTooLarge
	}
	data, err := fs.ReadFile(c.Files, name)
	return string(data), err
}

// created returns the paths of the files that the agent created.
func (c check) created() []string {
	var paths []string
	for _, change := range c.Changes {
		if change.Kind == spec.Created {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// unreadableFolder says why some of the agent's files may be missing from changes, or returns "".
func unreadableFolder(changes []spec.Change) string {
	for _, change := range changes {
		if change.Kind == spec.Unreadable {
			return "the folder " + change.Path + " cannot be read"
		}
	}
	return ""
}

// fileExists grades whether the agent created a file that matches a glob. Files that were already there do not count.
func (c check) fileExists(g spec.FileExists) spec.Finding {
	f := spec.Finding{Wanted: "a new file matching " + g.Glob}
	if !g.Exists {
		f.Wanted = "no new file matching " + g.Glob
	}
	created := c.created()
	i := slices.IndexFunc(created, func(p string) bool { return p == g.Glob || doublestar.MatchUnvalidated(g.Glob, p) })
	f.Found = "none among " + count(len(created), "new file", "new files")
	exists := i >= 0
	if exists {
		f.Found = created[i]
	}
	if why := unreadableFolder(c.Changes); why != "" && !exists {
		f.Outcome = spec.Soft
		f.Found += ", but " + why
		return f
	}
	f.Outcome = passIf(exists == g.Exists)
	return f
}

// file grades whether one path exists at the end of the trial or, if g has a pattern, what the file holds.
func (c check) file(g spec.FileCheck) spec.Finding {
	if g.Matches != nil || g.NotMatches != nil {
		return c.fileContent(g)
	}
	f := spec.Finding{Outcome: passIf(g.Exists), Wanted: g.Path + " to exist", Found: "it exists"}
	if !g.Exists {
		f.Wanted = g.Path + " not to exist"
	}
	_, err := fs.Stat(c.Files, g.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		f.Outcome = passIf(!g.Exists)
		f.Found = "no such file"
	case err != nil:
		return unreadable(f.Wanted, err)
	}
	return f
}

func (c check) fileContent(g spec.FileCheck) spec.Finding {
	search := func(expr string, want spec.Range) spec.Finding {
		return c.regex(spec.Regex{Pattern: expr, Flags: g.Flags, Target: spec.TargetFile, Path: g.Path, Count: want})
	}
	if g.Matches == nil {
		return search(*g.NotMatches, spec.Range{})
	}
	f := search(*g.Matches, spec.Range{Min: 1, Max: -1})
	if g.NotMatches == nil || f.Outcome != spec.Pass {
		return f
	}
	second := search(*g.NotMatches, spec.Range{})
	second.Wanted = f.Wanted + ", and " + second.Wanted
	second.Found = f.Found + ", and " + second.Found
	return second
}
