package history

import (
	"context"
	"errors"
	"time"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// testTimeout limits one run of the user's test command.
const testTimeout = 10 * time.Minute

// A tester runs the user's test command before and after commits, in a slot.
type tester struct {
	project *project.Project
	command string
	today   workspace.Base
	tools   *workspace.Tools
	slot    *workspace.Slot
}

func newTester(p *project.Project, command string) (*tester, error) {
	today, _, err := p.Base()
	if err != nil {
		return nil, err
	}
	root, err := workspace.Root(p.Options.Host["HOME"], p.Config.Dir)
	if err != nil {
		return nil, err
	}
	slot, err := workspace.Acquire(root)
	if err != nil {
		return nil, err
	}
	tools := workspace.NewTools(p.Options.Host, today) // no agent runs here, so today's caches may serve
	slot.Equip(tools)
	return &tester{project: p, command: command, today: today, tools: tools, slot: slot}, nil
}

// grader returns a grader that runs the commit's tests. If they do not fail before the commit and pass after it, refusal says so.
// contents holds the files as the commit left them.
func (t *tester) grader(ctx context.Context, c commit, contents map[string]string) (g grader, refusal string, err error) {
	g = grader{Name: "tests-pass", Type: "command", Run: t.command, Seconds: int(testTimeout.Seconds())}
	tests := spec.Tree{}
	for _, f := range c.files {
		if text, exists := contents[f.path]; exists && f.isTest() {
			g.Files = append(g.Files, testFile{Path: f.path, Executable: f.isExecutable, Content: text})
			tests[f.path] = spec.File{Data: []byte(text), Executable: f.isExecutable}
		}
	}
	base, err := t.project.BaseAt(c.parent, t.today)
	if err != nil {
		return g, "", err
	}
	after, err := t.run(ctx, base, c.replay(), tests)
	if _, isStep := errors.AsType[*workspace.StepError](err); isStep {
		return g, err.Error(), ctx.Err()
	}
	if err != nil || after.Code != 0 || after.TimedOut {
		return g, "the tests do not pass after it: " + after.Output, errors.Join(err, ctx.Err())
	}
	before, err := t.run(ctx, base, "true", tests)
	if err != nil || before.Code == 0 || before.TimedOut {
		return g, "the tests do not fail before it", errors.Join(err, ctx.Err())
	}
	return g, "", ctx.Err()
}

// run does what a trial does, with a script in the place of the agent.
func (t *tester) run(ctx context.Context, base workspace.Base, script string, tests spec.Tree) (ran workspace.ShellResult, err error) {
	host, cfg := t.project.Options.Host, t.project.Config
	if err := t.slot.BuildBase(ctx, base, t.slot.Env(host).With(host.Pick(cfg.PassEnv...), cfg.Env)); err != nil {
		return ran, err
	}
	if err := t.tools.Caches.PrepareHome(t.slot.Home); err != nil {
		return ran, err
	}
	env := t.slot.RepoEnv(host).With(host.Pick(cfg.PassEnv...), cfg.Env)
	ran, err = t.slot.Shell(ctx, script, env, testTimeout)
	if err != nil || ran.Code != 0 {
		return ran, err
	}
	if err := workspace.WriteTree(t.slot.Work, tests); err != nil {
		return ran, err
	}
	return t.slot.Shell(ctx, t.command, env, testTimeout)
}
