//go:build unix

package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// A Supervisor runs commands one at a time.
type Supervisor struct {
	cmd       *exec.Cmd
	requests  io.WriteCloser
	responses *json.Decoder
	socket    *os.File // carries each command's standard streams
	// policies lists the sandbox policies that the supervisor has been sent. The first has the number 1.
	policies []sandbox.Policy
}

// Start starts a supervisor that removes dir when it ends. It shares lock, so
// that the lock lasts until the last supervised process is gone. dir may be "" and lock nil.
func Start(dir string, lock *os.File) (*Supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	s := &Supervisor{cmd: exec.Command(self, supervisorArg, dir), socket: ours}
	s.cmd.Dir = "/"
	s.cmd.Env = []string{"GOMAXPROCS=1"} // it only waits, and holds none of the caller's secrets
	s.cmd.ExtraFiles = []*os.File{theirs, lock}
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	requests, inErr := s.cmd.StdinPipe()
	responses, outErr := s.cmd.StdoutPipe()
	err = errors.Join(inErr, outErr)
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a supervisor: %w", err), ours.Close())
	}
	s.requests = requests
	s.responses = json.NewDecoder(responses)
	return s, nil
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// Close ends the supervisor and waits for it to clean up.
func (s *Supervisor) Close() error {
	return errors.Join(s.requests.Close(), s.socket.Close(), s.cmd.Wait())
}

// Run runs c until it ends or ctx does. When it returns, every process that c
// started has ended too. An error means that c did not run to a known end.
func (s *Supervisor) Run(ctx context.Context, c Command) (Exit, error) {
	if ctx.Err() != nil {
		return Exit{Code: 128 + int(syscall.SIGINT), Stopped: true}, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	streams, err := connect(c, stop)
	defer streams.close()
	if err != nil {
		return Exit{}, err
	}
	encoder := json.NewEncoder(s.requests)
	err = streams.send(s.socket)
	if err == nil {
		err = encoder.Encode(s.request(c))
	}
	if err != nil {
		return Exit{}, fmt.Errorf("the supervisor is gone: %w", err)
	}
	stopSent := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		_ = encoder.Encode(request{}) // if the supervisor is gone, Decode says so
		close(stopSent)
	})
	var r response
	err = s.responses.Decode(&r)
	if !unwatch() {
		<-stopSent // a late stop request would stop the next command
	}
	switch {
	case err != nil:
		return Exit{}, fmt.Errorf("the supervisor is gone: %w", err)
	case r.Error != "":
		return Exit{}, fmt.Errorf("%w %s: %s", ErrNotStarted, c.Args[0], r.Error)
	}
	return r.Exit, nil
}

// request returns the request that starts c. A policy that the supervisor already has is sent by its number alone.
func (s *Supervisor) request(c Command) request {
	if c.Sandbox == nil {
		return request{Command: &c}
	}
	if i := slices.IndexFunc(s.policies, c.Sandbox.Equal); i >= 0 {
		c.Sandbox = nil
		return request{Command: &c, Box: i + 1}
	}
	s.policies = append(s.policies, *c.Sandbox)
	return request{Command: &c, Box: len(s.policies)}
}

// streams are the pipes of one command.
type streams struct {
	ours, theirs []*os.File // standard input first
	copying      sync.WaitGroup
}

// connect makes a command's pipes and starts copying through them. It calls stop if a write of the output fails. The caller must
// close the streams, even after an error.
func connect(c Command, stop func()) (*streams, error) {
	s := &streams{}
	r, w, err := os.Pipe()
	if err != nil {
		return s, err
	}
	s.ours = append(s.ours, w)
	s.theirs = append(s.theirs, r)
	s.copying.Go(func() {
		_, _ = io.WriteString(w, c.Stdin) // a command need not read its input
		_ = w.Close()
	})
	if c.Stdout == nil {
		c.Stdout = io.Discard
	}
	for _, out := range []io.Writer{c.Stdout, c.Stderr} {
		if out == nil {
			break
		}
		r, w, err := os.Pipe()
		if err != nil {
			return s, err
		}
		s.ours = append(s.ours, r)
		s.theirs = append(s.theirs, w)
		s.copying.Go(func() { drain(out, r, stop) })
	}
	return s, nil
}

// drain copies a pipe to out. Once out fails it goes on reading, so that the
// command does not block before it can be stopped.
func drain(out io.Writer, pipe *os.File, stop func()) {
	buffer := make([]byte, 4<<10)
	for {
		n, err := pipe.Read(buffer)
		if _, werr := out.Write(buffer[:n]); werr != nil {
			out = io.Discard
			stop()
		}
		if err != nil {
			return
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 64<<10)
		}
	}
}

// send passes the command's ends of the pipes to the supervisor. With no pipe for standard error, that of standard output is
// sent twice.
func (s *streams) send(socket *os.File) error {
	fds := make([]int, 3)
	for i := range fds {
		fds[i] = int(s.theirs[min(i, len(s.theirs)-1)].Fd())
	}
	return syscall.Sendmsg(int(socket.Fd()), []byte{0}, syscall.UnixRights(fds...), nil, 0)
}

// close reads the remaining output and closes the pipes. It has a deadline, since a process that has escaped the supervisor may
// hold a pipe open.
func (s *streams) close() {
	for _, f := range s.theirs {
		_ = f.Close()
	}
	deadline := time.Now().Add(5 * time.Second)
	for _, f := range s.ours {
		_ = f.SetDeadline(deadline)
	}
	s.copying.Wait()
	for _, f := range s.ours {
		_ = f.Close()
	}
}

// Owns reports whether a file belongs to the user who runs this process.
func Owns(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
