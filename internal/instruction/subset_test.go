package instruction

import (
	"strings"
	"testing"
)

func TestLargestRulesAreAlwaysSent(t *testing.T) {
	set := find(t, files{
		"CLAUDE.md":               strings.Repeat("Root. ", 900),
		".claude/rules/scoped.md": "---\npaths: ['**/*.go']\n---\n" + strings.Repeat("Rule. ", 500),
		".claude/rules/a.md":      strings.Repeat("Rule. ", 10),
		".claude/rules/b.md":      strings.Repeat("Rule. ", 30),
		".claude/rules/c.md":      strings.Repeat("Rule. ", 20),
		".claude/rules/d.md":      strings.Repeat("Rule. ", 40),
	}, ByFile)
	var paths []string
	for _, f := range set.LargestRules(3) {
		paths = append(paths, f.Path)
	}
	same(t, "the largest rules", []string{".claude/rules/d.md", ".claude/rules/b.md", ".claude/rules/c.md"}, paths)
}
