package findings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

// expectGone checks that there is one finding, at a line of CLAUDE.md, and that the finding names the commit.
func expectGone(t *testing.T, r repository, line int, commit string) (note string) {
	t.Helper()
	found, note := findings.FindGone(r.dir, r.instructions())
	if len(found) != 1 || found[0].Line != line || found[0].Commit != commit || !strings.Contains(found[0].Detail, commit[:8]) {
		t.Fatalf("got %+v and the note %q, want line %d and commit %s", found, note, line, commit)
	}
	return note
}

func TestGoneNamesTheCommit(t *testing.T) {
	tests := []struct{ name, text, file, before, after string }{
		{"file", "Read `src/db.go:12`.", "src/db.go", "package db", ""},
		{"folder by its last elements", "See `app/models/`.", "src/app/models/a.py", "pass", ""},
		{"script file", "```sh\n./tools/check.sh --all\n```", "tools/check.sh", "true", ""},
		{"npm script", "Run `npm run e2e`.", "package.json", `{"scripts": {"e2e": "x"}}`, `{"scripts": {"test": "e2e"}}`},
		{"make target", "Run `make lint`.", "Makefile", "lint: deps\n\tx\n", "lint-all:\n\tlint\n"},
		{"just recipe", "Run `just lint`.", "justfile", "lint *args:\n  x\n", "check:\n  x\n"},
		{"mise task", "Run `mise run lint:all`.", "mise.toml", "[tasks.\"lint:all\"]\n", "[tasks.lint]\n"},
		{"Go method", "Call `db.OpenStore()`.", "db.go", "func (d DB) OpenStore() {}\n", "func (d DB) Open() {}\n"},
		{"Python constant", "Raise `MAX_ROWS`.", "db.py", "MAX_ROWS = 3\n", "LIMIT = 3\n"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := newRepository(t)
			r.commit(files{"CLAUDE.md": "# Rules\n" + test.text + "\n", test.file: test.before})
			removal := r.commit(files{test.file: test.after})
			r.commit(files{"later.txt": "later"})
			if note := expectGone(t, r, 2+strings.Count(test.text, "```sh"), removal); note != "" {
				t.Errorf("note: %s", note)
			}
		})
	}
}

func TestMissingIsNotGone(t *testing.T) {
	t.Parallel()
	text := strings.Join([]string{
		"Compare `before/after`, and `add/commit/push`.",
		"Prefer our helper to `os.ReadFile`.",
		"`src/shim.go` is deprecated.",
		"Put keys in `config/local.json`.",
		"Call `movedAway`.",
		"Run `mise run build:all`.",
		"Edit `src/back.go` or `src/uncommitted.go`.",
		"```go\nexampleOnly()\n```",
	}, "\n\n")
	r := newRepository(t)
	r.commit(files{
		"CLAUDE.md":          text,
		"a.go":               "func movedAway() { os.ReadFile() }\nfunc exampleOnly() {}\n",
		"src/shim.go":        "shim",
		"src/back.go":        "back",
		"src/earlier.go":     "earlier",
		"src/uncommitted.go": "uncommitted",
		"config/local.json":  "{}",
		"mise.toml":          "[tasks.\"build:all\"]\n",
	})
	r.commit(files{"a.go": "", "src/shim.go": "", "src/back.go": "", "src/earlier.go": "", "config/local.json": "", "mise.toml": ""})
	text += "\n\nDo not bring back `src/earlier.go`.\n"
	r.commit(files{
		"CLAUDE.md":            text,
		"b.go":                 "func movedAway() {}\n",
		"src/back.go":          "back",
		".gitignore":           "local.json\n",
		"mise-tasks/build/all": "true",
	})
	r.write(files{"CLAUDE.md": text + "\nNor `src/shim.go`.\n", "src/uncommitted.go": ""})
	found, note := findings.FindGone(r.dir, r.instructions())
	expect(t, found)
	if note != "" {
		t.Errorf("note: %s", note)
	}
}

func TestPathBehindALinkIsNotGone(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{"CLAUDE.md": "Run `tools/check.sh`.\n", "tools/check.sh": "true"})
	r.git("mv", "tools", "shared")
	if err := os.Symlink("shared", filepath.Join(r.dir, "tools")); err != nil {
		t.Skip(err)
	}
	r.commit(nil)
	found, _ := findings.FindGone(r.dir, r.instructions())
	expect(t, found)
}

func TestGoneFollowsADefinitionThatMoved(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{"CLAUDE.md": "Call `openStore`.\n", "a.go": "func openStore() {}\n"})
	r.commit(files{"a.go": "", "b.go": "func openStore() {}\n"})
	removal := r.commit(files{"b.go": "// Like openStore.\nfunc open() {}\n"})
	r.commit(files{"b.go": "func open() {}\n"})
	expectGone(t, r, 1, removal)
}

func TestGoneBelowUncommittedLines(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{"CLAUDE.md": "Read `src/a.go`.\n", "src/a.go": "a"})
	removal := r.commit(files{"src/a.go": ""})
	r.write(files{"CLAUDE.md": "# New\n\nRead `src/a.go`.\n", "rules/new.md": "Read `src/a.go` too.\n"})
	expectGone(t, r, 3, removal)
}

func TestGoneInAShallowClone(t *testing.T) {
	t.Parallel()
	origin := newRepository(t)
	origin.commit(files{"CLAUDE.md": "Read `src/a.go`.\nRead `src/b.go`.\n", "src/a.go": "a", "src/b.go": "b"})
	origin.commit(files{"src/a.go": ""})
	removal := origin.commit(files{"src/b.go": ""})
	clone := newRepository(t)
	clone.git("clone", "-q", "--depth=2", "--no-local", origin.dir, ".")
	if note := expectGone(t, clone, 2, removal); !strings.Contains(note, "git fetch --unshallow") {
		t.Errorf("note: %q", note)
	}
}

func TestGoneWithoutGit(t *testing.T) {
	r := newRepository(t)
	r.write(files{"CLAUDE.md": "Read `src/a.go`.\n"})
	found, note := findings.FindGone(r.dir, r.instructions())
	if len(found) > 0 || !strings.Contains(note, "needs git") {
		t.Errorf("got %+v and the note %q", found, note)
	}
}
