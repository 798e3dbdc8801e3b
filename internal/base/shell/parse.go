package shell

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// MaxBytes bounds a command that keepcut parses in its own process: a syntax tree takes hundreds
// of times the room of its text. Linux passes no longer argument to a shell.
const MaxBytes = 128 << 10

// Parse reads text as bash. After a syntax error it keeps the lines that bash
// would have run before it.
func Parse(text string) Script {
	var s Script
	s.parse(Word{Text: text, Literal: true}, 0)
	return s
}

// maxBrackets keeps the parser, which recurses at each one, within its stack.
const maxBrackets = 50000

func (s *Script) parse(code Word, depth int) {
	text := strings.ReplaceAll(strings.TrimPrefix(code.Text, "\ufeff"), "\r\n", "\n")
	if depth > maxDepth || strings.Count(text, "(")+strings.Count(text, "{") > maxBrackets {
		s.Doubt(text)
		return
	}
	stmts, err := statements(text)
	if stop, ok := unclosedDocument(err); ok { // Bash runs such a command, with a warning.
		text += "\n" + stop + "\n"
		stmts, err = statements(text)
	}
	if err != nil {
		for len(stmts) > 0 && !endsLine(text, stmts[len(stmts)-1]) {
			stmts = stmts[:len(stmts)-1]
		}
		rest := text
		if len(stmts) > 0 {
			rest = after(text, stmts[len(stmts)-1])
		}
		s.Doubt(rest)
	}
	w := walker{script: s, text: text, depth: depth, expanded: !code.Literal}
	for _, stmt := range stmts {
		w.statement(stmt, Command{})
	}
}

// Doubt records that text could not be parsed. It sets Unsure if the text names anything that LongestSleep or Blocking looks
// for.
func (s *Script) Doubt(text string) {
	signs := []string{"sleep", "tail", "watch", "while", "until", "loop", "ps", "pgrep", "pkill", "yes"}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		s.Unsure = s.Unsure || slices.Contains(signs, word)
	}
	s.Unsure = s.Unsure || strings.Contains(strings.ReplaceAll(text, " ", ""), "for((")
}

// statements parses text, and returns the statements before the first error.
func statements(text string) (stmts []*syntax.Stmt, first error) {
	for stmt, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if first == nil && err == nil {
			stmts = append(stmts, stmt)
		} else if first == nil {
			first = err
		}
	}
	return stmts, first
}

// unclosedDocument returns the word that would have ended a here-document.
func unclosedDocument(err error) (stop string, ok bool) {
	fault, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return "", false
	}
	stop, ok = strings.CutPrefix(fault.Text, "unclosed here-document ")
	return strings.Trim(stop, "`'\""), ok
}

// after returns the text that follows a node.
func after(text string, n syntax.Node) string {
	return text[min(int(n.End().Offset()), len(text)):]
}

func endsLine(text string, stmt *syntax.Stmt) bool {
	rest := strings.TrimLeft(after(text, stmt), " \t")
	return strings.HasPrefix(rest, "\n") || strings.HasPrefix(rest, "#")
}
