package prune

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/claude"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// A value that starts with "-> " is a link.
func create(t *testing.T, files map[string]string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Check(t, err)
	for name, content := range files {
		name = filepath.Join(dir, name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			testkit.Check(t, os.Symlink(target, name))
		} else {
			testkit.Check(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	testkit.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		s, err := (&Patch{Dir: dir}).read(name)
		files[name] = string(s.data)
		if s.mode&fs.ModeSymlink != 0 {
			files[name] = "-> " + files[name]
		}
		return err
	}))
	return files
}

func find(t *testing.T, dir string, split instruction.Split) *instruction.Set {
	o := instruction.Options{Loaders: []instruction.Loader{{Name: "claude", Loading: claude.New().Loading}}, Split: split}
	for name := range contents(t, dir) {
		o.Listing = append(o.Listing, name)
	}
	set, err := instruction.Find(dir, o)
	testkit.Check(t, err)
	return set
}

// apply returns the files after the patch, which git apply and Write must agree on.
func apply(t *testing.T, dir string, set *instruction.Set, sub instruction.Subset) (map[string]string, *Patch) {
	p, err := Make(dir, set, sub)
	testkit.Check(t, err)
	diff, err := p.Diff()
	testkit.Check(t, err)
	twin := create(t, contents(t, dir))
	git := exec.Command("git", "apply", "--allow-empty", "--whitespace=nowarn")
	git.Dir = twin
	git.Stdin = strings.NewReader(diff)
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %s\n%s", out, diff)
	}
	testkit.Check(t, p.Write())
	after := contents(t, dir)
	if d := cmp.Diff(contents(t, twin), after); d != "" {
		t.Errorf("git apply and Write disagree:\n%s", d)
	}
	return after, p
}

func TestPatches(t *testing.T) {
	type files = map[string]string
	for name, tt := range map[string]struct {
		before, after files
		drop, warning string
	}{
		"bytes are kept": {
			files{"CLAUDE.md": "\ufeff# A\r\n\r\na\r\n\r\n# B\r\n\r\nb"},
			files{"CLAUDE.md": "\ufeff# B\r\n\r\nb"}, "CLAUDE.md#a", "",
		},
		"the last section": {files{"CLAUDE.md": "# A\na\n# B\nb"}, files{"CLAUDE.md": "# A\na\n"}, "CLAUDE.md#b", ""},
		"odd names": {
			files{".claude/rules/größe \"x\".md": "x\n", ".claude/rules/a b.md": "", "CLAUDE.md": "c\n"},
			files{"CLAUDE.md": "c\n"}, ".claude/rules", "",
		},
		"no dangling import": {
			files{"CLAUDE.md": "Top.\n- @docs/a.md\nSee @docs/a.md too.\n", "docs/a.md": "a\n"},
			files{"CLAUDE.md": "Top.\nSee too.\n"}, "docs/a.md", "",
		},
		"a README stays": {
			files{"CLAUDE.md": "Top.\n@README.md\n", "README.md": "r\n"},
			files{"CLAUDE.md": "Top.\n", "README.md": "r\n"}, "README.md", "",
		},
		"a link's target": {
			files{"CLAUDE.md": "-> CONTRIBUTING.md", "CONTRIBUTING.md": "# A\na\n# B\nb\n"},
			files{"CLAUDE.md": "-> CONTRIBUTING.md", "CONTRIBUTING.md": "# B\nb\n"}, "CLAUDE.md#a", "people",
		},
		"no fallback switches on": {
			files{"CLAUDE.md": "c\n", "AGENTS.md": "a\n"},
			files{"CLAUDE.md": instruction.Placeholder, "AGENTS.md": "a\n"}, "CLAUDE.md", "keeps a heading",
		},
		"another harness's import": {
			files{"CLAUDE.md": "Top.\n@a.md\n", "AGENTS.md": "@a.md\n", "a.md": "a\n"},
			files{"CLAUDE.md": "Top.\n", "AGENTS.md": "@a.md\n", "a.md": "a\n"}, "a.md", "stays",
		},
		"a title written out": {files{"CLAUDE.md": "# C\nc\n# C++\np\n"}, files{"CLAUDE.md": "# C\nc\n"}, "CLAUDE.md#C++", ""},
		"a skill's secrets": {
			files{".claude/skills/s/SKILL.md": "s\n", ".claude/skills/s/.env": "K=v\n"},
			files{".claude/skills/s/.env": "K=v\n"}, "s", "stays",
		},
		"a skill, but not its cases": {
			files{".claude/skills/s": "-> ../../kit/s", "kit/s/SKILL.md": "s\n", "kit/s/logo.png": "\x00\x01", "kit/s/evals/evals.json": "{}"},
			files{"kit/s/evals/evals.json": "{}"}, "s", "link",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := create(t, tt.before)
			set := find(t, dir, instruction.BySection)
			dropped, err := set.Select(spec.Selector{Text: tt.drop})
			testkit.Check(t, err)
			sub := set.All()
			sub.MarkAll(dropped, false)
			after, p := apply(t, dir, set, sub)
			if d := cmp.Diff(tt.after, after); d != "" {
				t.Error(d)
			}
			if got := strings.Join(p.Warnings, "\n"); !strings.Contains(got, tt.warning) || (got == "") != (tt.warning == "") {
				t.Errorf("warnings: %q", got)
			}
		})
	}
}

