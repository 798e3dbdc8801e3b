package trial

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/mock"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// launchAgent runs the agent for one stage, and sets a.trace. The workspace and the home must be ready.
func (a *attempt) launchAgent(ctx context.Context, root *os.Root) error {
	s, slot := a.spec, a.slot
	launch := harness.Launch{Spec: s, Work: slot.Work, Home: slot.Home, Temp: slot.Temp, Setup: slot.Setup, Sandboxed: slot.Confined()}
	launch.Agent.MCP = resolveServers(s.Agent.MCP, a.Dir, a.pluginsDir())
	watch, err := a.watchPrograms(&launch)
	if err != nil {
		return err
	}
	if err := a.installPlugins(&launch); err != nil {
		return err
	}
	if err := a.addContext(&launch); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.Stage.Timeout)
	defer cancel()
	mocks := a.mocks(cancel)
	defer a.noteStarts(watch, mocks)
	if len(s.Mocks) > 0 {
		defer mocks.Finish(&a.trace)
	}
	if a.guarded() {
		defer a.foldGuard()
	}
	if a.harness.Play != nil {
		a.play(ctx, launch, root, mocks)
		return nil
	}
	if len(s.Mocks) > 0 {
		servers, stop, err := mocks.Serve(ctx)
		if err != nil {
			return err
		}
		defer stop()
		maps.Copy(launch.Agent.MCP, servers)
	}
	if s.Rehearsed {
		url, stop, err := scripted.Serve(a.model())
		if err != nil {
			return err
		}
		defer stop()
		launch.Rehearsal = url
	} else {
		launch.Route = a.route
		launch.Host = a.harness.HostOn(a.origin(s.Agent.Env), a.route)
	}
	return a.runWithRelays(ctx, launch)
}

// resolveServers returns a copy of servers in which the paths into the project and the plugins are absolute.
func resolveServers(servers map[string]spec.Server, projectDir, pluginsDir string) map[string]spec.Server {
	expand := strings.NewReplacer(spec.PluginsVariable, pluginsDir).Replace
	resolved := map[string]spec.Server{}
	for name, server := range servers {
		server.Env = maps.Clone(server.Env)
		for variable, value := range server.Env {
			server.Env[variable] = expand(value)
		}
		if server.Command != "" {
			words := append([]string{server.Command}, server.Args...)
			for i, word := range words {
				words[i] = expand(word)
			}
			words = process.Resolve(projectDir, words)
			server.Command = words[0]
			server.Args = words[1:]
		}
		resolved[name] = server
	}
	return resolved
}

// play runs an agent that is built into keepcut, such as the scripted one, and sets a.trace. No CLI is started.
func (a *attempt) play(ctx context.Context, l harness.Launch, root *os.Root, mocks *mock.Set) {
	tools := harness.Tools{
		Root: root,
		Mock: mocks.Call,
		Shell: func(ctx context.Context, command string) (workspace.ShellResult, error) {
			return a.slot.Shell(ctx, command, a.env, l.Stage.Timeout)
		},
	}
	if a.guarded() {
		setup := a.hookSetup()
		tools.Before = setup.Before
		tools.After = setup.After
	}
	a.trace = a.harness.Play(ctx, l, tools)
	a.started = true
}

// model returns the model for a rehearsal: a free trial in which the real CLI is answered from the case's script.
func (a *attempt) model() *scripted.Model {
	m := &scripted.Model{Script: a.spec.Stage.Script, Seed: a.spec.Seed, Workspace: a.slot.Work, Translate: a.harness.Translate}
	resumed := afterHistory(a.spec)
	m.Observe = func(r scripted.Request, move spec.Move) spec.Move {
		if a.observe != nil {
			a.observe(r)
		}
		if a.spec.Stage.History != "" && a.harness.Resumes {
			return resumed(r, move)
		}
		return move
	}
	return m
}

// runProgram starts the agent's CLI in the slot, waits for it, and sets a.trace.
func (a *attempt) runProgram(ctx context.Context, l harness.Launch) error {
	path, err := a.harness.Path()
	if err != nil {
		return err
	}
	if a.guarded() {
		l.Guard, err = a.installGuard()
		if err != nil {
			return err
		}
	}
	in, err := a.harness.Invoke(l)
	if err != nil {
		return err
	}
	if err := workspace.WriteTree(l.Setup, in.SetupFiles); err != nil {
		return err
	}
	if err := workspace.WriteTree(l.Home, in.HomeFiles); err != nil {
		return err
	}
	login := a.login()
	if a.loginCopy != nil {
		var cancel context.CancelFunc
		ctx, cancel = a.loginCopy.Shield(ctx)
		defer cancel()
	}
	stream := &harness.Stream{Parser: a.harness.NewParser(l), Meter: a.printed}
	var stderr process.Tail
	command := process.Command{
		Args:   append([]string{path}, in.Args...),
		Env:    a.programEnv(l, in).List(),
		Stdin:  in.Stdin,
		Stdout: stream,
		Stderr: io.MultiWriter(&stderr, stream.Stderr()),
	}
	exit, err := a.slot.RunWith(ctx, command, in.UserFiles(), login.Writable)
	a.started = !errors.Is(err, process.ErrNotStarted)
	if err != nil {
		return err
	}
	a.trace = stream.End(harness.Exit{Code: exit.Code, TimedOut: exit.Stopped && ctx.Err() != nil, Stderr: stderr.String()})
	a.printed = stream.Meter
	return nil
}

// programEnv returns the environment of the agent's CLI.
func (a *attempt) programEnv(l harness.Launch, in harness.Invocation) workspace.Env {
	passed := a.Host.With(l.Route.Env).Pick(l.Agent.PassEnv...)
	env := a.env.With(l.Route.Env, in.Env, passed, l.Agent.Env)
	if l.Rehearsed {
		// Nothing in the configuration may point a rehearsal at a real provider.
		for name := range env.Pick(a.harness.Variables()...) {
			delete(env, name)
		}
		env = env.With(in.Env)
	}
	if len(l.Mocks) > 0 {
		bypassProxy(env)
	}
	return env
}
