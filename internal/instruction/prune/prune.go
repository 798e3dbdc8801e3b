// Package prune turns a subset of the instructions into a patch, and applies it.
package prune

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Patch is the changes that remove some instructions. It holds edits and not whole files, so it can be stored
// without the files' text. It applies only to the exact files that it was made from.
type Patch struct {
	// Dir is the folder that the paths are relative to.
	Dir     string   `json:"dir"`
	Changes []Change `json:"changes"`
	// Inputs are the hashes of all the instructions, changed or not, by path.
	Inputs map[string]spec.Digest `json:"inputs"`
	// Warnings are for whoever reviews the patch.
	Warnings []string `json:"warnings,omitempty"`
}

// A Change edits one file. It deletes the file if Edits is nil, and creates the file if
// Before is empty. Before and After are hashes of the file's content.
type Change struct {
	Path   string      `json:"path"`
	Before spec.Digest `json:"before"`
	After  spec.Digest `json:"after,omitempty"`
	Edits  []Edit      `json:"edits,omitempty"`
}

// An Edit replaces the bytes from Start up to End.
type Edit struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	New   []byte `json:"new,omitempty"`
}

// Make returns the patch that removes, from the instruction files under dir, all text that is not in the subset sub.
func Make(dir string, set *instruction.Set, sub instruction.Subset) (*Patch, error) {
	p := &Patch{Dir: dir, Changes: []Change{}, Inputs: Inputs(dir, set)}
	texts := set.Pruned(sub)
	var errs []error
	for _, f := range set.Files {
		text, stays := texts[f]
		unchanged := stays && string(text) == string(f.Data)
		mustNotDelete := !stays && f.Borrowed // a file such as package.json loses only its import
		if unchanged || mustNotDelete {
			continue
		}
		target, err := filepath.Rel(dir, f.Source)
		if err != nil || !filepath.IsLocal(target) {
			errs = append(errs, fmt.Errorf("%s lives outside %s, where a patch cannot reach; edit it there", f.Path, dir))
			continue
		}
		if !stays && f.Kind == instruction.Imported && set.ImportedElsewhere(f) {
			p.Warnings = append(p.Warnings, f.Path+" is no longer imported here, but stays, since another harness's file imports it")
			continue
		}
		links := p.links(f.Names)
		if f.Shared {
			links = nil // a shared file's names are relative to the project, not to dir
		} else if target != f.Path || len(links) > 0 {
			p.Warnings = append(
				p.Warnings,
				fmt.Sprintf("%s is reached through a link, so the patch changes %s, which people or other tools may read too", f.Path, target),
			)
		}
		if !stays && f.Listed() {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the plugin's %s lists %s; take it off that list too", instruction.Manifest, f.Path))
		}
		switch {
		case f.Kind == instruction.Skill:
			errs = append(errs, p.deleteSkill(f, path.Dir(target)))
		case !stays && len(links) == 0:
			p.Changes = append(p.Changes, Change{Path: target, Before: spec.Hash(f.Data)})
		default: // a file that links point to is emptied, so that they do not dangle
			p.Changes = append(p.Changes, edit(target, f.Data, text))
		}
		if strings.HasSuffix(string(text), instruction.Placeholder) && !strings.Contains(string(f.Data), instruction.Placeholder) {
			p.Warnings = append(p.Warnings, f.Path+" keeps a heading: without it, the file that it shadows would be loaded in its place")
		}
	}
	return p, errors.Join(errs...)
}

// Append makes the patch add lines to the end of a file. If there is no such file, it is created with a header.
func (p *Patch) Append(name, header string, lines []string) error {
	text := strings.Join(lines, "\n") + "\n"
	before, err := p.read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Create(name, []byte(header+text))
		return nil
	case err != nil:
		return err
	case before.isLink():
		return fmt.Errorf("%s is a link; replace it with the file itself", name)
	case len(before.data) > 0 && !bytes.HasSuffix(before.data, []byte("\n")):
		text = "\n" + text
	}
	p.Replace(name, before.data, slices.Concat(before.data, []byte(text)))
	return nil
}

