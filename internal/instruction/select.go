package instruction

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// Select returns what a selector names. It is FILES or FILES#NAME, where FILES
// is a path, a folder, a bare file name, a skill's name or a glob, and NAME is a
// section, an item or a glob of those. It is an error if nothing matches,
// unless prune has removed what the selector named.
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
	var ids []string
	for _, u := range s.Units {
		ids = append(ids, u.ID)
		if !strings.Contains(sel.Text, "#") {
			ids[len(ids)-1] = u.File.Path
		}
	}
	return sub, &NoMatchError{Selector: sel, Suggestion: input.Suggest(sel.Text, slices.Compact(ids))}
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

// markFragment adds the pieces of f that a selector names after its "#".
func (sub Subset) markFragment(f *File, fragment string) {
	if fragment == "*" {
		sub.MarkFile(f, true)
	}
	// The headings "C++" and "C" have the same slug, so a heading that is written out is matched literally.
	if _, isID := f.anchors[fragment]; !isID {
		if i := slices.IndexFunc(f.headings, func(h heading) bool { return strings.EqualFold(h.title, fragment) }); i >= 0 {
			sub.mark(f.headings[i].own, true)
			return
		}
	}
	parts := strings.Split(fragment, "/")
	for i, part := range parts {
		if !strings.ContainsAny(part, "*?") {
			parts[i] = slug(part, part)
		}
	}
	for name, r := range f.anchors {
		if ok, _ := doublestar.Match(strings.Join(parts, "/"), name); ok && name != "" {
			sub.mark(r, true)
		}
	}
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
