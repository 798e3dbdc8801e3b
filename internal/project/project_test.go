package project

import (
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// listedSource stands in for git. It lists and tracks the given files.
type listedSource struct {
	gitSource
	files []string
}

func (s listedSource) Tracked(string) ([]string, error) { return slices.Clone(s.files), nil }
func (s listedSource) Listing(string) []string          { return slices.Clone(s.files) }
func (s listedSource) EmptySubmodules(string) []string  { return []string{"vendor/lib"} }

const plainCase = "execution: {prompt: hi}\ngraders: [{type: regex, pattern: ahoy}]\n"

// load writes the files to a new folder, and loads the project there.
func load(t *testing.T, o Options, files map[string]string) *Project {
	t.Helper()
	tree := spec.Tree{}
	for name, text := range files {
		tree[name] = spec.File{Data: []byte(text)}
	}
	o.Dir = t.TempDir()
	if err := workspace.WriteTree(o.Dir, tree); err != nil {
		t.Fatal(err)
	}
	p, err := LoadFrom(listedSource{files: tree.Paths()}, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestBase(t *testing.T) {
	p := load(t, Options{}, map[string]string{
		"CLAUDE.md":                             "Say ahoy.\n",
		".cursorrules":                          "Say ahoy.\n",
		".claude/settings.json":                 `{"hooks": {"Stop": [{"command": "true"}]}}`,
		".claude/skills/greet/SKILL.md":         "---\nname: greet\ndescription: Greets.\n---\nSay ahoy.\n",
		".claude/skills/greet/evals/answer.txt": "ahoy",
		"keepcut.yaml":                          "project_hooks: false\n",
		"evals/a/case.yaml":                     plainCase,
		"main.go":                               "package main\n",
	})
	private, withheld := slices.Clone(p.Private), p.Withheld()
	base, warnings, err := p.Base()
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"main.go"}; !slices.Equal(base.Paths, want) {
		t.Errorf("the base has %q, want %q", base.Paths, want)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "vendor/lib") || len(p.Warnings) > 0 {
		t.Errorf("Base returned the warnings %q, and the project has %q; want one returned", warnings, p.Warnings)
	}
	if !slices.Equal(p.Private, private) || !slices.Equal(p.Withheld(), withheld) {
		t.Errorf("Base changed what is hidden, from %q to %q", withheld, p.Withheld())
	}
	if !slices.Contains(withheld, p.Config.Path(".claude/settings.json")) {
		t.Errorf("the file of a hook that is off is not among %q", withheld)
	}
}

func TestCopiesLeaveTheProjectUnchanged(t *testing.T) {
	p := load(t, Options{Selection: Selection{Harnesses: []string{"codex"}}}, map[string]string{
		"keepcut.yaml":      "judge: {via: claude, model: opus}\n",
		"evals/a/case.yaml": plainCase,
		"evals/b/case.yaml": plainCase,
	})
	narrowed := p.WithCases(func(c spec.Case) bool { return c.Name == "b" })
	if len(narrowed.Suite) != 1 || narrowed.Suite[0].Name != "b" || len(p.Suite) != 2 || p.Suite[0].Name != "a" {
		t.Errorf("the copy has %d cases and the project %d, want only b, and both", len(narrowed.Suite), len(p.Suite))
	}
	_, judge := p.ForJudging()
	if judge.Via != "codex" || p.Config.Judge.Via != "claude" {
		t.Errorf("the judge is via %q and the configured one via %q, want codex and claude", judge.Via, p.Config.Judge.Via)
	}
}

func TestChoose(t *testing.T) {
	known := []string{"fix/login", "fix/logout", "a,b", "docs"}
	for _, tc := range []struct{ patterns, want []string }{
		{[]string{"docs", "fix*", "fix/login"}, []string{"docs", "fix/login", "fix/logout"}},
		{[]string{"a", "b"}, []string{"a,b"}},
	} {
		got, err := Choose("--case", "case", tc.patterns, known)
		if err != nil || !slices.Equal(got, tc.want) {
			t.Errorf("Choose(%q) = %q, %v; want %q", tc.patterns, got, err, tc.want)
		}
	}
	_, err := Choose("--case", "case", []string{"doc"}, known)
	if err == nil || !strings.Contains(err.Error(), "docs") {
		t.Errorf("got %v, want an error that suggests docs", err)
	}
}

func TestIsForeignRule(t *testing.T) {
	for path, want := range map[string]bool{
		".cursorrules":                 true,
		"web/.cursor/rules/a.mdc":      true,
		"testdata/.cursor/rules/a.mdc": false,
		".github/workflows/ci.yml":     false,
	} {
		if got := isForeignRule(path); got != want {
			t.Errorf("isForeignRule(%q) = %t, want %t", path, got, want)
		}
	}
}

func TestWithCopies(t *testing.T) {
	s := Surroundings{Top: "/none/main", Checkouts: []string{"/none", "/none/main", "/none/branch"}}
	got := s.WithCopies([]string{"/none/main/evals", "/none/rules"})
	slices.Sort(got)
	if want := []string{"/none/branch/evals", "/none/main/evals", "/none/rules"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
