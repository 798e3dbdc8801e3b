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

// Automation is the repository's own hooks and MCP servers. Whether on or off, they are alike in all arms.
type Automation struct {
	// Hooks are commands, or the names of files that are hooks. Servers are names.
	Hooks, Servers []string

	// MCP holds the servers that .mcp.json declares.
	MCP map[string]spec.Server
	// without holds the repository's files with what is off taken out; one that goes whole is nil.
	without map[string][]byte
	// HookFiles are what an empty workspace needs to run the hooks.
	HookFiles spec.Tree
	// off holds, by path, the keys that are switched off, and brought those of the hooks that an empty workspace gets.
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
		err = nil // a file that is not used cannot be wrong
	}
	a.Servers = slices.Sorted(maps.Keys(a.MCP))
	for _, h := range p.InUse {
		for _, f := range h.ProjectFiles {
			p.readAutomation(f)
		}
	}
	return err
}

func (p *Project) readAutomation(f harness.ProjectFile) {
	a := &p.Automation
	name := p.Config.Path(f.Path)
	if _, err := os.Stat(name); err != nil {
		return
	}
	var names []string
	var data []byte
	data, _ = input.ReadBytes(name)
	if a.without[f.Path] != nil {
		data = a.without[f.Path]
	}
	settings := harness.ParseDocument(f.Path, data)
	part, _ := json.Marshal(settings[f.Key]) // it has just been parsed
	// What cannot be parsed cannot be edited, so it goes whole when it is off.
	if f.Key == "" || settings == nil {
		names, settings = []string{f.Path}, nil
	} else if value := input.Parse("part.json", part).Root; f.Servers {
		for _, e := range value.Entries() {
			names = append(names, e.Key.Text())
		}
	} else {
		names = commands(value)
	}
	if len(names) == 0 {
		return
	}
	on := p.Config.ProjectMCP
	if f.Servers {
		a.Servers = append(a.Servers, names...)
	} else {
		on = p.HooksOn()
		a.Hooks = append(a.Hooks, names...)
	}
	switch {
	case !on && settings == nil:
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

// bringHooks collects a hook file, and the repository's files that its commands name.
func (p *Project) bringHooks(f harness.ProjectFile, commands []string) {
	paths := []string{f.Path, filepath.Join(filepath.Dir(f.Path), "hooks")}
	for word := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "").Replace(strings.Join(commands, " "))) {
		if strings.HasPrefix(word, "$") { // the project's folder, by some name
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

// HooksOn reports whether the repository's hooks run. Unless the configuration
// asks for them, they do so only in a workspace that has the repository's files.
func (p *Project) HooksOn() bool { return p.Config.ProjectHooks == nil || *p.Config.ProjectHooks }
