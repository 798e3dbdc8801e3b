package nushell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
)

// values returns the arguments that words stand for. A list that is written out, such as [a b] or ...[a b], gives one for each item.
func values(words []word) (all []shell.Word) {
	for _, w := range words {
		if len(w.groups) == 1 && strings.HasPrefix(strings.TrimPrefix(w.raw, "..."), "[") && w.groups[0].End == w.End {
			for _, s := range w.groups[0].stages {
				all = append(all, values(s.words)...)
			}
			continue
		}
		all = append(all, w.value())
	}
	return all
}

// value returns a word without its quoting. A word that is computed at run time is not Literal.
func (w word) value() shell.Word {
	if w.shape() == "string_interpolation" {
		return w.interpolated()
	}
	if len(w.groups) == 1 && len(w.tokens) == 0 { // one value in parentheses, such as (5sec), stands for that value
		g := w.groups[0]
		oneWord := len(g.stages) == 1 && len(g.stages[0].words) == 1
		if g.open == '(' && oneWord && !g.stages[0].words[0].isHead() {
			return g.stages[0].words[0].value()
		}
	}
	computed := func(t token) bool {
		return t.Shape == "variable" || t.Shape == "string_interpolation" || t.Shape == "garbage" && t.Content[0] == '$'
	}
	if len(w.groups) > 0 || slices.ContainsFunc(w.tokens, computed) {
		return shell.Word{Text: w.raw}
	}
	// A command's name starts at its first token, which leaves out the caret of ^git.
	if w.isHead() && len(w.tokens) > 0 {
		return shell.Word{Text: unquote(w.raw[w.tokens[0].Span.Start-w.Start:]), Literal: true}
	}
	return shell.Word{Text: unquote(w.raw), Literal: true}
}

// interpolated returns an interpolated string in the notation of bash: $"cd (pwd)" becomes cd $(pwd).
// If the string is passed to another shell, its text can then be parsed as that shell's code.
func (w word) interpolated() shell.Word {
	var text strings.Builder
	groups := w.groups
	for _, t := range w.tokens {
		// Write the expressions that come before this token.
		for ; len(groups) > 0 && groups[0].Start < t.Span.Start; groups = groups[1:] {
			text.WriteString("$" + w.raw[groups[0].Start-w.Start:groups[0].End-w.Start])
		}
		switch {
		case t.Shape == "string_interpolation": // the opening or closing quote
		case strings.HasPrefix(w.raw, `$"`):
			text.WriteString(unquote(`"` + t.Content + `"`))
		default:
			text.WriteString(t.Content)
		}
	}
	return shell.Word{Text: text.String(), Literal: len(w.groups) == 0}
}

// unquote removes Nushell's quoting. Only double quotes have escapes.
func unquote(raw string) string {
	if strings.HasPrefix(raw, "r#") {
		if first, last := strings.IndexByte(raw, '\''), strings.LastIndexByte(raw, '\''); first < last {
			return raw[first+1 : last]
		}
	}
	var text strings.Builder
	var quote byte
	for raw != "" {
		c := raw[0]
		size := 1
		switch {
		case quote == 0 && (c == '"' || c == '\'' || c == '`'):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case quote == '"' && c == '\\' && len(raw) > 1:
			var r rune
			r, size = escape(raw)
			text.WriteRune(r)
		default:
			text.WriteByte(c)
		}
		raw = raw[size:]
	}
	return text.String()
}

// escape decodes the backslash sequence at the start of s.
func escape(s string) (r rune, size int) {
	if rest, ok := strings.CutPrefix(s, `\u{`); ok {
		digits, _, closed := strings.Cut(rest, "}")
		if n, err := strconv.ParseInt(digits, 16, 32); closed && err == nil {
			return rune(n), len(`\u{}`) + len(digits)
		}
	}
	if r, _, rest, err := strconv.UnquoteChar(s, '"'); err == nil {
		return r, len(s) - len(rest)
	}
	return rune(s[1]), 2
}
