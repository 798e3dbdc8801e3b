package findings

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/instruction"
)

// A document is an instruction file, parsed as Markdown.
type document struct {
	file *instruction.File
	// blocks are in the order of the file. Front matter, comments and other HTML are left out.
	blocks []block
}

// A block is a heading, a paragraph, the text of a list item, a table or a code block.
type block struct {
	unit instruction.Unit
	// line is the block's first line in the file.
	line int
	text string
	// heading is the text of the nearest heading, which may be the block itself.
	heading   string
	isHeading bool
	isCode    bool
	// language is the first word after a code block's opening fence.
	language string
	// code holds the lines of a code block, or the code spans of any other block.
	code []snippet
}

// A snippet is a code span, or one line of a code block.
type snippet struct {
	text string
	line int
	// context is the text that says how the snippet is meant: its paragraph, its table row,
	// or its code block with the paragraph before that.
	context string
}

// parseAll parses the Markdown files of a set that can reach a model.
func parseAll(set *instruction.Set) []document {
	units := map[*instruction.File][]instruction.Unit{}
	for _, u := range set.Units {
		units[u.File] = append(units[u.File], u)
	}
	var documents []document
	for _, f := range set.Files {
		if f.Delivered() && isProse(f.Path) && len(units[f]) > 0 {
			documents = append(documents, parse(f, units[f]))
		}
	}
	return documents
}

// isProse reports whether a file's name says that it holds documentation.
func isProse(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst", ".adoc":
		return true
	}
	return false
}

func parse(f *instruction.File, units []instruction.Unit) document {
	_, body := input.FrontMatter(f.Data)
	p := newPlaces(f, units, body)
	d := document{file: f}
	var previous block
	visit := func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		var b block
		switch n := n.(type) {
		case *ast.CodeBlock:
			b = p.codeBlock(n, previous)
		case *ast.Paragraph:
			b = p.textBlock(n)
		case *ast.Heading:
			b = p.textBlock(n)
			b.isHeading = true
		default:
			return ast.WalkContinue, nil
		}
		b.heading = previous.heading
		if b.isHeading {
			b.heading = b.text
		}
		if strings.TrimSpace(b.text) != "" {
			d.blocks = append(d.blocks, b)
			previous = b
		}
		return ast.WalkSkipChildren, nil
	}
	_ = ast.Walk(parser.New().Parse(p.source), visit) // visit never fails
	return d
}

// places turns an offset in source, which is a file after its front matter, into a line and a unit.
type places struct {
	source []byte
	// lineStarts and unitStarts are sorted offsets in source. Those in the front matter are negative.
	lineStarts, unitStarts []int
	units                  map[int]instruction.Unit
}

func newPlaces(f *instruction.File, units []instruction.Unit, body int) places {
	p := places{source: f.Data[body:], units: map[int]instruction.Unit{-body: units[0]}}
	offset := -body
	for line := range bytes.Lines(f.Data) {
		p.lineStarts = append(p.lineStarts, offset)
		offset += len(line)
	}
	for _, u := range units {
		for _, start := range u.Starts() {
			p.units[start-body] = u
		}
	}
	p.unitStarts = slices.Sorted(maps.Keys(p.units))
	return p
}

func (p places) line(offset int) int { return sort.SearchInts(p.lineStarts, offset+1) }

func (p places) unit(offset int) instruction.Unit {
	return p.units[p.unitStarts[sort.SearchInts(p.unitStarts, offset+1)-1]]
}

func (p places) codeBlock(n *ast.CodeBlock, previous block) block {
	segments := n.Value.Segments()
	if len(segments) == 0 {
		return block{}
	}
	start := segments[0].Start
	b := block{unit: p.unit(start), line: p.line(start), text: n.Value.Str(p.source), isCode: true}
	b.language, _ = n.Language(p.source)
	context := previous.text + "\n" + b.text
	for _, s := range segments {
		text := strings.TrimSpace(string(p.source[s.Start:s.Stop]))
		b.code = append(b.code, snippet{text: text, line: p.line(s.Start), context: context})
	}
	return b
}

func (p places) textBlock(n ast.BlockNode) block {
	segments := n.Source()
	if len(segments) == 0 {
		return block{}
	}
	var lines []string
	for _, s := range segments {
		lines = append(lines, strings.TrimSpace(string(p.source[s.Start:s.Stop])))
	}
	start := segments[0].Start
	b := block{unit: p.unit(start), line: p.line(start), text: strings.Join(lines, "\n")}
	visit := func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		span, isSpan := n.(*ast.CodeSpan)
		if !isSpan || !entering {
			return ast.WalkContinue, nil
		}
		line := p.line(max(span.Pos(), start))
		var row string
		if i := line - b.line; i < len(lines) && strings.HasPrefix(lines[i], "|") {
			row = lines[0] + "\n" + lines[i]
		}
		b.code = append(b.code, snippet{text: span.Value.Value(p.source), line: line, context: cmp.Or(row, b.text)})
		return ast.WalkContinue, nil
	}
	_ = ast.Walk(n, visit) // visit never fails
	return b
}

// finding returns a finding at a line of the block.
func (b block) finding(kind Kind, line int) Finding {
	return Finding{Kind: kind, Unit: b.unit.ID, File: b.unit.File.Path, Line: line}
}

// isShell reports whether the block is code that is marked as shell commands, or is not marked at all.
func (b block) isShell() bool {
	return b.isCode && slices.Contains([]string{"", "sh", "bash", "zsh", "shell", "console"}, b.language)
}

// byUnit divides the document into one document for each unit that has a block.
func (d document) byUnit() []document {
	var parts []document
	index := map[string]int{}
	for _, b := range d.blocks {
		if _, isKnown := index[b.unit.ID]; !isKnown {
			index[b.unit.ID] = len(parts)
			parts = append(parts, document{file: d.file})
		}
		part := &parts[index[b.unit.ID]]
		part.blocks = append(part.blocks, b)
	}
	return parts
}
