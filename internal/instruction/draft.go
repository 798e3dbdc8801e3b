package instruction

import (
	"bytes"
	"slices"
)

// A draft is a file from which text is being removed. kept[i] says whether the byte data[i] stays.
type draft struct {
	data []byte
	kept []bool
	// breaks holds the offsets after which text inserts a blank line. See keepAlone.
	breaks []int
}

func (d *draft) set(kept bool, ranges ...byteRange) {
	for _, s := range ranges {
		for i := s.start; i < s.end; i++ {
			d.kept[i] = kept
		}
	}
}

// hasText reports whether anything but white space is kept of s.
func (d *draft) hasText(s byteRange) bool {
	for i := s.start; i < s.end; i++ {
		if d.kept[i] && !slices.Contains([]byte(" \t\r\n"), d.data[i]) {
			return true
		}
	}
	return false
}

// keepAlone keeps s. If the surrounding text has been dropped, s becomes a paragraph of its own.
func (d *draft) keepAlone(s byteRange) {
	d.breaks = slices.DeleteFunc(d.breaks, func(at int) bool { return s.start < at && at < s.end })
	if !d.kept[s.end-1] {
		d.breaks = append(d.breaks, s.end)
	}
	d.set(true, s)
}

// removeLines drops the lines of s. If they form a paragraph of their own, it drops the following blank line too.
func (d *draft) removeLines(s byteRange) {
	lines := s.lines(d.data)
	startsParagraph := true
	if lines.start > 0 {
		previous := byteRange{lines.start - 1, lines.start - 1}.lines(d.data)
		startsParagraph = blank(d.data[previous.start:lines.start])
	}
	next := byteRange{lines.end, lines.end}.lines(d.data)
	if startsParagraph && blank(d.data[lines.end:next.end]) {
		lines.end = next.end
	}
	if lines.start == 0 {
		lines.start = s.start // a byte order mark stays
	}
	d.set(false, lines)
}

// text returns the kept bytes, with a blank line at each of d.breaks.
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
