package instruction

import (
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
)

// scoped reports whether a rule's front matter limits it to some paths.
func scoped(data []byte) bool {
	paths := input.Parse("front.md", data).Root.Key("paths")
	// paths is a list or a single glob. A lone "**" matches every file, and so is no limit.
	for _, glob := range append(paths.Items(), paths) {
		if glob.Text() == "**" && len(paths.Items()) <= 1 {
			return false
		}
	}
	_, set := header(data, "paths")
	return set
}

// header returns the value of a key in a file's front matter, and whether it is set.
func header(data []byte, key string) (string, bool) {
	front := input.Parse("front.md", data)
	v := front.Root.Key(key)
	if v.Present() {
		return v.Text(), !v.IsList() || len(v.Items()) > 0
	}
	if front.Root.Present() {
		return "", false
	}
	// Harnesses forgive front matter that is not YAML, such as an unquoted glob.
	block, _ := input.FrontMatter(input.Clean(data))
	for line := range strings.Lines(string(block)) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}
