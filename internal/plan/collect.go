package plan

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A collector gathers files, with the links that lead to them, so that they can be laid out alike elsewhere.
type collector struct {
	// project is its folder.
	project string
	// files are by absolute paths whose folders have no links in them, and so are folders, which must exist even if they get no file.
	files   map[string]spec.File
	folders map[string]bool
	// cases are the folders of cases, which no trial gets with the plugin or the skill that they lie in.
	cases map[string]bool
	// seen are the paths that have been taken whole, and sifted the folders that sift has been through.
	seen, sifted map[string]bool
	err          error
}

func (p *Project) collector() *collector {
	c := &collector{
		project: p.Config.Dir,
		files:   map[string]spec.File{},
		folders: map[string]bool{},
		cases:   map[string]bool{},
		seen:    map[string]bool{},
		sifted:  map[string]bool{},
	}
	for _, out := range sandbox.Normal(p.Out) {
		c.seen[out] = true
	}
	cases := slices.Clone(p.Config.Cases)
	for _, plug := range p.plugins {
		cases = append(cases, suite.EvalDir(plug.dir, p.EvalDir))
	}
	for _, dir := range sandbox.Normal(cases...) {
		c.cases[dir] = true
	}
	return c
}

// add takes a file, or a folder with all that is in it, and what its links lead to. A path that is not there is passed over.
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
		case name == nodeModules && !strings.Contains(path, "/"+nodeModules): // but a package that was asked for has its own
		case c.cases[inner]:
			c.addCases(inner)
		default:
			c.add(inner)
		}
	}
}

// follow takes the links that lead to a path, and the file if it is one. It returns where they end, or "" if nothing is there.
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

// addCases takes a file of cases, or a folder of them without what has merely been left in it.
func (c *collector) addCases(path string) {
	path = c.follow(path)
	if _, isFile := c.files[path]; path != "" && !isFile && !c.sifted[path] && !c.seen[path] {
		c.folders[path] = true
		c.sifted[path] = true
		c.sift(path, func(top string) bool { return top != "results" })
	}
}

// sift takes what lies below the wanted entries of a folder, but for what git ignores, files
// of variables, stored runs, and links that leave both the folder and the project.
func (c *collector) sift(dir string, wanted func(top string) bool) {
	names := listing(dir)
	if _, err := git(dir, "check-ignore", "-q", "."); err == nil { // git ignores all of it, which says nothing of its parts
		files, _ := fs.Glob(os.DirFS(dir), "*") // the pattern is well-formed
		names = append(names, files...)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		real, err := filepath.EvalSymlinks(path)
		if err != nil || !wanted(firstSegment(filepath.Clean(name))) || isEnvFile(real) || inRun(path, dir) ||
			!sandbox.Within(real, dir) && !sandbox.Within(real, c.project) {
			continue
		}
		if info, err := os.Stat(real); err == nil && info.IsDir() && sandbox.Within(dir, real) {
			continue // a link back up
		}
		c.addCases(path)
		for inner := filepath.Dir(path); inner != dir; inner = filepath.Dir(inner) {
			c.sifted[inner] = true
		}
	}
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

// addOne takes a file or a link, and any links among its folders. It returns its path without those.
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

// collectInstructions gathers the instructions, and the plugins and skills that cases are about.
func (p *Project) collectInstructions(c *collector) {
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Skill {
			c.cases[filepath.Join(filepath.Dir(f.Source), "evals")] = true
		}
	}
	for _, f := range p.Instructions.Files {
		paths := []string{f.Source}
		for _, name := range f.Names {
			if real, _ := filepath.EvalSymlinks(p.Config.Path(name)); real == f.Source { // a mounted file's names are another's
				paths = append(paths, p.Config.Path(name))
			}
		}
		for _, path := range paths {
			if f.Kind == instruction.Skill {
				path = filepath.Dir(path)
			}
			c.add(path)
		}
	}
	for _, one := range p.Suite {
		c.add(one.Skill)
	}
	for _, plug := range p.plugins {
		c.add(plug.dir)
	}
	if p.shared != nil {
		for _, source := range p.shared.mounts {
			c.addMarkdown(source, map[string]bool{})
		}
	}
}

