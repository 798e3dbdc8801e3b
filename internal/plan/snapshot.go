package plan

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// commitOf returns the commit that a ref names in the project's repository.
func (p *Project) commitOf(ref string) (string, error) {
	if p.parcel != nil {
		return p.parcel.Plan.Against.Commit, nil
	}
	if _, err := git(p.Config.Dir, "rev-parse", "--git-dir"); err != nil {
		return "", fmt.Errorf("--against needs a git repository: %w", err)
	}
	commit, err := git(p.Config.Dir, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", fmt.Errorf(
			"--against: git knows no commit %q; check its spelling, or fetch it (a checkout in CI is shallow unless told otherwise)",
			ref,
		)
	}
	return strings.TrimSpace(commit), nil
}

// An entry is a file in a commit. Its path is from the top of the repository.
type entry struct{ mode, object, path string }

// A snapshot is a folder that has some of the repository's files as a commit has them.
type snapshot struct {
	*Project
	// top is the repository's folder, and root the one that stands for it.
	top, root string
	// unwritten holds the commit's other files, and all the paths of every one.
	unwritten []entry
	all       []string
}

// newSnapshot returns a snapshot below temp, with nothing in it yet.
func (p *Project) newSnapshot(commit, temp string) (*snapshot, error) {
	s := &snapshot{Project: p, top: p.Config.Dir}
	if p.parcel == nil {
		up, err := git(p.Config.Dir, "rev-parse", "--show-cdup")
		s.top = filepath.Join(s.top, strings.TrimSpace(up))
		if err = errors.Join(err, s.list(commit)); err != nil {
			return nil, err
		}
	}
	s.root = filepath.Join(temp, filepath.Base(s.top)) // a skill or a plugin is called after its folder
	return s, os.MkdirAll(s.move(p.Config.Dir), 0o700)
}

func (s *snapshot) list(commit string) error {
	listed, err := git(s.top, "ls-tree", "-r", "-l", "-z", commit)
	for line := range strings.SplitSeq(strings.TrimSuffix(listed, "\x00"), "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // mode, type, object, size
		if len(fields) != 4 || strings.Contains("/"+name, "/node_modules/") {
			continue
		}
		if dir := filepath.Join(s.top, name); fields[1] == "commit" && sandbox.Within(dir, s.Config.Dir) {
			if now, _ := git(dir, "rev-parse", "HEAD"); strings.TrimSpace(now) != fields[2] { // it may not be checked out
				s.Warnf("the submodule %s differs at %s; instructions in it are today's in both arms", name, s.Against)
			}
		} else if size, _ := strconv.Atoi(fields[3]); fields[1] == "blob" && size <= input.MaxFileBytes { // a larger file is no instruction
			s.unwritten = append(s.unwritten, entry{fields[0], fields[2], name})
			s.all = append(s.all, name)
		}
	}
	return err
}

// name returns a path from the top of the repository, or "" for one outside it.
func (s *snapshot) name(file string) string {
	if rel, err := filepath.Rel(s.top, file); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return ""
}

// move returns what stands for a path in the snapshot. One outside the repository stands for itself.
func (s *snapshot) move(file string) string {
	if name := s.name(file); name != "" {
		return filepath.Join(s.root, name)
	}
	return file
}

// serves reports whether a file is, is in, or as a link may lead to, the file or folder that has a name.
func serves(file, name string) bool {
	under := func(inner, outer string) bool {
		rest, ok := strings.CutPrefix(inner, outer)
		return ok && (rest == "" || rest[0] == '/')
	}
	return name == "." || under(file, name) || under(name, file)
}

// projectFiles returns the paths of the commit's files from the project's folder, for those that are in it.
func (s *snapshot) projectFiles() (paths []string) {
	for _, name := range s.all {
		if rel, err := filepath.Rel(s.name(s.Config.Dir), name); err == nil && filepath.IsLocal(rel) {
			paths = append(paths, rel)
		}
	}
	return paths
}

// add writes some files or folders, and what their links lead to in the repository.
func (s *snapshot) add(paths ...string) error {
	var entries []entry
	for _, file := range distinct(paths) {
		name := s.name(file)
		s.unwritten = slices.DeleteFunc(s.unwritten, func(e entry) bool {
			wanted := name != "" && serves(e.path, name)
			if wanted {
				entries = append(entries, e)
			}
			return wanted
		})
	}
	if entries == nil {
		return nil
	}
	targets, err := s.fetch(entries)
	if err != nil {
		return err
	}
	return s.add(targets...)
}

