package instruction

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/spec"
)

// Select returns what a selector names. It is FILES or FILES#NAME, where FILES
// is a path, a folder, a bare file name, a skill's name or a glob, and NAME is a
// section, an item, a glob of those, a block, a paragraph, or SECTION/... for a heading
// with all below it. It is an error if nothing matches, unless prune has removed what the selector named.
func (s *Set) Select(sel spec.Selector) (Subset, error) {
	sub := s.None()
	for _, f := range s.Files {
		if matchesFile(sel.Text, f) {
			sub.MarkFile(f, true)
			continue
		}
		at := strings.LastIndexByte(sel.Text, '#')
		if at < 0 || !matchesFile(sel.Text[:at], f) {
			continue
		}
		sub.markFragment(f, sel.Text[at+1:])
	}
	if slices.Contains(sub, true) || sel.Removed {
		return sub, nil
	}
	return sub, &NoMatchError{Selector: sel, Suggestion: s.suggest(sel.Text)}
}

// suggest names the selectors that the user may have meant. It prefers the ids of the units.
func (s *Set) suggest(text string) string {
	file, fragment, _ := strings.Cut(text, "#")
	selectors := s.Selectors()
	for _, selector := range selectors {
		if strings.HasPrefix(selector, file+"#") && strings.HasSuffix(selector, "/"+fragment) {
			return fmt.Sprintf("did you mean %q?", selector) // the user left out the section
		}
	}
	var ids []string
	for _, u := range s.Units {
		if strings.Contains(text, "#") {
			ids = append(ids, u.ID)
		} else {
			ids = append(ids, u.File.Path)
		}
	}
	if strings.Contains(fragment, "/") {
		ids = append(ids, selectors...)
	}
	// A sibling such as GEMINI.md often has the same headings, but a user who names a file that exists means that file.
	inOtherFile := func(id string) bool { return !strings.HasPrefix(id, file+"#") }
	if inFile := slices.DeleteFunc(slices.Clone(ids), inOtherFile); len(inFile) > 0 {
		ids = inFile
	}
	return input.Suggest(text, lists.Distinct(ids))
}

// Selectors returns a selector for everything that has a name, whatever the split.
func (s *Set) Selectors() []string {
	var selectors []string
	for _, f := range s.Files {
		names := []string{""}
		for _, p := range s.pieces[f.lo:f.hi] {
			names = append(names, p.section, p.item)
		}
		for _, d := range slices.Concat(f.blocks, f.paragraphs) {
			names = append(names, d.name)
		}
		for _, h := range f.headings {
			names = append(names, h.names[0])
			if h.all != h.own {
				names = append(names, h.names[0]+allBelow)
			}
		}
		for _, name := range lists.Distinct(names) {
			selectors = append(selectors, f.id(name))
		}
	}
	return selectors
}

// A NoMatchError reports a selector that matches no instruction.
type NoMatchError struct {
	Selector spec.Selector
	// Suggestion names the ids that the user may have meant.
	Suggestion string
}

// Problem says what is wrong, without the selector's place or the suggestion.
func (e *NoMatchError) Problem() string {
	return fmt.Sprintf("%q matches no instruction", e.Selector.Text)
}

func (e *NoMatchError) Error() string {
	return fmt.Sprintf("%s: %s; %s", e.Selector.Where, e.Problem(), e.Suggestion)
}

// allBelow follows the name of a section, to select its subsections too.
const allBelow = "/..."

// markFragment adds the pieces of f that a selector names after its "#".
func (sub Subset) markFragment(f *File, fragment string) {
	if fragment == "*" {
		sub.MarkFile(f, true)
	}
	if h, ok := f.headingTitled(fragment); ok {
		sub.mark(h.own, true)
		return
	}
	if section, ok := strings.CutSuffix(fragment, allBelow); ok {
		sub.markAllBelow(f, section)
		return
	}
	glob := slugPath(fragment)
	for name, r := range f.anchors {
		if ok, _ := doublestar.Match(glob, name); ok && name != "" {
			sub.mark(r, true)
		}
	}
	// A glob ranges over sections and items. Blocks and paragraphs overlap those, and match only by their full names.
	if e, ok := f.block(glob); ok && glob != "" {
		sub.markExtent(e, true)
	}
}

// markAllBelow adds a section of f, and its subsections.
func (sub Subset) markAllBelow(f *File, section string) {
	if h, ok := f.headingTitled(section); ok {
		sub.mark(h.all, true)
		return
	}
	name := slugPath(section)
	for _, h := range f.headings {
		if slices.Contains(h.names, name) {
			sub.mark(h.all, true)
		}
	}
}

// headingTitled returns the heading that text writes out, unless text is an id.
// The headings "C++" and "C" have the same slug, so such text is matched literally.
func (f *File) headingTitled(text string) (heading, bool) {
	_, isID := f.anchors[text]
	i := slices.IndexFunc(f.headings, func(h heading) bool { return strings.EqualFold(h.title, text) })
	if isID || i < 0 {
		return heading{}, false
	}
	return f.headings[i], true
}

// slugPath turns each part of a name into its slug, unless the part is a glob.
func slugPath(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if !strings.ContainsAny(part, "*?") {
			parts[i] = slug(part, part)
		}
	}
	return strings.Join(parts, "/")
}

// matchesFile reports whether the FILES part of a selector matches f.
func matchesFile(glob string, f *File) bool {
	glob = norm.NFC.String(path.Clean(glob))
	return slices.ContainsFunc(f.Names, func(name string) bool {
		name = norm.NFC.String(name)
		forms := []string{name}
		// "CLAUDE.md" is the path of the root file, not the bare name of every nested one.
		if f.Kind != Nested || !strings.HasSuffix(glob, path.Base(name)) {
			forms = append(forms, path.Base(name))
		}
		if f.Kind == Skill {
			forms = append(forms, path.Base(path.Dir(name)))
		}
		return strings.HasPrefix(name, glob+"/") || slices.ContainsFunc(forms, func(form string) bool {
			ok, _ := doublestar.Match(glob, form)
			return ok || glob == form
		})
	})
}
