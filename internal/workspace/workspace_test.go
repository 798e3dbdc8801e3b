package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestMain(m *testing.M) {
	process.Main()
	os.Exit(m.Run())
}

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func acquire(t *testing.T, root string) *Slot {
	s, err := Acquire(root)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, s.Close()) })
	return s
}

func build(t *testing.T, s *Slot, l Layout) error {
	l.Env = s.Env(Host())
	return s.Build(t.Context(), l)
}

func sh(t *testing.T, s *Slot, script string) string {
	t.Helper()
	r, err := s.Shell(t.Context(), script, s.Env(Host()), time.Minute)
	if err != nil || r.Code != 0 {
		t.Fatalf("%s: %+v, %v", script, r, err)
	}
	return r.Output
}

func text(s string) spec.File { return spec.File{Data: []byte(s)} }

// base returns a folder that holds the base made of tree.
func base(t *testing.T, tree spec.Tree) string {
	dir := t.TempDir()
	s := acquire(t, t.TempDir())
	testkit.Check(t, WriteTree(dir, tree))
	for p, f := range tree {
		if f.Link == "" {
			testkit.Check(t, os.Chtimes(filepath.Join(dir, p), time.Time{}, time.Unix(1e9, 0)))
		}
	}
	testkit.Check(t, s.BuildBase(t.Context(), Base{Dir: dir, Paths: append(tree.Paths(), "deleted")}, s.Env(Host())))
	return s.Work
}

func TestSlotsAreExclusiveAndReused(t *testing.T) {
	root := t.TempDir()
	first, err := Acquire(root)
	testkit.Check(t, err)
	testkit.Check(t, build(t, first, Layout{}))
	same(t, "second slot", filepath.Join(root, "2"), acquire(t, root).Dir)
	testkit.Check(t, first.Close())
	if _, err := os.Stat(first.Dir); err == nil {
		t.Error("a closed slot was not wiped")
	}
	same(t, "after closing", first.Dir, acquire(t, root).Dir)
}

func TestArmsLookAlikeToGit(t *testing.T) {
	s := acquire(t, t.TempDir())
	write := spec.Step{Path: "a.txt", Content: "a"}
	commit := "git add -A && git commit -qm one && echo b > b.txt"
	for name, l := range map[string]Layout{
		"own init":    {Fixture: []spec.Step{write, {Run: "git init -q -b trunk && " + commit}}},
		"no init":     {Fixture: []spec.Step{write, {Run: commit}}},
		"for harness": {Git: true, Fixture: []spec.Step{write, {Path: "b.txt"}}},
		"repo":        {Base: base(t, spec.Tree{"x": text("x")}), Fixture: []spec.Step{write, {Run: commit}}},
		"linked folder": {
			Base:    base(t, spec.Tree{".claude/rules": {Link: "../docs/rules"}}),
			Fixture: []spec.Step{write, {Run: commit}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var seen []string
			for _, l.Files = range []spec.Tree{nil, {"CLAUDE.md": text("a"), ".claude/rules/[a] *.md": text("b")}} {
				testkit.Check(t, build(t, s, l))
				seen = append(seen, sh(t, s, "git status -sb; git log --all --format='%H %aI %cI'"))
			}
			same(t, "instructions", "ab", sh(t, s, "cat CLAUDE.md .claude/rules/*"))
			same(t, "the arms", seen[0], seen[1])
			if !strings.Contains(seen[0], "?? b.txt") || !l.Git && strings.Count(seen[0], "2025-01-06T09") < 2 {
				t.Errorf("git shows %q", seen[0])
			}
		})
	}
}

func TestEveryTrialGetsTheRepositoryThatGitMakes(t *testing.T) {
	const look = "find .git | sort; cat .git/HEAD .git/config .git/info/exclude; git status --short"
	used := acquire(t, t.TempDir())
	fresh := acquire(t, t.TempDir())
	testkit.Check(t, build(t, used, Layout{Git: true, Files: spec.Tree{"a.md": text("a")}}))
	sh(t, used, "git commit -q --allow-empty -m one && git config user.name Other")
	for _, s := range []*Slot{used, fresh} {
		testkit.Check(t, build(t, s, Layout{Git: true, Files: spec.Tree{"b.md": text("b")}}))
	}
	same(t, "a later trial's repository", sh(t, fresh, look), sh(t, used, look))

	testkit.Check(t, used.Build(t.Context(), Layout{Git: true, Env: used.Env(Host()).With(Env{"GIT_DEFAULT_HASH": "sha256"})}))
	same(t, "with a variable for git", "sha256\n", sh(t, used, "git rev-parse --show-object-format"))
}

func TestLinksBelowALinkedFolder(t *testing.T) {
	s := acquire(t, t.TempDir())
	testkit.Check(t, build(t, s, Layout{
		Base: base(t, spec.Tree{"a/rules": {Link: "../docs"}}),
		Files: spec.Tree{
			"a/rules/one.md": {Link: "../../docs/one.md"}, "docs/one.md": text("1"),
			"a/rules/two.md": {Link: "../../two.md"}, "two.md": text("2"),
		},
	}))
	same(t, "content and status", "12", sh(t, s, "cat a/rules/*; git status -s"))
}

