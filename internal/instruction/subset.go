package instruction

import (
	"cmp"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Subset marks some of a Set's pieces.
type Subset []bool

// None returns the empty subset.
func (s *Set) None() Subset { return make(Subset, len(s.pieces)) }

// All returns the full subset.
func (s *Set) All() Subset { return slices.Repeat(Subset{true}, len(s.pieces)) }

// Mark sets whether u is in the subset.
func (sub Subset) Mark(u Unit, in bool) { sub.markExtent(u.extent, in) }

func (sub Subset) markExtent(e extent, in bool) {
	sub.mark(e.pieceRange, in)
	sub.mark(e.rest, in)
}

// MarkFile sets whether all of f is in the subset.
func (sub Subset) MarkFile(f *File, in bool) { sub.mark(pieceRange{f.lo, f.hi}, in) }

func (sub Subset) mark(r pieceRange, in bool) {
	for i := r.lo; i < r.hi; i++ {
		sub[i] = in
	}
}

// MarkAll sets whether the pieces of other are in the subset.
func (sub Subset) MarkAll(other Subset, in bool) {
	for i, marked := range other {
		if marked {
			sub[i] = in
		}
	}
}

// Touches reports whether any of u is in the subset.
func (sub Subset) Touches(u Unit) bool { return sub.any(u.pieceRange) || sub.any(u.rest) }

// Covers reports whether all of u is in the subset.
func (sub Subset) Covers(u Unit) bool { return sub.all(u.pieceRange) && sub.all(u.rest) }

// CoversFile reports whether all of f is in the subset.
func (sub Subset) CoversFile(f *File) bool { return !slices.Contains(sub[f.lo:f.hi], false) }

func (sub Subset) any(r pieceRange) bool { return slices.Contains(sub[r.lo:r.hi], true) }

func (sub Subset) all(r pieceRange) bool { return !slices.Contains(sub[r.lo:r.hi], false) }

// onlyWithin reports whether the subset holds nothing of u's file outside u.
func (sub Subset) onlyWithin(u Unit) bool {
	for i := u.File.lo; i < u.File.hi; i++ {
		if sub[i] && !u.has(i) {
			return false
		}
	}
	return true
}

// AsUnit returns a subset, which must not be empty, as one unit. The unit is called id, unless it is a whole file or
// one of s.Units. The result is false unless the subset is one of [Set.Stretches].
func (s *Set) AsUnit(sub Subset, id string) (Unit, bool) {
	stretches := s.Stretches(sub)
	u := stretches[0]
	u.ID = id
	if u.Whole() {
		u.ID = u.File.Path
	} else if i := slices.IndexFunc(s.Units, func(known Unit) bool { return known.extent == u.extent }); i >= 0 {
		u = s.Units[i]
	}
	return u, len(stretches) == 1
}

// Names reports whether a cover is specific enough to let u be cut. claimed is what [Set.Claimed] returns for the cover.
// That is so if u is all that the cover claims of the file, or if the cover ends in "#*". A cover of a file with several
// units says too little about each unit, unless the units are a plugin's hooks or servers.
func Names(cover spec.Selector, claimed Subset, u Unit) bool {
	f := u.File
	entries := f.declares != 0 && claimed.CoversFile(f)
	return !cover.Removed && claimed.Covers(u) && (claimed.onlyWithin(u) || entries || claimsEachUnit(cover))
}

// Bytes returns the size of the subset's text. A shared heading counts only if its first piece is in the subset.
func (s *Set) Bytes(sub Subset) int {
	n := 0
	for _, f := range s.Files {
		for _, sp := range f.spans {
			if sp.lo < sp.hi && sub[sp.lo] {
				n += sp.end - sp.start
			}
		}
	}
	return n
}

// Widen adds to sub all that depends on it: the subsections of its sections, and what these import.
func (s *Set) Widen(sub Subset) {
	for _, f := range s.Files {
		for _, h := range f.headings {
			if h.own.lo < h.own.hi && !slices.Contains(sub[h.own.lo:h.own.hi], false) {
				sub.mark(h.all, true)
			}
		}
	}
	s.FollowImports(sub)
}

// ImportedElsewhere reports whether f is imported by a file that none of the harnesses in use reads.
func (s *Set) ImportedElsewhere(f *File) bool {
	return slices.ContainsFunc(s.Files, func(other *File) bool {
		return !other.Delivered() && slices.ContainsFunc(parseMarkdown(other.Data).importRefs(), func(ref *importRef) bool {
			return slices.Contains(f.Names, sibling(other.Path, ref.path))
		})
	})
}

// FollowImports adds to sub the files that its pieces import, and so on.
func (s *Set) FollowImports(sub Subset) {
	for changed := true; changed; {
		changed = false
		for _, f := range s.Files {
			if !sub.any(pieceRange{f.lo, f.hi}) && slices.ContainsFunc(f.importedBy, sub.holds) {
				sub.MarkFile(f, true)
				changed = true
			}
		}
	}
}

// DropOrphans removes from sub each imported file that no text in sub imports any more.
func (s *Set) DropOrphans(sub Subset) {
	for changed := true; changed; {
		changed = false
		for _, f := range s.Files {
			imported := slices.ContainsFunc(s.Files, func(from *File) bool {
				return slices.ContainsFunc(from.imports, func(ref *importRef) bool { return ref.to == f && sub.holds(ref) })
			})
			if f.Kind == Imported && len(f.importedBy) > 0 && !imported && sub.any(pieceRange{f.lo, f.hi}) {
				sub.MarkFile(f, false)
				changed = true
			}
		}
	}
}

// holds reports whether the text that contains ref is in the subset.
func (sub Subset) holds(ref *importRef) bool {
	return slices.ContainsFunc(ref.from.spans, func(sp span) bool {
		return sp.start <= ref.start && ref.start < sp.end && sub.any(sp.pieceRange)
	})
}

// LargestRules returns the n largest of the rule files that some harness always sends.
func (s *Set) LargestRules(n int) []*File {
	var rules []*File
	for _, f := range s.Files {
		for _, reach := range f.Reach {
			if f.Kind == Rule && reach.Delivery == Always {
				rules = append(rules, f)
				break
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b *File) int { return cmp.Compare(len(b.Data), len(a.Data)) })
	return rules[:min(n, len(rules))]
}
