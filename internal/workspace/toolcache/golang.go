package toolcache

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// goBuildSettings change what Go compiles, so the user's build cache serves only a trial that has the same values.
var goBuildSettings = []string{"CGO_ENABLED", "GOEXPERIMENT", "GOFLAGS", "GOTOOLCHAIN"}

// goSettings returns the build settings and the two caches' folders, as "go env" would print them.
func goSettings(host map[string]string) map[string]string {
	home := host["HOME"]
	configDir := cmp.Or(host["XDG_CONFIG_HOME"], filepath.Join(home, ".config"))
	cacheDir := cmp.Or(host["XDG_CACHE_HOME"], filepath.Join(home, ".cache"))
	if runtime.GOOS == "darwin" {
		configDir = filepath.Join(home, "Library", "Application Support")
		cacheDir = filepath.Join(home, "Library", "Caches")
	}

	saved := map[string]string{}
	file, _ := os.ReadFile(cmp.Or(host["GOENV"], filepath.Join(configDir, "go", "env"))) // only "go env -w" makes one
	for line := range strings.Lines(string(file)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		saved[name] = value
	}
	names := append([]string{"GOCACHE", "GOMODCACHE", "GOPATH"}, goBuildSettings...)
	settings := pick(saved, names...)
	maps.Copy(settings, pick(host, names...))

	firstGoPath, _, _ := strings.Cut(cmp.Or(settings["GOPATH"], filepath.Join(home, "go")), string(filepath.ListSeparator))
	settings["GOMODCACHE"] = cmp.Or(settings["GOMODCACHE"], filepath.Join(firstGoPath, "pkg", "mod"))
	settings["GOCACHE"] = cmp.Or(settings["GOCACHE"], filepath.Join(cacheDir, "go-build"))
	return settings
}

// ShareGoModules makes trials use the user's module cache, if the repository has dependencies and the cache holds them all.
// Trials cannot add to that cache, so otherwise each trial keeps its own. The function succeeds must run a script in the
// repository's files, with env added, and report whether it exited with 0.
func (c *Caches) ShareGoModules(succeeds func(script string, env map[string]string) bool) {
	modules := existing(c.goSettings["GOMODCACHE"])
	if modules == "" || len(c.goModules) == 0 {
		return
	}
	list := "set -e\n" + inEach(c.goModules, `go list -e -deps -test -f '{{or .Dir "missing"}}' ./... >> "$TMPDIR/packages"`)
	check := `grep -qF "$GOMODCACHE/" "$TMPDIR/packages" && ! grep -qx missing "$TMPDIR/packages"`
	c.sharedGoModules = succeeds(list+check, map[string]string{"GOMODCACHE": filepath.Clean(modules), "GOPROXY": "off"})
}

// goCommandLine joins the words that are not empty, quoted as Go reads GOCACHEPROG. That quoting has no escapes.
func goCommandLine(words ...string) string {
	var quoted []string
	for _, word := range words {
		if strings.Contains(word, "'") {
			quoted = append(quoted, `"`+word+`"`)
		} else if word != "" {
			quoted = append(quoted, "'"+word+"'")
		}
	}
	return strings.Join(quoted, " ")
}
