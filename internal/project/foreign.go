package project

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// foreignRulePlaces returns the files and folders, at the top of a project, in which tools that keepcut
// does not drive keep their rules. These are often copies of the rules under test.
func foreignRulePlaces() []string {
	return []string{
		".aiassistant/rules", ".amazonq/rules", ".augment/rules", ".augment-guidelines", ".clinerules", ".continue/rules",
		".cursor/rules", ".cursor/skills", ".cursorrules", ".github/copilot-instructions.md", ".github/instructions",
		".github/skills", ".goosehints", ".junie/guidelines.md", ".kilocode/rules", ".kiro/steering", ".roo/rules",
		".roorules", ".rules", ".ruler", ".rulesync", ".trae/rules", ".windsurf/rules", ".windsurfrules",
		"CRUSH.md", "QWEN.md", "WARP.md",
	}
}

// isForeignRule reports whether a file of the project holds another tool's rules.
// An agent that searched its workspace could find in such a file the rules that its arm has removed.
func isForeignRule(path string) bool {
	if sandbox.WithinAny(path, foreignRulePlaces()) {
		return true
	}
	// Cursor also reads the rules of a subfolder. Rules inside test data are ordinary files of the repository, and stay.
	folder, _, nested := strings.Cut(path, "/.cursor/rules/")
	isTestData := func(name string) bool {
		return slices.Contains([]string{"testdata", "fixtures", "__fixtures__", "test", "tests"}, name)
	}
	return nested && !slices.ContainsFunc(strings.Split(folder, "/"), isTestData)
}
