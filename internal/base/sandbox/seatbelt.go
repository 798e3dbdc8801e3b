package sandbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// profile returns a policy in Seatbelt's language, where the last rule that matches wins.
func (p Policy) profile() string {
	type rule struct{ action, filter, path string }
	var rules []rule
	add := func(action, filter string, paths []string) {
		for _, path := range paths {
			rules = append(rules, rule{action, filter, path})
		}
	}
	add("deny file-read-data", "subpath", p.Hidden)
	add("allow file-read-data", "subpath", p.Readable)
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(len(a.path), len(b.path)) })
	// Interpreters list the folder of a script, and many programs list the folders above their own.
	add("allow file-read-data", "literal", parents(p.Readable))
	add("allow file-read-data", "subpath", p.Writable)
	add("allow file-write*", "subpath", slices.Concat(p.Writable, devices(), []string{"/dev/fd", "/dev/dtracehelper"}))

	var b strings.Builder
	b.WriteString("(version 1)\n(allow default)\n(deny file-write*)\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, r := range rules {
		fmt.Fprintf(&b, "(%s (%s \"%s\"))\n", r.action, r.filter, escape.Replace(r.path))
	}
	b.WriteString("(allow file-write* (regex #\"^/dev/ttys[0-9]+$\"))\n")
	return b.String()
}

// parents returns every folder above the paths, each once.
func parents(paths []string) []string {
	var folders []string
	for _, path := range paths {
		for path != filepath.Dir(path) {
			path = filepath.Dir(path)
			folders = append(folders, path)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
