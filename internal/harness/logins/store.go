package logins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/input"
)

// A Source is where the user keeps a login. String describes the source in messages.
type Source interface {
	fmt.Stringer
	Read(context.Context) ([]byte, error)
	// Interval is how often a running trial looks for a newer login.
	Interval() time.Duration
}

// A Store is a Source to which a refreshed login can be saved.
type Store interface {
	Source
	// Dir is the folder that is locked while a trial may refresh the login.
	Dir() string
	// CheckWritable returns an error if Write is known in advance to fail.
	CheckWritable() error
	Write(context.Context, []byte) error
}

// A File is the path of a file that holds a login.
type File string

func (f File) String() string { return string(f) }

func (f File) Read(context.Context) ([]byte, error) { return input.ReadBytes(string(f)) }

// Interval is short, because a refresh elsewhere may revoke the access token that a trial holds.
func (File) Interval() time.Duration { return 100 * time.Millisecond }

// Dir returns the file's folder.
func (f File) Dir() string { return filepath.Dir(string(f)) }

// CheckWritable opens the file for writing, and changes nothing.
func (f File) CheckWritable() error {
	file, err := os.OpenFile(string(f), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// Write replaces the file or, if the file is a symbolic link, its target. A file that cannot be
// replaced, such as one mounted into a container, is overwritten in place.
func (f File) Write(_ context.Context, data []byte) error {
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return err
	}
	if atomicfile.Write(path, data, 0o600) == nil {
		return nil
	}
	return os.WriteFile(path, data, 0o600)
}

// A Command is a shell command of the user's that prints a key. It runs outside the sandbox.
type Command struct {
	// Name is the setting that holds the command.
	Name, Script string
	Env          []string
	// Lifetime is how long a key is used before the command runs again.
	Lifetime time.Duration
}

func (c Command) String() string { return c.Name }

// Interval returns the key's Lifetime.
func (c Command) Interval() time.Duration { return c.Lifetime }

func (c Command) Read(ctx context.Context) ([]byte, error) {
	return output(ctx, c.Env, "", "sh", "-c", c.Script)
}

// output runs a program and returns what it prints. An error ends with the program's standard error.
func output(ctx context.Context, env []string, stdin, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = env
	cmd.Stdin = bytes.NewBufferString(stdin)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return bytes.TrimSpace(out), err
}
