package parcel

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

const nodeModules = "node_modules"

// A collector gathers files, with the links that lead to them, so that they can be laid out alike elsewhere.
type collector struct {
	// project is the project's folder.
	project string
	// files holds the collected files, by absolute paths whose folders contain no links.
	// folders holds, by the same kind of path, the folders that must exist even if they get no file.
	files   map[string]spec.File
	folders map[string]bool
	// cases holds the folders of cases. They are filtered, even inside a plugin or a skill that is taken whole.
	cases map[string]bool
	// seen holds the paths that have been taken whole. filtered holds the folders that addFiltered has visited.
	seen, filtered map[string]bool
	err            error
}

func newCollector(p *project.Project) *collector {
	c := &collector{
		project:  p.Config.Dir,
		files:    map[string]spec.File{},
		folders:  map[string]bool{},
		cases:    map[string]bool{},
		seen:     map[string]bool{},
		filtered: map[string]bool{},
	}
	for _, out := range sandbox.Normal(p.Options.Out) {
		c.seen[out] = true
	}
	cases := slices.Clone(p.Config.Cases)
	for _, plug := range p.Plugins {
		cases = append(cases, suite.EvalDir(plug.Dir, p.Options.EvalDir))
	}
	for _, dir := range sandbox.Normal(cases...) {
		c.cases[dir] = true
	}
	return c
}

// add collects a file, or a folder with everything in it, and the targets of its links. A missing path is skipped.
func (c *collector) add(path string) {
	path, info := c.addOne(path)
	if info == nil || c.seen[path] {
		return
	}
	c.seen[path] = true
	if c.files[path].Link != "" {
		c.add(filepath.Join(filepath.Dir(path), c.files[path].Link))
	}
	if !info.IsDir() || store.IsRun(path) {
		return
	}
	entries, err := os.ReadDir(path)
	c.folders[path] = true
	c.err = errors.Join(c.err, err)
	for _, e := range entries {
		switch name, inner := e.Name(), filepath.Join(path, e.Name()); {
		case name == ".git" || name == store.Folder:
		case name == nodeModules && !strings.Contains(path, "/"+nodeModules): // a package that was asked for keeps its own node_modules
		case c.cases[inner]:
			c.addCases(inner)
		default:
			c.add(inner)
		}
	}
}

// follow collects the links that lead to a path, and the target if it is a file. It returns the target's path, or "" if it is missing.
func (c *collector) follow(path string) string {
	real, err := filepath.EvalSymlinks(path)
	for err == nil && path != "" {
		path, _ = c.addOne(path)
		if c.files[path].Link == "" {
			return real
		}
		path = filepath.Join(filepath.Dir(path), c.files[path].Link)
	}
	return ""
}

// addCases collects a file of cases, or a folder of cases without stray files such as results.
func (c *collector) addCases(path string) {
	path = c.follow(path)
	if _, isFile := c.files[path]; path != "" && !isFile && !c.filtered[path] && !c.seen[path] {
		c.folders[path] = true
		c.filtered[path] = true
		c.addFiltered(path, func(top string) bool { return top != "results" })
	}
}

// addFiltered collects the files below the wanted entries of a folder. It skips files that git ignores,
// .env files, stored runs, and links that leave both the folder and the project.
func (c *collector) addFiltered(dir string, wanted func(top string) bool) {
	names := project.ListFolder(dir)
	if git.Ignores(dir) { // the listing is then empty, although the files are wanted
		files, _ := fs.Glob(os.DirFS(dir), "*") // the pattern is well-formed
		names = append(names, files...)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		real, err := filepath.EvalSymlinks(path)
		leaves := !sandbox.Within(real, dir) && !sandbox.Within(real, c.project)
		if err != nil || leaves || !wanted(firstSegment(filepath.Clean(name))) || isEnvFile(real) || inRun(path, dir) {
			continue
		}
		if info, err := os.Stat(real); err == nil && info.IsDir() && sandbox.Within(dir, real) {
			continue // a link to a folder above would loop
		}
		c.addCases(path)
		for inner := filepath.Dir(path); inner != dir; inner = filepath.Dir(inner) {
			c.filtered[inner] = true
		}
	}
}

func (c *collector) has(path string) bool {
	_, has := c.files[path]
	return has
}

// firstSegment returns the first element of a clean, relative path.
func firstSegment(path string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	return first
}

// inRun reports whether a path below dir is part of a stored run, or of git's own files.
func inRun(path, dir string) bool {
	for ; path != dir; path = filepath.Dir(path) {
		if name := filepath.Base(path); name == store.Folder || name == ".git" || name == "node_modules" || store.IsRun(path) {
			return true
		}
	}
	return false
}

func isEnvFile(path string) bool {
	name := filepath.Base(path)
	return name == ".env" || name == ".envrc" || strings.HasPrefix(name, ".env.")
}

// addOne collects one file or link, and any links among its folders. It returns the path with those folders' links resolved.
func (c *collector) addOne(path string) (string, fs.FileInfo) {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil || path == "" {
		return path, nil
	}
	if dir != filepath.Dir(path) {
		c.follow(filepath.Dir(path))
	}
	path = filepath.Join(dir, filepath.Base(path))
	info, err := os.Lstat(path)
	if _, has := c.files[path]; err != nil || has {
		return path, info
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(path)
		if err == nil && filepath.IsAbs(link) {
			link, err = filepath.Rel(dir, link)
		}
		c.files[path] = spec.File{Link: link}
		c.err = errors.Join(c.err, err)
	case info.Mode().IsRegular():
		data, err := os.ReadFile(path)
		c.files[path] = spec.File{Data: data, Executable: info.Mode()&0o100 != 0}
		c.err = errors.Join(c.err, err)
	}
	return path, info
}

// below returns the files that are under a folder, by their paths from it.
func (c *collector) below(dir string) spec.Tree {
	tree := spec.Tree{}
	for path, file := range c.files {
		if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
			tree[filepath.ToSlash(rel)] = file
		}
	}
	return tree
}

// addMarkdown collects only the Markdown files of a folder of rules.
func (c *collector) addMarkdown(dir string, visited map[string]bool) {
	dir = c.follow(dir)
	if dir == "" || visited[dir] {
		return
	}
	c.folders[dir] = true
	visited[dir] = true
	entries, err := os.ReadDir(dir)
	c.err = errors.Join(c.err, err)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		switch info, err := os.Stat(path); {
		case err != nil || inRun(path, dir):
		case info.IsDir():
			c.addMarkdown(path, visited)
		case strings.EqualFold(filepath.Ext(path), ".md"):
			c.add(path)
		}
	}
}
