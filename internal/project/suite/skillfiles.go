package suite

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// inputs turns the files that a case lists into its fixture. The format does not say where in the workspace they go. A file
// that the prompt mentions goes to that path, and the other files are listed at the end of the prompt.
func (s *skillSuite) inputs(c *spec.Case, files input.Value) {
	listed := files.Items()
	if !files.IsList() {
		listed = []input.Value{files}
	}
	var copied []string
	trees := map[string]spec.Tree{}
	for _, v := range listed {
		at := anyKey(v, "path", "name").Or(v)
		name := path.Clean(at.Text())
		content := v.Key("content")
		switch {
		case !v.Present():
		case at.Text() == "":
			v.Faultf("a file is a path, or {\"path\": ..., \"content\": ...}")
		case content.Present() && filepath.IsLocal(name):
			c.Fixture = append(c.Fixture, spec.Step{Path: name, Content: cmp.Or(content.Text(), structured(content))})
		case name == skillFile || strings.HasPrefix(name, "references/") && !mentions(c.Stage.Prompt, name):
			if !s.warnedOfOwnFiles {
				v.Warnf("the skill's own files are not copied into the workspace, since the arm without the skill would have them")
			}
			s.warnedOfOwnFiles = true
		default:
			tree, err := s.readInput(name)
			if err != nil {
				// The case stays listed, but no model is paid to work without its input.
				v.Warnf("%v; the case cannot run until that is put right", err)
				c.Fixture = append(c.Fixture, spec.Step{Run: "echo " + shell.Quote("the case lacks its input file "+name) + " >&2; exit 1"})
			} else if trees[name] == nil {
				copied = append(copied, name)
				trees[name] = tree
			}
		}
	}
	// unnamed collects the inputs that the prompt does not mention.
	var unnamed []string
	for _, step := range c.Fixture {
		if step.Path != "" && !mentions(c.Stage.Prompt, step.Path) {
			unnamed = append(unnamed, step.Path)
		}
	}
	for i, to := range workspacePaths(c.Stage.Prompt, copied) {
		tree := trees[copied[i]]
		for _, name := range tree.Paths() {
			step := spec.Step{Path: path.Join(to, name), Data: tree[name].Data, Executable: tree[name].Executable}
			if utf8.Valid(step.Data) {
				step.Content = string(step.Data)
				step.Data = nil
			}
			c.Fixture = append(c.Fixture, step)
		}
		if !mentions(c.Stage.Prompt, to) {
			unnamed = append(unnamed, to)
		}
	}
	if unnamed != nil {
		c.Stage.Prompt += "\n\nInput files: " + strings.Join(unnamed, ", ")
	}
}

// structured returns a mapping or a list as JSON, and "" for any other value.
func structured(v input.Value) string {
	if v.IsMap() || v.IsList() {
		return string(v.JSON())
	}
	return ""
}

// readInput reads an input of a case: the files of a folder, or one file under the name ".". A suite may
// come from a stranger, so inputs must lie inside the suite's folder or the skill's.
func (s *skillSuite) readInput(name string) (spec.Tree, error) {
	beside := resolveLinks(filepath.Dir(s.path))
	roots := []string{cmp.Or(s.dir, s.home), s.home}
	outside := fmt.Errorf("the input file %q lies outside %s", name, input.Display(roots[0]))
	if !filepath.IsLocal(name) {
		return nil, outside
	}
	inside := func(file string) bool {
		resolved := resolveLinks(file)
		return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(resolved, root+string(filepath.Separator)) })
	}
	for _, base := range []string{roots[0], s.home, beside, filepath.Join(beside, "files")} {
		source := filepath.Join(base, name)
		info, err := os.Stat(source)
		if err != nil {
			continue
		}
		if !inside(source) {
			return nil, outside
		}
		s.markSeen(source) // so that the input is never read as a case
		if info.IsDir() {
			return instruction.ReadTree(source, func(file string) bool { return !inside(file) || resolveLinks(file) == resolveLinks(s.path) })
		}
		file, err := instruction.ReadFile(source)
		return spec.Tree{".": file}, err
	}
	return nil, fmt.Errorf("there is no input file %s", input.Display(filepath.Join(roots[0], name)))
}

// workspacePaths returns where each input goes in the workspace. If the prompt mentions "data/a.csv", the input
// "evals/files/data/a.csv" goes there, and the other inputs below "evals/files/" lose that prefix too.
func workspacePaths(prompt string, names []string) []string {
	var prefixes []string
	to := make([]string, len(names))
	for i, name := range names {
		// Drop leading folders, one at a time, until the prompt mentions the rest of the path or its first two or more parts.
		parts := strings.Split(name, "/")
		for n := 0; n < len(parts) && to[i] == ""; n++ {
			for end := min(n+2, len(parts)); end <= len(parts) && to[i] == ""; end++ {
				if mentions(prompt, path.Join(parts[n:end]...)) {
					to[i] = path.Join(parts[n:]...)
					prefixes = append(prefixes, strings.TrimSuffix(name, to[i]))
				}
			}
		}
	}
	// An input that the prompt does not mention loses the first of these prefixes that it has.
	prefixes = append(prefixes, "evals/files/", "evals/", "")
	for i, name := range names {
		from := slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		to[i] = cmp.Or(to[i], name[len(prefixes[from]):])
	}
	if len(slices.Compact(slices.Sorted(slices.Values(to)))) < len(to) {
		return names // two would have shared a place
	}
	return to
}

// mentions reports whether text has the path, and not just the end of a longer one.
func mentions(text, name string) bool {
	re, err := regexp.Compile(`(^|[^\w./-])(\./)?` + regexp.QuoteMeta(name) + `($|[^\w-])`)
	return err == nil && re.MatchString(text)
}
