package sandbox

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Toolchains collects the paths in private folders, such as the home folder, that installed programs need to read. It relies on
// the usual layouts of installations, and starts no program.
type Toolchains struct {
	// Readable lists the paths that the programs need. Hidden lists the credentials inside those paths.
	Readable, Hidden []string

	private []string
	env     map[string]string
	// visited keeps a path from being examined twice in the same role.
	visited map[visit]bool
}

// A visit is a path in one role, such as "program" or "installation".
type visit struct{ role, path string }

// NewToolchains returns an empty collection. The private folders must be given with their links resolved; none of them is ever
// made readable as a whole. env is the user's environment.
func NewToolchains(private []string, env map[string]string) *Toolchains {
	return &Toolchains{private: private, env: env, visited: map[visit]bool{}}
}

// programFolders are the names of folders that hold only programs.
var programFolders = []string{"bin", "sbin", ".bin", "shims", "libexec", "condabin"}

// libraryFolders are what programs load from beside their own folder.
var libraryFolders = []string{"lib", "lib32", "lib64", "libexec", "include"}

// installationParts are the further parts of an installation that has a folder to itself.
// Its settings and credentials are not among them.
var installationParts = []string{
	"bin", "share", "node_modules",
	"shims", "versions", "version", "plugins", "pyenv.d", "rbenv.d", "nodenv.d", // pyenv and its kin
	"installs",                        // asdf, mise
	"tools", "layout.v3", "layout.v4", // Volta
	"global", ".tools", // pnpm
	"Cellar", "opt", "Library", // Homebrew
	"host", "sdk", "shared", "packs", // .NET
	"gems", "specifications", "extensions", // RubyGems
	"packages", "platform", // Flutter, Google Cloud
}

// installationMarks are files that show a folder to be one installation and nothing else:
// a virtual environment, a conda environment, a JDK or a Go release.
var installationMarks = []string{"pyvenv.cfg", "conda-meta", "lib/jvm.cfg", "pkg/tool"}

// IsVirtualEnv reports whether a folder is one of Python's virtual environments.
func IsVirtualEnv(dir string) bool { return exists(filepath.Join(dir, "pyvenv.cfg")) }

// AddPath adds the programs in the folders of a PATH variable.
func (t *Toolchains) AddPath(list string) {
	for _, dir := range filepath.SplitList(list) {
		if filepath.IsAbs(dir) { // a relative folder is inside the workspace
			t.addProgramFolder(resolve(filepath.Clean(dir)))
		}
	}
}

