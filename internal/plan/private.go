package plan

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
)

// isSystem reports whether no program could run if a folder were hidden.
func isSystem(dir string) bool {
	return slices.Contains(sandbox.Normal("/", "/bin", "/sbin", "/usr", "/usr/bin", "/usr/sbin", "/usr/local", "/etc", "/dev", "/var"), dir)
}

// homes returns $HOME and the account's own home folder.
func (p *Project) homes() []string {
	homes := []string{p.Host["HOME"]}
	if account, err := user.Current(); err == nil { // a container may have no entry for its user
		homes = append(homes, account.HomeDir)
	}
	var private []string
	for _, home := range sandbox.Normal(homes...) {
		if !isSystem(home) {
			private = append(private, home)
			continue
		}
		// Service accounts have such a home. Only its dot files are the user's.
		entries, _ := os.ReadDir(home)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				private = append(private, filepath.Join(home, entry.Name()))
			}
		}
	}
	return sandbox.Normal(private...)
}

// enclosingRepositories returns the top folder of each git repository that dir is in, the nearest first.
// It does not ask git, which may refuse them.
func enclosingRepositories(dir string) []string {
	var tops []string
	for {
		// .git is a file in a worktree. As a folder without HEAD, it is no repository.
		for _, marker := range []string{".git", ".git/HEAD"} {
			if info, err := os.Stat(filepath.Join(dir, marker)); err == nil && !info.IsDir() {
				tops = append(tops, dir)
			}
		}
		if dir == filepath.Dir(dir) {
			return tops
		}
		dir = filepath.Dir(dir)
	}
}

// checkouts lists the places that hold the project's files.
type checkouts struct {
	// top is the top folder of the project's repository, or the project's own folder if it has none.
	top string
	// all holds top, the repositories above it, and its other worktrees.
	all []string
	// history holds the git directories, which have the cases and the instructions too.
	history []string
}

// findCheckouts returns the places that hold the project's files, or an error if they cannot all be hidden.
func (p *Project) findCheckouts() (checkouts, error) {
	found := checkouts{top: p.Config.Dir}
	tops := enclosingRepositories(p.Config.Dir)
	if len(tops) > 0 && p.parcel == nil {
		found.top = tops[0]
		lines, err := git(found.top, "rev-parse", "--git-dir", "--git-common-dir")
		trees := ""
		if err == nil {
			trees, err = git(found.top, "worktree", "list", "--porcelain")
		}
		if err != nil {
			return found, fmt.Errorf("git cannot read the repository at %s, so its history and its worktrees cannot be hidden from the agent; "+
				"make git status work there, and run again. git says: %w", found.top, err)
		}
		for dir := range strings.SplitSeq(strings.TrimSuffix(lines, "\n"), "\n") {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(found.top, dir)
			}
			found.history = append(found.history, sandbox.Normal(dir)...)
		}
		for line := range strings.SplitSeq(trees, "\n") {
			if tree, isTree := strings.CutPrefix(line, "worktree "); isTree {
				found.all = append(found.all, tree)
			}
		}
		// A repository of the whole system, or of /etc, does not make the system private.
		found.all = slices.DeleteFunc(append(found.all, tops...), isSystem)
	}
	if isSystem(found.top) {
		found.top = p.Config.Dir
	}
	if isSystem(found.top) {
		return found, fmt.Errorf(
			"the project is in %s, which programs need, so it cannot be hidden from the agent; move it to a folder of its own",
			input.Display(found.top),
		)
	}
	found.all = sandbox.Normal(append(found.all, found.top)...)
	return found, nil
}

// copies returns the paths, and the same paths in each of the other checkouts.
func (c checkouts) copies(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		rest, inside := strings.CutPrefix(path, c.top+"/")
		for _, tree := range c.all {
			if inside && !sandbox.Within(c.top, tree) {
				all = append(all, filepath.Join(tree, rest))
			}
		}
	}
	return sandbox.Normal(all...)
}

// withheld returns the paths that the project keeps from its trials.
func (p *Plan) withheld() []string {
	hidden := slices.Clone(p.private)
	for _, plug := range p.plugins {
		if plug.dir != p.Config.Dir {
			hidden = append(hidden, plug.dir)
		}
	}
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Skill {
			hidden = append(hidden, filepath.Dir(f.Source))
		} else if !f.Borrowed {
			hidden = append(hidden, f.Source)
		}
	}
	return sandbox.Outermost(sandbox.Normal(hidden...))
}