// fetch writes entries, and returns where their links lead.
// It asks git for the objects themselves, so that no filter runs and no export rule drops a file.
func (s *snapshot) fetch(entries []entry) (targets []string, err error) {
	var objects strings.Builder
	for _, e := range entries {
		objects.WriteString(e.object + "\n")
	}
	cmd := gitCommand(s.top, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(objects.String())
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	targets, err = s.write(entries, bufio.NewReader(out))
	_ = out.Close() // so that git ends, if it was not read to its end
	return targets, errors.Join(err, cmd.Wait())
}

func (s *snapshot) write(entries []entry, objects *bufio.Reader) (targets []string, err error) {
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, e := range entries {
		var object, kind string
		var size int
		if _, err := fmt.Fscanf(objects, "%s %s %d\n", &object, &kind, &size); err != nil {
			return nil, fmt.Errorf("git does not have %s at %s; fetch that commit whole", e.path, s.Against)
		}
		data := make([]byte, size+1) // a newline follows
		if _, err := io.ReadFull(objects, data); err != nil {
			return nil, err
		}
		file := spec.File{Data: data[:size], Executable: e.mode == "100755"}
		if e.mode == "120000" {
			link, target := s.relink(filepath.Join(s.top, path.Dir(e.path)), string(file.Data))
			file = spec.File{Link: link}
			targets = append(targets, target)
		}
		if err := workspace.WriteFile(root, e.path, file); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// relink returns the text in the snapshot of a link in dir, and the path that it names. It leads
// to the commit's own file, unless it leaves the project for what the commit does not have.
func (s *snapshot) relink(dir, link string) (text, target string) {
	target = filepath.Join(dir, link)
	if filepath.IsAbs(link) {
		target = filepath.Clean(link)
		if s.name(target) == "" { // it may spell the repository's folder another way
			target = sandbox.Normal(target)[0]
		}
	}
	name := s.name(target)
	if !sandbox.Within(target, s.Config.Dir) &&
		(name == "" || !slices.ContainsFunc(s.all, func(file string) bool { return serves(file, name) })) {
		return target, ""
	}
	if filepath.IsAbs(link) {
		link, _ = filepath.Rel(dir, target) // both are absolute
	}
	return link, target
}

// addSubject copies in a plugin or a skill that git does not follow, since it is ignored or in a submodule.
func (s *snapshot) addSubject(dir string) error {
	info, err := os.Stat(dir)
	if _, absent := os.Lstat(s.move(dir)); absent == nil || err != nil || !info.IsDir() {
		return nil
	}
	files, _ := gitFiles(s.top, "--cached", "--others", "--exclude-standard", "--", ":(literal)"+s.name(dir)) // it fails within a submodule
	link, _ := os.Readlink(dir)
	if slices.ContainsFunc(files, func(file string) bool { return path.Clean(file) != s.name(dir) || link != "" }) {
		return nil // it is new
	}
	tree, err := instruction.ReadTree(dir)
	if err = errors.Join(err, os.MkdirAll(s.move(dir), 0o700)); err != nil {
		return err
	}
	return workspace.WriteTree(s.move(dir), tree)
}

// fill writes the project, and the plugins and skills that its cases are about.
func (s *snapshot) fill() error {
	plugins, skills := s.subjects()
	subjects := slices.Concat(plugins, skills)
	if err := s.add(append(subjects, s.Config.Dir)...); err != nil {
		return err
	}
	for _, dir := range subjects {
		if err := s.addSubject(dir); err != nil {
			return err
		}
	}
	return s.addUntracked(s.move(s.Config.Dir))
}

// addUntracked copies into a snapshot the instructions that git does not follow, such as
// an ignored CLAUDE.local.md. They are no part of a change, so both arms have them.
func (p *Project) addUntracked(dir string) error {
	followed := map[string]bool{}
	for _, name := range listing(p.Config.Dir) {
		followed[name] = true
	}
	files := spec.Tree{}
	for _, f := range p.Instructions.Files {
		for _, name := range append([]string{f.Target}, f.Names...) {
			real, _ := filepath.EvalSymlinks(p.Config.Path(name)) // a plugin's names are not paths
			if _, err := os.Lstat(
				filepath.Join(dir, name),
			); err == nil || !filepath.IsLocal(name) || followed[name] || followed[f.Target] ||
				real != f.Source {
				continue
			}
			files[name] = spec.File{Data: f.Data, Executable: f.Executable}
			for rel, support := range f.Support {
				files[path.Join(path.Dir(name), rel)] = support
			}
		}
	}
	return workspace.WriteTree(dir, files)
}
