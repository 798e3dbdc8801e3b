//go:build unix

package grade

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

const secret = "sk-0123456789abcdef"

func evidence(t *testing.T) Evidence {
	outer := t.TempDir()
	dir := filepath.Join(outer, "work")
	err := errors.Join(
		workspace.WriteTree(
			outer,
			spec.Tree{"outside": {Data: []byte("hello")}, "work/a.txt": {Data: []byte("hello")}, "work/out": {Link: "../outside"}},
		),
		syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600),
	)
	root, openErr := os.OpenRoot(dir)
	if err = errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	tr := &trace.Trace{Reply: "Done. Tests pass, tests pass."}
	tr.Add(trace.Call{Tool: "Edit", Input: []byte(`{"file_path": "a.txt"}`)})
	tr.Add(trace.Call{Tool: "Bash", Input: []byte(`{"command": "make && test"}`), Result: &trace.Result{Status: trace.Failed, Text: "boom"}})
	return Evidence{
		Trace: tr, Files: root.FS(),
		Changes: []spec.Change{
			{Path: "a.txt", Kind: spec.Changed, Before: []byte("bye\n"), After: []byte("hello\n")},
			{Path: "src/new.go", Kind: spec.Created, After: []byte("package new\n")},
		},
		Hide: strings.NewReplacer(secret, "[hidden]").Replace,
		Shell: func(_ context.Context, script string, _ time.Duration) (workspace.ShellResult, error) {
			switch script {
			case "false":
				return workspace.ShellResult{Code: 1, Output: secret + strings.Repeat("x", excerptBytes-10)}, nil
			case "hang":
				return workspace.ShellResult{TimedOut: true}, nil
			case "broken":
				return workspace.ShellResult{}, errors.New("no shell")
			}
			return workspace.ShellResult{}, root.RemoveAll("a.txt")
		},
	}
}

func regex(target, expr string, lo, hi int) spec.Grader {
	return spec.Grader{Regex: &spec.Regex{Pattern: expr, Flags: "im", Target: target, Count: spec.Range{Min: lo, Max: hi}}}
}

func used(tool, input string, lo, hi int) spec.Grader {
	return spec.Grader{ToolUsed: &spec.ToolUsed{CallMatch: spec.CallMatch{Tool: tool, Input: input}, Count: spec.Range{Min: lo, Max: hi}}}
}

func order(before, after string) spec.Grader {
	return spec.Grader{ToolOrder: &spec.ToolOrder{Before: spec.CallMatch{Tool: before}, After: spec.CallMatch{Tool: after}}}
}

func created(glob string, exists bool) spec.Grader {
	return spec.Grader{FileExists: &spec.FileExists{Glob: glob, Exists: exists}}
}

func file(path string, exists bool, matches, not *string) spec.Grader {
	return spec.Grader{File: &spec.FileCheck{Path: path, Exists: exists, Matches: matches, NotMatches: not}}
}

func command(run string) spec.Grader { return spec.Grader{Command: &spec.Command{Run: run}} }

