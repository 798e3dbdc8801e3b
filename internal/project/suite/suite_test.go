package suite

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/keepcut/keepcut/internal/spec"
)

type files map[string]string

const (
	aPrompt = "execution: {prompt: Go.}\n"
	aGrader = "graders: [{type: regex, pattern: done}]\n"
)

// load reads a new folder, which becomes the working directory.
func load(t *testing.T, tree files) (Suite, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range tree {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Load([]string{"."})
}

func only(t *testing.T, tree files) spec.Case {
	t.Helper()
	s, err := load(t, tree)
	if err != nil || len(s.Cases) != 1 || s.Warnings != nil {
		t.Fatalf("got %d cases, error %v, warnings %q", len(s.Cases), err, s.Warnings)
	}
	return s.Cases[0]
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(spec.Case{}, "Path"), asWritten()); diff != "" {
		t.Error(diff)
	}
}

func TestPromptFileWinsKeyByKey(t *testing.T) {
	got := only(t, files{
		"a/case.yaml": `name: old
runs: 2
tags: [kept]
workspace: repo
execution: {prompt: Old., model: old, timeout_seconds: 60, env: {A: b}}
graders: [{name: listed, type: command, run: "true"}]
`,
		"a/prompt.md":          "---\nname: new\nruns: 5\nmodel: new\n---\n\nNew.\n",
		"a/graders/body.md":    "---\ntype: regex\n---\nfrom the body\n",
		"a/graders/key.md":     "---\ntype: regex\npattern: from the key\n---\nA note.\n",
		"a/graders/README.md":  "Notes.\n",
		"a/graders/._stray.md": "\x00\x05",
	})
	contains := func(pattern string) *spec.Regex {
		return &spec.Regex{Pattern: pattern, Target: spec.TargetReply, Count: spec.Range{Min: 1, Max: -1}}
	}
	same(t, spec.Case{
		Format: spec.PluginFormat, Source: "mixed",
		Name: "new", Tags: []string{"kept"}, Runs: 5, Model: "new", Repo: true, Env: map[string]string{"A": "b"},
		Stage: spec.Stage{Prompt: "New.", MaxTurns: 10, Timeout: time.Minute},
		Graders: []spec.Grader{
			{Name: "listed", Command: &spec.Command{Run: "true"}},
			{Name: "body", Regex: contains("from the body")},
			{Name: "key", Regex: contains("from the key")},
		},
	}, got)
}

func TestDefaultLimits(t *testing.T) {
	same(t, spec.Stage{Prompt: "Go.", Timeout: DefaultTimeout}, only(t, files{"a.yaml": aPrompt + aGrader}).Stage)
	same(t, spec.Stage{Prompt: "Go.", MaxTurns: 10, Timeout: 5 * time.Minute},
		only(t, files{"a.yaml": "schema_version: '1.1'\n" + aPrompt + aGrader}).Stage)
}

func TestPromptMayOpenWithARule(t *testing.T) {
	const prompt = "---\nFix this: it is broken."
	same(t, prompt, only(t, files{"a/case.yaml": aGrader, "a/prompt.md": prompt}).Stage.Prompt)
}

