package suite

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// EvalDir returns the folder that holds a plugin's cases, or "" if dir is no plugin.
// name, if not "", is what that folder is called.
func EvalDir(dir, name string) string {
	doc, err := input.Read(filepath.Join(dir, instruction.Manifest))
	if err != nil {
		return ""
	}
	return filepath.Join(dir, cmp.Or(name, doc.Root.Key("experimental").Key("evals").Text(), "evals"))
}

// enclosingPlugin returns the plugin that a path lies in, or "". It does not look beyond a repository.
func enclosingPlugin(path string) string {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, instruction.Manifest)); err == nil {
			return real(dir)
		}
		if _, err := os.Stat(filepath.Join(dir, ".git", "HEAD")); err == nil {
			break
		}
	}
	return ""
}

func real(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return resolved
}

type contextFile struct {
	Scaffold input.Value   `yaml:"scaffold_script" holds:"text"`
	History  input.Value   `yaml:"history_file" holds:"text"`
	AddDirs  []input.Value `yaml:"add_dirs" holds:"text"`
}

// beside returns the path that v gives in a case's folder, or "" with a fault if nothing is there.
func beside(dir string, v input.Value) string {
	path := filepath.Join(dir, v.Scalar())
	if _, err := os.Stat(path); err != nil || v.Text() == "" {
		v.Faultf("there is no %s; give a path from the case's folder", input.Display(path))
		return ""
	}
	return real(path)
}

// readBeside returns the text of a file that v names in a case's folder.
func readBeside(dir string, v input.Value) string {
	path := beside(dir, v)
	if path == "" {
		return ""
	}
	data, err := input.ReadBytes(path)
	if err != nil {
		v.Faultf("%v", err)
	}
	return string(input.Clean(data))
}

// readContext fills in what a case in dir takes from the files around it.
func readContext(c *spec.Case, dir string, context contextFile, plugins []input.Value) {
	for _, v := range plugins {
		if path := beside(dir, v); path != "" {
			c.Plugins = append(c.Plugins, path)
		}
	}
	if enclosing := enclosingPlugin(dir); plugins == nil && enclosing != "" && c.Format == spec.PluginFormat {
		c.Plugins = []string{enclosing}
	}
	if context.Scaffold.Present() {
		// The script may copy any file of its folder, so all of them make the workspace.
		files, _ := instruction.ReadTree(dir)
		for _, name := range markers() {
			delete(files, name)
		}
		for name := range files {
			if filepath.Dir(name) == "graders" {
				delete(files, name)
			}
		}
		script := spec.Step{Script: beside(dir, context.Scaffold), Content: readBeside(dir, context.Scaffold), Beside: files.Hash()}
		c.Fixture = append([]spec.Step{script}, c.Fixture...)
	}
	if context.History.Present() {
		c.Stage.History = readBeside(dir, context.History)
	}
	for _, v := range context.AddDirs {
		path := beside(dir, v)
		if path == "" {
			continue
		}
		rel, _ := filepath.Rel(real(dir), path)
		tree, err := instruction.ReadTree(path)
		switch {
		case !filepath.IsLocal(rel) || rel == ".":
			v.Faultf("%q is not inside the case's folder; move it there", v.Text())
		case err != nil:
			v.Faultf("%v", err)
		case c.Beside == nil:
			c.Beside = map[string]spec.Tree{rel: tree}
		default:
			c.Beside[rel] = tree
		}
	}
}