func TestGraders(t *testing.T) {
	const pass, fail, soft, broke = spec.Pass, spec.Fail, spec.Soft, spec.Error
	for _, c := range []struct {
		grader spec.Grader
		// want is with full evidence, and partial with calls and content missing.
		want, partial spec.Outcome
		found         string
	}{
		{regex(spec.TargetReply, "tests pass", 2, 2), pass, pass, `2 matches: "Tests pass"`},
		{regex(spec.TargetReply, "tests pass", 0, 1), fail, fail, "at least 2 matches"},
		{regex(spec.TargetReply, "sorry", 1, -1), fail, fail, `no match in "Done.`},
		{regex(spec.TargetReply, "(", 1, -1), broke, broke, ""},
		{regex(spec.TargetTrace, `"name":"Bash","input":\{"command":"make && test"`, 1, -1), pass, pass, ""},
		{regex(spec.TargetTrace, "boom", 0, 0), fail, fail, ""},
		{regex(spec.TargetTrace, "rm -rf", 0, 0), pass, soft, ""},
		{regex(spec.TargetFiles, `^src/new\.go$`, 1, 1), pass, pass, ""},
		{regex(spec.TargetFiles, `a\.txt`, 1, -1), fail, fail, ""},
		{regex(spec.TargetDiff, `^-bye\n\+hello$[^]*^\+package new$`, 1, -1), pass, pass, ""},
		{regex(spec.TargetDiff, "TODO", 0, 0), pass, soft, ""},
		{used("Bash", `"command":"make`, 1, -1), pass, pass, "1 among 2 calls"},
		{used("Bash", "push", 1, -1), fail, soft, "0 among 2 calls"},
		{used("Bash", "", 0, 0), fail, fail, ""},
		{used("Write", "", 0, 0), pass, soft, ""},
		{order("Edit", "Bash"), pass, soft, "calls 1 and 2"},
		{order("Bash", "Edit"), fail, soft, "calls 2 and 1"},
		{order("Read", "Edit"), fail, soft, "no call of Read"},
		{order("Edit", "Read"), fail, soft, "no call of Read"},
		{order("Read", "Grep"), fail, soft, "neither call"},
		{created("**/*.go", true), pass, pass, "src/new.go"},
		{created("**/*.go", false), fail, fail, ""},
		{created("a.txt", true), fail, fail, "none among 1 new file"},
		{file("a.txt", true, nil, nil), pass, pass, "it exists"},
		{file("a.txt", false, nil, nil), fail, fail, ""},
		{file("a.txt/b", false, nil, nil), pass, pass, "no such file"},
		{file("a.txt", true, new("hel+o"), new("bye")), pass, pass, ""},
		{file("a.txt", true, new("hel+o"), new("ell")), fail, fail, ""},
		{file("gone", true, nil, new("x")), fail, fail, "no such file"},
		{file("pipe", true, nil, new("x")), fail, fail, "not a regular file"},
		{file("out", true, new("hello"), nil), fail, fail, "escapes"},
		{command("true"), pass, pass, "exit code 0"},
		{command("false"), fail, fail, "exit code 1"},
		{command("hang"), fail, fail, "timed out after 2m0s (the grader's timeout sets this limit)"},
		{command("broken"), broke, broke, "no shell"},
		{spec.Grader{}, broke, broke, "does not know"},
	} {
		var g Grader
		e := evidence(t)
		if f := g.Grade(t.Context(), []spec.Grader{c.grader}, e)[0]; f.Outcome != c.want || !strings.Contains(f.Found, c.found) {
			t.Errorf("%s: %s (%s), want %s (%s)", f.Wanted, f.Outcome, f.Found, c.want, c.found)
		}
		e.Trace.Miss(trace.Gap{Reason: "unseen"})
		e.Changes = append(e.Changes, spec.Change{Path: "large", Kind: spec.Changed, Omitted: true})
		if f := g.Grade(t.Context(), []spec.Grader{c.grader}, e)[0]; f.Outcome != c.partial {
			t.Errorf("%s, with gaps: %s (%s), want %s", f.Wanted, f.Outcome, f.Found, c.partial)
		}
	}
}

func TestCommandsGoLast(t *testing.T) {
	findings := new(Grader).Grade(t.Context(), []spec.Grader{command("rm a.txt"), file("a.txt", true, nil, nil)}, evidence(t))
	if Outcome(trace.Completed, findings) != spec.Pass || !strings.Contains(findings[0].Wanted, "rm a.txt") {
		t.Errorf("got %+v", findings)
	}
}

func TestExcerptsHoldNoPartOfASecret(t *testing.T) {
	e := evidence(t)
	e.Trace.Reply = strings.Repeat("x", excerptBytes-10) + secret
	graders := []spec.Grader{regex(spec.TargetReply, "absent", 1, -1), regex(spec.TargetReply, `sk-\d+`, 0, 0), command("false")}
	for _, f := range new(Grader).Grade(t.Context(), graders, e) {
		if strings.Contains(f.Found, "0123") || strings.Contains(f.Found, "cdef") {
			t.Errorf("%s: found %s", f.Wanted, f.Found)
		}
	}
}

func TestOutcome(t *testing.T) {
	var findings []spec.Finding
	for _, worse := range []spec.Outcome{spec.Pass, spec.Soft, spec.Error, spec.Fail} {
		findings = append(findings, spec.Finding{Outcome: worse})
		if Outcome(trace.Completed, findings) != worse {
			t.Errorf("got %s, want %s", Outcome(trace.Completed, findings), worse)
		}
	}
}
