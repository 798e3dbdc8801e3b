package edit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
)

// A destination is a new file for the text.
type destination struct {
	path    string
	content []byte
	// reach says how the file would get to each harness's model.
	reach map[string]instruction.Reach
	// hides lists the instruction files that a required harness would no longer load, because it prefers the new file.
	hides []string
}

// checkPaths refuses a glob that would never load the text, or would always load it.
func (m *mover) checkPaths() error {
	files := m.project.ListFiles()
	for _, glob := range m.Paths {
		if glob == "**" {
			return errors.New("--paths: ** matches every file, so the text would still always be sent; give a folder or a kind of file")
		}
		if !slices.ContainsFunc(files, func(name string) bool { return matches(glob, name) }) {
			const advice = "give a glob from the top of the repository, such as 'web/**' or '**/*.sql'"
			return fmt.Errorf("--paths: %q matches no file, so the text would never load; %s", glob, advice)
		}
	}
	return nil
}

// matches reports whether a glob matches a file, or a folder above the file. A glob without a slash matches at any depth.
func matches(glob, name string) bool {
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	isFile, _ := doublestar.Match(glob, name) // a malformed glob matches nothing
	isBelow, _ := doublestar.Match(strings.TrimSuffix(glob, "/")+"/**/*", name)
	return isFile || isBelow
}

// chooseDestination returns the first place from which every required harness that gets the text today would still get it.
func (m *mover) chooseDestination() (destination, error) {
	var reasons []string
	for _, to := range m.candidates() {
		if m.exists(to.path) {
			reasons = append(reasons, to.path+" exists already")
			continue
		}
		if err := m.findReach(&to); err != nil {
			return to, err
		}
		losers := slices.DeleteFunc(m.losers(to), func(name string) bool { return !slices.Contains(m.required, name) })
		switch {
		case len(losers) > 0:
			reasons = append(reasons, fmt.Sprintf("%s would never get the text from %s", strings.Join(losers, " and "), to.path))
		case len(to.hides) > 0:
			reasons = append(reasons, fmt.Sprintf("%s would keep %s from loading", to.path, strings.Join(to.hides, " and ")))
		default:
			return to, nil
		}
	}
	if len(reasons) == 0 {
		reasons = []string{strings.Join(m.required, " and ") + " would never get the text from a file that loads for these paths"}
	}
	const advice = "Leave the text where it is, shorten it, or move it by hand, as to a skill"
	return destination{}, fmt.Errorf("not moved: %s. %s", strings.Join(reasons, "; "), advice)
}

// candidates returns the files that could hold the text: a rule with paths and, if the paths are one folder, that folder's own file.
func (m *mover) candidates() []destination {
	folder, isFolder := strings.CutSuffix(m.Paths[0], "/**")
	isFolder = isFolder && len(m.Paths) == 1 && !strings.ContainsAny(folder, `*?[{\`)
	var rules []destination
	var names []string
	for _, name := range m.required {
		loading := m.project.Instructions.Loading(name)
		if loading.Rules != "" {
			rules = append(rules, destination{path: m.freeRulePath(loading.Rules), content: slices.Concat(m.frontMatter(), m.text)})
		}
		if loading.Nested && isFolder {
			names = slices.Concat(names, loading.Roots, loading.Fallbacks)
		}
	}
	var nested []destination
	for _, name := range lists.Distinct(names) {
		isPersonal := strings.Contains(name, ".local.")
		if path.Base(name) == name && !isPersonal {
			nested = append(nested, destination{path: path.Join(folder, name), content: m.text})
		}
	}
	return slices.Concat(rules, nested)
}

var nonWord = pattern.Lazy(`[^\pL\pN]+`)

// freeRulePath returns a path in the folder of rules that is named after the text, and is not taken.
func (m *mover) freeRulePath(folder string) string {
	_, name, _ := strings.Cut(m.ID, "#")
	name = strings.Trim(nonWord().ReplaceAllString(strings.ToLower(name), "-"), "-")
	if name == "" {
		name = strings.ToLower(strings.TrimSuffix(path.Base(m.source.Path), path.Ext(m.source.Path)))
	}
	free := path.Join(folder, name+".md")
	for n := 2; m.exists(free); n++ {
		free = path.Join(folder, fmt.Sprintf("%s-%d.md", name, n))
	}
	return free
}

func (m *mover) exists(name string) bool {
	_, err := os.Lstat(m.project.Config.Path(name))
	return err == nil
}

func (m *mover) frontMatter() []byte {
	lines := []string{"---", "paths:"}
	for _, glob := range m.Paths {
		lines = append(lines, "  - "+plainjson.String(glob))
	}
	lines = append(lines, "---", "", "")
	return []byte(strings.Join(lines, m.newline()))
}

// findReach applies the harnesses' loading rules to the repository as if it had the new file, and completes the destination.
func (m *mover) findReach(to *destination) error {
	dir, err := os.MkdirTemp("", "keepcut-move-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, path.Base(to.path))
	if err := os.WriteFile(draft, to.content, 0o600); err != nil {
		return err
	}
	p := m.project
	o := instruction.Options{
		HarnessFolders: registry.OwnFolders(),
		Listing:        append(p.Public(p.ListFiles()), to.path),
		Split:          instruction.ByFile,
		Mounts:         map[string]string{to.path: draft},
	}
	for _, h := range p.InUse {
		if h.Loading.Rules == path.Dir(to.path) { // rules are found by listing their folder
			o.Mounts = map[string]string{h.Loading.Rules: dir}
		}
		o.Loaders = append(o.Loaders, instruction.Loader{Name: h.Name, Loading: h.Loading})
	}
	set, err := instruction.Find(p.Config.Dir, o)
	if err != nil {
		return err
	}
	for _, f := range set.Files {
		if f.Path == to.path {
			to.reach = f.Reach
		}
		if slices.ContainsFunc(m.required, func(name string) bool { return f.Reach[name].ShadowedBy == to.path }) {
			to.hides = append(to.hides, f.Path)
		}
	}
	return nil
}

// losers returns the harnesses that get the text today, and would never get it from the destination.
func (m *mover) losers(to destination) []string {
	var names []string
	for _, h := range m.project.InUse {
		if arrives(m.source.Reach[h.Name]) && !arrives(to.reach[h.Name]) {
			names = append(names, h.Name)
		}
	}
	return names
}

func arrives(r instruction.Reach) bool {
	return r.Delivery == instruction.Always || r.Delivery == instruction.OnDemand
}

// warningsAbout says who else would lose the text.
func (m *mover) warningsAbout(to destination) []string {
	var warnings []string
	if losers := m.losers(to); len(losers) > 0 {
		const format = "%s is also read by %s, which would no longer get this text"
		warnings = append(warnings, fmt.Sprintf(format, m.source.Path, strings.Join(losers, ", ")))
	}
	checkIgnore := exec.Command("git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--", to.path)
	checkIgnore.Dir = m.project.Config.Dir
	if err := checkIgnore.Run(); err == nil {
		warnings = append(warnings, "git ignores "+to.path+"; commit it with git add --force, or your team loses the text")
	}
	return warnings
}