func TestAShortenedLineIsNotStored(t *testing.T) {
	dir := create(t, map[string]string{"CLAUDE.md": "Thé key is hunter2, see @i.md now.\n", "i.md": "i\n"})
	set := find(t, dir, instruction.BySection)
	sub := set.All()
	sub.MarkFile(set.Files[1], false)
	got, p := apply(t, dir, set, sub)
	if want := "Thé key is hunter2, see now.\n"; got["CLAUDE.md"] != want {
		t.Errorf("got %q", got)
	}
	for _, e := range p.Changes[0].Edits {
		if len(e.New) > 0 {
			t.Errorf("the patch stores %q", e.New)
		}
	}
}

func TestStalePatchChangesNothing(t *testing.T) {
	dir := create(t, map[string]string{"CLAUDE.md": "c\n", ".claude/rules/a.md": "a\n"})
	set := find(t, dir, instruction.ByFile)
	p, err := Make(dir, set, set.None())
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(filepath.Join(dir, ".claude/rules/a.md"), []byte("edited\n"), 0o644))
	before := contents(t, dir)
	if err := p.Write(); err == nil || !cmp.Equal(before, contents(t, dir)) || !cmp.Equal(p.Stale(), []string{".claude/rules/a.md"}) {
		t.Errorf("Write: %v; stale: %q", err, p.Stale())
	}
}

// What the harness loads after a patch must be what the trials were given.
func TestPatchedCorpusIsTheSetThatWasTested(t *testing.T) {
	sets, err := os.ReadDir(filepath.Join(testkit.Corpus(t), "instructions"))
	testkit.Check(t, err)
	rng := rand.New(rand.NewPCG(1, 1))
	for _, entry := range sets {
		for _, split := range instruction.Splits() {
			dir := testkit.StageCorpus(t, entry.Name())
			set := find(t, dir, instruction.Split(split))
			sub := set.All()
			for _, u := range set.Units {
				sub.Mark(u, !u.File.Delivered() || rng.IntN(2) == 0)
			}
			tested := set.Sent(instruction.Place(set.Pruned(sub), "claude"), "claude")
			apply(t, dir, set, sub)
			pruned := find(t, dir, instruction.ByFile)
			loaded := pruned.Sent(pruned.Render(pruned.All(), "claude"), "claude")
			if d := cmp.Diff(strings.Fields(string(tested)), strings.Fields(string(loaded))); d != "" {
				t.Errorf("%s by %s:\n%.1000s", entry.Name(), split, d)
			}
		}
	}
}

func TestARepositoryThatIsOneSkillKeepsItsCases(t *testing.T) {
	dir := create(t, map[string]string{"SKILL.md": "s\n", "evals/evals.json": "{}", "keepcut.yaml": "", ".keepcut/runs/1/plan.json": "{}"})
	p := &Patch{Dir: dir}
	testkit.Check(t, p.deleteSkill(&instruction.File{}, "."))
	if len(p.Changes) != 1 || p.Changes[0].Path != "SKILL.md" {
		t.Errorf("the patch deletes %v", p.Changes)
	}
}

func TestAppend(t *testing.T) {
	dir := create(t, map[string]string{"old.txt": "a"})
	p := &Patch{Dir: dir}
	testkit.Check(t, p.Append("old.txt", "header\n", []string{"b"}))
	testkit.Check(t, p.Append("new.txt", "header\n", []string{"b", "c"}))
	testkit.Check(t, p.Write())
	want := map[string]string{"old.txt": "a\nb\n", "new.txt": "header\nb\nc\n"}
	if d := cmp.Diff(want, contents(t, dir)); d != "" {
		t.Error(d)
	}
}
