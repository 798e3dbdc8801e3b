package findings_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

// files maps a path to its content. Empty content deletes the file.
type files map[string]string

// A repository is a folder, which becomes a git repository with its first commit.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Check(t, err)
	return repository{t: t, dir: dir}
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) write(changed files) {
	r.t.Helper()
	for name, content := range changed {
		onDisk := filepath.Join(r.dir, name)
		if content == "" {
			testkit.Check(r.t, os.Remove(onDisk))
			continue
		}
		testkit.Check(r.t, os.MkdirAll(filepath.Dir(onDisk), 0o755))
		testkit.Check(r.t, os.WriteFile(onDisk, []byte(content), 0o644))
	}
}

// commit returns the id of the new commit.
func (r repository) commit(changed files) string {
	r.t.Helper()
	r.write(changed)
	r.git("init", "-q", "--template=")
	r.git("add", "-A")
	r.git("commit", "-q", "-m", "change")
	return r.git("rev-parse", "HEAD")
}

// instructions returns what two made-up harnesses load: "one" reads CLAUDE.md, rules and skills, and "two" reads AGENTS.md.
func (r repository) instructions() *instruction.Set {
	r.t.Helper()
	one := instruction.Loading{Roots: []string{"CLAUDE.md"}, Nested: true, Rules: "rules", Skills: []string{"skills"}, Strips: true}
	two := instruction.Loading{Roots: []string{"AGENTS.md"}}
	listing, _ := git.Files(r.dir) // some tests have no git repository
	set, err := instruction.Find(r.dir, instruction.Options{
		Loaders: []instruction.Loader{{Name: "one", Loading: one}, {Name: "two", Loading: two}},
		Listing: listing,
		Split:   instruction.BySection,
	})
	testkit.Check(r.t, err)
	return set
}

// expect compares findings with lines of the form "kind unit:line".
func expect(t *testing.T, found []findings.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range found {
		got = append(got, fmt.Sprintf("%s %s:%d", f.Kind, f.Unit, f.Line))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("findings (-want +got):\n%s\n%+v", diff, found)
	}
}
