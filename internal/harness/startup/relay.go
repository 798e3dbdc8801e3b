// Package startup detects whether a plugin's hook or MCP server starts. No CLI's output says which hook ran, and most say
// nothing about servers. The CLI is therefore told to start a relay in place of each such program. A relay is a keepcut
// process that runs the real program, passes its input and output through, and logs whether the program started.
package startup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/process"
)

// The arguments that start a relay, as in `keepcut __start-hook LOG COMMAND...`.
const (
	HookArg   = "__start-hook"
	ServerArg = "__start-server"
)

// Main returns at once unless this process was started as a relay. In that case it runs
// the program and exits with the program's exit code.
func Main() {
	if len(os.Args) < 4 || (os.Args[1] != HookArg && os.Args[1] != ServerArg) {
		return
	}
	cmd := exec.Command(os.Args[3], os.Args[4:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if os.Args[1] == HookArg {
		os.Exit(relayHook(os.Args[2], cmd))
	}
	os.Exit(relayServer(os.Args[2], cmd))
}

// refusal is the exit code with which a hook blocks what the agent was about to do.
const refusal = 2

// cannotRun matches what a shell or an interpreter prints when it cannot run a command. The exit
// code is not enough: `tool || true` exits 0, and Python exits 2 when its script is missing.
var cannotRun = pattern.Lazy(`(?m)^\S+: (?:line )?\d+: (?:.*: (?:(?:command )?not found|Permission denied)$|` +
	`[Ss]yntax error|cannot open |Can't open )|: command not found$|: can't open file '|^error: Failed to spawn`)

// relayHook runs a hook. A CLI ignores a hook whose exit code is neither 0 nor refusal, so such a hook is logged as failed.
func relayHook(log string, cmd *exec.Cmd) int {
	note(log, hookLaunched, "")
	end := run(cmd)
	switch {
	case end.stopped: // log nothing; Read counts a hook that has no end as started
	case end.code != 0 && end.code != refusal, cannotRun().MatchString(end.stderr):
		note(log, failed, end.String())
	default:
		note(log, started, "")
	}
	return end.code
}

// relayServer runs a server on standard input and output.
func relayServer(log string, cmd *exec.Cmd) int {
	note(log, serverLaunched, "")
	shake := &handshake{done: func() { note(log, started, "") }}
	// Use a pipe for the server's input. With a reader as Stdin, cmd.Wait would block on the
	// client's next message even after the server has ended.
	requests := io.TeeReader(cmd.Stdin, writerFunc(shake.fromClient))
	cmd.Stdin = nil
	toServer, err := cmd.StdinPipe()
	if err != nil {
		note(log, failed, err.Error())
		return 1
	}
	go func() {
		_, _ = io.Copy(toServer, requests) // a server that stops reading is noticed when it exits
		_ = toServer.Close()
	}()
	cmd.Stdout = io.MultiWriter(writerFunc(shake.fromServer), cmd.Stdout)
	end := run(cmd)
	// The server ended by itself. Read ignores this failure if the handshake was completed first.
	if !end.stopped {
		note(log, failed, end.String())
	}
	return end.code
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// A handshake watches an MCP connection, and calls done once the server has answered a
// request and the client has sent another message.
type handshake struct {
	done     func()
	once     sync.Once
	answered atomic.Bool
	partial  []byte
}

func (h *handshake) fromServer(p []byte) {
	if h.answered.Load() {
		return
	}
	h.partial = append(h.partial, p...)
	for {
		line, rest, whole := bytes.Cut(h.partial, []byte("\n"))
		if !whole {
			return
		}
		h.partial = rest
		var message struct{ Result json.RawMessage }
		if json.Unmarshal(line, &message) == nil && message.Result != nil {
			h.answered.Store(true)
		}
	}
}

func (h *handshake) fromClient([]byte) {
	if h.answered.Load() {
		h.once.Do(h.done)
	}
}

// An ending is how a program ended.
type ending struct {
	code   int
	stderr string
	// stopped is true if the CLI sent the program a signal.
	stopped bool
}

func (e ending) String() string {
	if text := strings.TrimSpace(e.stderr); text != "" {
		return fmt.Sprintf("exit code %d: %s", e.code, text)
	}
	return fmt.Sprintf("exit code %d", e.code)
}

// run runs a program to its end, and passes on the signals that the relay gets.
func run(cmd *exec.Cmd) ending {
	var stderr process.Tail
	cmd.Stderr = io.MultiWriter(&stderr, cmd.Stderr)
	cmd.WaitDelay = time.Second // a child in the background may hold the pipes open
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(cmd.Stderr, err)
		code := 127 // a shell's code for a command that is not found
		if errors.Is(err, os.ErrPermission) {
			code = 126
		}
		return ending{code: code, stderr: stderr.String()}
	}
	var stopped atomic.Bool
	go func() {
		for s := range signals {
			stopped.Store(true)
			_ = cmd.Process.Signal(s) // the program may have ended
		}
	}()
	_ = cmd.Wait() // the exit code says what a CLI would see
	code := cmd.ProcessState.ExitCode()
	if code < 0 { // a signal ended it
		code = 1
	}
	return ending{code: code, stderr: stderr.String(), stopped: stopped.Load()}
}
