package workspace

import (
	"context"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// Run runs a command in the workspace; see process.Supervisor.Run.
func (s *Slot) Run(ctx context.Context, c process.Command) (process.Exit, error) {
	return s.RunWith(ctx, c, nil, nil)
}

// RunWith is Run for a command that may read and write some more paths.
func (s *Slot) RunWith(ctx context.Context, c process.Command, readable, writable []string) (process.Exit, error) {
	c.Dir = s.Work
	if s.sandbox != nil {
		c.Sandbox = &sandbox.Policy{
			Hidden:   s.sandbox.Hidden,
			Readable: slices.Concat(s.sandbox.Readable, sandbox.Normal(readable...)),
			Writable: slices.Concat(s.sandbox.Writable, sandbox.Normal(writable...)),
		}
	}
	return s.supervisor.Run(ctx, c)
}

// RunOutside runs a command in c.Dir, with no sandbox. Like any command of the slot, it is killed when keepcut ends.
func (s *Slot) RunOutside(ctx context.Context, c process.Command) (process.Exit, error) {
	return s.supervisor.Run(ctx, c)
}

// A ShellResult is the result of a shell command.
type ShellResult struct {
	Code int
	// Output is the end of what the command printed on either stream.
	Output   string
	TimedOut bool
}

// Shell runs a script under sh in the workspace. It is an error if ctx ends first.
func (s *Slot) Shell(ctx context.Context, script string, env Env, limit time.Duration) (ShellResult, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var out process.Tail
	exit, err := s.Run(limited, process.Command{Args: []string{"/bin/sh", "-c", script}, Env: env.List(), Stdout: &out})
	if err == nil && exit.Stopped {
		err = ctx.Err()
	}
	return ShellResult{Code: exit.Code, Output: out.String(), TimedOut: exit.Stopped}, err
}
