package instruction

import "slices"

// Stretches returns each range of consecutive pieces in sub as a unit without an id. No unit spans two files.
// If all that sub holds of a file is one block or paragraph, that is one unit.
func (s *Set) Stretches(sub Subset) []Unit {
	var stretches []Unit
	for _, f := range s.Files {
		for _, e := range f.stretches(sub) {
			stretches = append(stretches, Unit{File: f, extent: e})
		}
	}
	return stretches
}

func (f *File) stretches(sub Subset) []extent {
	var stretches []extent
	for i := f.lo; i < f.hi; i++ {
		switch {
		case !sub[i]:
		case i > f.lo && sub[i-1]:
			stretches[len(stretches)-1].hi++
		default:
			stretches = append(stretches, extent{pieceRange: pieceRange{i, i + 1}})
		}
	}
	if len(stretches) != 2 {
		return stretches
	}
	both := join(stretches[0].pieceRange, stretches[1].pieceRange)
	if slices.ContainsFunc(slices.Concat(f.blocks, f.paragraphs), func(d division) bool { return d.extent == both }) {
		return []extent{both}
	}
	return stretches
}
