package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// prepare runs a harness's Prepare, unless this lab has done so.
func (l *Lab) prepare(ctx context.Context, h *harness.Harness) error {
	if h.Prepare == nil || slices.Contains(l.prepared, h.Name) {
		return nil
	}
	err := h.Prepare(func(step harness.Preparation) error { return l.runPreparation(ctx, h, step) })
	if err != nil {
		return errors.New(l.Runner.Message(err.Error()))
	}
	l.prepared = append(l.prepared, h.Name)
	return nil
}

// runPreparation runs a harness's program in an empty workspace, in the sandbox of a trial.
func (l *Lab) runPreparation(ctx context.Context, h *harness.Harness, step harness.Preparation) error {
	path, err := h.Path()
	if err != nil {
		return nil //nolint:nilerr // a missing program is reported with the plan's other faults
	}
	slot, err := l.spare()
	if err != nil {
		return err
	}
	defer slot.Close()
	if err := slot.Build(ctx, workspace.Layout{}); err != nil {
		return err
	}
	for _, dir := range step.Writes {
		// The sandbox can grant only what exists.
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}

	host := l.project.Options.Host
	env := slot.Env(host).With(host.Pick(harness.Network()...), host.Pick(l.project.Config.PassEnv...), step.Env)
	var output process.Tail
	command := process.Command{Args: append([]string{path}, step.Args...), Env: env.List(), Stdout: &output}
	limited, cancel := context.WithTimeout(ctx, workspace.PrepareTimeout)
	defer cancel()
	exit, err := slot.RunWith(limited, command, step.Reads, step.Writes)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return fmt.Errorf("%s: %w", shell.Quote(command.Args...), err)
	}
	if exit.Code != 0 || exit.Stopped {
		result := workspace.ShellResult{Code: exit.Code, Output: output.String(), TimedOut: exit.Stopped}
		return &workspace.StepError{Step: shell.Quote(command.Args...), Result: result, Limit: workspace.PrepareTimeout}
	}
	return nil
}
