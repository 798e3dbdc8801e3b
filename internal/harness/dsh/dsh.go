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
		Name:    "dsh",
		Title:   "dsh",
		Brands:  []string{"DeepSeek"},
		Program: "dsh",
		Install: "pipx install deepseek-harness-runtime-bin==0.2.1rc2",
		Tested:  "0.2.1-rc.2",
		Minimum: "0.1.5", // the first version whose source is known to have --json
		Version: s.version,

		CannotWithholdTools: true,
		InfersExitCodes:     true,
		Logs:                []harness.LogFormat{Log()},

		Loading: instruction.Loading{
			Roots:       []string{"AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"},
			Skills:      []string{".dsh/skills", ".agents/skills"},
			Nested:      true,
			MaxBytes:    64 << 10,
			SkipsCopies: true,
		},
		OwnFolders: []string{".dsh", ".agents"},
		UserDir:    userDir,
		UserFiles:  map[string]string{"AGENTS.md": "AGENTS.md", ".dsh/skills": "skills"},
		NeedsGit:   true, // otherwise dsh loads the files of a repository above the workspace

		Keys:     []string{keyVariable},
		Endpoint: append(harness.Network(), urlVariable),
		Connect:  s.connect,
		Login:    s.login,

		Settings:  settings(),
		Prepare:   s.prepare,
		Invoke:    s.invoke,
		NewParser: func(l harness.Launch) harness.Parser { return newParser(l.Stage.MaxTurns) },
		Translate: translate,
	}
	h.Configure = func(values map[string]string) error { return s.configure(h, values) }
	return h
}

func (s *setup) invoke(l harness.Launch) (harness.Invocation, error) {
	profile, links, homeErr := s.trialHome(l)
	launchPatch, patchErr := s.ownPatch(l)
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
	addPatch := func(name string, data []byte) {
		in.SetupFiles[name] = spec.File{Data: data}
		in.Args = append(in.Args, "--patch", filepath.Join(l.Setup, name))
	}
	if l.Sandboxed { // otherwise dsh keeps its default mode, which lets the agent write in the workspace
		in.Env["DSH_PERMISSION_MODE"] = "danger-full-access"
	}
	if l.Rehearsal != "" {
		in.Env[urlVariable] = l.Rehearsal
		in.Env[keyVariable] = harness.DummyKey
	} else if s.modelPatch != "" {
		// The patch is not copied, since dsh resolves a plugin's relative name from the patch's folder.
		in.Args = append(in.Args, "--patch", s.modelPatch)
		in.Reads = append(in.Reads, s.modelPatch)
	}
	if l.Agent.Patch != "" {
		addPatch("arm.yml", []byte(l.Agent.Patch))
	}
	// The last patch wins. keepcut's patch comes last, because it holds a rehearsal to the scripted model.
	patches, rest := splitPatches(l.Agent.Args)
	in.Args = append(in.Args, patches...)
	addPatch("keepcut.yml", launchPatch)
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

// unsupported returns an error for each thing that a launch asks for and dsh cannot do.
// AllowedTools needs no check: it switches on the web tools, and every other tool of the profile is always offered.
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
