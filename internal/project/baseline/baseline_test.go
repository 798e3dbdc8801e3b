package baseline

import (
	"os"
	"path/filepath"
	"testing"
)

func TestResolve(t *testing.T) {
	const valid = "owner: {name: A, language: en}\ntone: {style: direct}\n" +
		"efficiency: {output-level: lite, preamble: minimal}\nhardware-sharing: {enabled: false}\n"
	const entries = `paths: {baseline-path: ~/last}
baselines:
  - {name: broken, match: {path-prefix: /a}}
  - {name: first, path: /first, match: {path-prefix: /a/b/}}
  - {name: longer, path: /longer, match: {path-prefix: /a/b/c}}
`
	for _, tt := range []struct {
		name, variable, owner, cwd, want string
		warnings                         int
	}{
		{"the variable wins", "~/v", valid + entries, "/a/b", "/home/v", 0},
		{"a blank variable is unset", "  ", valid + entries, "/a/b", "/first", 1},
		{"the first match, not the longest", "", valid + entries, "/a/b/c/d", "/first", 2},
		{"whole segments", "", valid + entries, "/a/bc", "/home/last", 1},
		{"paths outlives a bad section", "", "owner: {name: A}\n" + entries, "/a/b", "/home/last", 1},
		{"nothing set", "", valid, "/a/b", "", 0},
		{"not YAML", "", "a: b: c", "/a/b", "", 0},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "owner.yaml"), []byte(tt.owner), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Resolve(map[string]string{"HOME": "/home", "SO_CONFIG_HOME": dir, "SO_BASELINE_PATH": tt.variable}, tt.cwd)
		if got.Dir != tt.want || (err != nil) != (tt.want == "") || len(got.Warnings) != tt.warnings {
			t.Errorf("%s: got %+v, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}
