package project

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Base returns the files that a case with "workspace: repo" starts from. They are the tracked files, without the
// instructions (each arm brings its own), without other tools' copies of the instructions, and without anything private.
func (p *Project) Base() (base workspace.Base, warnings []string, err error) {
	tracked, err := p.Tracked()
	if err != nil {
		return base, nil, fmt.Errorf("workspace: repo needs a git repository (%w); run git init and git add, or use workspace: empty", err)
	}
	// A link to a folder of instructions is left out too, since each arm has real files there.
	isInstruction := withFolders(p.Instructions.Paths())
	base = workspace.Base{Dir: p.Config.Dir, Edited: spec.Tree{}, Prepare: p.Config.Prepare}
	// A settings file that declares a switched-off hook or server is replaced by a copy without that declaration.
	for path, edited := range p.Automation.without {
		if edited != nil && slices.Contains(tracked, path) {
			base.Edited[path] = spec.File{Data: edited}
		}
	}
	visible := p.outside(tracked, slices.Concat(p.Private, p.omittedFromBase()))
	base.Paths = slices.DeleteFunc(visible, func(path string) bool { return isInstruction[path] || isForeignRule(path) })
	for _, path := range p.source.EmptySubmodules(p.Config.Dir) {
		const format = "the submodule %s is not checked out, so trials lack it too; run git submodule update --init --recursive"
		warnings = append(warnings, fmt.Sprintf(format, path))
	}
	return base, warnings, nil
}

// withFolders returns the set of some relative paths and of the folders above them.
func withFolders(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		for ; path != "."; path = filepath.Dir(path) {
			set[path] = true
		}
	}
	return set
}

// omittedFromBase returns the paths that a workspace lacks although they are not Private:
// the skills' own cases, and the files that declare a hook or a server that is switched off.
func (p *Project) omittedFromBase() []string {
	var paths []string
	for _, f := range p.Instructions.Files {
		if f.Kind != instruction.Skill {
			continue
		}
		for _, name := range f.Names {
			paths = append(paths, p.Config.Path(filepath.Join(filepath.Dir(name), "evals")))
		}
	}
	for path := range p.Automation.without {
		paths = append(paths, p.Config.Path(path))
	}
	return paths
}

// Public removes the private paths from paths, which are relative to the project.
func (p *Project) Public(paths []string) []string { return p.outside(paths, p.Private) }

// outside removes from paths, which are relative to the project, those that lie in any of the excluded files and folders.
func (p *Project) outside(paths, excluded []string) []string {
	isExcluded := map[string]bool{}
	for _, path := range excluded {
		real, err := filepath.EvalSymlinks(path)
		if err != nil || path == "" {
			continue
		}
		real, _ = filepath.Abs(real) // without a working directory, Rel fails too
		if relative, err := filepath.Rel(p.Config.Dir, real); err == nil {
			isExcluded[relative] = true
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		for ; path != "."; path = filepath.Dir(path) {
			if isExcluded[path] {
				return true
			}
		}
		return false
	})
}