// addMarkdown takes a folder of rules without its other files.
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

// collectCases gathers the cases, those that are not selected too, and the files that they are made from.
func (p *Plan) collectCases(c *collector) {
	var roots []string
	for _, path := range slices.Concat(p.Config.Cases, p.Paths) {
		path, _ = filepath.Abs(path) // without a working directory, the project was not found either
		roots = append(roots, path)
		if sandbox.Within(p.Config.Dir, path) {
			c.folders[c.follow(path)] = true // it holds much else
		} else {
			c.addCases(path)
		}
	}
	for _, path := range p.private { // among them is each case that was found, even behind a link
		if slices.ContainsFunc(roots, func(root string) bool { return sandbox.Within(path, root) }) && path != p.Out &&
			filepath.Base(path) != store.Folder {
			c.addCases(path)
		}
	}
	besides := map[string]bool{}
	for _, one := range p.Suite {
		c.addCases(one.Path)
		dir := filepath.Dir(one.Path)
		if file, isFile := c.files[sandbox.Normal(one.Path)[0]]; isFile && !besides[one.Path] {
			// Of what lies beside a case that is one file, it gets what it names.
			besides[one.Path] = true
			words := strings.FieldsFunc(string(file.Data), func(r rune) bool { return strings.ContainsRune("\"'/,:[]{}\r\n", r) })
			c.sift(c.follow(dir), func(top string) bool {
				return top == "files" && one.Format == spec.SkillFormat ||
					slices.ContainsFunc(words, func(word string) bool { return strings.Trim(word, " -\t") == top })
			})
		} else if !isFile && (one.Beside != nil || len(one.Fixture) > 0 && one.Fixture[0].Script != "") {
			c.add(one.Path) // a scaffold may copy any file of its folder
		}
		if len(one.Fixture) > 0 {
			c.add(one.Fixture[0].Script)
		}
		for ; len(one.Mocks) > 0; dir = filepath.Dir(dir) {
			c.addCases(filepath.Join(dir, "mocks"))
			if !strings.Contains(filepath.Dir(dir)+"/", "/"+cmp.Or(p.EvalDir, "evals")+"/") {
				break
			}
		}
	}
}

// collect gathers all that the plan was made from, and the project's own programs.
func (p *Plan) collect(c *collector) (tracked []string) {
	cfg := p.Config
	defer p.collectSettings(c) // last, since a tracked file may be needed whole
	p.collectInstructions(c)
	programs, _ := p.programs()
	paths := [][]string{{cfg.Path("keepcut.yaml"), cfg.Path(instruction.Manifest)}, cfg.Files, programs}
	for _, arm := range cfg.Arms {
		paths = append(paths, arm.Plugins, []string{arm.Overlay})
	}
	p.collectCases(c)
	for name := range p.Automation.hookFiles {
		c.add(cfg.Path(name))
	}
	if cfg.ProjectMCP {
		c.add(cfg.Path(".mcp.json"))
	}
	for _, group := range paths {
		for _, path := range group {
			c.add(path)
		}
	}
	if p.Stored.Base == "" {
		return nil
	}
	tracked, err := p.tracked()
	c.err = errors.Join(c.err, err)
	for _, name := range tracked {
		// A workspace gets no link that leads out of the repository, so neither does a worker.
		if link, _ := os.Readlink(cfg.Path(name)); !filepath.IsAbs(link) {
			c.addOne(cfg.Path(name))
		}
	}
	return tracked
}

// Files returns the files and links in a folder, and follows none of the links.
func Files(dir string) (spec.Tree, error) {
	tree := spec.Tree{}
	return tree, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		name, _ := filepath.Rel(dir, path) // it is below
		var file spec.File
		if d.Type()&fs.ModeSymlink != 0 {
			file.Link, err = os.Readlink(path)
		} else {
			file, err = instruction.ReadFile(path)
		}
		tree[name] = file
		return err
	})
}
