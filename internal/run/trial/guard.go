package trial

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/run/hook"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// guarded reports whether the agent runs under a guard.
func (a *attempt) guarded() bool { return a.spec.Shell.Live() && !a.spec.Agent.NoHooks }

// hookSetup returns the settings of the guard's hook. The log is in the home, since some agents empty the temporary folder.
func (a *attempt) hookSetup() hook.Setup {
	return hook.Setup{
		Shell: a.spec.Shell,
		Place: guard.Place{Project: a.Dir, Dir: a.slot.Work, Env: a.env.List()},
		Log:   filepath.Join(a.slot.Home, ".guard"),
	}
}

// installGuard writes the hook's settings where the agent cannot change them, and returns its commands.
func (a *attempt) installGuard() (*harness.Guard, error) {
	if a.harness.Hook == nil {
		return nil, fmt.Errorf("%s has no hook for the guard", a.harness.Name)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find keepcut for the guard's hook: %w", err)
	}
	setup := a.hookSetup()
	setup.Place.Env = a.slot.Env(a.Host).With(a.spec.Agent.Env).List()
	setup.PassEnv = a.spec.Agent.PassEnv
	data, err := json.Marshal(setup)
	if err != nil {
		return nil, err
	}
	const name = "guard.json"
	command := func(when string) []string {
		return []string{self, hook.Arg, a.harness.Name, when, filepath.Join(a.slot.Setup, name)}
	}
	g := &harness.Guard{Before: command(hook.Before)}
	if guard.New(setup.Shell, setup.Place).HasHints() {
		g.After = command(hook.After)
	}
	return g, workspace.WriteTree(a.slot.Setup, spec.Tree{name: {Data: data}})
}

// foldGuard adds what the guard did in a stage to the trace. If the attempt has already ended in an error, that error is kept.
func (a *attempt) foldGuard() {
	err := a.hookSetup().Fold(&a.trace)
	if err != nil && a.trace.End.Graded() {
		a.setEnd(trace.GuardFailed, err.Error())
	}
}
