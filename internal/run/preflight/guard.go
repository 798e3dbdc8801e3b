package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A GuardFault is a reason why the guard would not hold in some trials.
type GuardFault struct {
	// Subject names the harness and, if they matter, the model, the arms and the case.
	Subject, Problem, Fix string
}

func (f GuardFault) Error() string { return f.Subject + ": " + f.Problem + "; " + f.Fix }

func joinFaults(faults []GuardFault) (err error) {
	for _, f := range faults {
		err = errors.Join(err, f)
	}
	return err
}

// Guardable returns an error if the guard must be installed in a harness that has no hook.
// It warns of a harness that cannot give all the hints.
func Guardable(p *plan.Plan) error {
	s := p.Project.Config.Shell
	for _, h := range p.Project.InUse {
		if s.Live() && s.Tool != "" && h.Hook != nil && h.Hook.SkipsToolErrors && guard.New(s, guard.Place{}).HasHints() {
			p.Warnf("%s runs no hook after an MCP tool's error, so a result of %s that has isError gets no hint there", h.Name, s.Tool)
		}
	}
	return joinFaults(missingHooks(p))
}

// missingHooks returns a fault for each harness that needs the guard, and has no hook to install it in.
func missingHooks(p *plan.Plan) (faults []GuardFault) {
	for _, h := range p.Project.InUse {
		if p.Project.Config.Shell.Live() && h.Hook == nil && h.Play == nil {
			faults = append(faults, GuardFault{
				Subject: h.Name,
				Problem: "it has no hook to install the guard in",
				Fix:     "set install: false under guard in keepcut.yaml, to count violations without refusing them",
			})
		}
	}
	return faults
}

// proveGuard is GuardFaults for all the plan's harnesses, as an error.
func proveGuard(ctx context.Context, p *plan.Plan, l *lab.Lab) error {
	err := joinFaults(GuardFaults(ctx, p, l, func(*harness.Harness) bool { return true }))
	if err != nil {
		err = fmt.Errorf("%w\nthe guard is not proven, so no trial was started", err)
	}
	return cmp.Or(ctx.Err(), err)
}

// GuardFaults checks that the guard fires, since a broken hook lets every command through. It rehearses a refusal and a hint
// under each set of settings that trials will have on the usable harnesses. It costs nothing, and needs a prepared, idle lab.
func GuardFaults(ctx context.Context, p *plan.Plan, l *lab.Lab, usable func(*harness.Harness) bool) []GuardFault {
	proofs := proofsOf(p, usable)
	queue := make(chan *proof, len(proofs))
	for _, job := range proofs {
		queue <- job
	}
	close(queue)
	var workers sync.WaitGroup
	for worker := range l.Workers() {
		workers.Go(func() {
			for job := range queue {
				job.problem, job.fix = prove(ctx, p, l, worker, job.spec)
			}
		})
	}
	workers.Wait()
	faults := missingHooks(p)
	for _, job := range proofs {
		if job.problem != "" && ctx.Err() == nil {
			subject := strings.TrimSpace(job.spec.Harness+" "+job.spec.Model) + ", arm " + strings.Join(job.arms, ", ")
			if job.ofCase != "" {
				subject += ", case " + job.ofCase
			}
			faults = append(faults, GuardFault{Subject: subject, Problem: l.Runner.Message(job.problem), Fix: job.fix})
		}
	}
	return faults
}

// A proof is one rehearsed trial that stands for all the trials with the same settings.
type proof struct {
	spec spec.Spec
	arms []string
	// ofCase names the first case with these settings, if some of the settings come from the case.
	ofCase       string
	problem, fix string
}

// proofsOf returns one proof for each distinct set of settings that the plan's trials have on the usable harnesses.
func proofsOf(p *plan.Plan, usable func(*harness.Harness) bool) (proofs []*proof) {
	if !p.Project.Config.Shell.Live() {
		return nil
	}
	bySettings := map[spec.Digest]*proof{}
	for _, row := range p.Stored.Rows {
		h := p.Project.Harness(row.Harness)
		if h.Hook == nil && h.Play == nil || !usable(h) {
			continue
		}
		c := canaryCase(p, p.Project.Case(row.Case))
		for _, arm := range p.Resolved {
			s := p.SpecOfCase(spec.Order{Cell: spec.Cell{Arm: arm.Name, Harness: row.Harness, Model: row.Model}}, c, arm)
			caseSettings := fixtureSettings(h, s.Fixture)
			key := settingsOf(s, caseSettings)
			shared := bySettings[key]
			if shared == nil {
				s.Rehearsed = true
				s.Stage.Timeout = c.Stage.Timeout
				s.Stage.Script = canaries(s.Shell)
				s.Graders = nil
				shared = &proof{spec: s}
				if len(c.Env)+len(caseSettings) > 0 {
					shared.ofCase = row.Case
				}
				bySettings[key] = shared
				proofs = append(proofs, shared)
			}
			if !slices.Contains(shared.arms, arm.Name) {
				shared.arms = append(shared.arms, arm.Name)
			}
		}
	}
	return proofs
}

