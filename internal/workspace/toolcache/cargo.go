package toolcache

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"
)

// A cargoHome is the part of the user's CARGO_HOME that a trial gets. Cargo locks that folder and adds to it, so each trial has
// a folder of its own, with a link to everything that the user has fetched.
type cargoHome struct {
	dir string
	// folders lists the folders that the links lead into. They hold neither credentials nor settings.
	folders []string
	// fetched lists the paths to link to.
	fetched []string
	// config is the trial's config.toml.
	config []byte
}

// cargoFetched matches each crate, each entry of a registry's index, and each git dependency.
var cargoFetched = []string{
	"registry/cache/*/*",
	"registry/src/*/*",
	"registry/index/*/config.json",
	"registry/index/*/.cache/[12]/*",
	"registry/index/*/.cache/*/*/*",
	"git/db/*",
	"git/checkouts/*/*",
}

func readCargoHome(dir string) cargoHome {
	home := cargoHome{
		dir:     dir,
		folders: []string{filepath.Join(dir, "registry"), filepath.Join(dir, "git")},
		config:  cargoSources(filepath.Join(dir, "config.toml")),
	}
	for _, pattern := range cargoFetched {
		home.fetched = append(home.fetched, glob(dir, pattern)...)
	}
	return home
}

// cargoSources returns the settings of a config.toml that say where crates come from, since Cargo
// files a crate under the address of its mirror. Tokens, and addresses with a login, are left out.
func cargoSources(file string) []byte {
	type source struct {
		ReplaceWith string `toml:"replace-with,omitempty"`
		Registry    string `toml:"registry,omitempty"`
		Index       string `toml:"index,omitempty"`
	}
	var config struct {
		Source     map[string]source `toml:"source,omitempty"`
		Registries map[string]source `toml:"registries,omitempty"`
	}
	if _, err := toml.DecodeFile(file, &config); err != nil {
		return nil
	}
	unusable := func(_ string, s source) bool {
		address, err := url.Parse(s.Registry + s.Index)
		return s == source{} || err != nil || address.User != nil
	}
	maps.DeleteFunc(config.Source, unusable)
	maps.DeleteFunc(config.Registries, unusable)
	// Drop a source whose replace-with names an entry that is no longer there.
	maps.DeleteFunc(config.Source, func(_ string, s source) bool {
		_, isSource := config.Source[s.ReplaceWith]
		_, isRegistry := config.Registries[s.ReplaceWith]
		return s.ReplaceWith != "" && !isSource && !isRegistry
	})
	data, _ := toml.Marshal(config) // it holds only text
	return data
}

// write makes a trial's CARGO_HOME.
func (h cargoHome) write(dir string) error {
	made := map[string]bool{}
	for _, target := range h.fetched {
		rel, err := filepath.Rel(h.dir, target)
		if err != nil {
			return err
		}
		link := filepath.Join(dir, rel)
		if parent := filepath.Dir(link); !made[parent] {
			made[parent] = true
			if err := os.MkdirAll(parent, 0o700); err != nil {
				return err
			}
		}
		if err := os.Symlink(target, link); err != nil {
			return err
		}
	}
	if len(h.config) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "config.toml"), h.config, 0o600)
}
