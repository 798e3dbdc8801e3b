package nushell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/testkit"
)

func fakeParser(t *testing.T, script string) Parser {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "nu"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return Parser{Env: []string{"PATH=" + dir + ":/bin:/usr/bin", "TMPDIR=" + t.TempDir()}, Dir: t.TempDir()}
}

func TestNoReadingWithoutAnAnswer(t *testing.T) {
	if _, err := (Parser{Env: []string{"PATH=" + t.TempDir()}}).Read(t.Context(), "ls"); !errors.Is(err, ErrMissing) {
		t.Errorf("without nu: %v", err)
	}
	for script, want := range map[string]string{
		`echo broken >&2; exit 3`:         "broken",
		`true`:                            "no list of tokens",
		`[ "$3" = --ide-ast ] && echo []`: "--ide-check: exit status 1",
		`[ "$3" = --ide-ast ] && echo [] || echo x`: "not JSON",
	} {
		if _, err := fakeParser(t, script).Read(t.Context(), "ls"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

func TestCancellingEndsAWrappersChild(t *testing.T) {
	p := fakeParser(t, `(sleep 0.6; touch late) & wait`)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := p.Read(ctx, "ls"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	t.Parallel()
	time.Sleep(time.Second)
	checkEmpty(t, p.Dir, p.getenv("TMPDIR"))
}

func TestReadingRunsNothing(t *testing.T) {
	t.Parallel()
	p := realParser(t)
	read(t, p, `touch a; ^touch b; nu -c 'touch c'; const d = (touch d)`)
	checkEmpty(t, p.Dir, p.getenv("TMPDIR"), p.getenv("HOME"))
}

func checkEmpty(t *testing.T, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left in %s: %v, %v", dir, left, err)
		}
	}
}

func TestHints(t *testing.T) {
	t.Parallel()
	nu := testkit.NeedNu(t)
	p := realParser(t)
	commands := map[string]string{
		"deprecated-flag": `{a: 1} | get -i a`, "unknown-flag": `ls --nope`, "variable-not-found": `print $HOME`,
		"immutable-variable": `let x = 1; $x = 2`, "column-not-found": `{a: 1} | get b`, "command-not-found": `no-such-program`,
		"input-type": `1 | lines`, "duration-unit": `sleep 5`, "": `print 'see Error: nu::parser::unknown_flag'`,
	}
	for _, h := range Hints() {
		if commands[h.ID] == "" {
			t.Errorf("no command for %s", h.ID)
		}
	}
	for want, command := range commands {
		for _, color := range []string{"NO_COLOR=1", "FORCE_COLOR=1"} {
			cmd := exec.CommandContext(t.Context(), nu, "--no-config-file", "-c", command)
			cmd.Env = append(slices.Clone(p.Env), color)
			cmd.Dir = p.Dir
			out, _ := cmd.CombinedOutput() // Most of them fail.
			var got string
			for _, h := range Hints() {
				re, err := pattern.Compile(h.Pattern, "m")
				if err != nil {
					t.Fatal(err)
				}
				if ok, _ := re.Match("earlier output\n" + string(out)); ok {
					got += h.ID
				}
			}
			if got != want {
				t.Errorf("%s: got %q, want %q for %q", command, got, want, out)
			}
		}
	}
}

func TestAdviceIsValid(t *testing.T) {
	t.Parallel()
	p := realParser(t)
	advice := read(t, p, "bash").Handoff.Message
	for _, r := range rules() {
		advice += r.message
	}
	for _, h := range Hints() {
		advice += h.Message
	}
	code := regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(advice, -1)
	var all strings.Builder
	for _, m := range code {
		all.WriteString("do { $in | " + m[1] + " }\n")
	}
	text := strings.NewReplacer("$in | let", "let", "$in | mut", "mut", "$in | for", "for", "$in | $env", "$env").Replace(all.String())
	checkValid(t, p, text)
	if got := verdict(read(t, p, text)); got != "" {
		t.Errorf("the advice is refused as %s", got)
	}
}

func TestManualsExamples(t *testing.T) {
	t.Parallel()
	p := realParser(t)
	data, err := os.ReadFile("../../../docs/teaching.md")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| `(.+?)` \\| `(.+?)` \\|").FindAllStringSubmatch(string(data), -1) {
		got = append(got, row[1])
		r := read(t, p, strings.ReplaceAll(row[2], `\|`, "|"))
		if o := cmp.Or(r.Handoff, r.Syntax); o == nil || o.ID != row[1] {
			t.Errorf("%s: got %+v", row[0], o)
		}
	}
	if !slices.Equal(got, IDs()) {
		t.Errorf("the manual lists %v, want %v", got, IDs())
	}
}
