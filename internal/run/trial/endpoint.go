package trial

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/workspace"
)

// helperTimeout leaves a user the time to unlock a password manager.
const helperTimeout = 2 * time.Minute

func (r *Runner) origin(configured workspace.Env) harness.Origin {
	return harness.Origin{Host: r.Host, Dir: r.Dir, Configured: configured}
}

// connect sets a.route, which says how the CLI reaches its provider. If the route has a credential helper, which is a
// program that prints a key, connect runs the helper. A rehearsal calls no provider, and has no route.
func (a *attempt) connect(ctx context.Context) error {
	if a.spec.Rehearsed || a.harness.Play != nil {
		return nil
	}
	route, err := a.harness.Route(a.origin(a.spec.Agent.Env))
	a.Redactor.Add(route.Secrets...)
	if err != nil {
		return err
	}
	if route.Helper != nil {
		asked := time.Now()
		credentials, err := a.runHelper(ctx, route.Helper)
		a.discountWait(asked)
		if err != nil {
			return fmt.Errorf("%s gave no credentials: %w; run it yourself to see why", route.Helper.Name, err)
		}
		a.Redactor.Add(slices.Collect(maps.Values(credentials))...)
		route.Env = route.Env.With(credentials)
	}
	if route.Stored != nil {
		route.Stored.Source = redactedSource{route.Stored.Source, a.Redactor}
	}
	a.route = route
	return nil
}

// A redactedSource tells a redactor of each key that it reads.
type redactedSource struct {
	logins.Source
	redactor *redact.Redactor
}

func (s redactedSource) Read(ctx context.Context) ([]byte, error) {
	key, err := s.Source.Read(ctx)
	s.redactor.Add(string(key))
	return key, err
}

// runHelper returns the credentials that a helper prints. The helper runs in the user's home,
// so that a relative path cannot name a program in the repository.
func (r *Runner) runHelper(ctx context.Context, helper *harness.Helper) (workspace.Env, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	var stderr process.Tail
	cmd := exec.CommandContext(ctx, helper.Args[0], helper.Args[1:]...)
	cmd.Dir = r.Host["HOME"]
	cmd.Env = helper.Env.List()
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return helper.Read(string(output))
}
