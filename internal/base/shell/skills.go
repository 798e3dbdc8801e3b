package shell

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

var (
	printCommand = pattern.Lazy(`(?:^|[;&|(\n])\s*(?:cat|sed|head|tail|nl|bat|less|more)\s[^;&|>\n]*`)
	skillFile    = pattern.Lazy(`skills/(?:\.system/)?([^/\s'"*]+)/SKILL\.md`)
)

// PrintedSkills returns the folder names of the skills whose SKILL.md a command line prints.
func PrintedSkills(line string) []string {
	var names []string
	for _, command := range printCommand().FindAllString(line, -1) {
		for _, match := range skillFile().FindAllStringSubmatch(command, -1) {
			names = append(names, match[1])
		}
	}
	return slices.Compact(names)
}
