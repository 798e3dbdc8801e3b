package instruction

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
)

// ReachOf predicts how a unit gets to a harness's model. A unit has the reach of its file,
// unless the unit has no text to send, or lies past a size cap.
func (s *Set) ReachOf(u Unit, harness string) Reach {
	reach := u.File.Reach[harness]
	l := s.Loading(harness)
	switch {
	case u.File.Kind == Settings && reach.Delivery != Never:
		reach = u.passageReach()
		reach.Paths = u.File.Reach[harness].Paths
	case u.File.Kind == Settings:
	case u.File.Stays && !l.Plugins && len(s.Servers(u)) < u.hi-u.lo: // a manifest's unit that has a hook
		return noPlugins(harness)
	case reach.Delivery == Never || u.File.Kind.Listable() || u.File.Kind == Part:
	case u.File.Kind == Style && len(bytes.TrimSpace(u.Body())) > 0: // a style is sent with its comments
	case !l.hasContent(u.Body()) && len(u.File.imports) == 0:
		return Reach{Delivery: Never, Reason: "it is empty, or only a comment, which is not sent"}
	case l.MaxBytes > 0 && u.File.Kind != Style && reach.Delivery == Always && u.start() >= l.MaxBytes:
		return Reach{Delivery: Never, Reason: fmt.Sprintf("past %s's cap of %d bytes", harness, l.MaxBytes)}
	}
	return reach
}

// Body returns the text of u without its file's front matter.
func (u Unit) Body() []byte {
	if u.lo != u.File.lo {
		return append([]byte("\n"), u.Text()...) // so that a leading "---" is not taken for front matter
	}
	_, body := input.FrontMatter(u.File.Data)
	return u.Text()[body:]
}

func (u Unit) start() int {
	if spans := u.ownSpans(); len(spans) > 0 {
		return spans[0].start
	}
	return 0
}

// Starts returns the offset in u's file at which each span of u's text starts, in order.
func (u Unit) Starts() []int {
	var starts []int
	for _, s := range u.ownSpans() {
		if s.end > s.start {
			starts = append(starts, s.start)
		}
	}
	return starts
}

// A Range is a part of a file, in byte offsets.
type Range struct{ Start, End int }

// Ranges returns the parts of the file that belong to u, in order. Parts that adjoin are one.
func (u Unit) Ranges() []Range {
	var ranges []Range
	for _, s := range u.ownSpans() {
		last := len(ranges) - 1
		if last >= 0 && ranges[last].End == s.start {
			ranges[last].End = s.end
		} else {
			ranges = append(ranges, Range{s.start, s.end})
		}
	}
	return ranges
}

// ownSpans returns the spans whose first piece is in u, in the order of the file.
func (u Unit) ownSpans() []span {
	spans := slices.Concat(u.File.spansFrom(u.pieceRange), u.File.spansFrom(u.rest))
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// spansFrom returns the spans whose first piece is in r.
func (f *File) spansFrom(r pieceRange) []span {
	compare := func(s span, piece int) int { return cmp.Compare(s.lo, piece) }
	from, _ := slices.BinarySearchFunc(f.byPiece, r.lo, compare)
	to, _ := slices.BinarySearchFunc(f.byPiece, r.hi, compare)
	return f.byPiece[from:to]
}

// Signature returns the longest line of a text that a harness would pass on
// unchanged, by which the text can be recognised in a request.
func Signature(text []byte) string {
	var longest []byte
	for line := range bytes.Lines(Stripped(text)) {
		if bytes.Contains(line, []byte("@")) && len(parseMarkdown(line).importRefs()) > 0 {
			continue // some harnesses put the imported text in its place
		}
		line = bytes.TrimSpace(line)
		if len(line) > len(longest) {
			longest = line
		}
	}
	return string(bytes.ToValidUTF8(longest, nil))
}
