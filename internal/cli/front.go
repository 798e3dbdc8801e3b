package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/store"
)

// A Front lets another program, such as keepcut-fleet, use keepcut's terminal and its run and ablate commands.
type Front struct{ a *app }

// MainOf is Main for a program that is built on a Front.
func MainOf(root func(Front) *cobra.Command) int {
	return execute(func(a *app) *cobra.Command { return a.prepare(root(Front{a})) })
}

// CommandsOf is Commands for a program that is built on a Front.
func CommandsOf(root func(Front) *cobra.Command) *cobra.Command {
	a := &app{}
	return a.prepare(root(Front{a}))
}

// TrialCommands returns run, ablate and certify, with their trials on r.
func (f Front) TrialCommands(r conduct.Remote) (run, ablate, certify *cobra.Command) {
	f.a.remote = r
	return f.a.runCommand(), f.a.ablateCommand(), f.a.certifyCommand()
}

// Redactor makes the terminal hide every environment variable that looks like a secret, and returns the redactor.
func (f Front) Redactor() *redact.Redactor {
	f.a.redactor = redact.New(redact.Likely(f.a.host)...)
	return f.a.redactor
}

// Runs returns the folder that holds runs: out or, if that is "", the project's.
func (Front) Runs(out string) (string, error) {
	o := project.Options{Out: out}
	err := locate(&o)
	return o.Out, err
}

// Attach follows a run on r into its folder, and ends as run or ablate would have.
func (f Front) Attach(ctx context.Context, r conduct.Remote, run *store.Writer, asJSON bool) error {
	dir, err := config.Root(".")
	if err != nil {
		return err
	}
	return conduct.Attach(ctx, f.a.console(), run, conduct.Options{ProjectDir: dir, Remote: r, JSON: asJSON})
}
