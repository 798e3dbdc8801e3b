//go:build unix

package process

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

func TestMain(m *testing.M) {
	Main()
	if len(os.Args) == 3 && os.Args[1] == "own" { // the program that TestOwnerIsKilled kills
		s, _, err := start(os.Args[2])
		if err == nil {
			c := shell("trap '' INT; echo $$; exec sleep 600")
			c.Stdout = os.Stdout
			_, _ = s.Run(context.Background(), c)
		}
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func start(dir string) (*Supervisor, *os.File, error) {
	lock, err := TryLock(dir + ".lock")
	if err != nil {
		return nil, nil, err
	}
	s, err := Start(dir, lock)
	return s, lock, err
}

func supervisor(t *testing.T) *Supervisor {
	s, lock, err := start(filepath.Join(t.TempDir(), "slot"))
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, errors.Join(s.Close(), lock.Close())) })
	return s
}

func shell(script string) Command {
	return Command{Args: []string{"/bin/sh", "-c", script}, Dir: "/", Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func wantGone(t *testing.T, printed string) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(printed))
	testkit.Check(t, err)
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("process %d is still there", pid)
	}
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func TestRun(t *testing.T) {
	s := supervisor(t)
	big := strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		script, stdin, out string
		code               int
	}{
		{"echo out; echo err >&2; exit 3", "", "out\nerr\n", 3},
		{"kill -TERM $$", "", "", 143},
		{"cat", big, big, 0},
		{"true", big, "", 0},
		{"sleep 600 & echo left", "", "left\n", 0},
		{`echo "[$GOMAXPROCS$HOME]"; pwd`, "", "[]\n/\n", 0},
		{"for fd in 3 4 5 6 7 8 9; do (: <&$fd) 2>/dev/null && echo $fd; done; true", "", "", 0},
	} {
		var out strings.Builder
		command := shell(c.script)
		command.Stdin = c.stdin
		command.Stdout = &out
		if exit, err := s.Run(t.Context(), command); err != nil || exit != (Exit{Code: c.code}) || out.String() != c.out {
			t.Errorf("%s: %+v, %v, printed %.40q", c.script, exit, err, out.String())
		}
	}
}

func TestStreams(t *testing.T) {
	s := supervisor(t)
	var out, errs Tail
	c := shell("echo a; echo b >&2")
	c.Stdout, c.Stderr = &out, &errs
	if _, err := s.Run(t.Context(), c); err != nil || out.String() != "a\n" || errs.String() != "b\n" {
		t.Errorf("got %q and %q, %v", &out, &errs, err)
	}
	c.Stdout, c.Stderr = nil, nil
	if exit, err := s.Run(t.Context(), c); err != nil || exit.Code != 0 {
		t.Errorf("with no writer: %+v, %v", exit, err)
	}
}

func TestMissingProgram(t *testing.T) {
	s := supervisor(t)
	if _, err := s.Run(t.Context(), Command{Args: []string{"/no/such"}, Stdout: &Tail{}}); !errors.Is(err, ErrNotStarted) {
		t.Errorf("got %v, want ErrNotStarted", err)
	}
	if exit, err := s.Run(t.Context(), shell("exit 7")); err != nil || exit.Code != 7 {
		t.Errorf("the next command: %+v, %v", exit, err)
	}
}

func TestDescendantsEndWithTheCommand(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs Linux and setsid")
	}
	s := supervisor(t)
	for _, script := range []string{
		"sleep 600 & echo $!",
		"(sleep 600 & echo $!)",
		"(setsid sh -c 'echo $$; exec sleep 600' &) | head -n 1",
	} {
		var out Tail
		c := shell(script)
		c.Stdout = &out
		if exit, err := s.Run(t.Context(), c); err != nil || exit != (Exit{}) {
			t.Fatalf("%s: %+v, %v", script, exit, err)
		}
		wantGone(t, out.String())
	}
}

func TestStop(t *testing.T) {
	const spin = "echo $$; while :; do :; done"
	for name, c := range map[string]struct {
		script   string
		byWriter bool
		code     int
	}{
		"interrupted first":  {"trap 'exit 5' INT; " + spin, false, 5},
		"then killed":        {"trap '' INT; echo $$; exec sleep 600", false, 137},
		"by a failing write": {"trap 'exit 5' INT; " + spin, true, 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := supervisor(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			command, pid := shell(c.script), ""
			command.Stdout = writerFunc(func(p []byte) error {
				pid += string(p)
				if c.byWriter {
					return errors.New("enough")
				}
				cancel()
				return nil
			})
			if exit, err := s.Run(ctx, command); err != nil || exit != (Exit{c.code, true}) {
				t.Errorf("got %+v, %v", exit, err)
			}
			wantGone(t, pid)
			if exit, err := s.Run(t.Context(), shell("true")); err != nil || exit != (Exit{}) {
				t.Errorf("the next command: %+v, %v", exit, err)
			}
		})
	}
}

func TestOwnerIsKilled(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "slot")
	testkit.Check(t, os.MkdirAll(filepath.Join(dir, "read-only", "inner"), 0o755))
	testkit.Check(t, os.Chmod(filepath.Join(dir, "read-only"), 0o500))
	owner := exec.CommandContext(t.Context(), os.Args[0], "own", dir)
	out, err := owner.StdoutPipe()
	testkit.Check(t, errors.Join(err, owner.Start()))
	pid, err := bufio.NewReader(out).ReadString('\n')
	testkit.Check(t, err)
	if _, err := TryLock(dir + ".lock"); !errors.Is(err, ErrLocked) {
		t.Errorf("locking a slot in use: %v", err)
	}
	testkit.Check(t, owner.Process.Kill())
	_ = owner.Wait()
	lock, err := TryLock(dir + ".lock")
	for tries := 0; errors.Is(err, ErrLocked) && tries < 6000; tries++ {
		time.Sleep(10 * time.Millisecond)
		lock, err = TryLock(dir + ".lock")
	}
	testkit.Check(t, err)
	testkit.Check(t, lock.Close())
	wantGone(t, pid)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the slot was not wiped: %v", err)
	}
}
