package suite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/spec"
)

// loadMocked loads a plugin with a server called own, two cases and some more files.
func loadMocked(t *testing.T, files map[string]string) (Suite, error) {
	t.Helper()
	files[".claude-plugin/plugin.json"] = `{"name": "kit"}`
	files[".mcp.json"] = `{"mcpServers": {"own": {"command": "false"}}}`
	for _, name := range []string{"a", "b"} {
		files["evals/"+name+"/case.yaml"] = "schema_version: '1.1'\nexecution: {prompt: Go.}\ngraders: [{type: regex, pattern: x}]\n"
	}
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Load([]string{dir})
}

func TestMocksAreLayered(t *testing.T) {
	s, err := loadMocked(t, map[string]string{
		"mocks/code/notes.md":               "Not a mock.",
		"evals/mocks/own/get.md":            "suite",
		"evals/mocks/own/_tools.json":       `{"tools": [{"name": "get", "description": "Gets.", "inputSchema": {"type": "object"}}]}`,
		"evals/a/mocks/own/get.md":          "---\nexpect: {a: string, b.c: 2, d: [x, true], e: /^y/i}\n---\n{{file:fixtures/f}}",
		"evals/a/mocks/own/fixtures/f":      "included",
		"evals/mocks/db/_server.md":         "---\ntools: [ask, Put]\nabort_when: it drops a table\n---\nA database.",
		"evals/mocks/db/Put.md":             "---\nerror: true\n---\nfull",
		"evals/mocks/.replay/db/ask-1.json": `{"input": {"q": 1}, "output": "one", "verdict": "ok"}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []spec.Mock{
		{Server: "db", Tool: "Put", Body: "full", Error: true},
		{
			Server: "db", Tool: "ask", Body: "A database.", Agent: true, AbortWhen: "it drops a table",
			Recordings: []spec.Recording{{Input: []byte(`{"q":1}`), Output: "one", Verdict: spec.MockOK}},
		},
		{
			Server: "plugin_kit_own", Tool: "get", OfPlugin: true, Description: "Gets.", Schema: []byte(`{"type":"object"}`),
			Body: "{{file:fixtures/f}}", Files: map[string]string{"fixtures/f": "included"},
			Expect: []spec.Expectation{
				{
					Field: "a",
					Type:  "string",
				},
				{Field: "b.c", OneOf: []string{"2"}},
				{Field: "d", OneOf: []string{"x", "true"}},
				{Field: "e", Pattern: "^y", Flags: "i"},
			},
		},
	}
	if d := cmp.Diff(want, s.Cases[0].Mocks); d != "" {
		t.Error(d)
	}
	if got := s.Cases[1].Mocks[2].Body; got != "suite" {
		t.Errorf("the other case got %q", got)
	}
}

func TestFaultsOfMocks(t *testing.T) {
	for _, row := range [][3]string{
		{"t.md", "---\ntype: agnet\n---\nx", "t.md:2:7: unknown type of mock"},
		{"t.md", "---\nexpect: {a: '/(/'}\n---\nx", "t.md:2:13: "},
		{"t.md", "---\nexpect: {a: {b: 1}}\n---\nx", "t.md:2:13: write a type"},
		{"t.md", "---\nexpect: [a]\n---\nx", "t.md:2:9: expect must map"},
		{"t.md", "---\nabort_when: ever\n---\nx", "t.md:2:13: abort_when needs"},
		{"t.md", "---\ntype: agent\nerror: true\n---\nx", "t.md:3:8: error is for"},
		{"t.md", "{{file:../../a/case.yaml}}", "t.md:1:1: there is no"},
		{"_server.md", "A server.", `"tools" is missing`},
		{"_server.md", "---\ntools: [a b]\n---\nx", "_server.md:2:9: "},
		{"_tools.json", `[{"name": "t", "inputSchema": {}}]`, "_tools.json:1:31: "},
	} {
		_, err := loadMocked(t, map[string]string{"evals/mocks/s/" + row[0]: row[1]})
		if err == nil || strings.Count(err.Error(), row[2]) != 1 {
			t.Errorf("%q: got %v, want %q once", row[1], err, row[2])
		}
	}
}
