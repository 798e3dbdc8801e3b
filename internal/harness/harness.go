// Package harness defines what keepcut needs to know of an agent CLI. Each CLI
// has a package below this one, and its formats go no further than that package.
package harness

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Harness is an agent CLI that keepcut can drive.
type Harness struct {
	// Name is the value of --harness, and Title is the CLI's name in a sentence.
	Name, Title string
	// Program is the executable: a name to look for in PATH, or a path.
	Program string
	// Install is the command that installs it, and Tested the version that
	// keepcut's tests ran against. Both are "" for a user's own command.
	Install, Tested string
	// Minimum is the oldest version that check accepts.
	Minimum string
	// Version returns the version of the program at a path.
	Version func(ctx context.Context, path string) (string, error)

	// Priced means that the program says what a trial cost, and Capped that it stops at a Spec's CostCap.
	Priced, Capped bool
	// Resumes means that Invoke continues a Stage's History, and AddsDirs that it tells
	// the agent of a Launch's ReadDirs. Without them, those arrive in the prompts.
	Resumes, AddsDirs bool
	// RemapsModels means that the program may request another model than the one named, as for an alias or a retired id.
	RemapsModels bool
	// CannotWithholdTools means that Invoke refuses a Stage with DisallowedTools.
	CannotWithholdTools bool
	// InfersExitCodes means that the parser fills in exit codes that the CLI's output does not state.
	InfersExitCodes bool

	// JudgeModel is the default model of a judge that runs on this harness. With "", the CLI chooses.
	JudgeModel string
	// API is set if the CLI's settings also say where a direct judge should send its requests.
	API *API
	// Logs are the formats in which the CLI prints or saves its conversations. scan reads them.
	Logs []LogFormat

	Loading instruction.Loading
	// UserDir is the folder, under the home, with the user's own instructions.
	// UserFiles says where those go in a workspace when they are the subject: from
	// a path there to one in UserDir.
	UserDir   string
	UserFiles map[string]string
	// ProjectFiles are where a repository sets up its own hooks and servers.
	ProjectFiles []ProjectFile
	// SettingsFiles are where a repository chooses a model, an effort and its instructions.
	SettingsFiles []SettingsFile
	// ProgramKeys are the settings, other than hooks and servers, that make the CLI run or fetch a program.
	// A dot leads into a table. ProgramFolders hold code that the CLI runs when it starts.
	ProgramKeys, ProgramFolders []string
	// NeedsGit means that the workspace must be a repository, for the CLI to start
	// or to keep it from looking above the workspace.
	NeedsGit bool
	// Keys are the variables that hold a login. They are passed on, and their
	// values are redacted. Endpoint are the other variables that say how to reach
	// the provider. A rehearsal gets neither. A name that ends in * is a prefix.
	Keys, Endpoint []string
	// Connect completes a Route, which starts with those variables, from the user's settings. It may be nil.
	Connect func(Origin, *Route) error
	// Login says, for free, how the CLI would log in from an environment. It may be nil.
	Login func(workspace.Env) Login

	// Settings are the flags that this harness adds to keepcut's. Configure, if
	// set, takes the values of those that were given, and may change the Harness.
	Settings  []Setting
	Configure func(values map[string]string) error
	// Prepare, if set, is called once a run, after the yes. It can run the program, in the sandbox.
	Prepare func(run func(Preparation) error) error

	// Invoke says how to start the program, and NewParser reads what it prints.
	Invoke    func(Launch) (Invocation, error)
	NewParser func(Launch) Parser
	// Translate turns a script's tool call into the CLI's own; nil if they are alike.
	Translate func(scripted.Call, scripted.Request) scripted.Call
	// Hook is nil unless Invoke can install a Launch's Guard.
	Hook *Hook

	// Play, if set, runs the agent inside keepcut, in place of all that concerns a program.
	Play func(context.Context, Launch, Tools) trace.Trace
}

// A Preparation is one start of the program before the trials.
type Preparation struct {
	Args []string
	Env  workspace.Env
	// Reads and Writes are what it needs of the user's files. Each of Writes is a folder, and is created if it is missing.
	Reads, Writes []string
}

// A Login is what can be told of a CLI's login without using it.
type Login struct {
	// Advice says how to log in, if there plainly is no login that keepcut can use.
	Advice string
	// Stored is the user's login that each trial gets a copy of. With a key it is nil.
	Stored *logins.Login
	// Writable lists the user's files and folders that the CLI must be able to write.
	Writable []string
	// Subscription means that trials draw on an allowance, and are not billed one by one.
	Subscription bool
}

// A Setting is a flag. A Switch takes no value, and is "true" when given.
type Setting struct {
	Name, Usage string
	Switch      bool
}

// A ProjectFile holds hooks or, with Servers, MCP servers: under Key, if it is
// JSON or TOML with other things in it, and otherwise as a whole file or folder.
type ProjectFile struct {
	Path, Key string
	Servers   bool
}

// A Launch is everything that decides how an agent is started.
type Launch struct {
	spec.Spec
	// Work is the workspace, Home a fresh home folder, Temp a temporary one, and
	// Setup the folder for the files of the Invocation.
	Work, Home, Temp, Setup string
	// PluginDirs hold the Spec's plugins.
	PluginDirs []string
	// ReadDirs hold the Spec's Beside.
	ReadDirs []string
	// Route says how to reach the provider, and the program will get its Env. Host is the environment
	// of keepcut itself, with the harness's Variables as Route has them. In a rehearsal both are empty.
	Route Route
	Host  workspace.Env
	// Rehearsal is the URL of the scripted model, or "".
	Rehearsal string
	// Sandboxed means that keepcut confines the program, so its own sandbox must be off.
	Sandboxed bool
	// Guard is nil if there is none to install.
	Guard *Guard
}

// DummyKey is the key that a rehearsed CLI is given.
const DummyKey = "keepcut-rehearsal-dummy-key"

// An Invocation is how to start a program.
type Invocation struct {
	// Args follow the program's name.
	Args []string
	// Env adds to what every command in a slot gets.
	Env   workspace.Env
	Stdin string
	// SetupFiles and HomeFiles are written to those folders of the Launch first.
	SetupFiles, HomeFiles spec.Tree
	// Reads are the user's files and folders that the program needs, beside those that HomeFiles link to.
	Reads []string
}

// UserFiles returns all that the sandbox must let the program read of the user's.
func (in Invocation) UserFiles() []string {
	paths := slices.Clone(in.Reads)
	for _, file := range in.HomeFiles {
		if filepath.IsAbs(file.Link) {
			paths = append(paths, file.Link)
		}
	}
	return paths
}

// A Parser folds a program's standard output into a trace.
type Parser interface {
	// Line takes a line, without its newline; the bytes are its own only for the
	// call. It returns false once there is no point in letting the program go on.
	Line(line []byte) bool
	// End returns the trace, with its End set.
	End(Exit) trace.Trace
}

// An Exit says how a program ended.
type Exit struct {
	Code     int
	TimedOut bool
	// Stderr is the end of its standard error.
	Stderr string
}

// Tools are what an agent inside keepcut can do.
type Tools struct {
	Root  *os.Root
	Shell func(ctx context.Context, command string) (workspace.ShellResult, error)
	// Mock, if set, answers a call of a mocked tool, and returns nil for any other.
	Mock func(ctx context.Context, tool string, input json.RawMessage) *trace.Result
	// Before returns why a shell call is refused, and After the hints for its result, or "". Both are nil without a guard.
	Before, After func(context.Context, HookCall) string
}
