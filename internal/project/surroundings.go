package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// Surroundings lists the places on this machine that hold the project's files, so that a sandbox can hide them.
type Surroundings struct {
	// Top is the top folder of the project's repository, or the project's own folder if it has no repository.
	Top string
	// Checkouts holds Top, the repositories above Top, and the repository's other worktrees.
	Checkouts []string
	// Hidden lists further paths that hold the cases and the instructions, such as git's directories.
	Hidden []string
	// Unpacked is the folder of the files that another machine has sent, or "".
	Unpacked string
	// Readable lists the paths below Unpacked that trials may read.
	Readable []string
}

// Surroundings returns the places that hold the project's files, or an error if they cannot all be hidden.
func (p *Project) Surroundings() (Surroundings, error) {
	s, err := p.source.Surroundings(p.Config.Dir)
	if err != nil {
		return s, err
	}
	// A repository of the whole system, or of /etc, does not make the system private.
	s.Checkouts = slices.DeleteFunc(s.Checkouts, isSystem)
	if isSystem(s.Top) {
		s.Top = p.Config.Dir
	}
	if isSystem(s.Top) {
		return s, fmt.Errorf("the project is in %s, which programs need, so it cannot be hidden from the agent; "+
			"move it to a folder of its own", input.Display(s.Top))
	}
	s.Checkouts = sandbox.Normal(append(s.Checkouts, s.Top)...)
	return s, nil
}

func (gitSource) Surroundings(dir string) (Surroundings, error) {
	repositories := git.Enclosing(dir)
	if len(repositories) == 0 {
		return Surroundings{Top: dir}, nil
	}
	top := repositories[0]
	var worktrees []string
	history, err := git.Directories(top)
	if err == nil {
		worktrees, err = git.Worktrees(top)
	}
	if err != nil {
		return Surroundings{}, fmt.Errorf("git cannot read the repository at %s, so its history and its worktrees cannot be hidden "+
			"from the agent; make git status work there, and run again. git says: %w", top, err)
	}
	return Surroundings{Top: top, Checkouts: append(worktrees, repositories...), Hidden: sandbox.Normal(history...)}, nil
}

// WithCopies returns the paths, together with the same paths in each of the other checkouts.
func (s Surroundings) WithCopies(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		relative, inside := strings.CutPrefix(path, s.Top+"/")
		for _, checkout := range s.Checkouts {
			if inside && !sandbox.Within(s.Top, checkout) {
				all = append(all, filepath.Join(checkout, relative))
			}
		}
	}
	return sandbox.Normal(all...)
}
