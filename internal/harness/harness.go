// Package harness defines what keepcut needs to know about an agent CLI. Each CLI has an adapter,
// which is a package below this one, and the CLI's own formats do not leave that package.
package harness

import (
	"context"

	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Harness is an agent CLI that keepcut can drive.
type Harness struct {
	// Name is the value of --harness, and Title is the CLI's name in a sentence.
	Name, Title string
	// Brands are the words other than Name by which the agent may give itself away, such as its maker and its models.
	// Blind judging hides them, in upper or lower case.
	Brands []string
	// Program is the executable: a name to look for in PATH, or a path.
	Program string
	// Install is the command that installs the CLI. Tested is the version that
	// keepcut's tests ran against. Both are "" for a user's own command.
	Install, Tested string
	// Minimum is the oldest version that check accepts.
	Minimum string
	// Version returns the version of the program at a path.
	Version func(ctx context.Context, path string) (string, error)

	// Priced means that the CLI reports what a trial cost.
	Priced bool
	// Capped means that the CLI stops by itself at Spec.CostCap.
	Capped bool
	// Resumes means that Invoke continues Stage.History. Otherwise the history is put in the prompt.
	Resumes bool
	// AddsDirs means that Invoke tells the agent about Launch.ReadDirs. Otherwise they are named in the system prompt.
	AddsDirs bool
	// RemapsModels means that the CLI may request a different model than the one named, for example for an alias or a retired id.
	RemapsModels bool
	// CannotWithholdTools means that Invoke refuses a Stage with DisallowedTools.
	CannotWithholdTools bool
	// InfersExitCodes means that the parser fills in exit codes that the CLI's output does not state.
	InfersExitCodes bool

	// JudgeModel is the default model of a judge that runs on this harness. With "", the CLI chooses.
	JudgeModel string
	// API is set if the CLI's settings also say where a direct judge should send its requests.
	API *API
	// Logs are the formats in which the CLI prints or saves its conversations. scan and audit read them.
	Logs []LogFormat
	// FindLogs returns the user's logs of the conversations in or below any of folders, and perhaps of others. It may be nil.
	FindLogs func(host workspace.Env, folders []string) []string
	// LogDatabase is set if the CLI saves its conversations in a database.
	LogDatabase *LogDatabase

	// Loading says which of a repository's files the CLI sends to the model.
	Loading instruction.Loading
	// OwnFolders are the folders in which the CLI keeps its files in a repository, such as ".claude".
	OwnFolders []string
	// UserDir is the folder, relative to the home, that holds the user's own instructions.
	UserDir string
	// UserFiles places the user's own instructions in a workspace when they are under test.
	// It maps a path in the workspace to a path in UserDir.
	UserFiles map[string]string
	// ProjectFiles are where a repository sets up its own hooks and servers.
	ProjectFiles []ProjectFile
	// SettingsFiles are where a repository chooses a model, an effort and its instructions.
	SettingsFiles []SettingsFile
	// SharedByArms lists settings files that are meant to be the same in every arm, although the CLI
	// sends some of their text to the model, such as a language or a commit's trailer.
	SharedByArms []string
	// ProgramKeys are the settings, other than hooks and servers, that make the CLI run or fetch a program.
	// "a.b" names the key b in the table a. ProgramFolders hold code that the CLI runs when it starts.
	ProgramKeys, ProgramFolders []string
	// NeedsGit means that the workspace must be a git repository. Otherwise the CLI
	// would not start, or would load files from the folders above the workspace.
	NeedsGit bool

	// Keys are the variables that hold a login. They are passed to the CLI, and their values are redacted.
	// Endpoint lists the other variables that say how to reach the provider.
	// A rehearsal gets neither. A name that ends in * is a prefix.
	Keys, Endpoint []string
	// FileVariables are the CLI's own variables in Endpoint whose value is a path, such as that of a certificate.
	// The sandbox lets the CLI read those paths.
	FileVariables []string
	// Connect adds the user's settings to a Route that already holds those variables. It may be nil.
	Connect func(Origin, *Route) error
	// Login reports how the CLI would log in from an environment. It makes no request, and may be nil.
	Login func(workspace.Env) Login

	// Settings are the flags that this harness adds to keepcut's.
	Settings []Setting
	// Configure, if set, receives the values of the Settings that the user gave. It may change the Harness.
	Configure func(values map[string]string) error
	// Prepare, if set, is called once a run, after the user has approved the plan. run starts the CLI in the sandbox.
	Prepare func(run func(Preparation) error) error

	// Invoke says how to start the program, and NewParser returns the Parser for what the program prints.
	Invoke    func(Launch) (Invocation, error)
	NewParser func(Launch) Parser
	// Translate turns a script's tool call into the CLI's own. It is nil if the CLI uses keepcut's names for tools.
	Translate func(scripted.Call, scripted.Request) scripted.Call
	// Hook is nil unless Invoke can install a Launch's Guard.
	Hook *Hook

	// Play, if set, runs the agent inside keepcut. The fields that concern a program are then unused.
	Play func(context.Context, Launch, Tools) trace.Trace
}

// A Preparation is one start of the program before the trials.
type Preparation struct {
	Args []string
	Env  workspace.Env
	// Reads and Writes are the user's paths that the program needs. Each of Writes is a folder, and is created if it is missing.
	Reads, Writes []string
}

// A Login describes how a CLI would log in, as far as that can be known without a request.
type Login struct {
	// Advice tells the user how to log in. It is "" unless there is clearly no login that keepcut can use.
	Advice string
	// Stored is the user's saved login, of which each trial gets a copy. It is nil if the CLI uses a key.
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

// A ProjectFile is a place in a repository that declares hooks or MCP servers.
type ProjectFile struct {
	// Path names a file or a folder.
	Path string
	// Key is the key that holds them in a JSON or TOML file. If it is "", all of Path does.
	Key string
	// Servers is true for MCP servers, and false for hooks.
	Servers bool
}