func TestBuildStartsAfreshWithoutGit(t *testing.T) {
	s := acquire(t, t.TempDir())
	testkit.Check(t, build(t, s, Layout{Git: true, Fixture: []spec.Step{{Run: "touch old ~/old $TMPDIR/old; chmod 500 ."}}}))
	testkit.Check(t, build(t, s, Layout{
		Files:   spec.Tree{"CLAUDE.md": text("rule")},
		Fixture: []spec.Step{{Path: "d/run", Content: "#!/bin/sh\ncp CLAUDE.md digit", Executable: true}, {Run: "d/run"}},
	}))
	same(t, "files", "CLAUDE.md\nd\ndigit\n", sh(t, s, "ls -A; find .. -name old"))
}

func TestFailingSteps(t *testing.T) {
	s := acquire(t, t.TempDir())
	for want, step := range map[string]spec.Step{
		"fixture step 1 exited with code 3: oops": {Run: "echo oops; exit 3"},
		"fixture step 1 took longer than 50ms":    {Run: "exec sleep 600", Timeout: 50 * time.Millisecond},
	} {
		same(t, "error", want, fmt.Sprint(build(t, s, Layout{Fixture: []spec.Step{step}})))
	}
}

func TestWritesStayInside(t *testing.T) {
	s := acquire(t, t.TempDir())
	outside := t.TempDir()
	prepare := spec.Step{Run: fmt.Sprintf("ln -s '%s' dir; ln -s '%[1]s/f' file; ln -s .. up; mkfifo pipe", outside)}
	for _, p := range []string{"dir/f", "dir/d/f", "file", "up/f", "../f", outside + "/f", "pipe"} {
		err := build(t, s, Layout{Fixture: []spec.Step{prepare, {Path: p}}})
		if left, _ := os.ReadDir(outside); err == nil || !strings.HasPrefix(err.Error(), "fixture step 2") || len(left) > 0 {
			t.Errorf("%s: error %v, wrote %v", p, err, left)
		}
	}
	sh(t, s, fmt.Sprintf("cd ..; rm -r project; touch '%s/f'; ln -s '%[1]s' project", outside))
	root, err := s.Open()
	testkit.Check(t, err)
	defer root.Close()
	if _, err := root.Stat("f"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("Open followed a link in place of the workspace: %v", err)
	}
}

func TestBase(t *testing.T) {
	s := acquire(t, t.TempDir())
	testkit.Check(t, build(t, s, Layout{Base: base(t, spec.Tree{
		"d/run": {Executable: true}, "in": {Link: "d/run"}, "out": {Link: "../x"}, "abs": {Link: "/x"}, ".gitignore": text("d\n"),
	})}))
	same(t, "files", ".gitignore\nd/run\nin\n", sh(t, s, "test -x in && git ls-files && git status -s"))

	hash := func(f spec.File) spec.Digest {
		dir := t.TempDir()
		testkit.Check(t, WriteTree(dir, spec.Tree{"f": f}))
		digest, err := Base{Dir: dir, Paths: []string{"f"}}.Hash()
		testkit.Check(t, err)
		return digest
	}
	a := hash(text("a"))
	same(t, "equal hashes", []bool{true, false, false},
		[]bool{a == hash(text("a")), a == hash(text("b")), a == hash(spec.File{Data: []byte("a"), Executable: true})})
}

func TestChangesAndKeep(t *testing.T) {
	s := acquire(t, t.TempDir())
	from := base(t, spec.Tree{"edited": text("old"), "gone": text("g"), "touched": text("t"), "alone": text("a")})
	testkit.Check(t, build(t, s, Layout{Base: from, Fixture: []spec.Step{{Path: "fresh", Content: "aaa"}, {Path: "still", Content: "s"}}}))
	root, err := s.Open()
	testkit.Check(t, err)
	defer root.Close()
	before := Take(root, from)
	sh(t, s, fmt.Sprintf(`printf new > edited; rm gone; touch touched; touch -r fresh ../time; printf bbb > fresh; touch -r ../time fresh
		mkdir d node_modules; printf SECRET > d/SECRET; touch node_modules/m; ln -s /x link; mkfifo pipe; printf '\0' > binary
		head -c %d /dev/zero | tr '\0' x > large; git add -A`, MaxChangeBytes+1))
	same(t, "changes", []spec.Change{
		{Path: "binary", Kind: spec.Created, After: []byte{0}, Opaque: true},
		{Path: "d/SECRET", Kind: spec.Created, After: []byte("SECRET")},
		{Path: "edited", Kind: spec.Changed, Before: []byte("old"), After: []byte("new")},
		{Path: "fresh", Kind: spec.Changed, Before: []byte("aaa"), After: []byte("bbb")},
		{Path: "gone", Kind: spec.Deleted, Before: []byte("g")},
		{Path: "large", Kind: spec.Created, Omitted: true},
		{Path: "link", Kind: spec.Created, After: []byte("/x"), Link: true},
		{Path: "node_modules/m", Kind: spec.Created, Omitted: true, Opaque: true},
	}, before.Changes(root))

	testkit.Check(
		t,
		before.Keep(
			root,
			filepath.Join(s.Temp, "kept"),
			func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("SECRET"), []byte("hidden")) },
		),
	)
	same(
		t,
		"kept",
		strings.Fields("binary d edited fresh large link still touched hidden"),
		strings.Fields(sh(t, s, "cd $TMPDIR/kept; ls -A; cat d/hidden")),
	)
}

func TestEnvTakesLittleOfTheHost(t *testing.T) {
	env := (&Slot{Home: "/slot/home"}).Env(Env{"PATH": "/bin", "HOME": "/home/u", "TOKEN": "t"})
	same(t, "environment", Env{"PATH": "/bin", "HOME": "/slot/home"}, env.Pick("PATH", "HOME", "TOK*"))
}
