package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/input"
)

// Choose returns the known names that patterns match, in the order of the patterns.
// flag and noun, such as "--arm" and "arm", are for the error about a pattern that matches nothing.
func Choose(flag, noun string, patterns, known []string) ([]string, error) {
	var chosen []string
	var errs []error
	if whole := strings.Join(patterns, ","); slices.Contains(known, whole) {
		return []string{whole}, nil // a name with a comma in it
	}
	for _, pattern := range patterns {
		matches := Matching(pattern, known)
		if len(matches) == 0 {
			errs = append(errs, fmt.Errorf("%s: no %s is called %q; %s", flag, noun, pattern, input.Suggest(pattern, known)))
		}
		for _, name := range matches {
			if !slices.Contains(chosen, name) {
				chosen = append(chosen, name)
			}
		}
	}
	return chosen, errors.Join(errs...)
}

// Matching returns the known names that a glob matches. A pattern that is itself a known name matches only that name.
func Matching(pattern string, known []string) []string {
	if slices.Contains(known, pattern) {
		return []string{pattern}
	}
	// A name is not a path, so * also matches a slash.
	flat := func(s string) string { return strings.ReplaceAll(norm.NFC.String(s), "/", "\x00") }
	return slices.DeleteFunc(slices.Clone(known), func(name string) bool {
		ok, _ := doublestar.Match(flat(pattern), flat(name))
		return !ok
	})
}
