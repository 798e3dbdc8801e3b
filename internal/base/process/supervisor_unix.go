//go:build unix

package process

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// The descriptors that a supervisor inherits.
const (
	socketFD = 3
	lockFD   = 4
)

// supervise runs the commands that arrive on standard input, one at a time. When the input closes, it removes dir.
func supervise(dir string) {
	syscall.CloseOnExec(socketFD)
	syscall.CloseOnExec(lockFD)
	adoptOrphans()
	// A signal meant for every keepcut process must not cut the clean-up short.
	// Unlike ignoring a signal, catching it is not passed on to commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)

	requests := make(chan request)
	go func() {
		defer close(requests)
		_ = syscall.SetNonblock(0, true) // lets the runtime poll instead of parking a thread
		decoder := json.NewDecoder(os.NewFile(0, "requests"))
		for {
			var r request
			if decoder.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	encoder := json.NewEncoder(os.Stdout)
	boxes := boxes{}
	for r := range requests {
		if r.Command == nil {
			continue
		}
		var answer response
		pid, err := boxes.launch(r)
		if err != nil {
			answer.Error = err.Error()
		} else {
			answer.Exit = watch(pid, r.Command.Terminate, requests)
		}
		_ = encoder.Encode(answer) // if nobody listens, requests is closed too
	}
	_ = RemoveAll(dir) // the folder's next user tries again, and reports any failure
}

// boxes holds the policies that have been received, by their numbers. Each is prepared when first used.
type boxes map[int]func() (*sandbox.Box, error)

func (b boxes) start(r request, start func(args []string) error) error {
	if r.Box == 0 {
		return start(r.Command.Args)
	}
	box, err := b[r.Box]()
	if err != nil {
		return err
	}
	return box.Start(r.Command.Args, start)
}

// launch receives the standard streams of a request's command, and starts the command in a process group of its own.
func (b boxes) launch(r request) (pid int, err error) {
	c := r.Command
	if c.Sandbox != nil {
		b[r.Box] = sync.OnceValues(func() (*sandbox.Box, error) { return sandbox.New(*c.Sandbox) })
	}
	control := make([]byte, syscall.CmsgSpace(3*4)) // three descriptors of four bytes each
	_, n, _, _, err := syscall.Recvmsg(socketFD, make([]byte, 1), control, 0)
	if err != nil {
		return 0, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return 0, errors.Join(errors.New("the supervisor received no streams"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	attributes := &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	err = b.start(r, func(args []string) (err error) {
		pid, err = syscall.ForkExec(args[0], args, attributes)
		return err
	})
	for _, fd := range fds {
		_ = syscall.Close(fd)
	}
	return pid, err
}

// watch waits for the command, stops it on request, and ends what it leaves behind.
func watch(pid int, terminate bool, requests <-chan request) Exit {
	ended := make(chan int, 1)
	go func() { ended <- wait(pid) }()
	var exit Exit
	var deadline <-chan time.Time
	for {
		select {
		case exit.Code = <-ended:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			for !reap() {
				killDescendants()
				time.Sleep(time.Millisecond)
			}
			return exit
		case _, open := <-requests:
			exit.Stopped = true
			if !open {
				// The supervisor's parent has died, so the command is killed at once.
				requests = nil
				deadline = time.After(0)
				continue
			}
			// An interrupt first: agent CLIs answer it by reporting their cost.
			stopSignal := syscall.SIGINT
			if terminate {
				stopSignal = syscall.SIGTERM
			}
			_ = syscall.Kill(-pid, stopSignal)
			deadline = time.After(Grace)
		case <-deadline:
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			killDescendants()
		}
	}
}

// wait collects children, adopted ones too, until pid is among them.
func wait(pid int) (code int) {
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR) || err == nil && got != pid: // keep waiting
		case err != nil:
			return -1
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}

// reap collects the children that have ended, and reports whether none is left.
func reap() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 && !errors.Is(err, syscall.EINTR) {
			return err != nil
		}
	}
}
