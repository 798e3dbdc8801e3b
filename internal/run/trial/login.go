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

// runAgent is launchAgent, with the user's stored login, if the CLI uses one, copied into the trial's home.
func (a *attempt) runAgent(ctx context.Context, root *os.Root) error {
	if err := a.connect(ctx); err != nil {
		a.trace.End = trace.BadLogin
		a.trace.Message = err.Error()
		return ctx.Err()
	}
	stored := a.login().Stored
	if stored == nil {
		return a.launchAgent(ctx, root)
	}
	asked := time.Now()
	target := logins.Trial{Home: a.slot.Home, Model: a.spec.Model, Timeout: a.spec.Stage.Timeout, Learn: a.Redactor.Add}
	copied, err := a.logins.CopyTo(ctx, *stored, target)
	a.begun = a.begun.Add(time.Since(asked)) // waiting for another trial's refresh is not the agent's time
	if err != nil {
		a.trace.End = trace.BadLogin
		a.trace.Message = err.Error()
		return nil
	}
	a.loginCopy = copied
	runErr := a.launchAgent(ctx, root)
	if err := copied.Close(); err != nil {
		a.trace.End = trace.BadLogin
		a.trace.Message = err.Error()
	} else if a.trace.End == trace.BadLogin && copied.Refused() {
		a.trace.End = trace.APIError // a bad login would end the run, and the next attempt's refresh may cure this
	} else if a.trace.End == trace.Completed {
		copied.Served()
	}
	return runErr
}
