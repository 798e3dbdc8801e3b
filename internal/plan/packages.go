package plan

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/run/trial"
	"github.com/keepcut/keepcut/internal/spec"
)

const nodeModules = "node_modules"

// pluginPackages returns the folders of packages that are installed for the plan's plugins.
func (p *Plan) pluginPackages() []trial.Packages {
	var all []trial.Packages
	for n, plug := range p.plugins {
		folder := p.pluginFolder(n)
		all = append(all, trial.Packages{Plugin: folder, Links: p.installedFor(plug.dir, folder, plug.rest)})
	}
	for _, arm := range p.Resolved {
		for i, dir := range arm.Plugins {
			folder := armPluginFolder(i, dir)
			packages := trial.Packages{Plugin: folder, Links: p.installedFor(dir, folder, arm.plugins[folder])}
			if len(p.Resolved) > 1 { // each may have its own version of one plugin
				packages.Arm = arm.Name
			}
			all = append(all, packages)
		}
	}
	return all
}

// installedFor finds the packages of the plugin in dir, which has some files and which a trial has in folder.
func (p *Plan) installedFor(dir, folder string, files spec.Tree) map[string]string {
	found := map[string]string{}
	look := func(from, at string) bool {
		installed, err := filepath.EvalSymlinks(filepath.Join(from, nodeModules))
		if info, statErr := os.Stat(installed); err != nil || statErr != nil || !info.IsDir() {
			return false
		}
		found[path.Join(at, nodeModules)] = installed
		return true
	}
	look(dir, folder)
	for name := range files {
		if path.Base(name) == "package.json" {
			look(filepath.Join(dir, path.Dir(name)), path.Join(folder, path.Dir(name)))
		}
	}
	// Node also looks in the folders above, where a monorepo keeps its packages.
	top := p.PatchDir()
	for above := filepath.Dir(dir); dir != top && sandbox.Within(above, top); above = filepath.Dir(above) {
		if look(above, path.Dir(folder)) || above == top {
			break
		}
	}
	return found
}

// packageFolders returns the folders that pluginPackages lists, each once.
func (p *Plan) packageFolders() []string {
	var folders []string
	for _, packages := range p.pluginPackages() {
		folders = slices.AppendSeq(folders, maps.Values(packages.Links))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// checkPackagesCarried refuses to send a plugin to other machines without its packages, since its hooks would fail open.
func (p *Plan) checkPackagesCarried(carried []string) error {
	for _, folder := range p.packageFolders() {
		if !slices.Contains(carried, folder) {
			return fmt.Errorf(
				"a plugin has packages installed in %s, which the workers would lack; name that folder with --carry",
				input.Display(folder),
			)
		}
	}
	return nil
}
