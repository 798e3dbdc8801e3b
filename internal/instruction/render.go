package instruction

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// Texts returns the content of each file that remains when only sub is kept.
//
// Kept text is unchanged, with two exceptions: an import of a removed file is removed,
// and so are tags with nothing left between them. A kept piece also keeps
// the front matter, the headings above it, the tags and markers around it, and the
// imports through which its file arrives.
func (s *Set) Texts(sub Subset) map[*File][]byte {
	present := map[*File]bool{}
	needed := map[*importRef]bool{}
	var keep func(*File)
	keep = func(f *File) {
		if present[f] {
			return
		}
		present[f] = true
		for _, ref := range f.importedBy {
			needed[ref] = true
			keep(ref.from)
		}
	}
	for _, f := range s.Files {
		if f.Stays || sub.any(pieceRange{f.lo, f.hi}) {
			keep(f)
		}
	}
	texts := make(map[*File][]byte, len(present))
	for f := range present {
		texts[f] = f.render(sub, present, needed)
	}
	return texts
}

// render returns what is left of f. present holds the files that remain, and needed the imports that load them.
func (f *File) render(sub Subset, present map[*File]bool, needed map[*importRef]bool) []byte {
	if f.Borrowed || len(f.imports) == 0 && sub.CoversFile(f) {
		return f.Data
	}
	if f.Kind == Settings {
		return f.renderPassages(sub, present)
	}
	if f.declares != 0 {
		return f.renderEntries(sub)
	}
	d := draft{data: f.Data, kept: make([]bool, len(f.Data))}
	for i, sp := range f.spans {
		frontMatter := i == 0 && len(f.spans) > 1
		d.set(frontMatter || sub.any(sp.pieceRange), byteRange{sp.start, sp.end})
	}
	for _, ref := range f.imports {
		switch {
		case ref.to == nil: // the import leads nowhere, and is ordinary text
		case needed[ref]:
			d.keepAlone(byteRange{ref.start, ref.end})
		case !present[ref.to] && ref.to.hi > 0:
			start, end := f.extent(ref)
			d.set(false, byteRange{start, end})
		}
	}
	d.balance(f.enclosures)
	f.dropOpeningBreaks(&d)
	return d.text()
}

// dropOpeningBreaks drops a "---" that has come to open the file, if a harness would take it for the start of front matter.
func (f *File) dropOpeningBreaks(d *draft) {
	if hasFrontMatter(f.Data) {
		return
	}
	for _, sp := range f.spans {
		if !sp.frame || !bytes.HasPrefix(f.Data[sp.start:sp.end], []byte("---")) {
			continue
		}
		if !hasFrontMatter(d.text()) {
			return
		}
		d.set(false, byteRange{sp.start, sp.end})
	}
}

func hasFrontMatter(data []byte) bool {
	_, body := input.FrontMatter(data)
	return !blank(data[:body])
}

// extent returns the bytes to remove for an import. That is the whole line if the line has nothing
// else but a bullet. Otherwise it is the import and one space before it.
func (f *File) extent(ref *importRef) (start, end int) {
	start = bytes.LastIndexByte(f.Data[:ref.start], '\n') + 1
	end = len(f.Data)
	if i := bytes.IndexByte(f.Data[ref.end:], '\n'); i >= 0 {
		end = ref.end + i + 1
	}
	if len(bytes.Trim(f.Data[start:ref.start], " \t-*+\ufeff")) == 0 && len(bytes.TrimSpace(f.Data[ref.end:end])) == 0 {
		return start, end
	}
	if ref.start > start && f.Data[ref.start-1] == ' ' {
		return ref.start - 1, ref.end
	}
	return ref.start, ref.end
}

// Placeholder is all that Pruned leaves of a file that must go on shadowing another.
const Placeholder = "# Instructions\n"

// Pruned is like Texts, for a set that is to be written back to its repository. Removing or emptying a root file
// there would make the harness read a fallback, so such a file keeps a Placeholder.
func (s *Set) Pruned(sub Subset) map[*File][]byte {
	texts := s.Texts(sub)
	for _, l := range s.loaders {
		for _, fallback := range s.Files {
			shadow := fallback.Reach[l.Name].ShadowedBy
			i := slices.IndexFunc(s.Files, func(f *File) bool { return slices.Contains(f.Names, shadow) })
			if _, stays := texts[fallback]; i >= 0 && stays && !l.hasContent(texts[s.Files[i]]) {
				texts[s.Files[i]] = slices.Concat(texts[s.Files[i]], []byte(Placeholder))
			}
		}
	}
	return texts
}

// Render returns the files that a harness's workspace gets when only sub is kept.
func (s *Set) Render(sub Subset, harness string) spec.Tree { return Place(s.Texts(sub), harness) }

// Place puts texts at the paths where a harness reads them. It leaves out the files that the harness would
// not load from the full set, so that a fallback cannot replace a removed file.
func Place(texts map[*File][]byte, harness string) spec.Tree {
	tree := spec.Tree{}
	for f, text := range texts {
		content := spec.File{Data: text, Executable: f.Executable}
		for _, p := range f.Reach[harness].Paths {
			tree[p] = content
			for name, support := range f.Support {
				tree[sibling(p, name)] = support
			}
			// A harness resolves imports from a symbolic link's target, so a linked file with imports must stay a link.
			if f.Target != "" && path.Dir(f.Target) != path.Dir(p) && len(f.imports) > 0 {
				if rel, err := filepath.Rel(path.Dir(p), f.Target); err == nil {
					tree[p] = spec.File{Link: filepath.ToSlash(rel)}
					tree[f.Target] = content
				}
			}
		}
	}
	return tree
}
