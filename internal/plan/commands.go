package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

// commands returns the configuration's own commands: those that the plan's trials start, and the other custom harnesses.
func (p *Plan) commands() (used, unused [][]string) {
	for _, c := range p.Config.Custom {
		isAgent := slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Name == c.Name })
		isJudge := slices.ContainsFunc(p.judges(), func(j spec.Judge) bool { return j.Via == c.Name })
		if isAgent || isJudge || p.Config.Judge.Via == c.Name {
			used = append(used, c.Command)
		} else {
			unused = append(unused, c.Command)
		}
	}
	if g := p.Config.Shell.Guard; g != nil {
		used = append(used, g.Checker)
	}
	for _, arm := range p.Resolved {
		for _, server := range p.agent(arm).MCP {
			used = append(used, append([]string{server.Command}, server.Args...))
		}
	}
	return used, unused
}

// namedFiles returns the files that commands name: by a path from the project, and by an absolute one.
func (p *Plan) namedFiles(commands [][]string) (own, others []string) {
	for _, command := range commands {
		for i, word := range process.Resolve(p.Config.Dir, command) {
			switch info, err := os.Stat(word); {
			case err != nil || info.IsDir():
			case word != command[i]:
				own = append(own, word)
			case filepath.IsAbs(word) && filepath.Ext(word) != ".md":
				others = append(others, word)
			}
		}
	}
	return own, others
}

// programs returns the files that the configuration's commands name: by a path from the project, and by an absolute one.
func (p *Plan) programs() (own, others []string) {
	return p.namedFiles(slices.Concat(p.commands()))
}

// absoluteWords returns the absolute paths in the arms' arguments and in the repository's hooks.
// Their relative paths lead into the workspace.
func (p *Plan) absoluteWords() []string {
	var words []string
	for _, arm := range p.Resolved {
		words = append(words, arm.Args...)
	}
	if p.HooksOn() {
		for _, hook := range p.Automation.Hooks {
			words = append(words, strings.FieldsFunc(hook, func(r rune) bool { return strings.ContainsRune(" \t\n\"';", r) })...)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return !filepath.IsAbs(word) })
}

// openCommands returns the files that the configuration's commands name, and adds to tools the code that they may load.
// top is the top folder of the project's repository.
func (p *Plan) openCommands(tools *sandbox.Toolchains, private []string, top string) ([]string, error) {
	used, unused := p.commands()
	words := slices.Concat(p.namedFiles(append(used, p.absoluteWords())))
	for _, word := range words {
		tools.AddProgram(word)
	}
	started := sandbox.Normal(words...)
	named := slices.DeleteFunc(slices.Concat(started, slices.Concat(p.namedFiles(unused))), func(path string) bool {
		secret := sandbox.IsCredential(path) && sandbox.WithinAny(path, private)
		if secret && slices.Contains(started, path) && !sandbox.WithinAny(path, sandbox.Normal(p.Config.Readable...)) {
			p.Warnf("a command names %s, which may hold secrets and is hidden from trials; pass its values with pass_env, or list it under readable",
				input.Display(path))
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
		if p.parcel != nil && sandbox.Within(program, p.parcel.root) { // it comes with what --carry names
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

// isInstalled reports whether a program is part of an installation, which may lie in a repository, as pyenv's do.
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
	candidates := append(enclosingRepositories(filepath.Dir(program)), filepath.Dir(program))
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
	if len(enclosingRepositories(dir)) > 0 {
		ignored, err := gitFiles(dir, "--others", "--ignored", "--exclude-standard", "--directory")
		if err != nil {
			return fmt.Errorf("git cannot list the ignored files of %s, so they cannot be hidden from the agent; "+
				"make git status work there, and run again. git says: %w", dir, err)
		}
		// Of a folder with nothing but ignored files, git may list those too. Without them, the folder can be opened again.
		closed = append(closed, sandbox.Outermost(ignored)...)
	}
	for _, name := range listing(dir) {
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

// openBuilt adds what git usually ignores and a program still needs: the packages that are installed
// in the folders from its own up to source, and its own folder if that is the output of a build.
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
