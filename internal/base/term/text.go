// Package term formats text, numbers and tables for a terminal, a pipe or a Markdown file.
// Text from users and agents passes through Plain, so it cannot move the cursor, change colours or reorder a line.
package term

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/plainjson"
)

// IsControl reports whether r is a control character, a bidirectional override, or a line or paragraph separator.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// Plain returns s on one line, with control characters written as escapes such as \x1b.
func Plain(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t':
			b.WriteByte(' ')
		case IsControl(r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PlainLines is Plain for each line of s.
func PlainLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	return strings.Join(lines, "\n")
}

// JSON prints v as one indented document, with every control character escaped.
func JSON(w io.Writer, v any) error {
	var encoded, out bytes.Buffer
	encoder := plainjson.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	text, written := encoded.String(), 0
	for i, r := range text {
		if r > '~' && IsControl(r) { // the encoder has escaped the ASCII control characters but DEL
			fmt.Fprintf(&out, `%s\u%04x`, text[written:i], r)
			written = i + utf8.RuneLen(r)
		}
	}
	out.WriteString(text[written:])
	_, err := w.Write(out.Bytes())
	return err
}
