package instruction

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
)

// A pieceRange is the pieces of a Set from lo up to, but not including, hi.
type pieceRange struct{ lo, hi int }

// A span is the bytes of a file from start up to end, which are rendered if any piece in
// its range is kept. A file's spans cover the file, in order.
type span struct {
	start, end int
	pieceRange
}

// A piece is the smallest part of a file that can be removed. section and item are what follows "#" in its
// unit's id, under BySection and ByItem. Both are empty in a file that is not divided.
type piece struct {
	file          *File
	section, item string
	// server is the name of the MCP server that the piece declares, or "".
	server string
}

// A heading is a Markdown heading. own is the pieces of its own text, and all adds those of its subsections.
type heading struct {
	title    string
	own, all pieceRange
}

// A section is a heading, or the start of the file, and the blocks up to the next.
type section struct {
	level            int
	title            string
	start, body, end int
	blocks           []ast.Node
}

// A splitter appends one file's pieces to a Set.
type splitter struct {
	*Set
	file *File
	doc  markdown
	// reserved holds the names of all sections, which no item may take.
	reserved map[string]bool
}

// divide appends the pieces of f to the set. A file that cannot be divided is one piece.
func (s *Set) divide(f *File) {
	f.lo = len(s.pieces)
	f.anchors = map[string]pieceRange{}
	switch {
	case f.declares != 0:
		entrySplitter{s, f}.divide()
	case f.Kind == Settings:
		s.dividePassages(f)
	case !f.Kind.Listable() && f.Kind != Part && !f.Borrowed && isMarkdown(f.Path):
		splitter{Set: s, file: f, doc: parseMarkdown(f.Data), reserved: map[string]bool{}}.divide()
	}
	if len(s.pieces) == f.lo && f.Kind != Settings { // a settings file may only name other files
		s.pieces = append(s.pieces, piece{file: f})
		f.spans = []span{{end: len(f.Data), pieceRange: pieceRange{f.lo, f.lo + 1}}}
	}
	f.hi = len(s.pieces)
	f.byPiece = slices.Clone(f.spans)
	slices.SortStableFunc(f.byPiece, func(a, b span) int { return a.lo - b.lo })
}

func (s splitter) divide() {
	s.file.enclosures = findEnclosures(s.file.Data, s.doc.offset)
	sections := s.sections()
	names := sectionNames(sections)
	for _, name := range slices.Concat(names...) {
		s.reserved[name] = true
	}
	// Whatever precedes the first block is front matter, which every piece needs.
	s.file.spans = []span{{end: sections[0].start, pieceRange: pieceRange{lo: s.file.lo}}}
	// An open is a section whose subsections are still being read. span is the index of its heading's span.
	type open struct {
		level, span int
		names       []string
		title       string
	}
	stack := []open{{level: -1}}
	// closeTo ends the open sections of this level or deeper. Each heading is kept if any piece below it is.
	closeTo := func(level int) {
		for ; len(stack) > 0 && stack[len(stack)-1].level >= level; stack = stack[:len(stack)-1] {
			top := stack[len(stack)-1]
			line := &s.file.spans[top.span]
			line.hi = len(s.pieces)
			for _, name := range top.names {
				if own := s.file.anchors[name]; own.lo == own.hi {
					s.file.anchors[name] = line.pieceRange // a bare heading stands for all that is below it
				}
			}
			if top.title != "" {
				s.file.headings = append(s.file.headings, heading{title: top.title, own: s.file.anchors[top.names[0]], all: line.pieceRange})
			}
		}
	}
	for i, sec := range sections {
		closeTo(sec.level)
		lo := len(s.pieces)
		stack = append(stack, open{level: sec.level, span: len(s.file.spans), names: names[i], title: strings.TrimSpace(sec.title)})
		s.file.spans = append(s.file.spans, span{start: sec.start, end: sec.body, pieceRange: pieceRange{lo: lo}})
		hasChild := i+1 < len(sections) && sections[i+1].level > sec.level
		if len(sec.blocks) > 0 || !hasChild && sec.level < preamble {
			s.body(sec, names[i][0])
		}
		for _, name := range names[i] {
			s.file.anchors[name] = pieceRange{lo, len(s.pieces)}
		}
	}
	closeTo(-1)
}

// preamble is the level of the text before the first heading. It is deeper than any heading's, so it has no subsections.
const preamble = 7

