// Package pattern matches regular expressions written in JavaScript's syntax,
// under a time limit.
package pattern

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"
)

// TimeLimit bounds one search, since a backtracking pattern can take for ever.
const TimeLimit = 2 * time.Second

// ErrGaveUp is returned by a search that ran out of time or stack.
var ErrGaveUp = errors.New("the pattern backtracks too much on this text; simplify its nested repeats")

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	re     *regexp2.Regexp
	sticky bool
}

// Compile compiles expr with flags from "dgimsuvy".
func Compile(expr, flags string) (*Pattern, error) {
	if err := CheckFlags(flags); err != nil {
		return nil, err
	}
	if group := foreignGroup(expr); group != "" {
		return nil, fmt.Errorf("%s is not JavaScript syntax; set flags such as i in the key \"flags\"", group)
	}
	if half := surrogate(expr); half != "" {
		return nil, fmt.Errorf(
			`%s is half of a UTF-16 pair, and text is matched by whole characters; write the character itself, or as in \u{1F600} with the flag u`,
			half,
		)
	}
	options := regexp2.ECMAScript
	for flag, option := range map[string]regexp2.RegexOptions{
		"i": regexp2.IgnoreCase, "m": regexp2.Multiline, "s": regexp2.Singleline, "uv": regexp2.Unicode,
	} {
		if strings.ContainsAny(flags, flag) {
			options |= option
		}
	}
	re, err := regexp2.Compile(expr, options)
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		return nil, errors.New(reason)
	}
	re.MatchTimeout = TimeLimit
	return &Pattern{re: re, sticky: strings.Contains(flags, "y")}, nil
}

// CheckFlags returns an error for a flag that JavaScript would not accept.
func CheckFlags(flags string) error {
	for i, f := range flags {
		if !strings.ContainsRune("dgimsuvy", f) || strings.ContainsRune(flags[:i], f) {
			return fmt.Errorf("bad flag %q; use each of d, g, i, m, s, u, v and y at most once", f)
		}
	}
	return nil
}

// foreignGroup returns the opening of the first group that .NET allows and
// JavaScript does not, such as (?i).
func foreignGroup(expr string) string {
	inClass := false
	for i := 0; i < len(expr); i++ {
		switch c := expr[i]; {
		case c == '\\':
			i++
		case inClass:
			inClass = c != ']'
		case c == '[':
			inClass = true
		case strings.HasPrefix(expr[i:], "(?") && i+2 < len(expr) && !strings.ContainsRune(":=!<", rune(expr[i+2])):
			if end := strings.IndexAny(expr[i:], ":)"); end >= 0 {
				return expr[i : i+end+1]
			}
		}
	}
	return ""
}

// escapes yields the rest of expr from each backslash that is not itself escaped.
func escapes(expr string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i+1 < len(expr); i++ {
			if expr[i] == '\\' {
				if !yield(expr[i:]) {
					return
				}
				i++
			}
		}
	}
}

// surrogate returns the first escape such as \uD83D, which could never match.
func surrogate(expr string) string {
	for rest := range escapes(expr) {
		if len(rest) >= 6 && rest[1] == 'u' {
			if n, err := strconv.ParseUint(rest[2:6], 16, 16); err == nil && utf16.IsSurrogate(rune(n)) {
				return rest[:6]
			}
		}
	}
	return ""
}

// Doubt explains why a valid pattern is unlikely to match what its author meant, or returns "". A grader that forbids such a
// pattern would always pass.
func Doubt(expr string) string {
	for rest := range escapes(expr) {
		switch rest[1] {
		case 'A', 'z', 'Z':
			return fmt.Sprintf("in JavaScript %s is the letter %c; write ^ or $", rest[:2], rest[1])
		case 'Q':
			return `in JavaScript \Q is the letter Q; escape each special character`
		}
	}
	if _, rest, ok := strings.Cut(expr, "[[:"); ok && strings.Contains(rest, ":]") {
		return `JavaScript has no classes such as [[:space:]]; write \s, \d, \w or a range`
	}
	if end := strings.LastIndexByte(expr, '/'); end > 1 && expr[0] == '/' {
		if flags := expr[end+1:]; flags != "" && CheckFlags(flags) == nil {
			return fmt.Sprintf("the slashes and the %q are matched as text; write the pattern bare, and its flags in the key \"flags\"", flags)
		}
	}
	return ""
}

// A Match is a part of a text, and the offset in bytes at which it starts.
type Match struct {
	Text  string
	Start int
}

// Find counts the matches in text, stopping at limit, and returns the first.
func (p *Pattern) Find(text string, limit int) (n int, first string, err error) {
	n, match, err := p.Locate(text, limit)
	return n, match.Text, err
}

// Locate is Find, with the place of the first match.
func (p *Pattern) Locate(text string, limit int) (n int, first Match, err error) {
	deadline := time.Now().Add(TimeLimit)
	next := 0
	m, err := p.re.FindStringMatch(text)
	for ; m != nil && err == nil; m, err = p.re.FindNextMatch(m) {
		if p.sticky {
			start, length := m.ByteRange()
			if start != next {
				break
			}
			next = start + length
		}
		n++
		if n == 1 {
			first.Text = m.String()
			first.Start, _ = m.ByteRange()
		}
		if n == limit {
			break
		}
		if time.Now().After(deadline) {
			return 0, Match{}, ErrGaveUp
		}
	}
	if err != nil {
		return 0, Match{}, ErrGaveUp // the library's own error quotes the whole text
	}
	return n, first, nil
}

// Match reports whether text holds a match.
func (p *Pattern) Match(text string) (bool, error) {
	n, _, err := p.Find(text, 1)
	return n > 0, err
}
