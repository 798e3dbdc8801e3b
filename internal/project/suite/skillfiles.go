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

// inputs makes a case's files its fixture. The format does not say where they
// go, so they go where the prompt has them, and the prompt is told of the others.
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
		switch content := v.Key("content"); {
		case !v.Present():
		case at.Text() == "":
			v.Faultf("a file is a path, or {\"path\": ..., \"content\": ...}")
		case content.Present() && filepath.IsLocal(name):
			c.Fixture = append(c.Fixture, spec.Step{Path: name, Content: cmp.Or(content.Text(), structured(content))})
		case name == skillFile || strings.HasPrefix(name, "references/") && !mentions(c.Stage.Prompt, name):
			if !s.withheld {
				v.Warnf("the skill's own files are not copied into the workspace, since the arm without the skill would have them")
			}
			s.withheld = true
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
	var unnamed []string
	for _, step := range c.Fixture {
		if step.Path != "" && !mentions(c.Stage.Prompt, step.Path) {
			unnamed = append(unnamed, step.Path)
		}
	}
	for i, to := range places(c.Stage.Prompt, copied) {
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

func structured(v input.Value) string {
	if v.IsMap() || v.IsList() {
		return string(v.JSON())
	}
	return ""
}

// readInput returns the files of a folder, or one file under the name ".".
// A suite may be a stranger's, so it gets nothing from outside its own folder or its skill's.
func (s *skillSuite) readInput(name string) (spec.Tree, error) {
	beside := real(filepath.Dir(s.path))
	roots := []string{cmp.Or(s.dir, s.home), s.home}
	outside := fmt.Errorf("the input file %q lies outside %s", name, input.Display(roots[0]))
	if !filepath.IsLocal(name) {
		return nil, outside
	}
	inside := func(file string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(real(file), root+string(filepath.Separator)) })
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
		s.first(source) // it is data, whatever it looks like
		if info.IsDir() {
			return instruction.ReadTree(source, func(file string) bool { return !inside(file) || real(file) == real(s.path) })
		}
		file, err := instruction.ReadFile(source)
		return spec.Tree{".": file}, err
	}
	return nil, fmt.Errorf("there is no input file %s", input.Display(filepath.Join(roots[0], name)))
}

// places returns where each input goes in the workspace. One that the prompt names
// loses the folders that the prompt leaves out, and so do the others in those folders.
func places(prompt string, names []string) []string {
	var prefixes []string
	to := make([]string, len(names))
	for i, name := range names {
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
