package suite

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// EvalDir returns the folder that holds the cases of the plugin in dir, or "" if dir is not a
// plugin. name, unless it is "", overrides the name of that folder.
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
			return resolveLinks(dir)
		}
		if _, err := os.Stat(filepath.Join(dir, ".git", "HEAD")); err == nil {
			break
		}
	}
	return ""
}

// resolveLinks returns path without symbolic links, or unchanged if it cannot be resolved.
func resolveLinks(path string) string {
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

// pathInCase resolves the path v against the case's folder dir. If nothing is there, it records a fault and returns "".
func pathInCase(dir string, v input.Value) string {
	path := filepath.Join(dir, v.Scalar())
	if _, err := os.Stat(path); err != nil || v.Text() == "" {
		v.Faultf("there is no %s; give a path from the case's folder", input.Display(path))
		return ""
	}
	return resolveLinks(path)
}

// readFileInCase returns the text of a file that v names in a case's folder.
func readFileInCase(dir string, v input.Value) string {
	path := pathInCase(dir, v)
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
		if path := pathInCase(dir, v); path != "" {
			c.Plugins = append(c.Plugins, path)
		}
	}
	if enclosing := enclosingPlugin(dir); plugins == nil && enclosing != "" && c.Format == spec.PluginFormat {
		c.Plugins = []string{enclosing}
	}
	if context.Scaffold.Present() {
		// The script may copy any file of the case's folder, so the step carries a hash of them all, except the case's own definition.
		files, _ := instruction.ReadTree(dir)
		for _, name := range caseFileNames() {
			delete(files, name)
		}
		for name := range files {
			if filepath.Dir(name) == "graders" {
				delete(files, name)
			}
		}
		script := spec.Step{Script: pathInCase(dir, context.Scaffold), Content: readFileInCase(dir, context.Scaffold), Beside: files.Hash()}
		c.Fixture = append([]spec.Step{script}, c.Fixture...)
	}
	if context.History.Present() {
		c.Stage.History = readFileInCase(dir, context.History)
	}
	for _, v := range context.AddDirs {
		path := pathInCase(dir, v)
		if path == "" {
			continue
		}
		rel, _ := filepath.Rel(resolveLinks(dir), path)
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
