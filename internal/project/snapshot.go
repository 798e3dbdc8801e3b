package project

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Snapshot is a temporary folder that holds some of the repository's files as they were at a commit.
type Snapshot struct {
	// Paths lists the commit's files that are in the project, relative to the project's folder.
	Paths    []string
	Warnings []string
	// top is the repository's folder, and root is its counterpart in the snapshot.
	top, root string
}

// NewSnapshot returns an empty snapshot, below temp, of the folder top.
func NewSnapshot(top, temp string) *Snapshot {
	// The folder keeps its name, since a skill or a plugin is named after its folder.
	return &Snapshot{top: top, root: filepath.Join(temp, filepath.Base(top))}
}

// Locate returns the counterpart of a path in the snapshot. A path outside the repository is returned unchanged.
func (s *Snapshot) Locate(file string) string {
	if name := s.name(file); name != "" {
		return filepath.Join(s.root, name)
	}
	return file
}

// name returns a path relative to the top of the repository, or "" if the path is outside the repository.
func (s *Snapshot) name(file string) string {
	if relative, err := filepath.Rel(s.top, file); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return ""
}

// A snapshotWriter fills a Snapshot from git.
type snapshotWriter struct {
	*Snapshot
	project *Project
	// all lists the paths of the commit's files, and unwritten holds the files that are not yet in the snapshot.
	all       []string
	unwritten []git.Entry
}

func (gitSource) Snapshot(p *Project, commit, temp string) (*Snapshot, error) {
	top, err := git.Top(p.Config.Dir)
	if err != nil {
		return nil, err
	}
	s := &snapshotWriter{Snapshot: NewSnapshot(top, temp), project: p}
	if err := s.list(commit); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.Locate(p.Config.Dir), 0o700); err != nil {
		return nil, err
	}
	s.Paths = s.projectFiles()
	return s.Snapshot, s.fill()
}

// list notes the commit's files that could be instructions, and warns of each submodule that has changed since.
func (s *snapshotWriter) list(commit string) error {
	entries, err := git.Entries(s.top, commit)
	for _, e := range entries {
		switch {
		case inNodeModules(e.Path):
		case e.IsSubmodule():
			s.compareSubmodule(e)
		case e.Size <= input.MaxFileBytes:
			s.unwritten = append(s.unwritten, e)
			s.all = append(s.all, e.Path)
		}
	}
	return err
}

func (s *snapshotWriter) compareSubmodule(e git.Entry) {
	dir := filepath.Join(s.top, e.Path)
	if !sandbox.Within(dir, s.project.Config.Dir) {
		return
	}
	today, _ := git.Commit(dir, "HEAD") // the submodule may not be checked out
	if today != e.Object {
		const format = "the submodule %s differs at %s; instructions in it are today's in both arms"
		s.Warnings = append(s.Warnings, fmt.Sprintf(format, e.Path, s.project.Options.Against))
	}
}

// write puts entries into the snapshot, and returns the targets of those that are links.
func (s *snapshotWriter) write(entries []git.Entry) (targets []string, err error) {
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = git.Read(s.top, entries, func(e git.Entry, data []byte) error {
		file := spec.File{Data: data, Executable: e.IsExecutable()}
		if e.IsLink() {
			link, target := s.relink(filepath.Join(s.top, path.Dir(e.Path)), string(data))
			file = spec.File{Link: link}
			targets = append(targets, target)
		}
		return workspace.WriteFile(root, e.Path, file)
	})
	if missing, ok := errors.AsType[*git.MissingError](err); ok {
		return nil, fmt.Errorf("%w at %s; fetch that commit whole", missing, s.project.Options.Against)
	}
	return targets, err
}

// overlaps reports whether one of two paths is, or lies in, the other. A file above name may be a link that leads to name.
func overlaps(file, name string) bool {
	under := func(inner, outer string) bool {
		rest, ok := strings.CutPrefix(inner, outer)
		return ok && (rest == "" || rest[0] == '/')
	}
	return name == "." || under(file, name) || under(name, file)
}

