// Package git reads the user's repository through the git program.
// It changes nothing, and runs none of the programs that a repository can configure.
package git

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Command returns a read-only git command that runs in dir.
func Command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor=false", "--no-optional-locks"}, args...)...)
	cmd.Dir = dir
	return cmd
}

// Output runs git in dir and returns its standard output. If git fails, the error is git's own message.
func Output(dir string, args ...string) (string, error) {
	out, err := Command(dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

// Files returns the output of git ls-files in dir, sorted and without repeats.
func Files(dir string, args ...string) ([]string, error) {
	out, err := Output(dir, append([]string{"ls-files", "-z"}, args...)...)
	files := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	slices.Sort(files)
	return slices.Compact(files), err
}

// Ignores reports whether git ignores the folder dir as a whole.
func Ignores(dir string) bool {
	_, err := Output(dir, "check-ignore", "-q", ".")
	return err == nil
}

// Submodules returns the paths of the submodules below dir.
func Submodules(dir string) ([]string, error) {
	staged, err := Files(dir, "--stage")
	var paths []string
	for _, line := range staged {
		about, path, _ := strings.Cut(line, "\t")
		if strings.HasPrefix(about, submoduleMode+" ") {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Enclosing returns the top folder of each repository that contains dir, the nearest first.
// It looks at the disk only, since git may refuse to read a repository.
func Enclosing(dir string) []string {
	var tops []string
	for {
		// In a worktree, .git is a file. A .git folder without HEAD is not a repository.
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

// Top returns the top folder of the repository that contains dir.
func Top(dir string) (string, error) {
	up, err := Output(dir, "rev-parse", "--show-cdup")
	return filepath.Join(dir, strings.TrimSpace(up)), err
}

// Directories returns the git directory and the common git directory of the repository whose top folder is top.
func Directories(top string) ([]string, error) {
	lines, err := Output(top, "rev-parse", "--git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	var dirs []string
	for dir := range strings.SplitSeq(strings.TrimSuffix(lines, "\n"), "\n") {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(top, dir)
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// Worktrees returns the folders of all the worktrees of the repository that contains dir.
func Worktrees(dir string) ([]string, error) {
	lines, err := Output(dir, "worktree", "list", "--porcelain")
	var trees []string
	for line := range strings.SplitSeq(lines, "\n") {
		if tree, isTree := strings.CutPrefix(line, "worktree "); isTree {
			trees = append(trees, tree)
		}
	}
	return trees, err
}

// IsShallow reports whether the repository that contains dir lacks its older commits.
func IsShallow(dir string) bool {
	answer, _ := Output(dir, "rev-parse", "--is-shallow-repository") // outside a repository there is no answer
	return strings.TrimSpace(answer) == "true"
}

// IsPartial reports whether the repository that contains dir is a partial clone, which fetches what it lacks on demand.
func IsPartial(dir string) bool {
	answer, _ := Output(dir, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`) // no match is an error
	return strings.TrimSpace(answer) != ""
}

// StayOffline keeps every later git command of this process off the network. A partial clone would otherwise fetch what it lacks.
func StayOffline() error { return os.Setenv("GIT_ALLOW_PROTOCOL", "none") }
