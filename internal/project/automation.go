package project

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// Automation holds the repository's own hooks and MCP servers. They are on or off alike in all arms.
type Automation struct {
	// Hooks lists the hooks' commands, or the paths of files that are hooks. Servers lists the servers' names.
	Hooks, Servers []string
	// HookSources lists the files that declare the hooks.
	HookSources []string

	// MCP holds the servers that .mcp.json declares.
	MCP map[string]spec.Server
	// without holds, by path, the repository's files with the hooks and servers that are off removed.
	// The content is nil for a file that is left out whole.
	without map[string][]byte
	// HookFiles holds the files that an empty workspace needs in order to run the hooks.
	HookFiles spec.Tree
	// off lists, by path, the keys that are switched off. brought lists the keys of the hooks that an empty workspace gets.
	off, brought map[string][]string
	Settings     []SettingsFile
}

func (p *Project) findAutomation() error {
	a := &p.Automation
	a.without = map[string][]byte{}
	a.HookFiles = spec.Tree{}
	a.off = map[string][]string{}
	a.brought = map[string][]string{}
	a.Settings = p.findSettings()
	var err error
	a.MCP, err = config.ReadServers(p.Config.Path(".mcp.json"))
	if errors.Is(err, fs.ErrNotExist) || !p.Config.ProjectMCP {
		err = nil // a fault in an unused file does not matter
	}
	a.Servers = slices.Sorted(maps.Keys(a.MCP))
	for _, h := range p.InUse {
		for _, f := range h.ProjectFiles {
			p.readAutomation(f)
		}
	}
	return err
}

// readAutomation notes the hooks or servers that one file declares, and what a workspace gets of the file.
func (p *Project) readAutomation(f harness.ProjectFile) {
	a := &p.Automation
	name := p.Config.Path(f.Path)
	if _, err := os.Stat(name); err != nil {
		return
	}
	data, _ := input.ReadBytes(name) // a file that cannot be read is treated as one that cannot be parsed
	if edited := a.without[f.Path]; edited != nil {
		data = edited
	}
	names, settings := declaredIn(f, data)
	if len(names) == 0 {
		return
	}
	on := p.Config.ProjectMCP
	if f.Servers {
		a.Servers = append(a.Servers, names...)
	} else {
		on = p.HooksOn()
		a.Hooks = append(a.Hooks, names...)
		a.HookSources = append(a.HookSources, f.Path)
	}
	switch {
	case !on && settings == nil: // the file cannot be edited, so it is left out whole
		a.without[f.Path] = nil
	case !on:
		delete(settings, f.Key)
		a.without[f.Path] = settings.Encode(f.Path)
		a.off[f.Path] = append(a.off[f.Path], f.Key)
	case !f.Servers && p.Config.ProjectHooks != nil:
		p.bringHooks(f, names)
		if settings != nil {
			a.HookFiles[f.Path] = spec.File{Data: settings.Only([]string{f.Key}).Encode(f.Path)}
			a.brought[f.Path] = append(a.brought[f.Path], f.Key)
		}
	}
}

// declaredIn returns the names of the servers, or the commands of the hooks, that a file declares, and the parsed file.
// If the file as a whole is the hook, or cannot be parsed, the only name is its path and settings is nil.
func declaredIn(f harness.ProjectFile, data []byte) (names []string, settings harness.Document) {
	settings = harness.ParseDocument(f.Path, data)
	if f.Key == "" || settings == nil {
		return []string{f.Path}, nil
	}
	part, _ := json.Marshal(settings[f.Key]) // it has just been parsed
	value := input.Parse("part.json", part).Root
	if !f.Servers {
		return commands(value), settings
	}
	for _, e := range value.Entries() {
		names = append(names, e.Key.Text())
	}
	return names, settings
}

// bringHooks collects a hook file, and the repository's files that its commands name.
func (p *Project) bringHooks(f harness.ProjectFile, commands []string) {
	paths := []string{f.Path, filepath.Join(filepath.Dir(f.Path), "hooks")}
	for word := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "").Replace(strings.Join(commands, " "))) {
		if strings.HasPrefix(word, "$") { // assume a variable that names the project's folder
			_, word, _ = strings.Cut(word, "/")
		}
		if info, err := os.Stat(p.Config.Path(word)); err == nil && !info.IsDir() && filepath.IsLocal(word) {
			paths = append(paths, filepath.Clean(word))
		}
	}
	for _, path := range p.Public(paths) {
		if file, err := instruction.ReadFile(p.Config.Path(path)); err == nil && !slices.Contains(p.Instructions.Paths(), path) {
			p.Automation.HookFiles[path] = file
		}
		tree, _ := instruction.ReadTree(p.Config.Path(path)) // most are not folders
		for name, file := range tree {
			p.Automation.HookFiles[filepath.Join(path, name)] = file
		}
	}
}

// commands returns every value of a key "command" in v.
func commands(v input.Value) (found []string) {
	for _, item := range v.Items() {
		found = append(found, commands(item)...)
	}
	for _, e := range v.Entries() {
		if e.Key.Text() == "command" && e.Value.Text() != "" {
			found = append(found, e.Value.Text())
		}
		found = append(found, commands(e.Value)...)
	}
	return found
}

// HooksOn reports whether the repository's hooks run. If the configuration does not set
// project_hooks, they run only in a workspace that has the repository's files.
func (p *Project) HooksOn() bool { return p.Config.ProjectHooks == nil || *p.Config.ProjectHooks }
