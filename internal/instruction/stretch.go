package instruction

// Stretches returns each range of consecutive pieces in sub as a unit without an id. No unit spans two files.
func (s *Set) Stretches(sub Subset) []Unit {
	var stretches []Unit
	for i, in := range sub {
		if !in {
			continue
		}
		file := s.pieces[i].file
		if i > file.lo && sub[i-1] {
			stretches[len(stretches)-1].hi++
		} else {
			stretches = append(stretches, Unit{File: file, pieceRange: pieceRange{i, i + 1}})
		}
	}
	return stretches
}
