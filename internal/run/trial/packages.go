package trial

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Packages are the folders of packages, such as node_modules, that are installed for a plugin.
type Packages struct {
	// Plugin is a key of a Spec's Plugins. Arm is the only arm that has this plugin there, or "" for any.
	Plugin, Arm string
	// Links holds each folder, by its path in a trial's folder of plugins.
	Links map[string]string
}

// linkPackages gives the trial's plugins their installed packages, which the trial can read and not change.
func (a *attempt) linkPackages() error {
	for _, packages := range a.Packages {
		if a.spec.Plugins[packages.Plugin] == nil || packages.Arm != "" && packages.Arm != a.spec.Arm {
			continue
		}
		for at, installed := range packages.Links {
			err := os.Symlink(installed, filepath.Join(a.slot.Setup, "plugins", at))
			// A skill that the arm lacks has no folder, and an earlier stage has made the link.
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}
