package trial

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// launchAgent runs the agent in a workspace and a home that are ready, and sets a.trace.
func (a *attempt) launchAgent(ctx context.Context, root *os.Root) error {
	s, slot := a.spec, a.slot
	launch := harness.Launch{Spec: s, Work: slot.Work, Home: slot.Home, Temp: slot.Temp, Setup: slot.Setup, Sandboxed: slot.Confined()}
	launch.Agent.MCP = map[string]spec.Server{}
	for name, server := range s.Agent.MCP {
		expand := strings.NewReplacer(spec.PluginsVariable, filepath.Join(slot.Setup, "plugins")).Replace
		server.Env = maps.Clone(server.Env)
		for name, value := range server.Env {
			server.Env[name] = expand(value)
		}
		if server.Command != "" {
			words := append([]string{server.Command}, server.Args...)
			for i, word := range words {
				words[i] = expand(word)
			}
			words = process.Resolve(a.Dir, words)
			server.Command = words[0]
			server.Args = words[1:]
		}
		launch.Agent.MCP[name] = server
	}
	watch, err := a.watchPrograms(&launch)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Plugins)) {
		dir := filepath.Join(slot.Setup, "plugins", name)
		if err := workspace.WriteTree(dir, launch.Plugins[name]); err != nil {
			return err
		}
		if a.harness.Loading.Plugins { // elsewhere it is there for its servers alone
			launch.PluginDirs = append(launch.PluginDirs, dir)
		}
	}
	if err := a.linkPackages(); err != nil {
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
		tools := harness.Tools{Root: root, Mock: mocks.Call, Shell: func(ctx context.Context, command string) (workspace.ShellResult, error) {
			return slot.Shell(ctx, command, a.env, s.Stage.Timeout)
		}}
		if setup := a.hookSetup(); a.guarded() {
			tools.Before = setup.Before
			tools.After = setup.After
		}
		a.started, a.trace = true, a.harness.Play(ctx, launch, tools)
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
	return a.runDescribed(ctx, launch)
}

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

func (a *attempt) runProgram(ctx context.Context, l harness.Launch) error {
	path, err := a.harness.Path()
	if err != nil {
		return err
	}
	if a.guarded() {
		if l.Guard, err = a.installGuard(); err != nil {
			return err
		}
	}
	in, err := a.harness.Invoke(l)
	if err != nil {
		return err
	}
	if err := errors.Join(workspace.WriteTree(l.Setup, in.SetupFiles), workspace.WriteTree(l.Home, in.HomeFiles)); err != nil {
		return err
	}
	own := a.Host.With(l.Route.Env).Pick(l.Agent.PassEnv...).With(l.Agent.Env)
	env := a.env.With(l.Route.Env, in.Env, own)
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
	login := a.login()
	if a.loginCopy != nil {
		var cancel context.CancelFunc
		ctx, cancel = a.loginCopy.Shield(ctx)
		defer cancel()
	}
	stream := &harness.Stream{Parser: a.harness.NewParser(l), Meter: a.printed}
	var stderr process.Tail
	exit, err := a.slot.RunWith(ctx, process.Command{
		Args: append(
			[]string{path},
			in.Args...),
		Env:    env.List(),
		Stdin:  in.Stdin,
		Stdout: stream,
		Stderr: io.MultiWriter(&stderr, stream.Stderr()),
	}, in.UserFiles(), login.Writable)
	a.started = !errors.Is(err, process.ErrNotStarted)
	if err != nil {
		return err
	}
	a.trace = stream.End(harness.Exit{Code: exit.Code, TimedOut: exit.Stopped && ctx.Err() != nil, Stderr: stderr.String()})
	a.printed = stream.Meter
	return nil
}
