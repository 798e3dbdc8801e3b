package instruction

import (
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// SelectID returns the text that a stored run called id, whichever split that run used. The subset is empty if the
// text is gone. Unlike a selector, the id "a.md" does not match other files of that name.
func (s *Set) SelectID(id string) Subset {
	sub, _ := s.Select(spec.Selector{Text: id})
	for _, f := range s.Files {
		if id == f.Path || strings.HasPrefix(id, f.Path+"#") {
			inFile := s.None()
			copy(inFile[f.lo:f.hi], sub[f.lo:f.hi])
			return inFile
		}
	}
	return sub // the id of a focused question may be the user's own selector
}

// After returns the set that would remain after pruning to sub, so that selectors can be tried
// on it. Its units are whole files, and its imports are not resolved.
func (s *Set) After(sub Subset) *Set {
	after := &Set{loaders: s.loaders}
	texts := s.Pruned(sub)
	for _, f := range s.Files {
		text, stays := texts[f]
		if !stays {
			continue
		}
		left := &File{
			Path:     f.Path,
			Names:    f.Names,
			Kind:     f.Kind,
			Data:     text,
			Borrowed: f.Borrowed,
			Stays:    f.Stays,
			declares: f.declares,
		}
		left.passages = f.passagesIn(text)
		after.Files = append(after.Files, left)
		after.divide(left)
		after.group(left, ByFile)
	}
	return after
}
