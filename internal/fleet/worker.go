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

// A workerProcess is the state of one keepcut-fleet worker. Its methods include the workflow's activities.
type workerProcess struct {
	*Fleet
	name string
	jobs int
	host workspace.Env
	// redactor knows this machine's secrets.
	redactor *redact.Redactor
	say      func(string)

	mu   sync.Mutex
	runs map[runRef]*workerRun
}

// Work runs up to jobs trials at once until ctx ends, and then finishes the trials that it has begun.
func (f *Fleet) Work(ctx context.Context, host workspace.Env, jobs int, say func(string)) error {
	machine, _ := os.Hostname() // the name is only a label
	// An agent may be able to read this command line, temporal.toml and AWS's files. Their credentials are
	// added to the environment so that they are redacted like any other secret.
	host = host.With(f.secrets)
	w := &workerProcess{
		Fleet:    f,
		name:     fmt.Sprintf("%s:%d", machine, os.Getpid()),
		jobs:     jobs,
		host:     host,
		redactor: redact.New(redact.Likely(host)...),
		say:      say,
		runs:     map[runRef]*workerRun{},
	}
	me := workerInfo{Name: w.name, Jobs: jobs, CLIs: installed(ctx)}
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
	// Two pollers run: one for the workflow and its quick activities, and one for trials, which takes at most jobs at once.
	workflows := worker.New(f.client, f.queue, options)
	workflows.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	workflows.RegisterActivityWithOptions(w.journal, activity.RegisterOptions{Name: journalName})
	workflows.RegisterActivityWithOptions(w.lookUpAttempt, activity.RegisterOptions{Name: lookupName})
	options.DisableWorkflowWorker = true
	options.MaxConcurrentActivityExecutionSize = jobs
	trials := worker.New(f.client, trialQueue(f.queue), options)
	trials.RegisterActivityWithOptions(w.trial, activity.RegisterOptions{Name: trialName})

	defer w.closeIdleRuns(ctx, true)
	for _, poller := range []worker.Worker{workflows, trials} {
		if err := poller.Start(); err != nil {
			return f.explain(err)
		}
		defer poller.Stop()
	}
	say(fmt.Sprintf("Working on %s, as %s", f.queue, me))
	tick := time.Tick(2 * time.Second)
	for {
		select {
		case <-tick:
			w.closeIdleRuns(ctx, false)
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
				if version, err := h.Version(ctx, path); err == nil { // a CLI that does not start counts as missing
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

// acquireRun returns this worker's state for a run, creating it if necessary. The state is not closed before leave is called.
func (w *workerProcess) acquireRun(t runRef) (run *workerRun, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	run = w.runs[t]
	if run == nil {
		run = &workerRun{worker: w, runRef: t, runDepot: runDepot{w.depot, t.Run}, backoffs: map[string]backoff{}}
		w.runs[t] = run
	}
	run.users++
	return run, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		run.users--
		run.used = time.Now()
	}
}

// closeIdleRuns closes the runs that no activity is using, if they have ended or have been idle for a
// long time. If all is true, it closes every run that is not in use.
func (w *workerProcess) closeIdleRuns(ctx context.Context, all bool) {
	const longIdle = 30 * time.Minute
	w.mu.Lock()
	idle := maps.Clone(w.runs)
	maps.DeleteFunc(idle, func(_ runRef, run *workerRun) bool { return run.users > 0 })
	w.mu.Unlock()
	for t, run := range idle {
		ended := all || run.ended(ctx)
		w.mu.Lock()
		done := run.users == 0 && (ended || time.Since(run.used) > longIdle)
		if done {
			delete(w.runs, t)
		}
		w.mu.Unlock()
		if done {
			run.close()
		}
	}
}
