// Package process runs commands so that none of their descendants outlives them.
//
// Commands are started by a supervisor: a second copy of this program, in a
// session of its own. It ends a command's whole tree when the command ends, when
// it is told to, or when the program that started it dies, however it dies.
package process

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// A Command is one program to run.
type Command struct {
	// Args starts with the program's path.
	Args []string
	Dir  string
	Env  []string
	// Sandbox confines the command and its descendants; nil for no sandbox. A supervisor prepares each policy once, so the folders
	// in a policy must not be removed and made again.
	Sandbox *sandbox.Policy
	// Terminate means that the command is asked to stop by SIGTERM instead of SIGINT.
	Terminate bool

	Stdin string `json:"-"`
	// Stdout and Stderr receive the output; a nil Stdout discards it, and a nil
	// Stderr joins Stdout. After a Write fails, the command is stopped.
	Stdout, Stderr io.Writer `json:"-"`
}

// An Exit says how a command ended.
type Exit struct {
	// Code is the exit code, or 128 plus the number of the signal that ended it.
	Code int
	// Stopped means that the command was stopped, because its context ended or a write of its output failed.
	Stopped bool
}

// Grace is how long a command has between an interrupt and being killed.
const Grace = 3 * time.Second

// ErrLocked is returned by TryLock if another process holds the lock.
var ErrLocked = errors.New("locked by another process")

// ErrNotStarted is wrapped by the error for a command that never ran.
var ErrNotStarted = errors.New("cannot start")

const supervisorArg = "__supervise"

// Main does not return if this process was started as a supervisor.
// Every program that calls Start must call it first.
func Main() {
	if len(os.Args) == 3 && os.Args[1] == supervisorArg {
		supervise(os.Args[2])
		os.Exit(0)
	}
}

// A request is a line of JSON from the program to its supervisor. A request without a Command stops the running command, if
// there is one.
type request struct {
	Command *Command
	// Box numbers the command's sandbox from 1, or is 0 if it has none. A policy may have
	// thousands of paths, so only the first Command to use one carries it.
	Box int
}

type response struct {
	Exit  Exit
	Error string
}

// A Tail keeps the end of what is written to it.
type Tail struct{ data []byte }

const tailBytes = 64 << 10

func (t *Tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > 2*tailBytes {
		t.data = append(t.data[:0], t.data[len(t.data)-tailBytes:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.data) }
