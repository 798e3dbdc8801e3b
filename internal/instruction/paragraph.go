package instruction

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
)

// A paragraph is a top-level Markdown node, with the nodes after it that cannot be read or removed without it.
type paragraph struct {
	nodes []ast.Node
	// end is the offset in the file of whatever follows the paragraph.
	end int
	// prose is the paragraph's one piece of prose, if it has any. items are the pieces of its lists.
	prose, items pieceRange
}

// paragraphs divides the nodes of a section.
func (m markdown) paragraphs(sec section) []paragraph {
	var paragraphs []paragraph
	for i, n := range sec.nodes {
		if i == 0 || !m.continues(paragraphs[len(paragraphs)-1], n) {
			paragraphs = append(paragraphs, paragraph{})
		}
		last := &paragraphs[len(paragraphs)-1]
		last.nodes = append(last.nodes, n)
		last.end = sec.end
		if i+1 < len(sec.nodes) {
			last.end = m.lineOf(sec.nodes[i+1])
		}
	}
	return paragraphs
}

// continues reports whether n belongs to the paragraph before it.
func (m markdown) continues(p paragraph, n ast.Node) bool {
	switch {
	case isBreak(n) || isBreak(p.nodes[0]):
		return false
	case n.Kind() == ast.KindParagraph:
		return false
	case !m.followsBlankLine(n):
		return true // removing n alone would take away the blank line that ends p
	case n.Kind() == ast.KindCodeBlock:
		return !p.isBareList()
	}
	return m.endsInColon(n.PreviousSibling())
}

func (m markdown) followsBlankLine(n ast.Node) bool {
	start := m.lineOf(n) - m.offset
	return start == 0 || blank(m.source[byteRange{start - 1, start - 1}.lines(m.source).start:start])
}

func (m markdown) endsInColon(n ast.Node) bool {
	if n.Kind() != ast.KindParagraph {
		return false
	}
	text := strings.TrimSpace(m.plain(n))
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

// introducesList reports whether n tells how to read the list after it.
func (m markdown) introducesList(n ast.Node) bool { return isList(n.NextSibling()) && m.endsInColon(n) }

// hasProse reports whether p has text that is not a list, a list's introduction or a thematic break.
func (m markdown) hasProse(p paragraph) bool {
	return slices.ContainsFunc(p.nodes, func(n ast.Node) bool { return !isList(n) && !isBreak(n) && !m.introducesList(n) })
}

// leadIn returns the bold text that p opens with, or "". Only symbols, such as a warning sign, may come before that text.
func (m markdown) leadIn(p paragraph) string {
	if p.nodes[0].Kind() != ast.KindParagraph {
		return ""
	}
	for inline := range p.nodes[0].Children() {
		if inline.Kind() == ast.KindStrong {
			return m.plain(inline)
		}
		if slug(m.plain(inline), "") != "" {
			break
		}
	}
	return ""
}

// words returns the text that p is named after. For code, HTML and a link's definition, that is the source.
func (m markdown) words(p paragraph) string {
	var words []string
	for _, n := range p.nodes {
		words = append(words, m.plain(n))
	}
	if blank([]byte(words[0])) {
		return string(m.source[m.lineOf(p.nodes[0])-m.offset : p.end-m.offset])
	}
	return strings.Join(words, " ")
}

// isBareList reports whether p is a list that nothing introduces. Each of its items stands alone.
func (p paragraph) isBareList() bool { return len(p.nodes) == 1 && isList(p.nodes[0]) }

func isList(n ast.Node) bool { return n != nil && n.Kind() == ast.KindList }

func isBreak(n ast.Node) bool { return n.Kind() == ast.KindThematicBreak }
