package instruction

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/base/input"
)

// includeFound is the entry of include that stands for every file that a harness loads.
const includeFound = "..."

// include narrows the set to the files that the configuration names, and their imports.
// A named file joins the set even if no harness looks for it.
func (f *finder) include() {
	if len(f.options.Include) == 0 {
		return
	}
	candidates := slices.Clone(f.options.Listing)
	for _, file := range f.set.Files {
		candidates = append(candidates, file.Names...)
	}
	wanted := map[*File]bool{}
	// want marks a file as wanted, and then every file that it imports.
	var want func(*File)
	want = func(file *File) {
		if file != nil && !wanted[file] {
			wanted[file] = true
			for _, ref := range file.imports {
				want(ref.to)
			}
		}
	}
	for _, sel := range f.options.Include {
		if sel.Text == includeFound {
			for _, file := range f.set.Files {
				want(file)
			}
			continue
		}
		glob := path.Clean(sel.Text)
		matched := false
		for _, p := range append(candidates, glob) {
			if ok, _ := doublestar.Match(glob, p); ok || p == glob || strings.HasPrefix(p, glob+"/") {
				file := f.named(p)
				matched = matched || file != nil
				want(file)
			}
		}
		if !matched && !f.options.MayLack && !sel.Removed {
			f.errs = append(f.errs, fmt.Errorf("%s: %q matches no file; %s", sel.Where, sel.Text, input.Suggest(sel.Text, candidates)))
		}
	}
	// A settings file must stop naming a file when an arm lacks that file.
	for _, file := range f.set.Files {
		if file.Kind == Settings && slices.ContainsFunc(file.imports, func(ref *importRef) bool { return wanted[ref.to] }) {
			want(file)
		}
	}
	// Files that are never delivered stay in the set, which keeps them out of workspaces.
	f.set.Files = slices.DeleteFunc(f.set.Files, func(file *File) bool { return !wanted[file] && file.Delivered() })
	for _, file := range f.set.Files {
		file.importedBy = slices.DeleteFunc(file.importedBy, func(ref *importRef) bool { return !wanted[ref.from] })
	}
}

// named returns the file that the configuration names with the path p, adding it to the set
// if necessary. A path inside a skill's folder names that skill.
func (f *finder) named(p string) *File {
	for _, file := range f.set.Files {
		if file.Kind == Skill && strings.HasPrefix(p, path.Dir(file.Path)+"/") {
			return file
		}
	}
	if strings.HasPrefix(p, "../") || path.IsAbs(p) {
		return nil
	}
	known := len(f.set.Files)
	file := f.add(Loader{}, p, Included, Reach{})
	for _, l := range f.options.Loaders {
		switch {
		case file == nil:
		case l.Eager:
			l.Confined = false
			f.add(l, p, file.Kind, Reach{Delivery: Always})
		case len(f.set.Files) > known: // the file is new to the set: no harness looks for it
			f.add(l, p, Included, Reach{Delivery: OnDemand, Reason: "sent only if the agent opens it"})
		}
	}
	return file
}
