package needs

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// Packages says where the Node packages of one plugin are installed.
type Packages struct {
	// Plugin is the plugin's folder in a trial.
	Plugin string
	// Arm is set if only that arm has this version of the plugin.
	Arm string
	// Links maps each node_modules folder of the trial to the installed folder on this machine.
	Links map[string]string
}

// PackageFolders returns the installed folders of all the Packages, sorted and without repeats.
func (l List) PackageFolders() []string {
	var folders []string
	for _, packages := range l.Packages {
		folders = slices.AppendSeq(folders, maps.Values(packages.Links))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

const nodeModules = "node_modules"

// pluginPackages returns the folders of packages that are installed for the plan's plugins.
func pluginPackages(p *plan.Plan) []Packages {
	var all []Packages
	for n, plug := range p.Project.Plugins {
		folder := p.Project.PluginFolder(n)
		all = append(all, Packages{Plugin: folder, Links: installedFor(p.Project, plug.Dir, folder, plug.Rest)})
	}
	for _, arm := range p.Resolved {
		for i, dir := range arm.Plugins {
			folder := plan.ArmPluginFolder(i, dir)
			packages := Packages{Plugin: folder, Links: installedFor(p.Project, dir, folder, arm.PluginFiles[folder])}
			if len(p.Resolved) > 1 { // each arm may have its own version of a plugin
				packages.Arm = arm.Name
			}
			all = append(all, packages)
		}
	}
	return all
}

// installedFor returns the Links for the plugin in dir. files are the plugin's files, and folder is its place in a trial.
func installedFor(p *project.Project, dir, folder string, files spec.Tree) map[string]string {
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
