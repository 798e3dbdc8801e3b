//go:build unix

package startup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

func TestHooks(t *testing.T) {
	for _, tt := range []struct {
		command string
		code    int
		failure string // "" if the hook counts as started
	}{
		{"cat", 0, ""},
		{"echo 'not that file' >&2; exit 2", 2, ""},
		{"echo 'main.c:3: syntax error' >&2; exit 2", 2, ""},
		{"absent-tool", 127, "not found"},
		{"absent-tool || true", 0, "not found"},
		{"bash -c 'absent-tool | cat'", 0, "not found"},
		{"/dev/null", 126, "exit code 126"},
		{"echo 'Cannot find module' >&2; exit 1", 1, "exit code 1: Cannot find module"},
		{`echo "python3: can't open file 'gone.py'" >&2; exit 2`, 2, "gone.py"},
	} {
		log := filepath.Join(t.TempDir(), "log")
		cmd := exec.Command(os.Args[0], HookArg, log, "/bin/sh", "-c", tt.command)
		cmd.Stdin = strings.NewReader("event")
		out, _ := cmd.Output()
		if code := cmd.ProcessState.ExitCode(); code != tt.code || tt.command == "cat" && string(out) != "event" {
			t.Errorf("%s: exit code %d, output %q", tt.command, code, out)
		}
		if got := Read(log); got.Started != (tt.failure == "") || !strings.Contains(got.Failure, tt.failure) {
			t.Errorf("%s: got %+v", tt.command, got)
		}
	}
}

func TestAServerThatOnlyLogsHasNotStarted(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	cmd := exec.Command(os.Args[0], ServerArg, log, "/bin/sh", "-c", "echo listening; cat >/dev/null")
	cmd.Stdin = strings.NewReader(`{"id":1,"method":"initialize"}` + "\n")
	if out, err := cmd.Output(); err != nil || string(out) != "listening\n" {
		t.Fatalf("%v, output %q", err, out)
	}
	if got := Read(log); got.Started || got.Failure == "" {
		t.Errorf("got %+v", got)
	}
}
