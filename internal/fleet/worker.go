package fleet

import (
	"context"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A crew is one worker process.
type crew struct {
	*Fleet
	name string
	jobs int
	host workspace.Env
	// redactor knows this machine's secrets.
	redactor *redact.Redactor
	say      func(string)

	mu    sync.Mutex
	sites map[ticket]*site
}

// Work runs trials, so many at once, until ctx ends. It then finishes those that it has begun.
func (f *Fleet) Work(ctx context.Context, host workspace.Env, jobs int, say func(string)) error {
	machine, _ := os.Hostname() // it is only a label
	// An agent may read this command line, temporal.toml and AWS's files, so their keys are redacted like those in variables.
	host = host.With(f.secrets)
	c := &crew{
		Fleet:    f,
		name:     fmt.Sprintf("%s:%d", machine, os.Getpid()),
		jobs:     jobs,
		host:     host,
		redactor: redact.New(redact.Likely(host)...),
		say:      say,
		sites:    map[ticket]*site{},
	}
	me := member{Name: c.name, Jobs: jobs, CLIs: installed(ctx)}
	failures := make(chan error, 1)
	options := worker.Options{
		Identity: me.String(), WorkerStopTimeout: 7 * 24 * time.Hour, DeadlockDetectionTimeout: time.Minute,
		OnFatalError: func(err error) {
			select {
			case failures <- err:
			default:
			}
		},
	}
	conductors := worker.New(f.client, f.queue, options)
	conductors.RegisterWorkflowWithOptions(conduct, workflow.RegisterOptions{Name: workflowName})
	conductors.RegisterActivityWithOptions(c.journal, activity.RegisterOptions{Name: journalName})
	conductors.RegisterActivityWithOptions(c.inquest, activity.RegisterOptions{Name: inquestName})
	options.DisableWorkflowWorker = true
	options.MaxConcurrentActivityExecutionSize = jobs
	trials := worker.New(f.client, trialQueue(f.queue), options)
	trials.RegisterActivityWithOptions(c.trial, activity.RegisterOptions{Name: trialName})

	defer c.sweep(ctx, true)
	for _, w := range []worker.Worker{conductors, trials} {
		if err := w.Start(); err != nil {
			return f.explain(err)
		}
		defer w.Stop()
	}
	say(fmt.Sprintf("Working on %s, as %s", f.queue, me))
	for tick := time.Tick(2 * time.Second); ; {
		select {
		case <-tick:
			c.sweep(ctx, false)
		case err := <-failures:
			return f.explain(err)
		case <-ctx.Done():
			say("Finishing the trials in hand; another signal ends them.")
			return nil
		}
	}
}

// installed returns the versions of the agent CLIs on this machine, by name.
func installed(ctx context.Context) map[string]string {
	versions := map[string]string{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, h := range registry.CLIs() {
		if path, err := h.Path(); err == nil {
			asking.Go(func() {
				if version, err := h.Version(ctx, path); err == nil { // one that does not start is as good as missing
					mu.Lock()
					defer mu.Unlock()
					versions[h.Name] = version
				}
			})
		}
	}
	asking.Wait()
	return versions
}

// enter returns a run's site on this machine, which stays until leave is called.
func (c *crew) enter(t ticket) (s *site, leave func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s = c.sites[t]
	if s == nil {
		s = &site{crew: c, ticket: t, shelf: shelf{c.depot, t.Run}, doubts: map[string]doubt{}}
		c.sites[t] = s
	}
	s.users++
	return s, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		s.users, s.used = s.users-1, time.Now()
	}
}

// sweep removes the sites of runs that have ended or have long had nothing for this worker, or all that are idle.
func (c *crew) sweep(ctx context.Context, all bool) {
	const longIdle = 30 * time.Minute
	c.mu.Lock()
	idle := maps.Clone(c.sites)
	maps.DeleteFunc(idle, func(_ ticket, s *site) bool { return s.users > 0 })
	c.mu.Unlock()
	for t, s := range idle {
		ended := all || s.ended(ctx)
		c.mu.Lock()
		done := s.users == 0 && (ended || time.Since(s.used) > longIdle)
		if done {
			delete(c.sites, t)
		}
		c.mu.Unlock()
		if done {
			s.close()
		}
	}
}