// projectFiles returns the commit's files that are in the project, relative to the project's folder.
func (s *snapshotWriter) projectFiles() (paths []string) {
	for _, name := range s.all {
		if rel, err := filepath.Rel(s.name(s.project.Config.Dir), name); err == nil && filepath.IsLocal(rel) {
			paths = append(paths, rel)
		}
	}
	return paths
}

// add writes some files or folders, and what their links lead to in the repository.
func (s *snapshotWriter) add(paths ...string) error {
	var entries []git.Entry
	for _, file := range lists.Distinct(paths) {
		name := s.name(file)
		s.unwritten = slices.DeleteFunc(s.unwritten, func(e git.Entry) bool {
			wanted := name != "" && overlaps(e.Path, name)
			if wanted {
				entries = append(entries, e)
			}
			return wanted
		})
	}
	if entries == nil {
		return nil
	}
	targets, err := s.write(entries)
	if err != nil {
		return err
	}
	return s.add(targets...)
}

// relink returns the text that a link in dir gets in the snapshot, and the path of the target to add. The link leads to the
// commit's own file. If it leaves the project for a file that the commit lacks, it leads to today's file, and target is "".
func (s *snapshotWriter) relink(dir, link string) (text, target string) {
	target = filepath.Join(dir, link)
	if filepath.IsAbs(link) {
		target = filepath.Clean(link)
		if s.name(target) == "" { // the link may reach the repository through another link
			target = sandbox.Normal(target)[0]
		}
	}
	name := s.name(target)
	isInCommit := name != "" && slices.ContainsFunc(s.all, func(file string) bool { return overlaps(file, name) })
	if !sandbox.Within(target, s.project.Config.Dir) && !isInCommit {
		return target, ""
	}
	if filepath.IsAbs(link) {
		link, _ = filepath.Rel(dir, target) // both are absolute
	}
	return link, target
}

// addSubject copies today's version of a plugin or a skill into the snapshot, if git ignores it or it is in a submodule.
func (s *snapshotWriter) addSubject(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return nil //nolint:nilerr // a subject that is missing today has nothing to copy
	}
	if _, err := os.Lstat(s.Locate(dir)); err == nil {
		return nil // the commit has the subject
	}
	// Within a submodule git fails, and lists nothing.
	files, _ := git.Files(s.top, "--cached", "--others", "--exclude-standard", "--", ":(literal)"+s.name(dir))
	link, _ := os.Readlink(dir)
	if slices.ContainsFunc(files, func(file string) bool { return path.Clean(file) != s.name(dir) || link != "" }) {
		return nil // the subject was added after the commit
	}
	tree, err := instruction.ReadTree(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Locate(dir), 0o700); err != nil {
		return err
	}
	return workspace.WriteTree(s.Locate(dir), tree)
}

// fill writes the project, and the plugins and skills that its cases are about.
func (s *snapshotWriter) fill() error {
	plugins, skills := s.project.subjects()
	subjects := slices.Concat(plugins, skills)
	if err := s.add(append(subjects, s.project.Config.Dir)...); err != nil {
		return err
	}
	for _, dir := range subjects {
		if err := s.addSubject(dir); err != nil {
			return err
		}
	}
	return s.project.addUntracked(s.Locate(s.project.Config.Dir))
}

// addUntracked copies into a snapshot's folder the instructions that git ignores, such as
// CLAUDE.local.md. They are not part of any change, so both arms have them.
func (p *Project) addUntracked(dir string) error {
	isListed := map[string]bool{}
	for _, name := range ListFolder(p.Config.Dir) {
		isListed[name] = true
	}
	files := spec.Tree{}
	for _, f := range p.Instructions.Files {
		for _, name := range append([]string{f.Target}, f.Names...) {
			real, _ := filepath.EvalSymlinks(p.Config.Path(name)) // a plugin's names are not paths
			isOwnFile := filepath.IsLocal(name) && real == f.Source
			_, err := os.Lstat(filepath.Join(dir, name))
			isInSnapshot := err == nil
			if !isOwnFile || isInSnapshot || isListed[name] || isListed[f.Target] {
				continue
			}
			files[name] = spec.File{Data: f.Data, Executable: f.Executable}
			for relative, support := range f.Support {
				files[path.Join(path.Dir(name), relative)] = support
			}
		}
	}
	return workspace.WriteTree(dir, files)
}
