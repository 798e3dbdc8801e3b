package input

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on a document's shape, far above real use.
const (
	MaxDepth = 64
	// MaxLines and MaxValues are checked before parsing, since a parsed value takes some hundred bytes.
	MaxLines  = 200_000
	MaxValues = 200_000
	MaxNodes  = 1_000_000 // once aliases are expanded
)

// JSONShape returns how many values a JSON text holds and how deeply they nest, without parsing it.
// An empty list or object counts as holding one value. The text need not be valid.
func JSONShape(text []byte) (values, depth int) {
	level := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == ',':
			values++
		case c == '[' || c == '{':
			values++
			level++
			depth = max(depth, level)
		case c == ']' || c == '}':
			level--
		}
	}
	return values, depth
}

// yamlValues returns an upper bound on the number of values, by counting the punctuation that can start one. Punctuation inside
// a string is counted too, since only a parser can tell it apart.
func yamlValues(text []byte) (values int) {
	// A space, a tab, or the first byte of any of YAML's line breaks.
	const blanks = " \t\n\xc2\xe2"
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			values++
		case '-', ':', '?':
			if i+1 == len(text) || strings.IndexByte(blanks, text[i+1]) >= 0 {
				values++
			}
		}
	}
	return values
}

// smallEnough reports whether a text with that many values may be parsed. If not, it records a fault.
func (d *Document) smallEnough(text []byte, values int) bool {
	const advice = "split the file, or move long texts to files of their own"
	if values > MaxValues {
		d.fault(1, 1, "more than %d values; %s", MaxValues, advice)
		return false
	}
	lines := 0
	for _, lineBreak := range []string{"\n", "\u0085", "\u2028", "\u2029"} {
		lines += bytes.Count(text, []byte(lineBreak))
	}
	if lines > MaxLines {
		d.fault(1, 1, "more than %d lines; %s", MaxLines, advice)
		return false
	}
	return true
}

// accept proofreads a parsed text and returns its root. It returns nil if the text exceeds a limit.
func (d *Document) accept(root *yaml.Node, text []byte) *yaml.Node {
	budget := MaxNodes
	if root == nil || !d.withinLimits(root, 0, &budget) {
		return nil
	}
	d.proofread(root, text)
	return root
}

// withinLimits checks the depth and the number of nodes, with aliases expanded, and records a fault if either is too large. The
// limit on depth also stops an alias that refers to itself.
func (d *Document) withinLimits(n *yaml.Node, depth int, budget *int) bool {
	if depth > MaxDepth {
		d.fault(n.Line, n.Column, "nested more than %d deep; flatten it", MaxDepth)
		return false
	}
	*budget--
	if *budget < 0 {
		d.fault(n.Line, n.Column, "more than %d values once aliases are expanded; use fewer", MaxNodes)
		return false
	}
	if n.Alias != nil {
		return d.withinLimits(n.Alias, depth+1, budget)
	}
	for _, c := range n.Content {
		if !d.withinLimits(c, depth+1, budget) {
			return false
		}
	}
	return true
}
