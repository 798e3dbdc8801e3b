// Package report renders a run's results: for a terminal, and as Markdown, CSV, JUnit, YAML and ATIF.
package report

import (
	"fmt"
	"strings"
)

// interval returns "(low to high)", or "" if there is no interval.
func interval(format func(float64) string, low, high *float64) string {
	if low == nil {
		return ""
	}
	return fmt.Sprintf("(%s to %s)", format(*low), format(*high))
}

// pValue formats p with up to four decimals, or returns "" if p is nil.
func pValue(p *float64) string {
	switch {
	case p == nil:
		return ""
	case *p < 0.0001:
		return "<0.0001"
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.4f", *p), "0"), ".")
}

func oneDecimal(x float64) string  { return fmt.Sprintf("%.1f", x) }
func twoDecimals(x float64) string { return fmt.Sprintf("%.2f", x) }
