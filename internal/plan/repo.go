package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/workspace"
)

// gitCommand returns a read-only git command in dir, with none of the repository's own programs.
func gitCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor=false", "--no-optional-locks"}, args...)...)
	cmd.Dir = dir
	return cmd
}

func git(dir string, args ...string) (string, error) {
	out, err := gitCommand(dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

func gitFiles(dir string, args ...string) ([]string, error) {
	out, err := git(dir, append([]string{"ls-files", "-z"}, args...)...)
	files := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	slices.Sort(files)
	return slices.Compact(files), err
}

// maxListed keeps a start in a huge folder that is no repository, such as a home, from taking minutes.
const maxListed = 200_000

// tracked returns the project's files that git tracks, those of submodules included.
func (p *Project) tracked() ([]string, error) {
	if p.parcel != nil {
		return slices.Clone(p.parcel.Tracked), nil
	}
	return gitFiles(p.Config.Dir, "--cached", "--recurse-submodules")
}

// listing returns the project's files that git does not ignore.
func (p *Project) listing() []string {
	if p.parcel != nil {
		return slices.Clone(p.parcel.Listing)
	}
	return listing(p.Config.Dir)
}

func listing(dir string) []string {
	files, err := gitFiles(dir, "--cached", "--others", "--exclude-standard")
	if err == nil {
		return slices.DeleteFunc(files, func(p string) bool { return strings.Contains("/"+p, "/node_modules/") })
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(p string, d fs.DirEntry, err error) error { // what cannot be read is not listed
		switch {
		case len(files) > maxListed:
			return fs.SkipAll
		case err != nil:
		case !d.IsDir():
			files = append(files, p)
		case d.Name() == ".git" || d.Name() == "node_modules" || store.IsRun(filepath.Join(dir, p)):
			return fs.SkipDir
		}
		return nil
	})
	return files
}

// public returns the paths that are not private.
func (p *Project) public(paths []string) []string {
	private := map[string]bool{}
	for _, path := range p.private {
		if real, err := filepath.EvalSymlinks(path); err == nil && path != "" {
			real, _ = filepath.Abs(real)
			if rel, err := filepath.Rel(p.Config.Dir, real); err == nil {
				private[rel] = true
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		for ; path != "." && !private[path]; path = filepath.Dir(path) {
		}
		return path != "."
	})
}

// Base returns what "workspace: repo" starts from: the tracked files, without
// the instructions, which each arm brings, other tools' copies of them, and anything private.
func (p *Project) Base() (workspace.Base, error) {
	tracked, err := p.tracked()
	if err != nil {
		return workspace.Base{}, fmt.Errorf("workspace: repo needs a git repository (%w); run git init and git add, or use workspace: empty", err)
	}
	// A link to a folder of instructions goes too: each arm has real files there.
	taken := map[string]bool{}
	for _, path := range p.Instructions.Paths() {
		for ; path != "."; path = filepath.Dir(path) {
			taken[path] = true
		}
	}
	for _, f := range p.Instructions.Files {
		for _, name := range f.Names {
			if f.Kind == instruction.Skill {
				p.private = append(p.private, p.Config.Path(filepath.Join(filepath.Dir(name), "evals")))
			}
		}
	}
	base := workspace.Base{Dir: p.Config.Dir, Edited: spec.Tree{}, Prepare: p.Config.Prepare}
	for path, rest := range p.Automation.without {
		p.private = append(p.private, p.Config.Path(path))
		if rest != nil && slices.Contains(tracked, path) {
			base.Edited[path] = spec.File{Data: rest}
		}
	}
	base.Paths = slices.DeleteFunc(p.public(tracked), func(path string) bool { return taken[path] || isForeignRule(path) })
	p.warnOfEmptySubmodules()
	return base, nil
}

// warnOfEmptySubmodules warns of each submodule that is not checked out.
func (p *Project) warnOfEmptySubmodules() {
	if p.parcel != nil {
		return
	}
	staged, _ := gitFiles(p.Config.Dir, "--stage") // tracked has reported any error
	for _, entry := range staged {
		about, path, _ := strings.Cut(entry, "\t")
		const submoduleMode = "160000 "
		if !strings.HasPrefix(about, submoduleMode) {
			continue
		}
		if files, _ := os.ReadDir(p.Config.Path(path)); len(files) == 0 {
			p.Warnf("the submodule %s is not checked out, so trials lack it too; run git submodule update --init --recursive", path)
		}
	}
}
