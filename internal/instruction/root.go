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
	for _, ref := range f.imports {
		if ref.to != nil && !ref.to.root {
			ref.to.root = true
			markImportedRoots(ref.to)
		}
	}
}

// onlyImports reports whether each block of a Markdown file is a heading or holds an import.
func onlyImports(data []byte) bool {
	data = Stripped(data)
	doc := parseMarkdown(data)
	importRefs := doc.importRefs()
	for block := range doc.root.Children() {
		if block.Kind() == ast.KindHeading || block.Kind() == ast.KindThematicBreak {
			continue
		}
		start := doc.lineOf(block)
		end := len(data)
		if next := block.NextSibling(); next != nil {
			end = doc.lineOf(next)
		}
		hasImport := slices.ContainsFunc(importRefs, func(ref *importRef) bool { return start <= ref.start && ref.start < end })
		introducesNext := bytes.HasSuffix(bytes.TrimSpace(data[start:end]), []byte(":"))
		if !hasImport && !introducesNext {
			return false
		}
	}
	return true
}

// claimsEachUnit reports whether a cover ends in "#*", which says that its case tests every unit of the file.
func claimsEachUnit(cover spec.Selector) bool { return strings.HasSuffix(cover.Text, "#*") }

// Claimed returns the text that a case claims to test with a cover, which is one selector under the case's guards key. That is
// what the cover selects, less any root file that it selects whole. Only two forms can claim a whole root file: FILE#*, and
// FILE#NAME where NAME is the file's only section. The subset is empty if the cover matches nothing.
func (s *Set) Claimed(cover spec.Selector) Subset {
	claimed, _ := s.Select(cover) // the plan warns of covers that match nothing
	if claimsEachUnit(cover) {
		return claimed
	}
	for _, f := range s.Files {
		if !f.root || !claimed.CoversFile(f) {
			continue
		}
		oneSection := s.pieces[f.lo].section == s.pieces[f.hi-1].section
		if matchesFile(cover.Text, f) || !oneSection {
			claimed.MarkFile(f, false)
		}
	}
	return claimed
}

// Watched returns the text in which a change should make a case run again: what the case's covers claim, and the
// files imported from there. An imported root file counts only for a cover that ends in "#*".
func (s *Set) Watched(covers []spec.Selector) Subset {
	watched := s.None()
	for _, cover := range covers {
		claimed := s.Claimed(cover)
		withImports := slices.Clone(claimed)
		s.FollowImports(withImports)
		for _, f := range s.Files {
			if f.root && !claimsEachUnit(cover) {
				withImports.MarkFile(f, false)
			}
		}
		watched.MarkAll(claimed, true)
		watched.MarkAll(withImports, true)
	}
	return watched
}
