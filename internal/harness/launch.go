package harness

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Launch is everything that decides how an agent is started.
type Launch struct {
	spec.Spec
	// These four are folders. Work is the workspace, in which the agent runs. Home is a fresh home folder.
	// Temp is for temporary files. Setup receives Invocation.SetupFiles.
	Work, Home, Temp, Setup string
	// PluginDirs are the folders that Spec.Plugins were written to.
	PluginDirs []string
	// ReadDirs are the folders that Spec.Beside were written to. The agent may read them.
	ReadDirs []string
	// Route says how to reach the provider. The program gets Route.Env. It is empty in a rehearsal.
	Route Route
	// Host is keepcut's own environment, with the harness's Variables taken from Route. It is empty in a rehearsal.
	Host workspace.Env
	// Rehearsal is the URL of the scripted model that stands in for the provider in a rehearsal. It is "" in a live trial.
	Rehearsal string
	// Sandboxed means that keepcut confines the program, so the CLI's own sandbox must be off.
	Sandboxed bool
	// Guard is the program that judges shell commands, which Invoke installs as a hook. It is nil if there is none.
	Guard *Guard
}

// DummyKey is the key that a rehearsed CLI is given.
const DummyKey = "keepcut-rehearsal-dummy-key"

// An Invocation is how to start a program.
type Invocation struct {
	// Args follow the program's name.
	Args []string
	// Env is added to the environment that every command of a trial gets.
	Env   workspace.Env
	Stdin string
	// SetupFiles and HomeFiles are written to Launch.Setup and Launch.Home before the program starts.
	SetupFiles, HomeFiles spec.Tree
	// Reads are the user's files and folders that the program needs, beside those that HomeFiles link to.
	Reads []string
}

// UserFiles returns the user's files and folders that the sandbox must let the program read.
func (in Invocation) UserFiles() []string {
	paths := slices.Clone(in.Reads)
	for _, file := range in.HomeFiles {
		if filepath.IsAbs(file.Link) {
			paths = append(paths, file.Link)
		}
	}
	return paths
}

// Tools are what the scripted harness, which runs inside keepcut with no CLI, uses to act on the workspace. See Harness.Play.
type Tools struct {
	Root  *os.Root
	Shell func(ctx context.Context, command string) (workspace.ShellResult, error)
	// Mock, if set, answers a call of a mocked tool, and returns nil for any other.
	Mock func(ctx context.Context, tool string, input json.RawMessage) *trace.Result
	// Before returns why a shell call is refused, and After the hints for its result, or "". Both are nil without a guard.
	Before, After func(context.Context, HookCall) string
}
