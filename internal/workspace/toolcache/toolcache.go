// Package toolcache lets Go, Cargo and Python, in a trial's new home folder, use what the user
// has already fetched and built. A trial reads those caches, and writes only to its own home.
package toolcache

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
)

// Caches describes the user's caches, and the projects of a repository that can use them.
// It is safe for concurrent use except for ShareGoModules, which must come before any such use.
type Caches struct {
	// self is the path of keepcut's executable, or "" if that is unknown.
	self       string
	goSettings map[string]string
	// goModules and crates are the repository's outermost folders with a go.mod and a Cargo.toml.
	goModules, crates []string
	sharedGoModules   bool
	// cargo is empty unless the repository has a crate.
	cargo cargoHome
	// rustupHome and pythonUserBase are "" if the user has none.
	rustupHome, pythonUserBase string
	// versions holds the variables with which the user chose a toolchain's version.
	versions  map[string]string
	hasPython bool
}

// Find looks for the caches of the user whose environment is host. It runs no program.
// The paths are those of the repository's files, if any trial starts from them.
func Find(host map[string]string, paths []string) *Caches {
	inHome := func(variable, name string) string { return cmp.Or(host[variable], filepath.Join(host["HOME"], name)) }
	c := &Caches{
		goSettings: goSettings(host),
		goModules:  outermost(paths, "go.mod"),
		crates:     outermost(paths, "Cargo.toml"),
		rustupHome: existing(inHome("RUSTUP_HOME", ".rustup")),
		versions:   pick(host, "RUSTUP_TOOLCHAIN", "PYENV_VERSION"),
		hasPython:  slices.ContainsFunc(paths, func(p string) bool { return path.Ext(p) == ".py" }),
	}
	c.self, _ = os.Executable() // without it, Go builds from cold
	if len(c.crates) > 0 {
		c.cargo = readCargoHome(inHome("CARGO_HOME", ".cargo"))
	}
	if base := inHome("PYTHONUSERBASE", ".local"); len(glob(base, pythonUserPackages)) > 0 {
		c.pythonUserBase = base
	}
	return c
}

// pythonUserPackages matches the folders into which "pip install --user" installs.
const pythonUserPackages = "lib/python*/site-packages"

// Readable returns the caches that a sandbox must let trials read.
func (c *Caches) Readable() []string {
	folders := []string{c.goSettings["GOCACHE"]}
	if len(c.goModules) > 0 {
		folders = append(folders, c.goSettings["GOMODCACHE"])
	}
	folders = append(folders, c.cargo.folders...)
	folders = append(folders, glob(c.pythonUserBase, pythonUserPackages)...)
	return slices.DeleteFunc(folders, func(dir string) bool { return existing(dir) == "" })
}

// SharedMemory returns the folder that Python's multiprocessing must write its locks to,
// or "" if the repository has no Python or the system has no such folder.
func (c *Caches) SharedMemory() string {
	if !c.hasPython {
		return ""
	}
	return existing("/dev/shm")
}

// The build caches of one trial, relative to its home. A warm-up, which compiles the repository's tests once
// before any trial, leaves its caches under the same two names.
const (
	GoBuild    = ".cache/go-build"
	CargoBuild = ".cache/cargo-build"
)

// Env returns the variables for any command whose home folder is home.
// The folder warm holds the build caches that a warm-up left, if there was one.
func (c *Caches) Env(home, warm string) map[string]string {
	env := pick(c.versions, "RUSTUP_TOOLCHAIN", "PYENV_VERSION")
	if c.rustupHome != "" {
		env["RUSTUP_HOME"] = c.rustupHome
	}
	if c.pythonUserBase != "" {
		env["PYTHONUSERBASE"] = c.pythonUserBase
	}
	own := filepath.Join(home, GoBuild)
	usersOwn := existing(c.goSettings["GOCACHE"])
	if c.self != "" && (usersOwn != "" || len(c.goModules) > 0) {
		env["GOCACHE"] = own
		env["GOCACHEPROG"] = goCommandLine(c.self, GoCacheArg, own, filepath.Join(warm, GoBuild), usersOwn)
	}
	return env
}

// RepoEnv returns what is added to Env in a workspace that has the repository's files.
func (c *Caches) RepoEnv(home string) map[string]string {
	env := map[string]string{}
	if len(c.goModules) > 0 {
		env = pick(c.goSettings, goBuildSettings...)
	}
	if c.sharedGoModules {
		env["GOMODCACHE"] = c.goSettings["GOMODCACHE"]
	}
	if len(c.crates) > 0 {
		env["CARGO_HOME"] = filepath.Join(home, ".cargo")
		// Cargo still puts the finished programs in the workspace's target folder.
		env["CARGO_BUILD_BUILD_DIR"] = filepath.Join(home, CargoBuild)
	}
	return env
}

// PrepareHome creates, in a new home folder, the CARGO_HOME that RepoEnv names.
func (c *Caches) PrepareHome(home string) error { return c.cargo.write(filepath.Join(home, ".cargo")) }

// WarmUp returns a script that compiles the repository's tests and runs none, or "" if nothing needs compiling.
func (c *Caches) WarmUp() string {
	return inEach(c.goModules, "go test -count=1 -exec true ./...") + inEach(c.crates, "cargo test --no-run")
}

// outermost returns the folders that hold a file of this name and lie in no other such folder.
func outermost(paths []string, name string) []string {
	var folders []string
	for _, p := range paths {
		if path.Base(p) == name && !strings.Contains("/"+p, "/testdata/") {
			folders = append(folders, path.Dir(p))
		}
	}
	return slices.DeleteFunc(slices.Clone(folders), func(dir string) bool {
		return slices.ContainsFunc(folders, func(outer string) bool {
			return outer == "." && dir != "." || strings.HasPrefix(dir, outer+"/")
		})
	})
}

// pick returns the named variables that are set.
func pick(env map[string]string, names ...string) map[string]string {
	picked := map[string]string{}
	for _, name := range names {
		if env[name] != "" {
			picked[name] = env[name]
		}
	}
	return picked
}

// existing returns dir if it is the absolute path of a folder, or else "".
func existing(dir string) string {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}

// glob returns the paths below dir that match a pattern. The name of dir is not part of the pattern.
func glob(dir, pattern string) []string {
	if existing(dir) == "" {
		return nil
	}
	matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}

// inEach returns a script that runs a command in each folder, whether or not it fails in another.
func inEach(folders []string, command string) string {
	var script strings.Builder
	for _, dir := range folders {
		script.WriteString("(cd " + shell.Quote("./"+dir) + " && " + command + ")\n")
	}
	return script.String()
}