func (t *Toolchains) addProgramFolder(dir string) {
	if !t.firstVisit("folder", dir) {
		return
	}
	private := WithinAny(dir, t.private)
	if slices.Contains(programFolders, filepath.Base(dir)) {
		t.expose(dir)
		t.addInstallation(filepath.Dir(dir))
	} else {
		t.addInstallation(dir)
	}
	entries, _ := os.ReadDir(dir) // PATH often names folders that do not exist
	for _, entry := range entries {
		// A link in a public folder may lead into a private one.
		if private || entry.Type()&os.ModeSymlink != 0 {
			t.AddProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

// AddProgram adds an executable file, the installation that it is part of, and the programs that it execs.
func (t *Toolchains) AddProgram(path string) {
	if filepath.Base(path) == "rustup" {
		rustup := cmp.Or(t.env["RUSTUP_HOME"], filepath.Join(t.env["HOME"], ".rustup"))
		t.expose(filepath.Join(rustup, "toolchains"))
		t.expose(filepath.Join(rustup, "settings.toml"))
	}
	// An interpreter in a virtual environment is a link that leads out of it.
	if prefix := filepath.Dir(filepath.Dir(path)); strings.HasPrefix(filepath.Base(path), "python") && IsVirtualEnv(prefix) {
		t.AddLibraries(prefix)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !WithinAny(path, t.private) || IsCredential(path) || !t.firstVisit("program", path) {
		return
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	dir := filepath.Dir(path)
	// A program in a folder that is already readable needs no rule of its own.
	if !t.visited[visit{"exposed", dir}] {
		t.expose(path)
	}
	if project, _, found := strings.Cut(path, "/node_modules/"); found {
		t.AddLibraries(filepath.Join(project, "node_modules"))
	} else if slices.Contains(programFolders, filepath.Base(dir)) {
		t.addInstallation(filepath.Dir(dir))
	}
	for _, next := range execTargets(path) {
		t.AddProgram(next)
	}
}

// AddLibraries adds a folder of installed or built code, such as node_modules or a virtual environment.
func (t *Toolchains) AddLibraries(dir string) {
	dir = resolve(dir)
	if !t.firstVisit("libraries", dir) || t.isShared(dir) {
		return
	}
	t.expose(dir)
	t.Hidden = append(t.Hidden, Credentials(filepath.Join(dir, "etc"))...)
	if cache := filepath.Join(dir, ".cache"); exists(cache) { // bundlers copy the values of .env there
		t.Hidden = append(t.Hidden, cache)
	}
	t.AddProgram(filepath.Join(dir, "bin", "python"))
}

// addInstallation adds what the programs in prefix/bin may load.
func (t *Toolchains) addInstallation(prefix string) {
	if !WithinAny(prefix, t.private) || t.holdsPrivate(prefix) || !t.firstVisit("installation", prefix) {
		return
	}
	if !t.isShared(prefix) && isInstallation(prefix) {
		t.AddLibraries(prefix)
		return
	}
	parts := libraryFolders
	if filepath.Base(prefix) != ".local" { // its share folder has every application's data and logins
		parts = slices.Concat(parts, installationParts)
	}
	for _, part := range parts {
		t.expose(filepath.Join(prefix, part))
	}
}

// isInstallation reports whether dir holds one installation and nothing else.
func isInstallation(dir string) bool {
	// Version managers keep each release in a folder such as candidates/java/21.0.2.
	manager := filepath.Base(filepath.Dir(filepath.Dir(dir)))
	if filepath.Base(dir) == "node_modules" || slices.Contains([]string{"versions", "installs", "candidates"}, manager) {
		return true
	}
	return slices.ContainsFunc(installationMarks, func(mark string) bool { return exists(filepath.Join(dir, mark)) })
}

// isShared reports whether a folder holds more than an installation, whatever marks it has.
func (t *Toolchains) isShared(dir string) bool {
	return t.holdsPrivate(dir) || filepath.Base(dir) == ".local" || exists(filepath.Join(dir, ".git"))
}

func (t *Toolchains) holdsPrivate(dir string) bool {
	return slices.ContainsFunc(t.private, func(private string) bool { return Within(private, dir) })
}

// expose makes a file or a folder readable, except for the credentials directly in it.
func (t *Toolchains) expose(path string) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !WithinAny(path, t.private) || t.holdsPrivate(path) || !t.firstVisit("exposed", path) {
		return
	}
	t.Readable = append(t.Readable, path)
	t.Hidden = append(t.Hidden, Credentials(path)...)
}

// firstVisit records a visit, and reports whether it is new.
func (t *Toolchains) firstVisit(role, path string) bool {
	key := visit{role, path}
	first := !t.visited[key]
	t.visited[key] = true
	return first
}

// execTarget matches the interpreter on a script's #! line, and a program that the script execs, as a shim does.
var execTarget = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:\A#!|^[ \t']*exec'? )[ \t]*(?:"(/[^"\n]+)"|'(/[^'\n]+)'|(/\S+))`)
})

// execTargets returns the absolute paths of the programs that the first lines of a script exec.
func execTargets(script string) []string {
	file, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 2048)) // what cannot be read cannot be run either
	if !strings.HasPrefix(string(head), "#!") {
		return nil
	}
	var programs []string
	for _, match := range execTarget().FindAllStringSubmatch(string(head), -1) {
		programs = append(programs, cmp.Or(match[1:]...))
	}
	return programs
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
