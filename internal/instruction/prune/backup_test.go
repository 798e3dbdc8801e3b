package prune

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/instruction"
)

func TestWhatGitCannotRestoreIsCopied(t *testing.T) {
	dir := create(t, map[string]string{
		".gitignore": "ignored.md\n", ".claude/rules/clean.md": "c\n", ".claude/rules/edited.md": "e\n",
		".claude/rules/staged.md": "s\n", ".claude/rules/ignored.md": "i\n",
	})
	copies := func() map[string]string {
		t.Helper()
		set := find(t, dir, instruction.ByFile)
		p, err := Make(dir, set, set.None())
		testkit.Check(t, err)
		paths, err := p.Uncommitted()
		testkit.Check(t, err)
		backup := t.TempDir()
		testkit.Check(t, p.Copy(paths, backup))
		return contents(t, filepath.Join(backup, ".claude/rules"))
	}
	if got := copies(); len(got) != 4 {
		t.Errorf("with no repository, the copies are %q", got)
	}
	sh := exec.Command("sh", "-ec", `git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm start
		cd .claude/rules; echo more >>edited.md; echo more >>staged.md; git add staged.md; echo n >new.md`)
	sh.Dir = dir
	testkit.Check(t, sh.Run())
	want := map[string]string{"edited.md": "e\nmore\n", "staged.md": "s\nmore\n", "ignored.md": "i\n", "new.md": "n\n"}
	if d := cmp.Diff(want, copies()); d != "" {
		t.Error(d)
	}
}
