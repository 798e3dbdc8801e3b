package instruction

import (
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// DivideAlong returns the units, with each one divided whose guards name only parts of it. Without that, such guards could allow no cut.
// The guarded parts become units, and so do the largest blocks, paragraphs and items of the rest. A scrap of the rest that has no id
// is in no unit.
func (s *Set) DivideAlong(units []Unit, guards []spec.Selector) []Unit {
	var guarded []Unit
	for _, guard := range guards {
		claimed := s.Claimed(guard)
		stretches := s.Stretches(claimed)
		if len(stretches) == 1 && Names(guard, claimed, stretches[0]) {
			guarded = append(guarded, stretches[0])
		}
	}
	var divided []Unit
	for _, u := range units {
		divided = append(divided, s.divideUnit(u, guarded)...)
	}
	return divided
}

// divideUnit returns the parts of u, in the order of the text, or only u if a guard names all of it or none names a part.
func (s *Set) divideUnit(u Unit, guarded []Unit) []Unit {
	isGuarded := func(part Unit) bool {
		return slices.ContainsFunc(guarded, func(g Unit) bool { return g.extent == part.extent })
	}
	if isGuarded(u) || !slices.ContainsFunc(guarded, func(g Unit) bool { return u.has(g.lo) }) {
		return []Unit{u}
	}
	left := s.None()
	left.Mark(u, true)
	var parts []Unit
	take := func(candidates []Unit) {
		for _, part := range candidates {
			if left.Covers(part) {
				left.Mark(part, false)
				parts = append(parts, part)
			}
		}
	}
	named := s.namedParts(u.File)
	take(slices.DeleteFunc(slices.Clone(named), func(part Unit) bool { return !isGuarded(part) }))
	if len(parts) == 0 {
		return []Unit{u}
	}
	take(named)
	slices.SortStableFunc(parts, func(a, b Unit) int { return textStart(a) - textStart(b) })
	return parts
}

// namedParts returns a file's units under each split below sections, the larger kinds first. They overlap.
func (s *Set) namedParts(f *File) []Unit {
	finer := Set{pieces: s.pieces}
	for _, split := range []Split{ByBlock, ByParagraph, ByItem} {
		finer.group(f, split)
	}
	return finer.Units
}

// textStart returns the offset at which a unit's own text starts, after any heading that the unit holds for its section.
func textStart(u Unit) int {
	for _, s := range u.ownSpans() {
		if !s.frame {
			return s.start
		}
	}
	return 0
}
