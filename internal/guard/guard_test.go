package guard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestRules(t *testing.T) {
	g := New(spec.Shell{Guard: &spec.Guard{Rules: []spec.Rule{
		{ID: "force", Programs: []string{"git"}, Args: []string{"push", "--force*"}},
		{ID: "etc", Programs: []string{"rm", "python*"}, Args: []string{"/etc*"}},
		{ID: "global", Programs: []string{"npm"}, ArgsMatch: `^i(nstall)? .*-g\b`},
		{ID: "sleep", SleepOver: new(5.0)},
		{ID: "follow", Blocking: []string{"tail-f"}},
		{ID: "echo", Programs: []string{"echo"}, Args: []string{"keepcut*"}},
	}}}, Place{})
	for command, want := range map[string]string{
		"git push --force":                                 "force",
		"cd x && /usr/bin/git push '--force'":              "force",
		"sudo -u me bash -c 'git push --force-with-lease'": "force",
		"git push; git clean --force":                      "",
		"echo git push --force":                            "",
		"cat <<E\ngit push --force\nE":                     "",
		"ls # git push --force":                            "",
		"python3 /etc/a/b":                                 "etc",
		"npm install x -g":                                 "global",
		"npm test -g":                                      "",
		"sleep 5":                                          "",
		"sleep 6; tail -f x":                               "sleep",
		"tail -F x":                                        "follow",
		"pgrep x":                                          "",
		Canary:                                             CanaryID,
		HintCanary:                                         "",
	} {
		if v, err := g.Check(t.Context(), command); v.ID != want || err != nil {
			t.Errorf("%q: %q, %v; want %q", command, v.ID, err, want)
		}
	}
}

func TestChecker(t *testing.T) {
	for _, c := range []struct{ script, id, message, fault string }{
		{`grep -q '"command":"a 2>&1"' || exit 2`, "", "", ""},
		{`echo 'no-merge: Use complete.' >&2; exit 2`, "no-merge", "Use complete.", ""},
		{`printf 'Not\nhere: no.' >&2; exit 2`, "checker", "Not here: no.", ""},
		{`echo 'dsh-nu: refusing an and-or command.' >&2; exit 2`, "and-or", "dsh-nu: refusing an and-or command.", ""},
		{`echo '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"x: y"}}'`, "x", "y", ""},
		{`echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`, "", "", ""},
		{`echo '{"hookSpecificOutput":'`, "", "", "broken JSON"},
		{`echo crashed >&2; exit 1`, "", "", "crashed"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "check.sh"), []byte(c.script), 0o600); err != nil {
			t.Fatal(err)
		}
		g := New(spec.Shell{Guard: &spec.Guard{Checker: []string{"sh", "check.sh"}}}, Place{Project: dir, Dir: t.TempDir()})
		v, err := g.Check(t.Context(), "a 2>&1")
		if v.ID != c.id || v.Message != c.message || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: %+v, %v", c.script, v, err)
		}
		if _, err := g.Check(t.Context(), Canary); (err == nil) != (c.fault == "") {
			t.Errorf("%s: the canary gives %v", c.script, err)
		}
	}
}

func TestHints(t *testing.T) {
	g := New(spec.Shell{Guard: &spec.Guard{Hints: []spec.Hint{{ID: "lock", Pattern: "^no lockfile$", Message: "Use pnpm."}}}}, Place{})
	for result, want := range map[string]string{
		"x\r\n\x1b[31mno lockfile\x1b[0m\r\n":         "Hint (lock): Use pnpm.",
		"there is no lockfile":                        "",
		"no lockfile\nHint (lock): Use pnpm.":         "",
		"keepcut: refusing a x command.\nno lockfile": "",
	} {
		if got, err := g.Hints(result); got != want || err != nil {
			t.Errorf("%q: %q, %v; want %q", result, got, err, want)
		}
	}
}