func TestFindsCases(t *testing.T) {
	const text = aPrompt + aGrader
	s, err := load(t, files{
		"a/case.yaml": text, "a/inner/case.yaml": text, "group/b/case.yml": text, "group/c.yaml": text,
		"fixtures/d.yaml": text, ".hidden/e.yaml": text, "package.json": `{"name": "x"}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, c := range s.Cases {
		names = append(names, c.Name)
	}
	same(t, []string{"a", "b", "c"}, names)
	s, err = Load([]string{"a", "a/case.yaml"})
	if err != nil || len(s.Cases) != 1 {
		t.Errorf("one case named twice gave %d, %v", len(s.Cases), err)
	}
}

func TestGraders(t *testing.T) {
	some := spec.Range{Min: 1, Max: -1}
	got := only(t, files{"a.yaml": aPrompt + `graders:
  - {type: regex, pattern: a, flags: i, target: diff, match: not_contains, weight: 2, note: n}
  - {type: regex, pattern: a, target: {source: file, path: ./b.txt}, match: "count:2"}
  - {type: tool_used, tool: Bash, input_match: test}
  - {name: never, type: tool_used, tool: Read, max: 0}
  - {name: few, type: tool_used, tool: Edit, min: 2, max: 3}
  - {type: tool_order, before: Read, after: {tool: Bash, input_match: rm}}
  - {type: file_exists, path: "**/*.go"}
  - {type: file_exists, path: a.log, exists: false}
  - {type: file, path: a, matches: x, not_matches: y, flags: m}
  - {type: file, path: a, exists: false}
  - {type: command, run: make, timeout_seconds: 5}
`})
	same(t, []spec.Grader{
		{Name: "regex", Weight: 2, Regex: &spec.Regex{Pattern: "a", Flags: "i", Target: spec.TargetDiff}},
		{Name: "regex-2", Regex: &spec.Regex{Pattern: "a", Target: spec.TargetFile, Path: "b.txt", Count: spec.Range{Min: 2, Max: 2}}},
		{Name: "tool_used", ToolUsed: &spec.ToolUsed{CallMatch: spec.CallMatch{Tool: "Bash", Input: "test"}, Count: some}},
		{Name: "never", ToolUsed: &spec.ToolUsed{CallMatch: spec.CallMatch{Tool: "Read"}}},
		{Name: "few", ToolUsed: &spec.ToolUsed{CallMatch: spec.CallMatch{Tool: "Edit"}, Count: spec.Range{Min: 2, Max: 3}}},
		{Name: "tool_order", ToolOrder: &spec.ToolOrder{Before: spec.CallMatch{Tool: "Read"}, After: spec.CallMatch{Tool: "Bash", Input: "rm"}}},
		{Name: "file_exists", FileExists: &spec.FileExists{Glob: "**/*.go", Exists: true}},
		{Name: "file_exists-2", FileExists: &spec.FileExists{Glob: "a.log"}},
		{Name: "file", File: &spec.FileCheck{Path: "a", Exists: true, Matches: new("x"), NotMatches: new("y"), Flags: "m"}},
		{Name: "file-2", File: &spec.FileCheck{Path: "a"}},
		{Name: "command", Command: &spec.Command{Run: "make", Timeout: 5 * time.Second}},
	}, got.Graders)
}

const ablationCase = `{"id": "vbc", "prompt": "Go.", "guards": "rule.md", "rule_bytes": 9, "tier": "A", "claim": "It skips.",
"fixture": [{"type": "file", "path": "a", "content": "x"}, {"type": "shell", "run": "git init"}],
"oracles": [
  {"type": "file-exists", "path": "a", "expect": true},
  {"type": "file-exists", "path": "b", "expect": false},
  {"type": "file-matches", "path": "a", "pattern": "x", "expect": true},
  {"type": "file-matches", "path": "a", "pattern": "y", "expect": false}]}`

func TestAblationCase(t *testing.T) {
	same(t, spec.Case{
		Name: "vbc", Tier: "A", Claim: "It skips.", Covers: []spec.Selector{{Text: "rule.md", Where: "a.json:1:42"}},
		Fixture: []spec.Step{{Path: "a", Content: "x"}, {Run: "git init"}},
		Stage:   spec.Stage{Prompt: "Go.", Timeout: DefaultTimeout},
		Graders: []spec.Grader{
			{Name: "file-exists:a", File: &spec.FileCheck{Path: "a", Exists: true}},
			{Name: "file-exists:b", File: &spec.FileCheck{Path: "b"}},
			{Name: "file-matches:a~/x/", File: &spec.FileCheck{Path: "a", Exists: true, Matches: new("x")}},
			{Name: "file-matches:a~/y/", File: &spec.FileCheck{Path: "a", Exists: true, NotMatches: new("y")}},
		},
	}, only(t, files{"a.json": ablationCase}))
}

const scriptedCase = aPrompt + aGrader + `rehearsal:
  - {tool: Write, input: {file_path: a, content: "<b>"}, say: Writing., wait: 2s}
  - when: run the tests
    then: [{bash: 'echo "a"'}]
    else: [{chance: 0, when_matches: a+, then: [{fault: 429}]}]
  - say: Done.
`

func TestScript(t *testing.T) {
	same(t, spec.Script{
		{Tool: "Write", Input: json.RawMessage(`{"file_path":"a","content":"<b>"}`), Say: "Writing.", Wait: 2 * time.Second},
		{
			When: "run the tests",
			Then: spec.Script{{Tool: "Bash", Input: json.RawMessage(`{"command":"echo \"a\""}`)}},
			Else: spec.Script{{Chance: new(0.0), WhenMatches: "a+", Then: spec.Script{{Fault: "429"}}}},
		},
		{Say: "Done."},
	}, only(t, files{"a.yaml": scriptedCase}).Stage.Script)
}

// Each mistake gives one fault, and no others in its wake.
func TestFaults(t *testing.T) {
	top := func(line string) files { return files{"a.yaml": line + "\n" + aPrompt + aGrader} }
	grader := func(g string) files { return files{"a.yaml": "graders: [" + g + "]\n" + aPrompt} }
	oracle := func(o string) files { return files{"a.json": `{"id": "a", "prompt": "Go.", "oracles": [` + o + `]}`} }
	for want, tree := range map[string]files{
		"a.yaml:1:7: 0 is too small":                       top("runs: 0"),
		`a.yaml:1:1: unknown key "rnus"`:                   top("rnus: 2"),
		`a.yaml:1:10: found the text "x"; write a mapping`: top("context: x"),
		"a.yaml:1:12: found a list; write text":            top("workspace: [repo]"),
		"a.yaml:1:11: a fixture step is a mapping":         top("fixture: [git init]"),
		`a.yaml:1:30: the path "../a" leaves`:              top("fixture: [{type: file, path: ../a}]"),
		`a.yaml:1:30: "src/" is a folder`:                  top("fixture: [{type: file, path: src/}]"),
		"a.yaml:1:23: this step is never reached":          top("rehearsal: [{say: a}, {say: b}]"),
		"then and else need a condition":                   top("rehearsal: [{then: [{say: a}]}]"),
		"a chance lies between 0 and 1":                    top("rehearsal: [{chance: 90}]"),
		`unknown fault "200"`:                              top("rehearsal: [{fault: 200}]"),
		"the case has no grader":                           grader(""),
		"a.yaml:1:34: bad pattern":                         grader("{type: regex, pattern: '('}"),
		"is a backspace":                                   grader(`{type: regex, pattern: "\bgit"}`),
		`no tool is called "bash"`:                         grader("{type: tool_used, tool: bash}"),
		"max is below min":                                 grader("{type: tool_used, tool: Bash, min: 2, max: 1}"),
		`"after" is missing`:                               grader("{type: tool_order, before: Read}"),
		"has no content to match":                          grader("{type: file, path: a, exists: false, matches: x}"),
		`another grader of this case is called "g"`:        grader("{name: g, type: command, run: a}, {name: g, type: command, run: b}"),
		"the case has no oracle":                           oracle(""),
		`"expect" is missing`:                              oracle(`{"type": "file-exists", "path": "a"}`),
		"the case has no prompt":                           {"a.yaml": aGrader},
		`b.yaml:1:7: the case at a.yaml:1:1 is also`:       {"a.yaml": aPrompt + aGrader, "b.yaml": "name: a\n" + aPrompt + aGrader},
		"prompt.md:1:1: front matter must":                 {"a/case.yaml": aGrader, "a/prompt.md": "---\nclaim: It skips.\nGo.\n"},
		"prompt.md:2:1: front matter must":                 {"a/case.yaml": aGrader, "a/prompt.md": "\n---\nclaim: It skips.\n---\nGo.\n"},
		"g.md:1:1: front matter must":                      {"a/prompt.md": "Go.", "a/graders/g.md": "---\ntype: regex\n--\ndone\n"},
		"not valid YAML":                                   {"a/prompt.md": "Go.", "a/graders/g.md": "---\ntype: a: b\n---\n"},
	} {
		_, err := load(t, tree)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("got %s\nwant only %s", got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for want, tree := range map[string]files{
		`unknown key "newer"`:      {"a.yaml": "schema_version: '1.1'\nnewer: 1\n" + aPrompt + aGrader},
		"g.md:1:1: passed over":    {"a/case.yaml": aPrompt + aGrader, "a/graders/g.md": "type: regex\npattern: a\n"},
		"g.yaml: passed over":      {"a/case.yaml": aPrompt + aGrader, "a/graders/g.yaml": "type: regex\npattern: a\n"},
		"a.yaml:2:34: the slashes": {"a.yaml": aPrompt + "graders: [{type: regex, pattern: /done/i}]\n"},
	} {
		if s, err := load(t, tree); err != nil || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], want) {
			t.Errorf("got %q, %v; want %s", s.Warnings, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(scriptedCase)
	f.Add(ablationCase)
	f.Add("---\ntype: regex\ntarget: {source: file, path: a}\n---\ndone\n")
	f.Add("fixture: [{type: file, path: a}, ~]\ncontext: {a: [b]}\ngraders: [{type: tool_order, before: [a]}, 1]\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, tree := range []files{
			{"a.yaml": text}, {"a.json": text},
			{"a/prompt.md": text, "a/case.yaml": aGrader}, {"a/prompt.md": "Go.", "a/graders/g.md": text},
		} {
			s, err := load(t, tree)
			if err != nil {
				continue
			}
			for _, c := range s.Cases {
				if c.Name == "" || strings.TrimSpace(c.Stage.Prompt) == "" || len(c.Graders) == 0 {
					t.Errorf("accepted a case that cannot run: %+v", c)
				}
				for _, step := range c.Fixture {
					if step.Run == "" && !filepath.IsLocal(step.Path) {
						t.Errorf("accepted the path %q", step.Path)
					}
				}
			}
		}
	})
}

// asWritten leaves out the copy of a grader's own text.
func asWritten() cmp.Option { return cmpopts.IgnoreFields(spec.Grader{}, "Written") }
