package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Source answers the questions about a project that its folder alone cannot answer.
// On the user's machine the source is git. On a worker that runs trials for another machine, the source is
// the parcel: the bundle of files that the other machine sent.
// Each dir is the project's folder.
type Source interface {
	// Tracked returns the files that git tracks, including those of submodules.
	Tracked(dir string) ([]string, error)
	// Listing returns the files that git does not ignore.
	Listing(dir string) []string
	// EmptySubmodules returns the submodules that are not checked out.
	EmptySubmodules(dir string) []string
	// Commit returns the commit that a ref names.
	Commit(dir, ref string) (string, error)
	// Snapshot writes the project's files at a commit below the empty folder temp.
	Snapshot(p *Project, commit, temp string) (*Snapshot, error)
	// Surroundings returns the other places on this machine that hold the project's files.
	Surroundings(dir string) (Surroundings, error)
	// UnrunCovers implements Project.UnrunCovers.
	UnrunCovers(p *Project, units []instruction.Unit) (map[string]string, error)
	// Secrets returns the values in the environment that must be redacted, besides those that the project names.
	Secrets(host workspace.Env) []string
}

// gitSource is the Source of a project in the user's own folder, which need not be in a repository.
type gitSource struct{}

func (gitSource) Tracked(dir string) ([]string, error) {
	return git.Files(dir, "--cached", "--recurse-submodules")
}

func (gitSource) Listing(dir string) []string { return ListFolder(dir) }

func (gitSource) Secrets(workspace.Env) []string { return nil }

func (gitSource) EmptySubmodules(dir string) []string {
	submodules, _ := git.Submodules(dir) // Tracked reports the same error
	return slices.DeleteFunc(submodules, func(path string) bool {
		files, _ := os.ReadDir(filepath.Join(dir, path))
		return len(files) > 0
	})
}

func (gitSource) Commit(dir, ref string) (string, error) {
	commit, err := git.Commit(dir, ref)
	if errors.Is(err, git.ErrUnknownCommit) {
		return "", fmt.Errorf("--against: git knows no commit %q; check its spelling, or fetch it "+
			"(a checkout in CI is shallow unless told otherwise)", ref)
	}
	if err != nil {
		return "", fmt.Errorf("--against needs a git repository: %w", err)
	}
	return commit, nil
}

// maxListed limits the listing of a huge folder that is not a repository, such as a home folder, which could take minutes.
const maxListed = 200_000

// ListFolder returns the files below dir that git does not ignore, without installed packages.
// Outside a repository it walks the folder.
func ListFolder(dir string) []string {
	files, err := git.Files(dir, "--cached", "--others", "--exclude-standard")
	if err == nil {
		return slices.DeleteFunc(files, inNodeModules)
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case len(files) > maxListed:
			return fs.SkipAll
		case err != nil: // a file that cannot be read is not listed
		case !d.IsDir():
			files = append(files, path)
		case d.Name() == ".git" || d.Name() == "node_modules" || store.IsRun(filepath.Join(dir, path)):
			return fs.SkipDir
		}
		return nil
	})
	return files
}

func inNodeModules(path string) bool { return strings.Contains("/"+path, "/node_modules/") }

// Tracked returns the project's files that git tracks, including those of submodules.
func (p *Project) Tracked() ([]string, error) { return p.source.Tracked(p.Config.Dir) }

// ListFiles returns the project's files that git does not ignore.
func (p *Project) ListFiles() []string { return p.source.Listing(p.Config.Dir) }
