package instruction

// Stretches returns each unbroken part of a subset as a unit without an id. No stretch spans two files.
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
			stretches = append(stretches, Unit{File: file, run: run{i, i + 1}})
		}
	}
	return stretches
}
