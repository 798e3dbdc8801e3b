package instruction

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// followImports finds the files that the harness l loads through imports such as "@docs/style.md".
// A hop is one import in a chain of them. The search is breadth first, so that each file is
// reached in as few hops as possible. It goes one hop past the harness's limit, to report the files that are too far away.
func (f *finder) followImports(l Loader) {
	if l.ImportHops == 0 || l.Name == "" {
		return
	}
	// Start from the files that the harness may send, other than skills, subagents, commands and output styles.
	frontier := slices.DeleteFunc(slices.Clone(f.set.Files), func(file *File) bool {
		return file.Kind.Listable() || file.Kind == Style || !file.Reach[l.Name].Delivery.Better(Never)
	})
	for hop := 1; hop <= l.ImportHops+1; hop++ {
		var next []*File
		for _, file := range frontier {
			next = append(next, f.imports(l, file, hop)...)
		}
		frontier = next
	}
}

// imports adds what file imports, and returns the files that l had not reached before.
func (f *finder) imports(l Loader, file *File, hop int) (reached []*File) {
	reach := file.Reach[l.Name]
	if !reach.Delivery.Better(Never) {
		return nil
	}
	if file.imports == nil {
		file.imports = parseMarkdown(file.Data).importRefs()
	}
	base := reach.Paths[0]
	if file.Target != "" {
		base = file.Target
	}
	for _, ref := range file.imports {
		f.trimImport(l, base, ref)
		target := sibling(base, ref.path)
		if path.IsAbs(ref.path) || strings.HasPrefix(ref.path, "~") || !filepath.IsLocal(target) {
			continue
		}
		r := Reach{Delivery: reach.Delivery, Reason: reach.Reason}
		if file.Kind == Rule && strings.HasPrefix(reach.Paths[0], l.Rules+"/") {
			r = Reach{Delivery: Always} // the paths key of a rule does not delay the rule's imports
		}
		if hop > l.ImportHops {
			r = Reach{Delivery: Never, Reason: fmt.Sprintf("more than %d imports away", l.ImportHops)}
		}
		// Note how the target was delivered so far. Its own imports are followed only if this import improves on that.
		before := Delivery("")
		if source, err := filepath.EvalSymlinks(f.onDisk(target)); err == nil && f.bySource[source] != nil {
			before = f.bySource[source].Reach[l.Name].Delivery
		}
		to := f.add(l, target, Imported, r)
		if to == nil {
			continue
		}
		ref.from, ref.to = file, to
		if after := to.Reach[l.Name].Delivery; after != Never && after.Better(before) {
			to.importedBy = append(to.importedBy, ref)
			reached = append(reached, to)
		}
	}
	return reached
}

// trimImport strips trailing punctuation from an import, as in "see @a.md,", unless a file has that punctuation in its name.
func (f *finder) trimImport(l Loader, base string, ref *importRef) {
	trimmed := strings.TrimRight(ref.path, l.ImportPunctuation)
	if _, err := os.Stat(f.onDisk(sibling(base, ref.path))); err == nil || trimmed == ref.path {
		return
	}
	ref.end -= len(ref.path) - len(trimmed)
	ref.path = trimmed
}
