package trial

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Packages are the folders of packages, such as node_modules, that are installed for a plugin.
type Packages struct {
	// Plugin is a key of Spec.Plugins. Arm limits the packages to one arm; "" means every arm.
	Plugin, Arm string
	// Links maps a path in a trial's folder of plugins to the installed folder that it links to.
	Links map[string]string
}

func (a *attempt) pluginsDir() string { return filepath.Join(a.slot.Setup, "plugins") }

// installPlugins writes a launch's plugins to the slot, with their packages, and sets l.PluginDirs.
func (a *attempt) installPlugins(l *harness.Launch) error {
	for _, name := range slices.Sorted(maps.Keys(l.Plugins)) {
		dir := filepath.Join(a.pluginsDir(), name)
		if err := workspace.WriteTree(dir, l.Plugins[name]); err != nil {
			return err
		}
		// A CLI that loads no plugins still needs the files, to run the plugin's MCP servers.
		if a.harness.Loading.Plugins {
			l.PluginDirs = append(l.PluginDirs, dir)
		}
	}
	return a.linkPackages()
}

// linkPackages gives the trial's plugins their installed packages, which the trial can read and not change.
func (a *attempt) linkPackages() error {
	for _, packages := range a.Packages {
		forOtherArm := packages.Arm != "" && packages.Arm != a.spec.Arm
		if a.spec.Plugins[packages.Plugin] == nil || forOtherArm {
			continue
		}
		for at, installed := range packages.Links {
			err := os.Symlink(installed, filepath.Join(a.pluginsDir(), at))
			// Two errors are expected: the folder is missing if the arm lacks the skill, and the link exists after the first stage.
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}
