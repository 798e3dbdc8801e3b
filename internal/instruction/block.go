package instruction

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/keepcut/keepcut/internal/spec"
)

// A division is a unit of a Markdown file under ByBlock or ByParagraph. name is what follows "#" in the unit's id.
type division struct {
	name string
	extent
}

// nameBlocks records the units of a section under ByBlock and ByParagraph. A block runs from a bold lead-in
// to the next lead-in, thematic break or heading. Text outside any block is divided as under ByParagraph.
func (s splitter) nameBlocks(section string, paragraphs []paragraph) {
	for len(paragraphs) > 0 {
		leadIn := s.doc.leadIn(paragraphs[0])
		size := 1
		for leadIn != "" && size < len(paragraphs) && !s.endsBlock(paragraphs[size]) {
			size++
		}
		if leadIn == "" {
			divisions := s.nameParagraph(section, paragraphs[0])
			s.file.blocks = append(s.file.blocks, divisions...)
			s.file.paragraphs = append(s.file.paragraphs, divisions...)
		} else {
			s.nameBlock(section, leadIn, paragraphs[:size])
		}
		paragraphs = paragraphs[size:]
	}
}

// endsBlock reports whether p is no part of the block before it. A link's definition serves the whole file.
func (s splitter) endsBlock(p paragraph) bool {
	first := p.nodes[0]
	return s.doc.leadIn(p) != "" || isBreak(first) || first.Kind() == ast.KindLinkReferenceDefinition
}

// nameBlock records one block, and its paragraphs.
func (s splitter) nameBlock(section, leadIn string, paragraphs []paragraph) {
	lead := paragraphs[0]
	last := paragraphs[len(paragraphs)-1]
	name := s.reserve(section, leadIn, s.doc.words(lead))
	prose := pieceRange{lead.prose.lo, last.prose.hi}
	items := pieceRange{lead.items.lo, last.items.hi}
	s.file.blocks = append(s.file.blocks, division{name, join(prose, items)})
	if len(paragraphs) > 1 {
		name += "/lead"
	}
	s.file.paragraphs = append(s.file.paragraphs, division{name, join(lead.prose, lead.items)})
	for _, p := range paragraphs[1:] {
		s.file.paragraphs = append(s.file.paragraphs, s.nameParagraph(section, p)...)
	}
}

// nameParagraph returns the units of p: one for each item of a bare list, none for a thematic break, and otherwise one.
func (s splitter) nameParagraph(section string, p paragraph) []division {
	if isBreak(p.nodes[0]) {
		return nil
	}
	if !p.isBareList() {
		words := s.doc.words(p)
		return []division{{s.reserve(section, words, words), join(p.prose, p.items)}}
	}
	var items []division
	for i := p.items.lo; i < p.items.hi; i++ {
		items = append(items, division{s.pieces[i].item, extent{pieceRange: pieceRange{i, i + 1}}})
	}
	return items
}

// reserve returns an unused name, from the first five words of title. If that name is taken, it uses the first ten of text.
// Unlike a number, those words do not come to mean another block when a block is removed.
func (s splitter) reserve(section, title, text string) string {
	const maxRunes = 80
	name := qualify(section, leadingWords(title, 5, maxRunes))
	if s.taken(name) {
		name = unique(qualify(section, leadingWords(text, 10, maxRunes)), s.taken)
	}
	s.reserved[name] = true
	return name
}

// block returns the block or paragraph of f that has a name.
func (f *File) block(name string) (extent, bool) {
	for _, d := range slices.Concat(f.blocks, f.paragraphs) {
		if d.name == name {
			return d.extent, true
		}
	}
	return extent{}, false
}

// divisions returns the units of f under a split. It returns nil if the split goes by the names of the pieces.
func (f *File) divisions(split Split) []division {
	switch split {
	case ByBlock:
		return f.blocks
	case ByParagraph:
		return f.paragraphs
	}
	return nil
}

// SelectsBlock reports whether a selector names a block or a paragraph.
func (s *Set) SelectsBlock(sel spec.Selector) bool {
	at := strings.LastIndexByte(sel.Text, '#')
	if at < 0 {
		return false
	}
	name := slugPath(sel.Text[at+1:])
	return slices.ContainsFunc(s.Files, func(f *File) bool {
		_, isBlock := f.block(name)
		_, isSectionOrItem := f.anchors[name]
		return isBlock && !isSectionOrItem && matchesFile(sel.Text[:at], f)
	})
}

// WordsOutside returns the words of u that are not in sub, without front matter, headings and thematic breaks.
func (u Unit) WordsOutside(sub Subset) []string {
	var words []string
	for _, sp := range u.ownSpans() {
		if !sp.frame && !sub.any(sp.pieceRange) {
			words = append(words, strings.Fields(string(u.File.Data[sp.start:sp.end]))...)
		}
	}
	return words
}
