package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/keepcut/keepcut/internal/base/term"
)

// setup serves run --setup. The command is the user's own, and gets their terminal and environment.
func (a *app) setup(ctx context.Context, f trialFlags) error {
	f.NoCases = true
	f.CasesOptional = true
	p, err := a.load(f.Options)
	if err != nil {
		return err
	}
	if p.Config.Setup == "" {
		return errors.New("--setup: keepcut.yaml has no setup command; add one under setup")
	}
	fmt.Fprintf(a.stderr, "Setup, in %s and outside any sandbox: %s\n", term.Plain(p.Config.Dir), term.Plain(p.Config.Setup))
	if f.run.List || f.run.DryRun {
		return nil
	}
	if !f.run.Yes {
		if err := a.confirm(ctx, "Run it?"); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", p.Config.Setup)
	cmd.Dir = p.Config.Dir
	cmd.Stdin = a.stdin
	cmd.Stdout = a.stdout
	cmd.Stderr = a.stderr
	if err := cmd.Run(); err != nil {
		return exitError{exitFault, fmt.Errorf("the setup command failed: %w", err)}
	}
	return nil
}