// canaryCase returns a case for testing the guard. It keeps the original's repository, variables and files, and whatever may
// provide the shell. A mock of the shell runs nothing, so the mock is given the output that the hint's test command needs.
func canaryCase(p *plan.Plan, of spec.Case) spec.Case {
	c := spec.Case{Repo: of.Repo, Plugins: of.Plugins, Env: of.Env, Stage: spec.Stage{Prompt: "Run the commands.", Timeout: 3 * time.Minute}}
	c.Commit = of.Commit
	c.Fixture = slices.DeleteFunc(slices.Clone(of.Fixture), func(s spec.Step) bool { return s.Path == "" })
	for _, m := range of.Mocks {
		if plan.MockName(m) == p.Project.Config.Shell.Tool {
			c.Mocks = append(c.Mocks, spec.Mock{Server: m.Server, Tool: m.Tool, OfPlugin: m.OfPlugin, Body: guard.HintCanaryOutput})
		}
	}
	return c
}

// fixtureSettings returns the steps that write into the folder of a harness's settings.
func fixtureSettings(h *harness.Harness, fixture []spec.Step) (steps []spec.Step) {
	for _, s := range fixture {
		beside := func(f harness.ProjectFile) bool { return strings.HasPrefix(path.Clean(s.Path), path.Dir(f.Path)+"/") }
		if slices.ContainsFunc(h.ProjectFiles, beside) && !isMarkdown(s.Path) {
			steps = append(steps, s)
		}
	}
	return steps
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// settingsOf hashes the parts of a trial that could switch a hook off. Prompts and Markdown files cannot.
func settingsOf(s spec.Spec, fixture []spec.Step) spec.Digest {
	settings := func(files spec.Tree) spec.Digest {
		kept := spec.Tree{}
		maps.Copy(kept, files)
		maps.DeleteFunc(kept, func(name string, _ spec.File) bool { return isMarkdown(name) })
		return kept.Hash()
	}
	plugins := map[string]spec.Digest{}
	for name, files := range s.Plugins {
		plugins[name] = settings(files)
	}
	return spec.HashOf([]any{s.Harness, s.Model, s.Base, s.Agent, settings(s.Files), plugins, s.Mocks, fixture})
}

func canaries(shell spec.Shell) (script spec.Script) {
	commands := []string{guard.Canary}
	if guard.New(shell, guard.Place{}).HasHints() {
		commands = append(commands, guard.HintCanary)
	}
	for _, command := range commands {
		input, _ := json.Marshal(map[string]string{"command": command}) // a string always encodes
		script = append(script, spec.Move{Tool: trace.Bash, Input: input})
	}
	return script
}

// prove runs the guard's test commands in a trial, and returns what is wrong and how to fix it. Both are "" if the guard works.
func prove(ctx context.Context, p *plan.Plan, l *lab.Lab, worker int, s spec.Spec) (problem, fix string) {
	var mu sync.Mutex
	// results holds what the model was sent in answer to each canary.
	results := make([]string, len(s.Stage.Script))
	record, err := l.Observe(ctx, worker, s, func(r scripted.Request) {
		mu.Lock()
		defer mu.Unlock()
		if i := len(r.Turns) - 2; i >= 0 && i < len(results) {
			results[i] += r.Turns[i+1]
		}
	})
	mu.Lock()
	defer mu.Unlock()
	hooksOff := "take out what switches hooks off, in the arm's args (such as --bare, --safe-mode or --pure), " +
		"or in the env or the settings files of the arm or the case"
	if s.Shell.Tool != "" {
		hooksOff = "check that the server of " + s.Shell.Tool + " starts and has that tool; else " + hooksOff
	}
	quoteResult := func(i int) string {
		return fmt.Sprintf("the model got %.300q", scripted.Flatten(l.Runner.Redactor.String(results[i])))
	}
	switch last := record.Last(); {
	case err != nil:
		return err.Error(), "run keepcut check"
	case last.End == trace.GuardFailed && (results[0] == "" || strings.Contains(strings.Join(results, ""), harness.GuardFailure)):
		return last.Message, "repair the guard, or install what it needs"
	case last.End == trace.GuardFailed:
		return "the guard does not fire: " + last.Message, hooksOff
	case last.End != trace.Completed:
		return "a rehearsal of the guard ended with " + string(last.End) + ": " + last.Message, "check the arm's args, env and servers"
	case p.Project.Harness(s.Harness).Play != nil: // the scripted harness sends no requests, and has no hook that could be off
	case !strings.Contains(results[0], banner.Refusal(guard.CanaryID, "")):
		return "the guard's refusal never reached the model; " + quoteResult(0), hooksOff
	case len(results) > 1 && !strings.Contains(results[1], banner.Hint(guard.CanaryID, "")):
		fix = "check that the shell can run " + guard.HintCanary + ", and that no rule or hook refuses it"
		return "the guard's hint never reached the model; " + quoteResult(1), fix
	}
	return "", ""
}
