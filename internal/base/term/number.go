package term

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Count returns a number with its noun, as in "3 cases".
func Count(n int, noun string) string {
	switch {
	case n == 1: // singular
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

// Dollars formats an amount: $0.012 below ten cents, $1,234 from a thousand dollars, and $2.50 in between.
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

// Duration formats an estimate roughly, as in "40 s", "12 min" or "1.5 h".
func Duration(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

// Signed wraps format so that a positive number gets a plus sign. A number that rounds to zero gets no sign.
func Signed(format func(float64) string) func(float64) string {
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

// Percent returns a fraction as a whole percentage, without the % sign.
func Percent(x float64) string { return Number(100 * x) }
