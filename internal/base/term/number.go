// Package report prints plans, progress and results. Text from users and agents
// passes through Plain, so that none of it can act on a terminal.
package report

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/plainjson"
)

func acts(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// Plain returns s on one line, with control characters spelt out.
func Plain(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\t':
			b.WriteByte(' ')
		case acts(r):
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

// JSON prints one document, with every control character escaped.
func JSON(w io.Writer, v any) error {
	var encoded, out bytes.Buffer
	encoder := plainjson.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	text, written := encoded.String(), 0
	for i, r := range text {
		if r > '~' && acts(r) { // the encoder has escaped the controls below
			fmt.Fprintf(&out, `%s\u%04x`, text[written:i], r)
			written = i + utf8.RuneLen(r)
		}
	}
	out.WriteString(text[written:])
	_, err := w.Write(out.Bytes())
	return err
}

// Count returns a number with its noun, as in "3 cases".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	case strings.HasSuffix(noun, "y"):
		noun = noun[:len(noun)-1] + "ies"
	default:
		noun += "s"
	}
	return Number(float64(n)) + " " + noun
}

// Number returns x as a whole number, in groups of three digits.
func Number(x float64) string {
	digits := strconv.FormatFloat(math.Abs(x), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if x < 0 && digits != "0" {
		return "-" + digits
	}
	return digits
}

// Dollars returns an amount in cents, or more finely if it is less than ten of them.
func Dollars(x float64) string {
	switch {
	case x <= -0.0005:
		return "-" + Dollars(-x)
	case x >= 1000:
		return "$" + Number(x)
	case x >= 0.0005 && x < 0.0995:
		return fmt.Sprintf("$%.3f", x)
	}
	return fmt.Sprintf("$%.2f", math.Abs(x))
}

// Duration returns a time to the precision that an estimate deserves.
func Duration(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

// signed puts a plus sign before what format makes of a positive number.
func signed(format func(float64) string) func(float64) string {
	return func(x float64) string {
		s := format(x)
		if !strings.ContainsAny(s, "123456789") {
			return strings.TrimPrefix(s, "-")
		}
		if x > 0 {
			return "+" + s
		}
		return s
	}
}

func percent(x float64) string { return Number(100 * x) }

// interval returns "low to high", or "" if there is none.
func interval(format func(float64) string, low, high *float64) string {
	if low == nil {
		return ""
	}
	return fmt.Sprintf("(%s to %s)", format(*low), format(*high))
}

func pValue(p *float64) string {
	switch {
	case p == nil:
		return ""
	case *p < 0.0001:
		return "<0.0001"
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.4f", *p), "0"), ".")
}
