// Package e2e tests keepcut as a user runs it: scripts against the binary, and
// real agent CLIs against a scripted model on loopback.
package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

func TestMain(m *testing.M) {
	testscript.Main(isolatedTests{m}, map[string]func(){"keepcut": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	stored, err := filepath.Abs("testdata/stored")
	if err != nil {
		t.Fatal(err)
	}
	path := withoutAgents(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true, RequireUniqueNames: true, UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("STORED", stored)
			env.Setenv("PATH", path)
			for _, who := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+who+"_NAME", "Test")
				env.Setenv("GIT_"+who+"_EMAIL", "test@example.com")
			}
			return makeScriptsExecutable(env.WorkDir)
		},
		Condition: func(name string) (bool, error) {
			if name != "sandbox" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return sandbox.Check() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "field": field, "await": await},
	})
}

func makeScriptsExecutable(dir string) error {
	return filepath.WalkDir(dir, func(p string, _ os.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(p, ".sh") {
			return os.Chmod(p, 0o755)
		}
		return err
	})
}

// status CODE PROGRAM ARG... runs a program and requires its exit code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// field PATH VALUE requires a value in the JSON on stdout. In the dotted path, a
// list takes an index, len for its length, or KEY=VALUE,... for its first such item.
// Use ; for the dot where a value has one.
func field(ts *testscript.TestScript, negate bool, args []string) {
	var v any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &v))
	separator := "."
	if strings.Contains(args[0], ";") {
		separator = ";"
	}
	for step := range strings.SplitSeq(args[0], separator) {
		var ok bool
		if v, ok = descend(v, step); !ok {
			ts.Fatalf("%s: nothing at %q", args[0], step)
		}
	}
	if got := show(v); (got == args[1]) == negate {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func show(v any) string {
	if v == nil {
		return "null"
	}
	return fmt.Sprint(v)
}

func descend(v any, step string) (any, bool) {
	if object, ok := v.(map[string]any); ok {
		v, ok = object[step]
		return v, ok
	}
	list, ok := v.([]any)
	if step == "len" {
		return len(list), ok
	}
	i, err := strconv.Atoi(step)
	if err != nil {
		i = slices.IndexFunc(list, func(item any) bool {
			return !slices.ContainsFunc(strings.Split(step, ","), func(condition string) bool {
				key, want, _ := strings.Cut(condition, "=")
				got, _ := descend(item, key)
				return show(got) != want
			})
		})
	}
	if i < 0 || i >= len(list) {
		return nil, false
	}
	return list[i], true
}

// await FILE waits until a file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
		ts.Fatalf("%s never appeared", args[0])
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}
