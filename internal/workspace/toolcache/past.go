package toolcache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Withhold gives up the caches that could show a trial a later version of the repository in dir. Go's build cache holds
// today's code, compiled. Cargo's and Python's packages may include a release of the repository itself. Go's module cache is
// kept unless it holds such a release.
func (c *Caches) Withhold(dir string) {
	c.cargo = cargoHome{}
	c.pythonUserBase = ""
	delete(c.goSettings, "GOCACHE")
	if slices.ContainsFunc(c.goModules, func(module string) bool { return c.mayHoldRelease(filepath.Join(dir, module)) }) {
		delete(c.goSettings, "GOMODCACHE")
	}
}

// mayHoldRelease reports whether Go's module cache has a version of the module in dir, or the module's name is unknown.
func (c *Caches) mayHoldRelease(dir string) bool {
	manifest, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // the module may be gone today
	for line := range strings.Lines(string(manifest)) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "module" {
			continue
		}
		name := escapeModule(strings.Trim(words[1], `"`))
		modules := c.goSettings["GOMODCACHE"]
		return existing(filepath.Join(modules, "cache", "download", name)) != "" || len(glob(modules, name+"@*")) > 0
	}
	return true
}

// escapeModule spells a module's path as the module cache does: "!a" for "A".
func escapeModule(path string) string {
	var escaped strings.Builder
	for _, r := range path {
		if unicode.IsUpper(r) {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(r))
	}
	return escaped.String()
}