func (s splitter) sections() []section {
	data := s.file.Data
	sections := []section{{level: preamble, start: s.doc.offset}}
	for n := range s.doc.root.Children() {
		start := s.doc.lineOf(n)
		last := &sections[len(sections)-1]
		if last.level == preamble && len(last.blocks) == 0 {
			last.start = start
		}
		if h, ok := n.(*ast.Heading); ok {
			last.end = start
			sections = append(sections, section{level: h.Level, title: s.doc.plain(h), start: start})
			continue
		}
		last.blocks = append(last.blocks, n)
	}
	sections[len(sections)-1].end = len(data)
	for i := range sections {
		sec := &sections[i]
		sec.body = sec.end
		if len(sec.blocks) > 0 {
			sec.body = s.doc.lineOf(sec.blocks[0])
		}
	}
	return sections
}

// body adds the pieces of a section: its prose, then each item of its lists.
func (s splitter) body(sec section, name string) {
	lo := len(s.pieces)
	isList := func(n ast.Node) bool { return n != nil && n.Kind() == ast.KindList }
	// A paragraph that ends in a colon tells how to read the list after it.
	leadsIn := func(n ast.Node) bool {
		if n.Kind() != ast.KindParagraph || !isList(n.NextSibling()) {
			return false
		}
		text := strings.TrimSpace(s.doc.plain(n))
		return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
	}
	hasProse := len(sec.blocks) == 0 || slices.ContainsFunc(sec.blocks, func(n ast.Node) bool {
		return !isList(n) && !leadsIn(n) && n.Kind() != ast.KindThematicBreak
	})
	if !slices.ContainsFunc(sec.blocks, isList) {
		hasProse = true
		s.pieces = append(s.pieces, piece{file: s.file, section: name, item: name})
	} else if hasProse {
		s.addItem(name, "text")
	}
	var shared []int // spans that stay if anything in the section does
	add := func(start, end int, r pieceRange) {
		s.file.spans = append(s.file.spans, span{start: start, end: end, pieceRange: r})
	}
	share := func(start, end int) {
		shared = append(shared, len(s.file.spans))
		add(start, end, pieceRange{lo: lo})
	}
	for i, n := range sec.blocks {
		start, end := s.doc.lineOf(n), sec.end
		if i+1 < len(sec.blocks) {
			end = s.doc.lineOf(sec.blocks[i+1])
		}
		next := len(s.pieces)
		switch {
		case leadsIn(n):
			add(start, end, pieceRange{next, next + n.NextSibling().ChildCount()})
		case isList(n):
			// The blank lines after a list keep its last kept item apart from what follows.
			gap := start + endOfContent(s.file.Data[start:end])
			for item := range n.Children() {
				stop := gap
				if item.NextSibling() != nil {
					stop = s.doc.lineOf(item.NextSibling())
				}
				add(s.doc.lineOf(item), stop, s.addItem(name, firstWords(s.doc.plain(item))))
			}
			add(gap, end, pieceRange{next, len(s.pieces)})
		case hasProse && n.Kind() != ast.KindThematicBreak:
			add(start, end, pieceRange{lo, lo + 1})
		default:
			share(start, end)
		}
	}
	for _, i := range shared {
		s.file.spans[i].hi = len(s.pieces)
	}
}

func (s splitter) addItem(section, name string) pieceRange {
	if section != "" {
		name = section + "/" + name
	}
	name = unique(name, func(name string) bool { return s.file.anchors[name] != pieceRange{} || s.reserved[name] })
	r := pieceRange{len(s.pieces), len(s.pieces) + 1}
	s.file.anchors[name] = r
	s.pieces = append(s.pieces, piece{file: s.file, section: section, item: name})
	return r
}

// endOfContent returns the offset just after the last line of text that is not blank.
func endOfContent(text []byte) int {
	end := len(bytes.TrimRight(text, " \t\r\n"))
	if i := bytes.IndexByte(text[end:], '\n'); i >= 0 {
		return end + i + 1
	}
	return len(text)
}

// name returns what follows "#" in the id of the piece's unit, or "" if the unit is the whole file.
func (p piece) name(split Split) string {
	switch split {
	case BySection:
		return p.section
	case ByItem:
		return p.item
	default:
		return ""
	}
}

// group forms the units of a file, by joining consecutive pieces that have the same id.
func (s *Set) group(f *File, split Split) {
	for i := f.lo; i < f.hi; i++ {
		id := f.Path
		if name := s.pieces[i].name(split); name != "" {
			id += "#" + name
		}
		if last := len(s.Units) - 1; i > f.lo && s.Units[last].ID == id {
			s.Units[last].hi++
		} else {
			s.Units = append(s.Units, Unit{ID: id, File: f, pieceRange: pieceRange{i, i + 1}})
		}
	}
}
