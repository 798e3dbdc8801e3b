package fidelity

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
)

// programSettings returns the keys and folders, other than hooks and servers, that make any CLI run or fetch a program.
// All CLIs count, since a user's own command may wrap any of them.
func programSettings() (keys, folders []string) {
	for _, cli := range registry.CLIs() {
		keys = append(keys, cli.ProgramKeys...)
		folders = append(folders, cli.ProgramFolders...)
	}
	return keys, folders
}

// disarm returns a view in which the CLI starts none of the repository's programs. The other settings stay.
func disarm(v view, h *harness.Harness) view {
	v.spec.Agent.NoHooks = true
	v.spec.Agent.MCP = nil
	v.spec.Agent.Descriptions = nil
	v.spec.Shell = spec.Shell{}
	v.spec.Programs = nil
	// Sort the files that can start programs into settings, which lose some keys, and unwanted files, which are left out.
	keys, folders := programSettings()
	var settings, unwanted []string
	for _, folder := range folders {
		unwanted = append(unwanted, spellings(v.source.Dir, folder)...)
	}
	for _, f := range h.ProjectFiles {
		keys = append(keys, f.Key)
		if f.Key == "" && filepath.Ext(f.Path) != ".toml" {
			unwanted = append(unwanted, spellings(v.source.Dir, f.Path)...)
			continue
		}
		settings = append(settings, f.Path)
	}
	for _, f := range h.SettingsFiles {
		settings = append(settings, f.Path)
	}
	paths := v.paths()
	edited := spec.Tree{}
	for _, name := range settings {
		for _, path := range spellings(v.source.Dir, name) {
			if !slices.Contains(paths, path) || v.read(path) == nil {
				continue
			}
			data := withoutKeys(name, v.read(path), keys)
			if data == nil { // the file cannot be parsed, so leave all of it out
				unwanted = append(unwanted, path)
				continue
			}
			edited[path] = spec.File{Data: data}
		}
	}
	return v.with(edited).without(func(path string) bool { return sandbox.WithinAny(path, unwanted) })
}

// spellings returns path, which is relative to dir. If symbolic links lead elsewhere, it returns the resolved path
// too.
func spellings(dir, path string) []string {
	real, err := filepath.EvalSymlinks(filepath.Join(dir, path))
	if err == nil {
		real, err = filepath.Rel(dir, real)
	}
	if dir == "" || err != nil || real == path {
		return []string{path}
	}
	return []string{path, real}
}

// withoutKeys returns a settings file without some keys, or nil if the file cannot be parsed. In a JSON file, a dot in
// a key selects a nested key. A file that has none of the keys is returned unchanged, so that its lines keep their
// numbers.
func withoutKeys(name string, data []byte, keys []string) []byte {
	settings := harness.ParseDocument(name, data)
	if settings == nil {
		return nil
	}
	changed := false
	for _, key := range keys {
		outer, inner, nested := strings.Cut(key, ".")
		value, found := settings[outer]
		if !found {
			continue
		}
		table, isJSON := value.(json.RawMessage)
		if !nested {
			delete(settings, key)
			changed = true
		} else if isJSON {
			rest := withoutKeys(name, table, []string{inner})
			settings[outer] = json.RawMessage(rest)
			changed = changed || !slices.Equal(rest, table)
		}
	}
	if !changed {
		return data
	}
	return settings.Encode(name)
}
