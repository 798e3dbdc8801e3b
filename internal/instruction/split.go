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
	// frame marks front matter, a heading or a thematic break, none of which is the text of a rule.
	frame bool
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
	title string
	// names are the section's names, its id first.
	names    []string
	own, all pieceRange
}

// A section is a heading, or the start of the file, and the top-level nodes up to the next.
type section struct {
	level            int
	title            string
	start, body, end int
	nodes            []ast.Node
}

// A splitter appends one file's pieces to a Set.
type splitter struct {
	*Set
	file *File
	doc  markdown
	// reserved holds the names of all sections, and of the blocks and paragraphs so far.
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
	s.file.spans = []span{{end: sections[0].start, pieceRange: pieceRange{lo: s.file.lo}, frame: true}}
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
				own := s.file.anchors[top.names[0]]
				s.file.headings = append(s.file.headings, heading{title: top.title, names: top.names, own: own, all: line.pieceRange})
			}
		}
	}
	for i, sec := range sections {
		closeTo(sec.level)
		lo := len(s.pieces)
		stack = append(stack, open{level: sec.level, span: len(s.file.spans), names: names[i], title: strings.TrimSpace(sec.title)})
		s.file.spans = append(s.file.spans, span{start: sec.start, end: sec.body, pieceRange: pieceRange{lo: lo}, frame: true})
		hasChild := i+1 < len(sections) && sections[i+1].level > sec.level
		if len(sec.nodes) > 0 || !hasChild && sec.level < preamble {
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
		if last.level == preamble && len(last.nodes) == 0 {
			last.start = start
		}
		if h, ok := n.(*ast.Heading); ok {
			last.end = start
			sections = append(sections, section{level: h.Level, title: s.doc.plain(h), start: start})
			continue
		}
		last.nodes = append(last.nodes, n)
	}
	sections[len(sections)-1].end = len(data)
	for i := range sections {
		sec := &sections[i]
		sec.body = sec.end
		if len(sec.nodes) > 0 {
			sec.body = s.doc.lineOf(sec.nodes[0])
		}
	}
	return sections
}

// body adds the pieces of a section: the prose of each paragraph, then each item of its lists.
func (s splitter) body(sec section, name string) {
	lo := len(s.pieces)
	paragraphs := s.doc.paragraphs(sec)
	s.addProse(sec, name, paragraphs)
	var breaks []int // the spans of thematic breaks, which stay if anything in the section does
	for i := range paragraphs {
		p := &paragraphs[i]
		if isBreak(p.nodes[0]) {
			breaks = append(breaks, len(s.file.spans))
		}
		p.items.lo = len(s.pieces)
		s.addSpans(name, *p)
		p.items.hi = len(s.pieces)
	}
	if len(s.pieces) == lo { // a section without text is still a unit
		s.pieces = append(s.pieces, piece{file: s.file, section: name, item: name})
		empty := division{name, extent{pieceRange: pieceRange{lo, lo + 1}}}
		s.file.blocks = append(s.file.blocks, empty)
		s.file.paragraphs = append(s.file.paragraphs, empty)
	}
	for _, i := range breaks {
		s.file.spans[i].pieceRange = pieceRange{lo, len(s.pieces)}
		s.file.spans[i].frame = true
	}
	s.nameBlocks(name, paragraphs)
}

// addProse adds a piece for each paragraph that has prose. Under ByItem, these pieces are one unit.
func (s splitter) addProse(sec section, name string, paragraphs []paragraph) {
	lo := len(s.pieces)
	hasList := slices.ContainsFunc(sec.nodes, isList)
	item := name
	if hasList {
		item = unique(qualify(name, "text"), s.taken)
	}
	for i := range paragraphs {
		p := &paragraphs[i]
		p.prose.lo = len(s.pieces)
		if s.doc.hasProse(*p) {
			s.pieces = append(s.pieces, piece{file: s.file, section: name, item: item})
		}
		p.prose.hi = len(s.pieces)
	}
	if hasList && len(s.pieces) > lo {
		s.file.anchors[item] = pieceRange{lo, len(s.pieces)}
	}
}

// addSpans adds the spans of a paragraph, and a piece for each item of its lists.
func (s splitter) addSpans(section string, p paragraph) {
	for i, n := range p.nodes {
		start := s.doc.lineOf(n)
		end := p.end
		if i+1 < len(p.nodes) {
			end = s.doc.lineOf(p.nodes[i+1])
		}
		switch {
		case s.doc.introducesList(n):
			next := len(s.pieces)
			s.addSpan(start, end, pieceRange{next, next + n.NextSibling().ChildCount()})
		case isList(n):
			s.addList(section, n, byteRange{start, end})
		default:
			s.addSpan(start, end, p.prose)
		}
	}
}

func (s splitter) addSpan(start, end int, r pieceRange) {
	s.file.spans = append(s.file.spans, span{start: start, end: end, pieceRange: r})
}

func (s splitter) addList(section string, list ast.Node, at byteRange) {
	lo := len(s.pieces)
	// The blank lines after a list keep its last kept item apart from what follows.
	gap := at.start + endOfContent(s.file.Data[at.start:at.end])
	for item := range list.Children() {
		end := gap
		if item.NextSibling() != nil {
			end = s.doc.lineOf(item.NextSibling())
		}
		own := s.addItem(section, firstWords(s.doc.plain(item)))
		s.addSpan(s.doc.lineOf(item), end, own)
	}
	s.addSpan(gap, at.end, pieceRange{lo, len(s.pieces)})
}

func (s splitter) addItem(section, name string) pieceRange {
	name = unique(qualify(section, name), s.taken)
	r := pieceRange{len(s.pieces), len(s.pieces) + 1}
	s.file.anchors[name] = r
	s.pieces = append(s.pieces, piece{file: s.file, section: section, item: name})
	return r
}

// taken reports whether something in the file already has a name.
func (s splitter) taken(name string) bool {
	return s.file.anchors[name] != pieceRange{} || s.reserved[name]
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
	case BySection, ByBlock, ByParagraph:
		return p.section
	case ByItem:
		return p.item
	default:
		return ""
	}
}

// group forms the units of a file. Unless the split has divisions, it joins consecutive pieces that have the same id.
func (s *Set) group(f *File, split Split) {
	divisions := f.divisions(split)
	for _, d := range divisions {
		s.Units = append(s.Units, Unit{ID: f.id(d.name), File: f, extent: d.extent})
	}
	if len(divisions) > 0 {
		return
	}
	for i := f.lo; i < f.hi; i++ {
		id := f.id(s.pieces[i].name(split))
		if last := len(s.Units) - 1; i > f.lo && s.Units[last].ID == id {
			s.Units[last].hi++
		} else {
			s.Units = append(s.Units, Unit{ID: id, File: f, extent: extent{pieceRange: pieceRange{i, i + 1}}})
		}
	}
}

// id returns the selector of the part of f that has a name, or of all of f if the name is "".
func (f *File) id(name string) string {
	if name == "" {
		return f.Path
	}
	return f.Path + "#" + name
}
