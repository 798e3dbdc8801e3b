// Package spec holds the values that flow through keepcut: a Case as users
// write it, the Spec of one trial, and the Record that comes back.
// It holds data only, and everything in it can be serialised.
package spec

import "time"

// A Case is a prompt, a starting workspace and graders. Every case format is
// read into this type.
type Case struct {
	Name string
	// Path is the file or folder that the case was read from.
	Path string
	Tags []string
	// Covers select the units without which the case claims to fail.
	Covers []Selector
	Claim  string
	Tier   string
	// Runs is the case's own number of repeats, or 0.
	Runs int
	// Model is the case's own model, or "".
	Model string
	// Repo means that the workspace starts from the repository's tracked files.
	Repo bool
	// Commit is the id of the commit that those files come from, or "" for the files on disk.
	Commit  string
	Fixture []Step
	Env     map[string]string
	Stage   Stage
	// Then are further stages, each a fresh process in the same workspace.
	Then    []Stage
	Graders []Grader
	// Bounded is nil unless the case's trials are stored under bounded privacy.
	Bounded *Bounded
	Cleanup *Cleanup

	Format Format
	// Teaching marks a case from a cases.json, dsh-nu's format for teaching an agent its shell.
	Teaching bool
	// Source says which files a case in the plugin-eval format has: "case_yaml", "prose" or "mixed".
	Source string
	// Plugins holds the folders of the plugins that the case was written to test. A case for a single skill has that skill's folder
	// in Skill instead. Links in these paths are resolved.
	Plugins []string
	Skill   string
	// Beside holds folders that the agent may read outside its workspace, by name.
	Beside map[string]Tree
	Mocks  []Mock
}

// A Format is the kind of file that a case was read from, where that changes how it is run.
type Format string

// The formats.
const (
	NativeFormat  Format = ""
	PluginFormat  Format = "plugin"  // written for `claude plugin eval`
	SkillFormat   Format = "skill"   // from a skill's evals.json
	TriggerFormat Format = "trigger" // a query of a trigger set
)

// A Selector names units. Where is its place in a file, for messages.
type Selector struct {
	Text  string
	Where string
	// Removed means that prune has removed the units that the selector named. The selector may then match nothing, and a case covers
	// no unit through it.
	Removed bool
}

// A Step of a fixture writes Content to Path or, if Run is set, runs it under sh.
type Step struct {
	Path       string `json:"path,omitempty"`
	Content    string `json:"content,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	Run        string `json:"run,omitempty"`
	// Script is a file to run under bash, from where it is kept. In a Spec the path is relative to the project. Content then holds
	// the script's text, and Beside is a hash of the files around it.
	Script string `json:"script,omitempty"`
	Beside Digest `json:"beside,omitempty"`
	// Data, if set, is written in place of Content, which holds only text.
	Data []byte `json:"data,omitempty"`
	// Timeout limits Run; 0 means the default.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// A Stage is one agent process: what it is asked, and its limits.
type Stage struct {
	Prompt       string `json:"prompt"`
	SystemPrompt string `json:"system_prompt,omitempty"`
	// MaxTurns is 0 for no limit.
	MaxTurns int `json:"max_turns,omitempty"`
	// CutShort means that MaxTurns stops the agent on purpose, so reaching the limit counts as completing.
	// The agent cannot observe it, so it is in no key or hash.
	CutShort bool          `json:"-"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	// AllowedTools are offered beside the usual ones; DisallowedTools are withheld.
	AllowedTools    []string `json:"allowed_tools,omitempty"`
	DisallowedTools []string `json:"disallowed_tools,omitempty"`
	// Restricted means that only the tools which read are offered, and those in Granted.
	Restricted bool     `json:"restricted,omitempty"`
	Granted    []string `json:"granted,omitempty"`
	// History is a conversation to continue, as Claude Code's JSON lines.
	History string `json:"history,omitempty"`
	// Script plays the model in a rehearsal. A Spec has a script only if it is rehearsed.
	Script Script `json:"script,omitempty"`
}
