package instruction

import "strings"

// A Fragment is the smallest stretch of text that a guard can select: a paragraph, a list item, or a heading with no text of its own.
type Fragment struct {
	Unit Unit
	// Text has single spaces, and no list marker.
	Text string
	// Heading is the text of the nearest heading above, without its marker.
	Heading string
	// Bare marks a heading with no text of its own, or front matter with nothing below it.
	Bare   bool
	pieces pieceRange
}

// Fragments returns the fragments of a file, in the order of its text.
func (s *Set) Fragments(f *File) []Fragment {
	owners := map[int]Unit{} // by where a span starts
	for _, u := range s.Units {
		if u.File != f {
			continue
		}
		for _, sp := range u.ownSpans() {
			owners[sp.start] = u
		}
	}
	var all []Fragment
	heading := ""
	for _, sp := range f.spans {
		raw := string(f.Data[sp.start:sp.end])
		unit, owned := owners[sp.start]
		if !owned {
			unit = Unit{ID: f.Path, File: f, extent: extent{pieceRange: pieceRange{f.lo, f.hi}}}
		}
		fragment := Fragment{Unit: unit, Text: plainWords(raw), Heading: heading, Bare: sp.frame, pieces: sp.pieceRange}
		if strings.Trim(fragment.Text, "-*_ ") == "" {
			continue
		}
		last := len(all) - 1
		lastIsFrontMatter := last == 0 && all[0].Bare && strings.HasPrefix(all[0].Text, "---")
		if last >= 0 && all[last].Bare && (!sp.frame || lastIsFrontMatter) {
			all = all[:last]
		}
		if sp.frame && !strings.HasPrefix(fragment.Text, "---") {
			heading = strings.Trim(fragment.Text, "#=- ")
			fragment.Heading = ""
		}
		all = append(all, fragment)
	}
	return all
}

// plainWords returns the words of a text, without the marker of a list item.
func plainWords(text string) string {
	words := strings.Fields(text)
	if len(words) > 1 {
		marker := strings.TrimLeft(words[0], "0123456789")
		if len(marker) == 1 && strings.ContainsAny(marker, "-*+.)") {
			words = words[1:]
		}
	}
	return strings.Join(words, " ")
}

// Holds reports whether all of a fragment is in the subset.
func (sub Subset) Holds(f Fragment) bool { return f.pieces.lo < f.pieces.hi && sub.all(f.pieces) }
