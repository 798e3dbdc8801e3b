package fidelity

import (
	"path"
	"slices"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// setting matches a line whose value is one string with no space in it.
var setting = pattern.Lazy(`^\s*("?[\w.-]+"?\s*[:=]\s*)?\[?["'][!-~]*["']\]?,?\s*$`)

// setsName reports whether a line of a settings file holds only a name, such as a model's or a folder's.
// A CLI may mention the name in its own prompt, but the name is no instruction.
func setsName(file string, line []byte) bool {
	return slices.Contains([]string{".json", ".jsonc", ".toml"}, path.Ext(file)) && setting().Match(line)
}

// twinSkills returns the skill files that share their skill's name with another. A CLI lists only one skill of a name,
// and may choose a different one each time that it starts.
func twinSkills(files []string) map[string]bool {
	twins := map[string]bool{}
	byName := map[string]string{}
	for _, file := range files {
		if path.Base(file) != "SKILL.md" {
			continue
		}
		name := path.Base(path.Dir(file))
		if other, seen := byName[name]; seen {
			twins[file] = true
			twins[other] = true
		}
		byName[name] = file
	}
	return twins
}
