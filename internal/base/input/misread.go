package input

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// A proofreader refuses YAML that is valid, but in which the parser takes part of a
// value for syntax. For example, `run: ! grep -q TODO f` parses as `grep -q TODO f`.
type proofreader struct {
	doc   *Document
	lines [][]rune
	// aliased holds the nodes that some alias refers to.
	aliased map[*yaml.Node]bool
}

// proofread records a fault for each value of a YAML or JSON text that would be misread.
func (d *Document) proofread(root *yaml.Node, text []byte) {
	p := proofreader{doc: d, aliased: map[*yaml.Node]bool{}}
	// The parser counts these as line breaks too.
	breaks := strings.NewReplacer("\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	for line := range strings.SplitSeq(breaks.Replace(string(text)), "\n") {
		p.lines = append(p.lines, []rune(line))
	}
	walk(root, func(n *yaml.Node) {
		if n.Alias != nil {
			p.aliased[n.Alias] = true
		}
	})
	walk(root, func(n *yaml.Node) {
		p.checkPrefix(n)
		p.checkComment(n)
		p.checkBackspace(n)
		p.checkCommas(n)
	})
}

func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walk(child, visit)
	}
}

// source returns the text from the start of n to the end of that line.
func (p proofreader) source(n *yaml.Node) []rune {
	if n.Line < 1 || n.Line > len(p.lines) {
		return nil
	}
	line := p.lines[n.Line-1]
	return line[min(max(n.Column-1, 0), len(line)):]
}

// refuse records a fault at n, which shows the quoted form of the text that was probably meant.
func (p proofreader) refuse(n *yaml.Node, problem, meant string) {
	quoted := "'" + strings.ReplaceAll(strings.TrimSpace(meant), "'", "''") + "'"
	p.doc.fault(n.Line, n.Column, "%s; put the whole value in single quotes, as in %s", problem, quoted)
}

// isPlain reports whether n is a scalar without quotes, | or >.
func isPlain(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0
}

// checkPrefix refuses a tag that is not one of YAML's types, and an anchor on a plain scalar if no alias uses the anchor.
// The parser keeps no trace of a lone "!", so this reads the source.
func (p proofreader) checkPrefix(n *yaml.Node) {
	runes := p.source(n)
	if len(runes) == 0 || runes[0] != '!' && runes[0] != '&' {
		return
	}
	source := string(runes)
	words := strings.Fields(source)
	if n.Anchor != "" && isPlain(n) && !p.aliased[n] {
		p.refuse(n, "YAML reads &"+n.Anchor+" as an anchor, and drops it from the value", source)
		return
	}
	tag := words[0]
	if runes[0] == '&' && len(words) > 1 {
		tag = words[1]
	}
	types := []string{"!!str", "!!int", "!!float", "!!bool", "!!map", "!!seq"}
	if strings.HasPrefix(tag, "!") && !slices.Contains(types, tag) {
		p.refuse(n, "YAML reads "+tag+" as a tag, and drops it from the value", source)
	}
}

// checkComment refuses a comment that looks like the rest of the plain value before it.
// It checks only strings and empty values, not numbers or booleans.
func (p proofreader) checkComment(n *yaml.Node) {
	if !isPlain(n) || n.ShortTag() != "!!str" && n.Value != "" {
		return
	}
	value, rest, ok := p.afterPlain(n)
	if !ok || !strings.HasPrefix(strings.TrimLeft(rest, " \t"), "#") {
		return
	}
	// "Fix #12" and "## Summary" are text. Two spaces before the "#" always make a comment.
	comment, oneSpace := strings.CutPrefix(rest, " #")
	touchesHash := comment != "" && comment[0] != ' '
	readsAsText := oneSpace && (value == "" || touchesHash)
	if readsAsText || closesQuote(value, rest) {
		p.refuse(n, `YAML reads " #" as the start of a comment, and drops the rest (if it is a comment, put two spaces before it)`, value+rest)
	}
}

// afterPlain returns the part of a plain scalar that is on its last line, and what follows it there.
// It returns false if the scalar has a tag or an anchor.
func (p proofreader) afterPlain(n *yaml.Node) (value, rest string, ok bool) {
	runes := p.source(n)
	// A long line of flow style holds many scalars, so look at no more of it than a comment needs.
	const longestComment = 200
	line := string(runes[:min(len(runes), len(n.Value)+longestComment)])
	// The parser joins the lines of a scalar. Take each source line off the front of the value, until one line holds all that remains.
	remaining := n.Value
	for next := n.Line; ; next++ { // n.Line counts from 1, so it is the index of the next line
		if rest, ok := strings.CutPrefix(line, remaining); ok {
			return remaining, rest, true
		}
		remaining, ok = strings.CutPrefix(remaining, strings.TrimSpace(line))
		if !ok || next >= len(p.lines) {
			return "", "", false
		}
		remaining = strings.TrimLeft(remaining, " \n")
		line = strings.TrimLeft(string(p.lines[next]), " \t")
	}
}

// closesQuote reports whether a value opens a quotation that ends only in the text after it, as in: grep ' # ' f
func closesQuote(value, rest string) bool {
	for _, quote := range []string{`'`, `"`, "`"} {
		last := strings.LastIndex(value, quote)
		isApostrophe := last > 0 && unicode.IsLetter(rune(value[last-1]))
		if strings.Count(value, quote)%2 == 1 && !isApostrophe && strings.Contains(rest, quote) {
			return true
		}
	}
	return false
}

// checkBackspace refuses "\b" in double quotes, where it is a backspace and not a pattern's word boundary.
func (p proofreader) checkBackspace(n *yaml.Node) {
	if n.Style&yaml.DoubleQuotedStyle == 0 || !strings.Contains(n.Value, "\b") {
		return
	}
	source := string(p.source(n))
	if !strings.Contains(source, `\x08`) && !strings.Contains(source, `\u0008`) {
		p.doc.fault(n.Line, n.Column, `in double quotes "\b" is a backspace; write \\b, or \u0008 if you mean one`)
	}
}

// checkCommas refuses a plain value that a comma cuts short. In {run: cut -f1,2 f}, YAML reads "2 f" as a key.
// In [Bash(a,b)], it reads two items.
func (p proofreader) checkCommas(n *yaml.Node) {
	if n.Style&yaml.FlowStyle == 0 {
		return
	}
	for i := 1; i < len(n.Content); i++ {
		value := n.Content[i-1]
		next := n.Content[i]
		if !isPlain(value) || value.Value == "" || !isPlain(next) {
			continue
		}
		var cut bool
		if n.Kind == yaml.MappingNode {
			// Keys are at the even indexes. A key with no colon after it is the rest of the value before it.
			_, afterKey, found := p.afterPlain(next)
			cut = i%2 == 0 && found && !strings.HasPrefix(strings.TrimSpace(afterKey), ":")
		} else {
			// One item opens a parenthesis, and the next item closes it.
			cut = strings.Count(value.Value, "(") > strings.Count(value.Value, ")") && strings.Contains(next.Value, ")")
		}
		if cut {
			_, rest, _ := p.afterPlain(value)
			separator := rest[:len(rest)-len(strings.TrimLeft(rest, ", "))] // the comma and its spaces, as written
			p.refuse(value, "inside { } or [ ], YAML ends a value at a comma", value.Value+separator+next.Value)
		}
	}
}
