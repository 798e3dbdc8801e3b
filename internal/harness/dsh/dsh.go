// Package dsh drives DeepSeek Harness.
package dsh

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

const (
	keyVariable  = "DEEPSEEK_API_KEY"
	urlVariable  = "DEEPSEEK_BASE_URL"
	homeVariable = "DSH_HOME"
	userDir      = ".dsh"
)

// New returns the harness.
func New() *harness.Harness {
	s := &setup{profile: stockProfile}
	h := &harness.Harness{
		Name: "dsh", Title: "dsh", Program: "dsh", Tested: "0.2.1-rc.2",
		Minimum:             "0.1.5", // the first whose source is known to have --json
		Install:             "pipx install deepseek-harness-runtime-bin==0.2.1rc2",
		Logs:                []harness.LogFormat{Log()},
		CannotWithholdTools: true,
		InfersExitCodes:     true,
		Version:             s.version,
		Loading: instruction.Loading{
			Roots:  []string{"AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"},
			Skills: []string{".dsh/skills", ".agents/skills"},
			Nested: true, MaxBytes: 64 << 10,
		},
		UserDir: userDir, UserFiles: map[string]string{"AGENTS.md": "AGENTS.md", ".dsh/skills": "skills"},
		NeedsGit: true, // else it loads the files of a repository above
		Keys:     []string{keyVariable}, Endpoint: append(harness.Network(), urlVariable),
		Login: s.login, Connect: s.connect,
		Settings: settings(), Prepare: s.prepare,
		Invoke:    s.invoke,
		NewParser: func(l harness.Launch) harness.Parser { return newParser(l.Stage.MaxTurns) },
		Translate: translate,
	}
	h.Configure = func(values map[string]string) error { return s.configure(h, values) }
	return h
}

func (s *setup) invoke(l harness.Launch) (harness.Invocation, error) {
	profile, links, homeErr := s.trialHome(l)
	own, patchErr := s.ownPatch(l)
	if err := errors.Join(unsupported(l), homeErr, patchErr); err != nil {
		return harness.Invocation{}, err
	}
	in := harness.Invocation{
		Args: []string{"--profile", profile},
		// As an argument, a prompt that starts with a dash would be read as a flag.
		Stdin:      l.Stage.Prompt,
		Env:        workspace.Env{homeVariable: filepath.Join(l.Home, userDir), "DSH_TELEMETRY_DISABLED": "1"},
		SetupFiles: spec.Tree{}, HomeFiles: links,
	}
	patch := func(name string, data []byte) {
		in.SetupFiles[name] = spec.File{Data: data}
		in.Args = append(in.Args, "--patch", filepath.Join(l.Setup, name))
	}
	if l.Sandboxed { // else its default holds, which lets the agent write in the workspace
		in.Env["DSH_PERMISSION_MODE"] = "danger-full-access"
	}
	if l.Rehearsal != "" {
		in.Env[urlVariable] = l.Rehearsal
		in.Env[keyVariable] = harness.DummyKey
	} else if s.modelPatch != "" {
		// It stays where it is, since a plugin's relative name resolves beside it.
		in.Args = append(in.Args, "--patch", s.modelPatch)
		in.Reads = append(in.Reads, s.modelPatch)
	}
	if l.Agent.Patch != "" {
		patch("arm.yml", []byte(l.Agent.Patch))
	}
	// The last patch wins, so none may follow the one that holds a rehearsal to the scripted model.
	patches, rest := splitPatches(l.Agent.Args)
	in.Args = append(in.Args, patches...)
	patch("keepcut.yml", own)
	// The launcher's flags end at --json; all that follows is for the profile.
	in.Args = slices.Concat(in.Args, []string{"--json"}, rest)
	return in, nil
}

// splitPatches separates the --patch flags in args from the rest.
func splitPatches(args []string) (patches, rest []string) {
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "--patch" && i+1 < len(args):
			patches = append(patches, args[i], args[i+1])
			i++
		case strings.HasPrefix(args[i], "--patch="):
			patches = append(patches, args[i])
		default:
			rest = append(rest, args[i])
		}
	}
	return patches, rest
}

// unsupported names all that a launch asks for and dsh cannot do. AllowedTools
// matters only for the web: every other tool of the profile is on offer.
func unsupported(l harness.Launch) error {
	var errs []error
	if len(l.Stage.DisallowedTools) > 0 {
		errs = append(
			errs,
			errors.New("dsh cannot withhold a tool by name; remove disallowed_tools, and disable the tool's row in the arm's patch"),
		)
	}
	if len(l.PluginDirs) > 0 {
		errs = append(errs, errors.New("dsh cannot load a Claude Code plugin; install a dsh plugin with --package"))
	}
	if l.Agent.NoHooks && l.Agent.Patch != "" {
		errs = append(errs, errors.New("a dsh patch can run code, like a hook; add --hooks-and-servers to let it"))
	}
	return errors.Join(errs...)
}
