package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A walker adds the commands of one parsed text to a script.
type walker struct {
	script *Script
	text   string
	depth  int
	// expanded means that an outer shell has run the text's substitutions.
	expanded bool
}

// statement adds a statement's commands. Each starts as a copy of at, which holds the pipeline and the input.
func (w walker) statement(stmt *syntax.Stmt, at Command) {
	for _, r := range stmt.Redirs {
		w.inside(r, at)
	}
	if input := w.input(stmt); input != nil {
		at.Input = input
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
		return
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			w.pipeline(cmd, at)
			return
		}
	case *syntax.WhileClause:
		if len(cmd.Cond) > 0 {
			value, known := w.constant(cmd.Cond[len(cmd.Cond)-1])
			// "while true" and "until false" never end.
			w.script.Endless = w.script.Endless || known && value != cmd.Until
		}
	case *syntax.ForClause:
		if loop, ok := cmd.Loop.(*syntax.CStyleLoop); ok && loop.Cond == nil {
			w.script.Endless = true
		}
	}
	w.inside(stmt.Cmd, at)
	at.Words = w.words(stmt.Cmd)
	w.script.add(at, w.depth)
}

// inside adds the statements and substitutions under a node.
func (w walker) inside(node syntax.Node, at Command) {
	syntax.Walk(node, func(n syntax.Node) bool {
		var stmts []*syntax.Stmt
		switch n := n.(type) {
		case *syntax.Stmt:
			w.statement(n, at)
			return false
		case *syntax.CmdSubst:
			stmts = n.Stmts
		case *syntax.ProcSubst:
			stmts = n.Stmts
		default:
			return true
		}
		if !w.expanded {
			for _, stmt := range stmts {
				w.statement(stmt, Command{})
			}
		}
		return false
	})
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func (w walker) pipeline(cmd *syntax.BinaryCmd, at Command) {
	if at.Pipeline == 0 {
		at.Pipeline = w.script.NewPipeline()
	}
	left := at
	left.Piped = true
	w.statement(cmd.X, left)
	// The right side reads the pipe. That text is known only in a pipeline such as "cat <<EOF | sh".
	at.Input = nil
	if words := w.words(cmd.X.Cmd); len(words) == 1 && words[0].Text == "cat" {
		at.Input = w.input(cmd.X)
	}
	w.statement(cmd.Y, at)
}

// constant returns the value of a condition that never changes, such as "true" or "[ 1 ]". For any other, known is false.
func (w walker) constant(stmt *syntax.Stmt) (value, known bool) {
	if sub, ok := stmt.Cmd.(*syntax.Subshell); ok && len(sub.Stmts) == 1 {
		value, known = w.constant(sub.Stmts[0])
		return value != stmt.Negated, known
	}
	if stmt.Cmd == nil {
		return false, false
	}
	name := Command{Words: w.words(stmt.Cmd)}.Program()
	source := strings.ReplaceAll(w.source(stmt.Cmd), " ", "")
	value = name == "true" || name == ":" || slices.Contains([]string{"[1]", "[[1]]", "((1))", "[true]", "[[true]]"}, source)
	return value != stmt.Negated, value || name == "false"
}

// input returns a statement's here-document or here-string.
func (w walker) input(stmt *syntax.Stmt) (input *Word) {
	for _, r := range stmt.Redirs {
		switch {
		case r.Op == syntax.WordHdoc:
			input = new(w.word(r.Word.Parts, anyCharacter))
		case r.Hdoc != nil && strings.ContainsAny(w.source(r.Word), `'"\`):
			input = &Word{Text: r.Hdoc.Lit(), Literal: true}
		case r.Hdoc != nil:
			input = new(w.word(r.Hdoc.Parts, "$`\\"))
		}
	}
	return input
}

// words returns the words of a simple command or a declaration, and nil for a compound command.
func (w walker) words(cmd syntax.Command) (words []Word) {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		for _, arg := range cmd.Args {
			words = append(words, w.word(arg.Parts, anyCharacter))
		}
	case *syntax.DeclClause:
		words = append(words, Word{Text: cmd.Variant.Value, Literal: true})
		for _, arg := range cmd.Args {
			word := Word{Text: w.source(arg), Literal: arg.Array == nil}
			if arg.Value != nil {
				word = w.word(arg.Value.Parts, anyCharacter)
				if arg.Name != nil {
					word.Text = strings.TrimSuffix(w.source(arg), w.source(arg.Value)) + word.Text
				}
			}
			words = append(words, word)
		}
	}
	return words
}

// anyCharacter tells word that a backslash escapes every character, as it does outside quotes.
const anyCharacter = ""

// word removes quoting. A backslash escapes only the given characters.
func (w walker) word(parts []syntax.WordPart, escapes string) Word {
	var text strings.Builder
	literal := true
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			s := part.Value
			for i := 0; i < len(s); i++ {
				if s[i] == '\\' && i+1 < len(s) && (escapes == anyCharacter || strings.IndexByte(escapes, s[i+1]) >= 0) {
					i++
				}
				text.WriteByte(s[i])
			}
		case *syntax.SglQuoted:
			value := part.Value
			if part.Dollar {
				value = decodeEscapes(value)
			}
			text.WriteString(value)
		case *syntax.DblQuoted:
			inner := w.word(part.Parts, "$`\\\"")
			text.WriteString(inner.Text)
			literal = literal && inner.Literal
		default:
			text.WriteString(w.source(part))
			literal = false
		}
	}
	return Word{Text: text.String(), Literal: literal}
}

func (w walker) source(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(w.text))
	return w.text[min(int(n.Pos().Offset()), end):end]
}

// decodeEscapes reads the inside of $'…'. It keeps an escape that it does not know.
func decodeEscapes(s string) string {
	var text []byte
	for s != "" {
		r, multibyte, rest, err := strconv.UnquoteChar(s, '\'')
		switch {
		case err != nil:
			text = append(text, s[0])
			rest = s[1:]
		case multibyte:
			text = append(text, string(r)...)
		default:
			text = append(text, byte(r))
		}
		s = rest
	}
	return string(text)
}
