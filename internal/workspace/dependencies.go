package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// installedBeside maps a project's manifest to the files that its package manager puts beside it, which git often ignores.
var installedBeside = map[string][]string{
	"package.json": {"node_modules"},
	"Cargo.toml":   {"Cargo.lock"},
}

// virtualenvNames are the usual names of a Python project's environment.
var virtualenvNames = []string{".venv", "venv"}

// Dependencies returns what the user has installed in the repository and git does not track, relative to b.Dir.
// A commit gets none, since they may hold a build of later code.
func (b Base) Dependencies() []string {
	if b.Commit != nil {
		return nil
	}
	candidates := slices.Clone(virtualenvNames)
	for _, p := range b.Paths {
		names := installedBeside[path.Base(p)]
		if slices.Contains([]string{"pyproject.toml", "setup.py", "requirements.txt"}, path.Base(p)) {
			names = virtualenvNames
		}
		for _, name := range names {
			candidates = append(candidates, path.Join(path.Dir(p), name))
		}
	}
	slices.Sort(candidates)
	// Drop the candidates that are not installed, and those that git tracks.
	return slices.DeleteFunc(slices.Compact(candidates), func(rel string) bool {
		marker := rel
		if isVirtualenv(rel) {
			marker = path.Join(rel, "pyvenv.cfg")
		}
		if _, err := os.Stat(filepath.Join(b.Dir, marker)); err != nil {
			return true
		}
		return slices.ContainsFunc(b.Paths, func(p string) bool { return sandbox.Within(p, rel) })
	})
}

func isVirtualenv(rel string) bool { return slices.Contains(virtualenvNames, path.Base(rel)) }

// Interpreters returns the paths that the repository's virtual environments need in the Python installations that they were made
// from.
func (b Base) Interpreters() []string {
	var paths []string
	for _, rel := range b.Dependencies() {
		config, _ := os.ReadFile(filepath.Join(b.Dir, rel, "pyvenv.cfg")) // other dependencies have none
		for line := range strings.Lines(string(config)) {
			bin, isHome := strings.CutPrefix(strings.TrimSpace(line), "home = ")
			if !isHome {
				continue
			}
			for _, python := range []string{filepath.Join(bin, "python3"), filepath.Join(b.Dir, rel, "bin", "python")} {
				if python, err := filepath.EvalSymlinks(python); err == nil {
					prefix := filepath.Dir(filepath.Dir(python))
					paths = append(paths, python, filepath.Join(prefix, "lib"), filepath.Join(prefix, "include"))
				}
			}
		}
	}
	return paths
}

// addDependencies copies the user's installed dependencies into the workspace, unless prepare has made its own.
func (s *Slot) addDependencies(b Base) error {
	root, err := s.Open()
	if err != nil {
		return err
	}
	defer root.Close()
	for _, rel := range b.Dependencies() {
		if _, err := root.Lstat(rel); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := copyDependency(b.Dir, s.Work, rel); err != nil {
			return err
		}
	}
	return nil
}

// copyDependency copies rel from a repository to a workspace. Links into the repository are redirected to the workspace.
func copyDependency(repository, work, rel string) error {
	top, err := filepath.EvalSymlinks(filepath.Join(repository, rel))
	if err != nil {
		return err
	}
	return filepath.WalkDir(top, func(from string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(work, rel, from[len(top):])
		// What a bundler has cached can hold the values of the user's .env.
		if d.IsDir() && filepath.Dir(from) == top && slices.Contains([]string{".cache", ".vite"}, d.Name()) {
			return fs.SkipDir
		}
		if d.IsDir() {
			return os.MkdirAll(to, 0o755)
		}
		if d.Type()&fs.ModeSymlink == 0 {
			return cloneEntry(from, to)
		}
		link, err := os.Readlink(from)
		if rest, inside := strings.CutPrefix(link, repository+"/"); inside {
			link, err = filepath.Rel(filepath.Dir(to), filepath.Join(work, rest))
		}
		if err != nil {
			return err
		}
		return os.Symlink(link, to)
	})
}

// locationFiles matches the files in which a virtual environment or node_modules records where it was installed.
var locationFiles = []string{
	"pyvenv.cfg",
	"bin/*",
	"lib/*/site-packages/*.pth",
	"lib/*/site-packages/*.egg-link",
	"lib/*/site-packages/_*editable*.py",
	"lib/*/site-packages/*.dist-info/direct_url.json",
	".bin/*",
}

// relocate makes the dependencies in root refer to root, and not to the folders where they were installed.
// Otherwise an editable install would import the original code, and tests would not see the agent's changes.
func relocate(root *os.Root, dependencies []string, origins ...string) error {
	for _, rel := range dependencies {
		folder, err := fs.Sub(root.FS(), rel)
		if err != nil {
			return err
		}
		for _, pattern := range locationFiles {
			names, _ := fs.Glob(folder, pattern) // the patterns are constants
			for _, name := range names {
				if err := relocateFile(root, path.Join(rel, name), origins); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func relocateFile(root *os.Root, name string, origins []string) error {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > MaxChangeBytes {
		return err
	}
	data, err := root.ReadFile(name)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return err
	}
	// The path must end where the origin does: /src/app is no part of /src/application.
	var pairs []string
	for _, origin := range origins {
		for _, end := range []string{"/", "\n", `"`, "'"} {
			pairs = append(pairs, origin+end, root.Name()+end)
		}
	}
	moved := strings.TrimSuffix(strings.NewReplacer(pairs...).Replace(string(data)+"\n"), "\n")
	if moved == string(data) {
		return nil
	}
	if err := root.Remove(name); err != nil { // it may be read-only
		return err
	}
	return root.WriteFile(name, []byte(moved), info.Mode().Perm())
}
