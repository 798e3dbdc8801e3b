package trial

import (
	"context"
	"os"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// login returns how the attempt's CLI logs in. A rehearsal needs no login.
func (a *attempt) login() harness.Login {
	if a.spec.Rehearsed {
		return harness.Login{}
	}
	return a.harness.LoginOn(a.origin(a.spec.Agent.Env), a.route)
}

// runAgent connects the CLI to its provider, and calls launchAgent. If the CLI uses the user's
// stored login, the trial's home holds a copy of that login while the agent runs.
func (a *attempt) runAgent(ctx context.Context, root *os.Root) error {
	if err := a.connect(ctx); err != nil {
		a.setEnd(trace.BadLogin, err.Error())
		return ctx.Err()
	}
	stored := a.login().Stored
	if stored == nil {
		return a.launchAgent(ctx, root)
	}
	asked := time.Now()
	target := logins.Trial{Home: a.slot.Home, Model: a.spec.Model, Timeout: a.spec.Stage.Timeout, Learn: a.Redactor.Add}
	copied, err := a.logins.CopyTo(ctx, *stored, target)
	a.discountWait(asked) // another trial may have been refreshing the login
	if err != nil {
		a.setEnd(trace.BadLogin, err.Error())
		return nil
	}
	a.loginCopy = copied
	runErr := a.launchAgent(ctx, root)
	err = copied.Close()
	switch {
	case err != nil:
		a.setEnd(trace.BadLogin, err.Error())
	case a.trace.End == trace.BadLogin && copied.Refused():
		a.trace.End = trace.APIError // a bad login would end the run, and the next attempt's refresh may cure this
	case a.trace.End == trace.Completed:
		copied.Served()
	}
	return runErr
}
