// Package hook connects the guard, which refuses some shell commands, to an agent CLI. The CLI starts keepcut as a hook
// before and after each shell call. The hook logs what the guard did, and Fold later merges that log into the trace.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// These are words of a hook's command line, as in "keepcut __guard claude before guard.json". The file holds a Setup.
const (
	Arg    = "__guard"
	Before = "before"
	After  = "after"
)

// A Setup is all that a hook needs to know.
type Setup struct {
	Shell spec.Shell
	Place guard.Place
	// PassEnv names further variables for the guard. A hook takes them from its
	// own environment, so that no secret is written down.
	PassEnv []string
	// Log is the file that the hook appends to.
	Log string
}

// Main does the work of a hook and exits, if this process was started as a hook. The exit code is always 0, because on
// most other codes a CLI would let the call through.
func Main() {
	if len(os.Args) != 5 || os.Args[1] != Arg {
		return
	}
	clis := registry.CLIs()
	i := slices.IndexFunc(clis, func(h *harness.Harness) bool { return h.Name == os.Args[2] && h.Hook != nil })
	if i < 0 {
		return
	}
	answer := serve(clis[i].Hook, os.Args[3] == After, os.Args[4], os.Stdin)
	if answer != nil {
		_ = json.NewEncoder(os.Stdout).Encode(answer) // a CLI that has exited needs no answer
	}
	os.Exit(0)
}

// serve returns the answer to a CLI, or nil if there is nothing to say.
func serve(format *harness.Hook, after bool, setupFile string, stdin io.Reader) any {
	var s Setup
	data, setupErr := os.ReadFile(setupFile)
	if setupErr == nil {
		setupErr = json.Unmarshal(data, &s)
	}
	s.Place.Env = append(workspace.Host().Pick(s.PassEnv...).List(), s.Place.Env...)
	input, inputErr := io.ReadAll(stdin)
	call, callErr := format.Read(input)
	act := s.Before
	answer := format.Refuse
	if after {
		act = s.After
		answer = format.Hint
	}
	err := errors.Join(setupErr, inputErr, callErr)
	if err != nil {
		_ = s.note(entry{After: after, Failure: err.Error()}) // if the log cannot be written, the refusal below still shows the failure
		if after {
			return nil
		}
		return answer(call, harness.GuardFailure)
	}
	text := act(context.Background(), call)
	if text != "" {
		return answer(call, text)
	}
	return nil
}

// Before returns why a call is refused, or "". A call that the guard fails to check is refused too.
func (s Setup) Before(ctx context.Context, c harness.HookCall) string {
	e := entry{ID: c.ID, Command: c.Command}
	e.attempt(func() error {
		verdict, err := guard.New(s.Shell, s.Place).Check(ctx, c.Command)
		if err == nil && verdict.ID != "" {
			e.Rule = verdict.ID
			e.Shell = verdict.Shell
			e.Told = verdict.Banner()
		}
		return err
	})
	if e.Failure != "" {
		e.Told = harness.GuardFailure
	}
	if err := s.note(e); err != nil {
		return harness.GuardFailure
	}
	return e.Told
}

// After returns the hints for a call's result, or "".
func (s Setup) After(_ context.Context, c harness.HookCall) string {
	e := entry{After: true, ID: c.ID, Command: c.Command}
	e.attempt(func() (err error) {
		e.Told, err = guard.New(s.Shell, s.Place).Hints(c.Result)
		return err
	})
	if err := s.note(e); err != nil {
		return "" // a hint that the trace cannot show is not given
	}
	return e.Told
}

// attempt runs work and records any error in the entry. It also recovers from a panic, because the CLI would run the
// command if the hook crashed.
func (e *entry) attempt(work func() error) {
	defer func() {
		if p := recover(); p != nil {
			e.Failure = fmt.Sprint("panic: ", p)
		}
	}()
	if err := work(); err != nil {
		e.Failure = err.Error()
	}
}
