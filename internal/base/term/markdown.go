package report

import (
	"strings"
	"unicode"
)

// markdownLiteral returns Markdown that is only text, anywhere in a line: no markup, no HTML and no link.
func markdownLiteral(text string) string {
	// GitHub finds mentions, issues and emoji in the rendered text, where a backslash is gone, so those get a gap.
	const gap = "&#8203;"
	var b strings.Builder
	text = strings.TrimSpace(Plain(text))
	opener := blockOpener(text)
	emojiEnd := -1
	for i, r := range text {
		rest := text[i:]
		if i == opener || strings.ContainsRune("\\`*_[]<>|&~#!$@", r) || strings.HasPrefix(rest, "://") ||
			r == '.' && strings.HasSuffix(text[:i], "www") {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		if n := emojiLength(rest); i == emojiEnd || r == '@' || numbered(rest, "#") || numbered(rest, "gh-") {
			b.WriteString(gap)
		} else if n > 0 {
			emojiEnd = i + n - 1
			b.WriteString(gap)
		}
	}
	return b.String()
}

// markdownCell is for the tables that scripts read, where a plain name such as llama:3:8b must stay as it is.
func markdownCell(text string) string {
	alphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	if strings.IndexFunc(text, alphanumeric) == 0 && !strings.Contains(text, "://") && !strings.Contains(text, "www.") &&
		!strings.Contains(text, " :") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune(" +-./:", r) }) {
		return text
	}
	return markdownLiteral(text)
}

// blockOpener returns the place of what would open a list or underline a heading at the start of a line, or -1.
func blockOpener(text string) int {
	rest := strings.TrimLeft(text, "0123456789") + " "
	digits := len(text) + 1 - len(rest)
	if digits == 0 && strings.IndexAny(rest, "-+=") == 0 && !numbered(rest[1:], "") || strings.HasPrefix(rest, ". ") ||
		strings.HasPrefix(rest, ") ") {
		return digits
	}
	return -1
}

// numbered reports whether text starts with a prefix, in any case, and then a digit.
func numbered(text, prefix string) bool {
	n := len(prefix)
	return len(text) > n && strings.EqualFold(text[:n], prefix) && '0' <= text[n] && text[n] <= '9'
}

// emojiLength returns the length of the :name: that text starts with, or 0.
func emojiLength(text string) int {
	name, ok := strings.CutPrefix(text, ":")
	if !ok {
		return 0
	}
	if rest := strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789_+-"); len(rest) < len(name) && strings.HasPrefix(rest, ":") {
		return len(text) - len(rest) + 1
	}
	return 0
}

// MarkdownText escapes text for use anywhere in a line of Markdown.
func MarkdownText(text string) string { return markdownLiteral(text) }
