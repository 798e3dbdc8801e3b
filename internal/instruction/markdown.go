package instruction

import (
	"bytes"
	"path"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A markdown is a parsed file. source is the text after the front matter, and offset is where
// source starts in the file. Positions in the tree are relative to source.
type markdown struct {
	root   ast.Node
	source []byte
	offset int
}

func isMarkdown(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".mdc", ".markdown":
		return true
	}
	return false
}

func parseMarkdown(data []byte) markdown {
	_, offset := input.FrontMatter(data)
	source := data[offset:]
	root := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
	return markdown{root: root, source: source, offset: offset}
}

// lineOf returns the offset in the file of the line on which block n starts.
func (m markdown) lineOf(n ast.Node) int {
	at := n.Pos()
	if b, ok := n.(ast.BlockNode); ok && len(b.Source()) > 0 && (at < 0 || b.Source()[0].Start < at) {
		at = b.Source()[0].Start // a setext heading is placed at its underline
	}
	if at < 0 && n.HasChildren() {
		return m.lineOf(n.FirstChild())
	}
	at = min(max(at, 0), len(m.source))
	return m.offset + bytes.LastIndexByte(m.source[:at], '\n') + 1
}

func (m markdown) walk(root ast.Node, visit func(ast.Node)) {
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the walker never fails
		if entering {
			visit(n)
		}
		return ast.WalkContinue, nil
	})
}

// plain returns the text of n without markup.
func (m markdown) plain(n ast.Node) string {
	var b strings.Builder
	m.walk(n, func(n ast.Node) {
		switch n := n.(type) {
		case *ast.Text:
			b.WriteString(n.Value.Value(m.source))
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.WriteByte(' ')
			}
		case *ast.CodeSpan:
			b.WriteString(n.Value.Value(m.source))
		case ast.BlockNode:
			b.WriteByte(' ')
		}
	})
	return b.String()
}

// An importRef is an @path import, at data[start:end] of the file that holds it.
type importRef struct {
	start, end int
	path       string
	from, to   *File // to is nil if the import leads nowhere
}

// importRefs returns the imports: words that start with @, outside code and comments.
func (m markdown) importRefs() []*importRef {
	var importRefs []*importRef
	m.walk(m.root, func(n ast.Node) {
		text, ok := n.(*ast.Text)
		// Owned text is the parser's own copy, which has no position in the source.
		if !ok || text.Value.IsOwned() || joinsPrevious(text) {
			return
		}
		// Join this node with the text nodes that directly continue it.
		start := text.Value.Index().Start
		stop := text.Value.Index().Stop
		for next, ok := n.NextSibling().(*ast.Text); ok && joinsPrevious(next); next, ok = next.NextSibling().(*ast.Text) {
			stop = next.Value.Index().Stop
		}
		// A space that a backslash escapes is part of the path. Two zero bytes stand in for the pair, so offsets do not move.
		words := bytes.ReplaceAll(m.source[start:stop], []byte(`\ `), []byte("\x00\x00"))
		for at := 0; at < len(words); {
			length := bytes.IndexFunc(words[at:], unicode.IsSpace)
			if length < 0 {
				length = len(words) - at
			}
			if word := string(words[at : at+length]); length > 1 && word[0] == '@' {
				target, _, _ := strings.Cut(strings.ReplaceAll(word[1:], "\x00\x00", " "), "#")
				importRefs = append(importRefs, &importRef{start: m.offset + start + at, end: m.offset + start + at + length, path: target})
			}
			at += length + 1
		}
	})
	return importRefs
}

// joinsPrevious reports whether t directly continues the previous text node. The parser splits text at possible markup.
func joinsPrevious(t *ast.Text) bool {
	previous, ok := t.PreviousSibling().(*ast.Text)
	return ok && !previous.Value.IsOwned() && !t.Value.IsOwned() && previous.Value.Index().Stop == t.Value.Index().Start
}

// Stripped returns a file without its front matter, and without the comments that stand on lines of
// their own. That is what a harness sends if its Loading.Strips is set.
func Stripped(data []byte) []byte {
	m := parseMarkdown(data)
	var out []byte
	at := m.offset
	for n := range m.root.Children() {
		start := max(m.lineOf(n), at)
		if n.Kind() != ast.KindHTMLBlock || !bytes.HasPrefix(bytes.TrimSpace(data[start:]), []byte("<!--")) {
			continue
		}
		if end := bytes.Index(data[start:], []byte("-->")); end >= 0 {
			out = append(out, data[at:start]...)
			at = start + end + len("-->")
		}
	}
	return append(out, data[at:]...)
}
