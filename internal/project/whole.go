package project

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Whole returns the project as the user's own CLI finds it: the files that git does not ignore,
// and the instructions and settings even if git ignores them. Only the private paths are left out.
func (p *Project) Whole(h *harness.Harness) workspace.Base {
	whole := workspace.Base{Dir: p.Config.Dir, Edited: spec.Tree{}}
	named := p.Instructions.Paths()
	for _, f := range p.Instructions.Files {
		named = append(named, f.Target)
	}
	named = p.Public(slices.DeleteFunc(named, func(path string) bool { return !filepath.IsLocal(path) }))
	for _, f := range h.ProjectFiles {
		named = append(named, f.Path)
	}
	for _, f := range h.SettingsFiles {
		named = append(named, f.Path)
	}
	// A path through a linked folder needs no entry, since the copy has the link.
	named = slices.DeleteFunc(named, func(path string) bool {
		folder := p.Config.Path(filepath.Dir(path))
		real, _ := filepath.EvalSymlinks(folder) // a folder that is missing has no files
		return real != folder
	})
	tracked, _ := p.Tracked() // adds the files of submodules, if there is a repository
	whole.Paths = slices.Concat(named, p.Public(append(p.ListFiles(), tracked...)))
	slices.Sort(whole.Paths)
	whole.Paths = slices.Compact(whole.Paths)
	// A link that leaves the project is not copied. The text that the CLI reads through the link replaces it.
	for _, f := range p.Instructions.Files {
		for _, path := range f.Reach[h.Name].Paths {
			link, _ := os.Readlink(p.Config.Path(path)) // most are not links
			leaves := link != "" && (filepath.IsAbs(link) || !filepath.IsLocal(filepath.Join(filepath.Dir(path), link)))
			if leaves && slices.Contains(whole.Paths, path) {
				whole.Edited[path] = spec.File{Data: f.Data}
			}
		}
	}
	return whole
}

// SetAside returns a function that reports whether the arms do not control an instruction file:
// either instructions.include leaves the file out, or cases install it as their subject.
func (p *Project) SetAside() func(path string) bool {
	aside := map[string]bool{}
	if len(p.Config.Include) > 0 {
		everything := instruction.Options{Listing: p.Public(p.ListFiles()), Split: instruction.ByFile, HarnessFolders: registry.OwnFolders()}
		for _, h := range p.InUse {
			everything.Loaders = append(everything.Loaders, instruction.Loader{Name: h.Name, Loading: h.Loading})
		}
		found, _ := instruction.Find(p.Config.Dir, everything) // a fault in a file that is left out does not matter
		for _, f := range found.Files {
			aside[f.Target] = true
			for _, name := range f.Names {
				aside[name] = true
			}
		}
	}
	for _, f := range p.Instructions.Files {
		isSubject := f.Subject != ""
		aside[f.Target] = isSubject
		for _, name := range f.Names {
			aside[name] = isSubject
		}
	}
	return func(path string) bool { return aside[path] }
}
