package instruction

// Version returns a set that holds one file, made from data and not read from disk. It suits another version of
// a file, from a commit or a log. Only the Path, Names, Kind and Borrowed of like are used.
func Version(like *File, data []byte, split Split) *Set {
	file := &File{Path: like.Path, Names: like.Names, Kind: like.Kind, Borrowed: like.Borrowed, Data: data}
	s := &Set{Files: []*File{file}}
	s.divide(file)
	s.group(file, split)
	return s
}

// Text returns the subset's text. A shared heading is included only if its first piece is in the subset.
func (s *Set) Text(sub Subset) []byte {
	var text []byte
	for _, f := range s.Files {
		for _, sp := range f.spans {
			if sp.lo < sp.hi && sub[sp.lo] {
				text = append(text, f.Data[sp.start:sp.end]...)
			}
		}
	}
	return text
}

// Bounds returns the offsets in u's file at which u's text starts and ends.
func (u Unit) Bounds() (start, end int) {
	spans := u.ownSpans()
	if len(spans) == 0 {
		return 0, 0
	}
	return spans[0].start, spans[len(spans)-1].end
}
