package instruction

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// globs finds the files that a repository's settings name by pattern. Every request carries them.
func (f *finder) globs(l Loader) {
	for _, glob := range l.Globs {
		glob = path.Clean(glob)
		if !filepath.IsLocal(glob) || strings.HasPrefix(glob, "~") {
			continue
		}
		options := []doublestar.GlobOption{doublestar.WithFilesOnly(), doublestar.WithNoFollow()}
		matches, _ := doublestar.Glob(os.DirFS(f.root), glob, options...) // the CLI passes over a bad pattern too
		slices.Sort(matches)
		for _, p := range matches {
			if !f.mayMatch(glob, p) {
				continue
			}
			kind := Rule
			if slices.Contains(l.Roots, p) {
				kind = Root
			}
			f.add(l, p, kind, Reach{Delivery: Always})
		}
	}
}

// mayMatch reports whether a glob may select the file at p. A wildcard selects only files in
// Options.Listing, which leaves out the cases, stored runs and installed packages.
func (f *finder) mayMatch(glob, p string) bool {
	return glob == p || slices.Contains(f.options.Listing, p)
}

// shareDocuments makes each document that one harness is configured to send available to the other harnesses in use. Such a
// document is removed from the copy of the repository, so an agent can open it only if the arm supplies it.
func (f *finder) shareDocuments() {
	for _, file := range f.set.Files {
		if file.Kind != Rule || isHidden(file.Path) || !file.Delivered() {
			continue
		}
		for _, l := range f.options.Loaders {
			if _, known := file.Reach[l.Name]; !known {
				f.add(l, file.Path, Rule, Reach{Delivery: OnDemand, Reason: "sent only if the agent opens it"})
			}
		}
	}
}

// isHidden reports whether a path leads through a name that starts with a dot, as the folders of agent CLIs do.
func isHidden(p string) bool {
	return strings.Contains("/"+path.Clean(p), "/.") && path.Clean(p) != "."
}

// withoutDocuments adjusts the rules of a harness that is not in use, so that they match none of the project's ordinary
// documents or settings. Those files stay in the workspace, even if the harness is configured to read them.
func (l Loading) withoutDocuments() Loading {
	isVisible := func(p string) bool { return !isHidden(p) }
	l.Passages = nil
	l.Globs = slices.DeleteFunc(slices.Clone(l.Globs), isVisible)
	l.Skills = slices.DeleteFunc(slices.Clone(l.Skills), isVisible)
	l.Roots = slices.DeleteFunc(slices.Clone(l.Roots), ForPeople)
	// Only the first fallback counts: the later ones have names that any document might have.
	l.Fallbacks = slices.DeleteFunc(slices.Clone(l.Fallbacks[:min(len(l.Fallbacks), 1)]), ForPeople)
	return l
}

// skillGroups returns the folders, at any depth below dirs, that hold a folder for a skill.
// A skill inside another skill's folder is part of the outer one.
func (f *finder) skillGroups(dirs []string) []string {
	var groups []string
	for _, dir := range dirs {
		var skills []string
		f.walk(dir, func(p string) {
			if path.Base(p) == "SKILL.md" {
				skills = append(skills, path.Dir(p))
			}
		})
		for _, skill := range skills {
			isInner := slices.ContainsFunc(skills, func(outer string) bool { return strings.HasPrefix(skill, outer+"/") })
			group := path.Dir(skill)
			if !isInner && skill != dir && group != dir && !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}
