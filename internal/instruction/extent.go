package instruction

// An extent is the pieces of a unit. A section's pieces of prose come before its list items,
// so a block that has both may lie in two ranges. For any other unit, rest is the zero value.
type extent struct {
	pieceRange
	rest pieceRange
}

// join returns the extent of two ranges, the first of which comes earlier. Either range may be empty.
func join(first, second pieceRange) extent {
	switch {
	case first.lo == first.hi:
		return extent{pieceRange: second}
	case second.lo == second.hi:
		return extent{pieceRange: first}
	case first.hi == second.lo:
		return extent{pieceRange: pieceRange{first.lo, second.hi}}
	}
	return extent{first, second}
}

func (r pieceRange) has(piece int) bool { return r.lo <= piece && piece < r.hi }

func (e extent) has(piece int) bool { return e.pieceRange.has(piece) || e.rest.has(piece) }
