package instruction

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"github.com/keepcut/keepcut/internal/spec"
)

// IsRoot reports whether f holds a project's general instructions: some harness reads
// f from the top of the repository, or a root file does nothing but import f.
// A root file mixes unrelated rules, so no single case is taken to test all of it.
func (f *File) IsRoot() bool { return f.root }

// markImportedRoots marks the files that f imports as root files, if f is one and only points to them.
func markImportedRoots(f *File) {
	if !f.root || len(f.imports) == 0 || !onlyImports(f.Data) {
		return
	}
	for _, ln := range f.imports {
		if ln.to != nil && !ln.to.root {
			ln.to.root = true
			markImportedRoots(ln.to)
		}
	}
}

// onlyImports reports whether each block of a Markdown file is a heading or holds an import.
func onlyImports(data []byte) bool {
	data = Stripped(data)
	doc := parseMarkdown(data)
	links := doc.links()
	for block := range doc.root.Children() {
		if block.Kind() == ast.KindHeading || block.Kind() == ast.KindThematicBreak {
			continue
		}
		start := doc.lineOf(block)
		end := len(data)
		if next := block.NextSibling(); next != nil {
			end = doc.lineOf(next)
		}
		hasImport := slices.ContainsFunc(links, func(ln *link) bool { return start <= ln.start && ln.start < end })
		introducesNext := bytes.HasSuffix(bytes.TrimSpace(data[start:end]), []byte(":"))
		if !hasImport && !introducesNext {
			return false
		}
	}
	return true
}

// claimsEachUnit reports whether a guard ends in "#*", which says that its case tests every unit of the file.
func claimsEachUnit(guard spec.Selector) bool { return strings.HasSuffix(guard.Text, "#*") }

// Claimed returns what a guard claims that its case tests, or an empty subset if the guard matches nothing.
// That is what the guard selects, less any root file that the guard selects whole.
// Two guards do claim a whole root file: FILE#*, and FILE#NAME where NAME is the file's only section.
func (s *Set) Claimed(guard spec.Selector) Subset {
	claimed, _ := s.Select(guard) // the plan warns of guards that match nothing
	if claimsEachUnit(guard) {
		return claimed
	}
	for _, f := range s.Files {
		if !f.root || !claimed.CoversFile(f) {
			continue
		}
		oneSection := s.pieces[f.lo].section == s.pieces[f.hi-1].section
		if matchesFile(guard.Text, f) || !oneSection {
			claimed.MarkFile(f, false)
		}
	}
	return claimed
}

// Watched returns the text whose changes some guards cover: what they claim, and the files imported from there.
// Only a guard that ends in "#*" covers a root file through an import.
func (s *Set) Watched(guards []spec.Selector) Subset {
	watched := s.None()
	for _, guard := range guards {
		claimed := s.Claimed(guard)
		withImports := slices.Clone(claimed)
		s.FollowImports(withImports)
		for _, f := range s.Files {
			if f.root && !claimsEachUnit(guard) {
				withImports.MarkFile(f, false)
			}
		}
		watched.MarkAll(claimed, true)
		watched.MarkAll(withImports, true)
	}
	return watched
}
