package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/instruction/prune"
)

// untestedReaders finds the harnesses that are not in use and that load a file which the patch changes. configured has
// a sentence for each such harness that keepcut.yaml names. others has a sentence for each file that the remaining harnesses load.
func (p *Project) untestedReaders(patch *prune.Patch) (configured, others []string) {
	candidates := registry.CLIs()
	for _, c := range p.Config.Custom {
		candidates = append(candidates, registry.Custom(c.Name, p.Config.Dir, c.Command, c.Stream))
	}
	listing := p.Public(p.ListFiles())
	readers := map[string][]string{}
	for _, h := range candidates {
		if slices.ContainsFunc(p.InUse, func(used *harness.Harness) bool { return used.Name == h.Name }) {
			continue
		}
		isConfigured := p.Config.HarnessesSet && slices.Contains(p.Config.Harnesses, h.Name)
		o := instruction.Options{
			Loaders:        []instruction.Loader{{Name: h.Name, Loading: h.Loading}},
			HarnessFolders: registry.OwnFolders(),
			Listing:        listing,
			Split:          instruction.ByFile,
		}
		if p.Shared != nil {
			o.Mounts = p.Shared.Mounts
		}
		if isConfigured {
			o.Plugins, o.Skills = p.subjects()
		}
		set, _ := instruction.Find(p.Config.Dir, o) // a file that cannot be read is not in the patch
		paths := changedAndLoaded(patch, set)
		if isConfigured && len(paths) > 0 {
			configured = append(configured, fmt.Sprintf("the harness %s loads %s and was not tested", h.Name, strings.Join(paths, ", ")))
			continue
		}
		for _, path := range paths {
			readers[path] = append(readers[path], h.Name)
		}
	}
	for _, change := range patch.Changes {
		if names := strings.Join(readers[change.Path], ", "); names != "" {
			others = append(others, fmt.Sprintf("%s is also read by %s, on which this cut was not tested", change.Path, names))
		}
	}
	return configured, others
}

// changedAndLoaded returns the paths of the files that the patch changes and that reach a model in set.
func changedAndLoaded(patch *prune.Patch, set *instruction.Set) []string {
	var paths []string
	for _, change := range patch.Changes {
		source := filepath.Join(patch.Dir, change.Path)
		if slices.ContainsFunc(set.Files, func(f *instruction.File) bool { return f.Source == source && f.Delivered() }) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}
