package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/project"
)

// openCommands returns the files that the configuration's commands name, and makes the code that they may load readable in tools.
// private lists the user's own folders.
func (l *Lab) openCommands(tools *sandbox.Toolchains, private []string, around project.Surroundings) ([]string, error) {
	p := l.project
	top := around.Top
	relative, absolute := l.needs.NamedFiles(append(slices.Clone(l.needs.Started), l.needs.AbsolutePaths))
	words := slices.Concat(relative, absolute)
	for _, word := range words {
		tools.AddProgram(word)
	}
	started := sandbox.Normal(words...)
	unusedRelative, unusedAbsolute := l.needs.NamedFiles(l.needs.Unused)
	named := slices.DeleteFunc(slices.Concat(started, unusedRelative, unusedAbsolute), func(path string) bool {
		secret := sandbox.IsCredential(path) && sandbox.WithinAny(path, private)
		if secret && slices.Contains(started, path) && !sandbox.WithinAny(path, sandbox.Normal(p.Config.Readable...)) {
			const format = "a command names %s, which may hold secrets and is hidden from trials; " +
				"pass its values with pass_env, or list it under readable"
			l.Warnings = append(l.Warnings, fmt.Sprintf(format, input.Display(path)))
		}
		return secret
	})
	opened := map[string]bool{}
	for _, program := range started {
		if !sandbox.WithinAny(program, private) || !isCode(program) {
			continue
		}
		if !sandbox.Within(program, top) && isInstalled(program) {
			continue
		}
		if around.Unpacked != "" && sandbox.Within(program, around.Unpacked) { // a worker's trials may read only what --carry names
			continue
		}
		source := sourceFolder(program, top, private)
		if source == "" {
			continue
		}
		if !opened[source] {
			opened[source] = true
			if err := openSource(tools, source); err != nil {
				return nil, err
			}
		}
		openBuilt(tools, program, source)
	}
	return named, nil
}

// isInstalled reports whether a program belongs to an installation. An installation may lie in a repository, as pyenv's does.
func isInstalled(program string) bool {
	return filepath.Base(filepath.Dir(program)) == "bin" && !isScript(program) || strings.Contains(program, "/node_modules/")
}

func isScript(path string) bool {
	extensions := []string{".sh", ".bash", ".nu", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".jar", ".dll"}
	return slices.Contains(extensions, filepath.Ext(path))
}

// isCode reports whether a file is a program, and not data for one.
func isCode(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.Mode()&0o100 != 0 || isScript(path))
}

// sourceFolder returns the folder that holds a program's modules: its repository, or else its own folder.
// It returns "" if that is a private folder other than the project's, such as the home.
func sourceFolder(program, top string, private []string) string {
	holdsOther := func(dir string) bool {
		others := slices.Clone(private)
		if i := slices.Index(others, top); i >= 0 {
			others = slices.Delete(others, i, i+1) // a second entry means that the project is the home too
		}
		return slices.ContainsFunc(others, func(other string) bool {
			return other == dir || dir != top && sandbox.Within(other, dir)
		})
	}
	candidates := append(git.Enclosing(filepath.Dir(program)), filepath.Dir(program))
	if sandbox.Within(program, top) {
		candidates = slices.Insert(candidates, 0, top)
	}
	for _, dir := range candidates {
		if sandbox.WithinAny(dir, private) && !holdsOther(dir) {
			return dir
		}
	}
	return ""
}

// openSource makes a folder readable, but for its history, its credentials and what git ignores.
func openSource(tools *sandbox.Toolchains, dir string) error {
	closed := []string{".git"}
	if len(git.Enclosing(dir)) > 0 {
		ignored, err := git.Files(dir, "--others", "--ignored", "--exclude-standard", "--directory")
		if err != nil {
			return fmt.Errorf("git cannot list the ignored files of %s, so they cannot be hidden from the agent; "+
				"make git status work there, and run again. git says: %w", dir, err)
		}
		// For a folder that has only ignored files, git may list the files too. Only the folder is kept, so that openBuilt can open it.
		closed = append(closed, sandbox.Outermost(ignored)...)
	}
	for _, name := range project.ListFolder(dir) {
		path := filepath.Join(dir, name)
		// A repository inside this one is listed as a single entry, and has ignored files of its own.
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			if err := openSource(tools, path); err != nil {
				return err
			}
		}
		for ; name != "."; name = filepath.Dir(name) {
			if sandbox.IsCredential(name) && (filepath.Join(dir, name) == path || strings.HasPrefix(filepath.Base(name), ".")) {
				closed = append(closed, name)
			}
		}
	}
	tools.Readable = append(tools.Readable, dir)
	for _, name := range closed {
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink == 0 { // a link is judged by where it leads
			tools.Hidden = append(tools.Hidden, path)
		}
	}
	return nil
}

// openBuilt opens the folders that git usually ignores and a program still needs: the packages installed
// between the program's folder and source, and the program's own folder if that is the output of a build.
func openBuilt(tools *sandbox.Toolchains, program, source string) {
	for dir := filepath.Dir(program); sandbox.Within(dir, source); dir = filepath.Dir(dir) {
		tools.AddLibraries(filepath.Join(dir, "node_modules"))
		for _, env := range []string{dir, filepath.Join(dir, ".venv"), filepath.Join(dir, "venv")} {
			if sandbox.IsVirtualEnv(env) {
				tools.AddLibraries(env)
			}
		}
		if dir != source && slices.Contains([]string{"dist", "build", "out", "lib"}, filepath.Base(dir)) {
			tools.AddLibraries(dir)
		}
	}
}
