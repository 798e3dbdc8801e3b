package term

import (
	"strings"
	"unicode"
)

// MarkdownText escapes text so that Markdown shows it as written, anywhere in a line: no markup, no HTML and no link.
func MarkdownText(text string) string {
	// GitHub looks for mentions, issue numbers and emoji after it has removed backslashes. A zero-width space breaks them up.
	const zeroWidthSpace = "&#8203;"
	var b strings.Builder
	text = strings.TrimSpace(Plain(text))
	marker := blockMarker(text)
	emojiEnd := -1 // the index of the colon that closes the current :name:
	for i, r := range text {
		rest := text[i:]
		isMarkup := i == marker || strings.ContainsRune("\\`*_[]<>|&~#!$@", r)
		makesLink := strings.HasPrefix(rest, "://") || r == '.' && strings.HasSuffix(text[:i], "www")
		if isMarkup || makesLink {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		startsReference := r == '@' || digitAfter(rest, "#") || digitAfter(rest, "gh-")
		if i == emojiEnd || startsReference {
			b.WriteString(zeroWidthSpace)
		} else if n := emojiLength(rest); n > 0 {
			emojiEnd = i + n - 1
			b.WriteString(zeroWidthSpace)
		}
	}
	return b.String()
}

// MarkdownCell is MarkdownText for tables that scripts read: a simple name such as llama:3:8b stays unchanged.
func MarkdownCell(text string) string {
	alphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	special := func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune(" +-./:", r) }
	simple := strings.IndexFunc(text, alphanumeric) == 0 && !strings.ContainsFunc(text, special)
	linkOrEmoji := strings.Contains(text, "://") || strings.Contains(text, "www.") || strings.Contains(text, " :")
	if simple && !linkOrEmoji {
		return text
	}
	return MarkdownText(text)
}

// blockMarker returns the index of the character that would make text a list item or a heading's underline, or -1.
func blockMarker(text string) int {
	rest := strings.TrimLeft(text, "0123456789")
	digits := len(text) - len(rest)
	rest += " "
	bullet := digits == 0 && strings.IndexAny(rest, "-+=") == 0 && !digitAfter(rest[1:], "")
	numbered := strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ")
	if bullet || numbered {
		return digits
	}
	return -1
}

// digitAfter reports whether text starts with prefix, in upper or lower case, and then a digit.
func digitAfter(text, prefix string) bool {
	n := len(prefix)
	return len(text) > n && strings.EqualFold(text[:n], prefix) && '0' <= text[n] && text[n] <= '9'
}

// emojiLength returns the length of the :name: that text starts with, or 0.
func emojiLength(text string) int {
	name, ok := strings.CutPrefix(text, ":")
	if !ok {
		return 0
	}
	rest := strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789_+-")
	if len(rest) < len(name) && strings.HasPrefix(rest, ":") {
		return len(text) - len(rest) + 1
	}
	return 0
}