// Create makes the patch create a file.
func (p *Patch) Create(name string, content []byte) {
	created := edit(name, nil, content)
	created.Before = ""
	p.Changes = append(p.Changes, created)
}

// Replace makes the patch change a file's content from before to after.
func (p *Patch) Replace(name string, before, after []byte) {
	p.Changes = append(p.Changes, edit(name, before, after))
}

// Inputs returns the hashes of a set's files, by their paths from dir.
func Inputs(dir string, set *instruction.Set) map[string]spec.Digest {
	inputs := map[string]spec.Digest{}
	for _, f := range set.Files {
		if rel, err := filepath.Rel(dir, f.Source); err == nil && f.Delivered() {
			inputs[rel] = spec.Hash(f.Data)
		}
	}
	return inputs
}

// edit returns the change that turns before into after.
func edit(target string, before, after []byte) Change {
	c := Change{Path: target, Before: spec.Hash(before), After: spec.Hash(after)}
	for _, e := range udiff.Lines(string(before), string(after)) {
		c.Edits = append(c.Edits, Edit{Start: e.Start, End: e.End, New: []byte(e.New)})
	}
	// Prefer pure deletions: an edit that rewrites a line stores the new line, with any secret in it.
	if slices.ContainsFunc(c.Edits, func(e Edit) bool { return len(e.New) > 0 }) {
		if edits, ok := deletions(before, after); ok {
			c.Edits = edits
		}
	}
	return c
}

// deletions returns edits that turn before into after by deleting bytes only. ok is false if that is impossible.
func deletions(before, after []byte) (edits []Edit, ok bool) {
	for i, b := range before {
		last := len(edits) - 1
		switch {
		case len(after) > 0 && after[0] == b:
			after = after[1:]
		case last >= 0 && edits[last].End == i:
			edits[last].End++
		default:
			edits = append(edits, Edit{Start: i, End: i + 1})
		}
	}
	return edits, len(after) == 0
}

// links returns those of the paths that are symbolic links.
func (p *Patch) links(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		info, err := os.Lstat(filepath.Join(p.Dir, name))
		return err != nil || info.Mode()&fs.ModeSymlink == 0
	})
}

// deleteSkill deletes the files in a skill's folder, and the links to the skill. It keeps the skill's
// cases, keepcut's own files, .env files and the files that git ignores.
func (p *Patch) deleteSkill(f *instruction.File, folder string) error {
	var paths []string
	for _, name := range f.Names {
		paths = append(paths, p.links([]string{name, path.Dir(name)})...)
	}
	ignored := p.ignored(folder)
	err := fs.WalkDir(os.DirFS(p.Dir), folder, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.IsDir() && (name == path.Join(folder, "evals") || slices.Contains([]string{".git", ".keepcut", "node_modules"}, d.Name())):
			return fs.SkipDir
		case d.IsDir(), name == path.Join(folder, "evals"):
		case slices.Contains([]string{".git", spec.ConfigFile, spec.RemovedFile}, name): // a repository may be one skill
		case ignored[name] && !ignored[path.Join(folder, "SKILL.md")] || strings.HasPrefix(d.Name(), ".env"):
			p.Warnings = append(p.Warnings, name+" stays, since git could not bring it back")
		default:
			paths = append(paths, name)
		}
		return err
	})
	slices.Sort(paths)
	for _, name := range slices.Compact(paths) {
		state, readErr := p.read(name)
		p.Changes = append(p.Changes, Change{Path: name, Before: spec.Hash(state.data)})
		err = errors.Join(err, readErr)
	}
	return err
}

// ignored returns the files in a folder that git ignores.
func (p *Patch) ignored(folder string) map[string]bool {
	git := exec.Command("git", "-c", "core.fsmonitor=false", "--literal-pathspecs",
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", folder)
	git.Dir = p.Dir
	out, _ := git.Output() // outside a repository, nothing is ignored
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		ignored[name] = true
	}
	return ignored
}
