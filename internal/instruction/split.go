package instruction

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"golang.org/x/text/unicode/norm"
)

// A run is the pieces from lo up to hi.
type run struct{ lo, hi int }

// A span is a stretch of a file that is rendered if any piece of its run is kept.
// A file's spans cover it, in order.
type span struct {
	start, end int
	run
}

// A piece has the fragments of the ids that it gets when split by section and
// by item. Both are empty in a file that is not divided.
type piece struct {
	file          *File
	section, item string
	// server is the name of the MCP server that it declares, if it does.
	server string
}

// A heading has the pieces of its own text, and those with all that is below it.
type heading struct {
	title    string
	own, all run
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

func (s *Set) divide(f *File) {
	f.lo = len(s.pieces)
	f.anchors = map[string]run{}
	if f.declares != 0 {
		entrySplitter{s, f}.divide()
	} else if f.Kind == Settings {
		s.dividePassages(f)
	} else if !f.Kind.Listable() && f.Kind != Part && !f.Borrowed && isMarkdown(f.Path) {
		splitter{s, f, parseMarkdown(f.Data), map[string]bool{}}.divide()
	}
	if len(s.pieces) == f.lo && f.Kind != Settings { // a settings file may only name other files
		s.pieces = append(s.pieces, piece{file: f})
		f.spans = []span{{0, len(f.Data), run{f.lo, f.lo + 1}}}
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
	s.file.spans = []span{{0, sections[0].start, run{lo: s.file.lo}}}
	type open struct {
		level, span int
		names       []string
		title       string
	}
	stack := []open{{level: -1}}
	closeTo := func(level int) {
		for ; len(stack) > 0 && stack[len(stack)-1].level >= level; stack = stack[:len(stack)-1] {
			top := stack[len(stack)-1]
			line := &s.file.spans[top.span]
			line.hi = len(s.pieces)
			for _, name := range top.names {
				if own := s.file.anchors[name]; own.lo == own.hi {
					s.file.anchors[name] = line.run // a bare heading stands for all that is below it
				}
			}
			if top.title != "" {
				s.file.headings = append(s.file.headings, heading{top.title, s.file.anchors[top.names[0]], line.run})
			}
		}
	}
	for i, sec := range sections {
		closeTo(sec.level)
		lo := len(s.pieces)
		stack = append(stack, open{sec.level, len(s.file.spans), names[i], strings.TrimSpace(sec.title)})
		s.file.spans = append(s.file.spans, span{sec.start, sec.body, run{lo: lo}})
		hasChild := i+1 < len(sections) && sections[i+1].level > sec.level
		if len(sec.blocks) > 0 || !hasChild && sec.level < preamble {
			s.body(sec, names[i][0])
		}
		for _, name := range names[i] {
			s.file.anchors[name] = run{lo, len(s.pieces)}
		}
	}
	closeTo(-1)
}

// preamble is the level of the text before the first heading: nothing is below it.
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

// sectionNames gives each section its id, then any other name that selects it.
// A repeated heading is qualified by its parent, which unlike a number does not
// change when a namesake is added or removed.
func sectionNames(sections []section) [][]string {
	names := make([][]string, len(sections))
	taken := map[string]bool{}
	for i, sec := range sections[1:] {
		if plain := slug(sec.title, "section"); !taken[plain] {
			taken[plain] = true
			names[i+1] = []string{plain}
		}
	}
	var parents []int
	for i := 1; i < len(sections); i++ {
		for len(parents) > 0 && sections[parents[len(parents)-1]].level >= sections[i].level {
			parents = parents[:len(parents)-1]
		}
		qualified := slug(sections[i].title, "section")
		if len(parents) > 0 {
			qualified = names[parents[len(parents)-1]][0] + "/" + qualified
		}
		parents = append(parents, i)
		if names[i] == nil || !taken[qualified] {
			names[i] = append(names[i], unique(qualified, func(name string) bool { return taken[name] }))
			taken[names[i][len(names[i])-1]] = true
		}
	}
	names[0] = []string{""}
	if len(sections) > 1 {
		names[0][0] = unique("preamble", func(name string) bool { return taken[name] })
	}
	return names
}

func unique(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
	return candidate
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
	add := func(start, end int, r run) { s.file.spans = append(s.file.spans, span{start, end, r}) }
	share := func(start, end int) {
		shared = append(shared, len(s.file.spans))
		add(start, end, run{lo: lo})
	}
	for i, n := range sec.blocks {
		start, end := s.doc.lineOf(n), sec.end
		if i+1 < len(sec.blocks) {
			end = s.doc.lineOf(sec.blocks[i+1])
		}
		next := len(s.pieces)
		switch {
		case leadsIn(n):
			add(start, end, run{next, next + n.NextSibling().ChildCount()})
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
			add(gap, end, run{next, len(s.pieces)})
		case hasProse && n.Kind() != ast.KindThematicBreak:
			add(start, end, run{lo, lo + 1})
		default:
			share(start, end)
		}
	}
	for _, i := range shared {
		s.file.spans[i].hi = len(s.pieces)
	}
}

func (s splitter) addItem(section, name string) run {
	if section != "" {
		name = section + "/" + name
	}
	name = unique(name, func(name string) bool { return s.file.anchors[name] != run{} || s.reserved[name] })
	r := run{len(s.pieces), len(s.pieces) + 1}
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

func firstWords(text string) string {
	words := strings.Split(slug(text, "item"), "-")
	name := []rune(strings.Join(words[:min(len(words), 5)], "-"))
	return strings.TrimRight(string(name[:min(len(name), 40)]), "-")
}

// slug keeps the letters and digits of any script, in lower case, joined by
// hyphens. It returns otherwise if there are none.
func slug(text, otherwise string) string {
	var b strings.Builder
	pending := false
	for _, r := range norm.NFC.String(strings.ToLower(text)) {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' ||
			unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r) && !unicode.Is(unicode.Me, r):
			if pending && b.Len() > 0 {
				b.WriteByte('-')
			}
			pending = false
			b.WriteRune(r)
		case unicode.IsSpace(r) || unicode.Is(unicode.Pd, r):
			pending = true
		}
	}
	if b.Len() == 0 {
		return otherwise
	}
	return b.String()
}

// group forms the units of a file.
func (s *Set) group(f *File, split Split) {
	for i := f.lo; i < f.hi; i++ {
		id := f.Path
		if name := map[Split]string{BySection: s.pieces[i].section, ByItem: s.pieces[i].item}[split]; name != "" {
			id += "#" + name
		}
		if last := len(s.Units) - 1; i > f.lo && s.Units[last].ID == id {
			s.Units[last].hi++
		} else {
			s.Units = append(s.Units, Unit{id, f, run{i, i + 1}})
		}
	}
}
