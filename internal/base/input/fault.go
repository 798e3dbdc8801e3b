// Package input reads the YAML, JSON and Markdown files that users write. It
// collects all of a file's faults, each at file:line:col, and reads a file as
// people really save it: with a byte order mark, CRLF or in UTF-16.
package input

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Fault is one thing wrong with a file.
type Fault struct {
	File         string
	Line, Column int
	Message      string
}

func (f Fault) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

// Faults is an error made of one fault a line.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// Sorted returns fs in order of file, line and column, without repeats.
func (fs Faults) Sorted() Faults {
	fs = slices.Clone(fs)
	slices.SortStableFunc(fs, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(fs)
}

// Err returns fs as an error, or nil if there are none.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	return fs.Sorted()
}

// Display returns path as a user would type it: relative to the working
// directory, if it is below it or just beside it.
func Display(path string) string {
	wd, err := os.Getwd()
	if err != nil || !filepath.IsAbs(path) {
		return path
	}
	if real, err := filepath.EvalSymlinks(wd); err == nil && strings.HasPrefix(path, real) {
		wd = real
	}
	rel, err := filepath.Rel(wd, path)
	farAway := strings.HasPrefix(rel, "..") && len(rel) >= len(path)
	if err != nil || farAway {
		return path
	}
	return rel
}
