package instruction

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
)

// Manifest is the file that makes a folder a plugin.
const Manifest = ".claude-plugin/plugin.json"

// pluginRoot is the prefix of a plugin's files in a rendered tree. Those files go beside the workspace, not into it.
const pluginRoot = "../plugins/"

// PluginPrefix returns what the paths of the nth plugin's files start with in a rendered tree.
func PluginPrefix(n int) string { return fmt.Sprintf("%s%d/", pluginRoot, n) }

// PluginName returns the name by which a plugin's skills and servers are known.
func PluginName(dir string) string {
	return cmp.Or(readManifest(dir).Key("name").Text(), filepath.Base(dir))
}

func readManifest(plugin string) input.Value {
	return input.Parse(Manifest, PluginReader(plugin)(Manifest)).Root
}

// PluginReader returns a function that reads the files of the plugin in dir. The function returns
// nil for a missing file, since every file is optional, even the manifest.
func PluginReader(dir string) func(name string) []byte {
	return func(name string) []byte {
		data, _ := input.ReadBytes(filepath.Join(dir, name))
		return data
	}
}

// subjects adds the skills and plugins under test, wherever they are kept.
func (f *finder) subjects() {
	for _, dir := range f.options.Skills {
		f.subjectSkill(dir, filepath.Dir(dir), "")
	}
	for n, plugin := range f.options.Plugins {
		data := PluginReader(plugin)(Manifest)
		manifest := input.Parse(Manifest, data).Root
		for _, folder := range partPaths(manifest, "skills", "skills") {
			folder = filepath.Join(plugin, folder)
			entries, _ := os.ReadDir(folder)
			for _, e := range entries {
				f.subjectSkill(filepath.Join(folder, e.Name()), plugin, PluginPrefix(n))
			}
			if folder != plugin {
				f.subjectSkill(folder, plugin, PluginPrefix(n))
			}
		}
		// After the skills, add the plugin's other parts: hooks, servers, subagents and commands.
		add := func(declares declaration, parts ...string) {
			for _, part := range parts {
				f.pluginPart(plugin, part, PluginPrefix(n), declares)
			}
		}
		add(declaresHooks, partPaths(manifest, "hooks", hooksFile)...)
		add(declaresServers, partPaths(manifest, "mcpServers", serversFile)...)
		if hasEntries(data) {
			add(declaresBoth, Manifest)
		}
		for _, place := range slices.Concat(partPaths(manifest, "agents", "agents"), partPaths(manifest, "commands", "commands")) {
			visit := func(p string) {
				if isMarkdown(p) && !ForPeople(p) {
					add(0, p)
				}
			}
			visit(place)
			if place != "." {
				(&finder{root: plugin}).walk(place, visit)
			}
		}
	}
}

// partPaths returns the paths of a plugin's parts of one kind: the usual path, then those that the manifest lists under key.
func partPaths(manifest input.Value, key, usual string) []string {
	all := []string{usual}
	listed := manifest.Key(key)
	for _, v := range append(listed.Items(), listed) {
		if place := path.Clean(v.Text()); filepath.IsLocal(v.Text()) && !slices.Contains(all, place) {
			all = append(all, place)
		}
	}
	return all
}

const (
	hooksFile   = "hooks/hooks.json"
	serversFile = ".mcp.json"
)

// ServerLists returns the maps in which a plugin declares MCP servers, given a way to read its files.
func ServerLists(read func(name string) []byte) (lists []input.Value) {
	parse := func(name string) input.Value {
		doc := input.Parse("servers.json", read(name))
		doc.Lenient = true
		return doc.Root
	}
	manifest := parse(Manifest)
	for _, name := range partPaths(manifest, "mcpServers", serversFile) {
		lists = append(lists, parse(name))
	}
	inline := manifest.Key("mcpServers")
	lists = append(append(lists, inline.Items()...), inline)
	for i, list := range lists {
		lists[i] = list.Key("mcpServers").Or(list)
	}
	return slices.DeleteFunc(lists, func(list input.Value) bool { return !list.IsMap() })
}

// ServerName returns the name that a plugin's server has in a trial.
func ServerName(plugin, server string) string { return "plugin_" + plugin + "_" + server }

// Listed reports whether a plugin's manifest names f by its path.
func (f *File) Listed() bool {
	if f.Subject == "" {
		return false
	}
	manifest := readManifest(f.Subject)
	return slices.ContainsFunc([]string{"skills", "agents", "commands", "hooks", "mcpServers"}, func(key string) bool {
		// [1:] skips the usual path, and leaves only the paths that the manifest lists.
		return slices.ContainsFunc(partPaths(manifest, key, "")[1:], func(place string) bool {
			at := filepath.Join(f.Subject, place)
			return at == f.Source || f.Kind == Skill && at == filepath.Dir(f.Source)
		})
	})
}

func (f *finder) relative(name string) string {
	rel, err := filepath.Rel(f.root, name)
	if err != nil {
		return name
	}
	return filepath.ToSlash(rel)
}

// subjectSkill adds a skill under test, which no harness would find by itself. A harness that loads plugins gets the
// skill as part of its plugin, under prefix. Any other harness gets it among the project's skills.
func (f *finder) subjectSkill(dir, subject, prefix string) {
	folder := f.relative(dir)
	file := f.add(Loader{}, path.Join(folder, "SKILL.md"), Skill, Reach{})
	if file == nil {
		return
	}
	file.Subject = subject
	if file.Support == nil {
		file.Support = f.support(folder)
	}
	for _, l := range f.options.Loaders {
		var at string
		inPlugin, _ := filepath.Rel(subject, dir)
		switch {
		case prefix != "" && l.Plugins:
			at = prefix + inPlugin
		case len(file.Reach[l.Name].Paths) > 0 || len(l.Skills) == 0:
			continue
		default:
			at = path.Join(l.Skills[0], filepath.Base(dir))
		}
		reach := l.onDemand(Found{Path: at + "/SKILL.md", Kind: Skill, Data: file.Data})
		reach.Paths = []string{at + "/SKILL.md"}
		file.Reach[l.Name] = reach
		if l.Eager {
			file.Reach[l.Name] = Reach{Delivery: Always, Paths: []string{at + "/SKILL.md"}}
		}
	}
}

// pluginPart adds a plugin's file other than a skill: a subagent, a command, or a file of hooks or servers.
func (f *finder) pluginPart(plugin, part, prefix string, declares declaration) {
	file := f.add(Loader{}, f.relative(filepath.Join(plugin, part)), Part, Reach{})
	if file == nil || file.Delivered() {
		return
	}
	file.Subject = plugin
	file.Kind = Part
	file.declares = declares
	file.Stays = part == Manifest
	for _, l := range f.options.Loaders {
		// Servers can be given to any harness.
		file.Reach[l.Name] = Reach{Delivery: Always, Paths: []string{prefix + part}}
		if !l.Plugins && declares&declaresServers == 0 {
			file.Reach[l.Name] = noPlugins(l.Name)
		}
	}
}

func noPlugins(harness string) Reach {
	return Reach{Delivery: Never, Reason: harness + " takes only a plugin's skills and servers"}
}

// Holds reports whether the file on disk called name is f or, if f is a skill, lies in f's folder.
func (f *File) Holds(name string) bool {
	return name == f.Source || f.Kind == Skill && strings.HasPrefix(name, filepath.Dir(f.Source)+"/")
}
