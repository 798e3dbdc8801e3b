package instruction

import (
	"bytes"
	"slices"
)

// A draft says which bytes of a file are kept.
type draft struct {
	data []byte
	kept []bool
	// breaks holds the offsets at which a stretch ends that is kept without the text round it.
	breaks []int
}

func (d *draft) set(kept bool, stretches ...stretch) {
	for _, s := range stretches {
		for i := s.start; i < s.end; i++ {
			d.kept[i] = kept
		}
	}
}

// hasText reports whether anything but white space is kept of s.
func (d *draft) hasText(s stretch) bool {
	for i := s.start; i < s.end; i++ {
		if d.kept[i] && !slices.Contains([]byte(" \t\r\n"), d.data[i]) {
			return true
		}
	}
	return false
}

// rescue keeps s. If the text round it is gone, s becomes a paragraph of its own.
func (d *draft) rescue(s stretch) {
	d.breaks = slices.DeleteFunc(d.breaks, func(at int) bool { return s.start < at && at < s.end })
	if !d.kept[s.end-1] {
		d.breaks = append(d.breaks, s.end)
	}
	d.set(true, s)
}

// removeLines removes the lines of s, and the blank line after them unless it sets kept text apart.
func (d *draft) removeLines(s stretch) {
	lines := s.lines(d.data)
	startsParagraph := lines.start == 0 || blank(d.data[stretch{lines.start - 1, lines.start - 1}.lines(d.data).start:lines.start])
	if next := (stretch{lines.end, lines.end}).lines(d.data); startsParagraph && blank(d.data[lines.end:next.end]) {
		lines.end = next.end
	}
	if lines.start == 0 {
		lines.start = s.start // a byte order mark stays
	}
	d.set(false, lines)
}

// text returns the kept bytes, with a blank line after each rescued stretch.
func (d *draft) text() []byte {
	blankLine := "\n\n"
	if bytes.Contains(d.data, []byte("\r\n")) {
		blankLine = "\r\n\r\n"
	}
	out := []byte{}
	breaks := slices.Sorted(slices.Values(d.breaks))
	for i, b := range d.data {
		if d.kept[i] {
			out = append(out, b)
		}
		if len(breaks) > 0 && breaks[0] == i+1 {
			out = append(out, blankLine...)
			breaks = breaks[1:]
		}
	}
	return out
}
