package nushell

import (
	"slices"
	"strings"
)

// Nushell gives a flat list of tokens, with gaps. This file rebuilds the nesting
// from the brackets and separators between them. Nushell's tokens still decide
// what is a string and what is a command's name.
//
// For example, "ls (pwd) | first 2" is a group of two stages. The first stage has the
// words "ls" and "(pwd)", and the second of those words holds a group of its own.

// A word is a run of tokens and groups with no space between them.
type word struct {
	span
	raw    string
	tokens []token // outside its groups
	groups []group
}

// A group is a pair of brackets, or the whole text.
type group struct {
	span
	open   byte // the opening bracket, or 0 for the whole text
	stages []stage
}

// A stage is a statement, or a part of one between pipes.
type stage struct {
	words []word
	piped bool // a pipe follows the stage
}

// A call is a command's name with its arguments, less any redirections.
type call struct {
	head word
	args []word
}

// shape returns the shape of the token that starts the word, or "" if no token does.
func (w word) shape() string {
	if len(w.tokens) == 0 || w.tokens[0].Span.Start != w.Start {
		return ""
	}
	return w.tokens[0].Shape
}

// named returns the text of the word's first token, such as "str join", if that token has the given shape.
func (w word) named(shape string) (name string, ok bool) {
	if len(w.tokens) == 0 || w.tokens[0].Shape != shape {
		return "", false
	}
	return strings.Join(strings.Fields(w.tokens[0].Content), " "), true
}

// isHead reports whether w is the name of a command or a program.
func (w word) isHead() bool {
	_, external := w.named("external")
	_, internal := w.named("internalcall")
	return external || internal || w.shape() == "" && strings.HasPrefix(w.raw, "^")
}

// internal returns the name of the Nushell command that is called, built in or defined with def. It returns "" for a program.
func (c call) internal() string {
	name, _ := c.head.named("internalcall")
	return name
}

// calls returns the calls in a stage. There may be several, as in "let x = ls".
func (s stage) calls() (calls []call) {
	for i, w := range s.words {
		switch {
		case w.isHead():
			calls = append(calls, call{head: w})
		case len(calls) == 0, w.shape() == "redirection", s.words[i-1].shape() == "redirection": // not an argument
		default:
			last := &calls[len(calls)-1]
			last.args = append(last.args, w)
		}
	}
	return calls
}

// toProgram reports whether the word at i is an argument of an external program.
func (s stage) toProgram(i int) bool {
	calls := stage{words: s.words[:i]}.calls()
	return len(calls) > 0 && calls[len(calls)-1].internal() == ""
}

// walk visits every stage, with the bracket that it is in.
func (g group) walk(visit func(s stage, open byte)) {
	for _, s := range g.stages {
		visit(s, g.open)
		for _, w := range s.words {
			for _, inner := range w.groups {
				inner.walk(visit)
			}
		}
	}
}

// A builder reads a text from left to right, and builds its tree. at is the offset that it has reached.
type builder struct {
	text   string
	at     int
	tokens map[int]token // by where they start
}

// build returns the tree of a text. It leaves out the tokens of brackets and pipes, because the builder reads those from the text.
func build(text string, tokens []token) group {
	b := builder{text: text, tokens: map[int]token{}}
	for _, t := range tokens {
		punctuation := slices.Contains([]string{"block", "closure", "list", "table", "record", "pipe"}, t.Shape) ||
			t.Content == "|" && t.Shape == "garbage"
		if _, seen := b.tokens[t.Span.Start]; !seen && !punctuation && t.Content != "" {
			b.tokens[t.Span.Start] = t
		}
	}
	return b.group(0)
}

// group reads up to the bracket that closes open, or to the end.
func (b *builder) group(open byte) group {
	g := group{open: open, span: span{Start: max(b.at-1, 0)}}
	var words []word
	var parameters bool // true between the bars of a closure's parameters, as in {|x| …}
	endStage := func() {
		if len(words) > 0 {
			g.stages = append(g.stages, stage{words: words})
			words = nil
		}
	}
	for b.at < len(b.text) {
		c := b.text[b.at]
		_, startsToken := b.tokens[b.at]
		isPunctuation := separates(c, open) || c == '#'
		if startsToken || !isPunctuation {
			words = append(words, b.word(open))
			continue
		}
		b.at++
		switch {
		case c == '#':
			b.skipTo('\n')
		case c == ';', c == '\n' && open != '(':
			endStage()
		case c == '|' && parameters: // the closing bar: drop the parameters, which are not commands
			g.stages = nil
			words = nil
			parameters = false
		case c == '|' && open == '{' && len(g.stages)+len(words) == 0: // the opening bar
			parameters = true
		case c == '|':
			endStage()
			if len(g.stages) > 0 {
				g.stages[len(g.stages)-1].piped = true
			}
		case open != 0 && strings.IndexByte(")]}", c) >= 0: // the closing bracket
			endStage()
			g.End = b.at
			return g
		}
	}
	endStage()
	g.End = b.at
	return g
}

// separates reports whether c ends a word inside the bracket open.
func separates(c, open byte) bool {
	return strings.IndexByte(" \t\r\n;|)]}", c) >= 0 || c == ',' && (open == '[' || open == '{')
}

// word reads one word, with the groups in it. open is the bracket around the word.
func (b *builder) word(open byte) word {
	w := word{span: span{Start: b.at}}
	for b.at < len(b.text) {
		if t, ok := b.tokens[b.at]; ok {
			w.tokens = append(w.tokens, t)
			b.at = t.Span.End
			continue
		}
		c := b.text[b.at]
		if separates(c, open) {
			break
		}
		b.at++
		switch c {
		case '(', '[', '{':
			w.groups = append(w.groups, b.group(c))
		case '"', '\'', '`': // a string that has no token, as in a closure's parameters
			b.skipTo(c)
			b.at = min(b.at+1, len(b.text))
		}
	}
	w.End = b.at
	w.raw = b.text[w.Start:w.End]
	return w
}

func (b *builder) skipTo(c byte) {
	for b.at < len(b.text) && b.text[b.at] != c {
		b.at++
	}
}
