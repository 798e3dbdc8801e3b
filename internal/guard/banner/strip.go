package banner

import "strings"

const escape = '\x1b'

// Strip removes terminal escapes: colours, cursor movements, titles and the
// targets of links. An escape that is cut short never takes the next line with it.
func Strip(text string) string {
	i := strings.IndexByte(text, escape)
	if i < 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for ; i >= 0; i = strings.IndexByte(text, escape) {
		out.WriteString(text[:i])
		text = afterEscape(text[i+1:])
	}
	out.WriteString(text)
	return out.String()
}

// afterEscape takes the text after an escape byte, and skips the rest of that terminal sequence (ECMA-48).
// For "[31mred" it returns "red".
func afterEscape(s string) string {
	if s == "" {
		return s
	}
	var firstFinal byte = '0' // the lowest byte that ends the sequence
	switch s[0] {
	case ']', 'P', 'X', '^', '_': // a string, ended by a bell or by another escape
		if end := strings.IndexAny(s, "\a\x1b\n"); end >= 0 {
			return strings.TrimPrefix(s[end:], "\a")
		}
		return ""
	case '[':
		s = s[1:]
		firstFinal = '@'
	}
	for s != "" && s[0] >= ' ' && s[0] < firstFinal {
		s = s[1:]
	}
	if s != "" && s[0] >= firstFinal && s[0] <= '~' {
		s = s[1:]
	}
	return s
}
