package spec

// A Shell says how the agent's shell commands are run and read. The zero value
// is bash, through the harness's own tool.
type Shell struct {
	// Language is Nushell, or "" for bash.
	Language string `json:"language,omitempty"`
	// Tool is an MCP tool that takes the place of the harness's own. In a trace its calls are Bash's.
	Tool string `json:"tool,omitempty"`
	// Guard is nil if every command is allowed.
	Guard *Guard `json:"guard,omitempty"`
}

// Nushell is the name of that language, and of its rule set.
const Nushell = "nushell"

// A Guard refuses shell commands, and adds hints to their results. It asks its
// Rules in order, then Nushell's, then its Checker.
type Guard struct {
	Rules []Rule `json:"rules,omitempty"`
	Hints []Hint `json:"hints,omitempty"`
	// Nushell adds the rules and hints for that language.
	Nushell bool `json:"nushell,omitempty"`
	// Checker is a program and its arguments, relative to the project. CheckerHash is a hash of the checker's files.
	Checker     []string `json:"checker,omitempty"`
	CheckerHash string   `json:"checker_hash,omitempty"`
	// Passive means that the guard is not installed in the trial, and only counts violations afterwards.
	Passive bool `json:"passive,omitempty"`
}

// Live reports whether s has a guard to install.
func (s Shell) Live() bool { return s.Guard != nil && !s.Guard.Passive }

// A Rule objects to a command line in which one command meets all of its conditions.
type Rule struct {
	ID      string `json:"id"`
	Message string `json:"message"`
	// Programs are globs over a program's name, without its folder.
	Programs []string `json:"programs,omitempty"`
	// Args are globs, each of which must match some argument.
	Args []string `json:"args,omitempty"`
	// ArgsMatch is a pattern over the arguments, joined by spaces.
	ArgsMatch string `json:"args_match,omitempty"`
	// SleepOver is a number of seconds that a fixed sleep must exceed.
	SleepOver *float64 `json:"sleep_over,omitempty"`
	// Blocking lists kinds from shell.BlockingKinds. The command line must have at least one of them.
	Blocking []string `json:"blocking,omitempty"`
}

// A Hint is added to a result in which its pattern is found.
type Hint struct {
	ID      string `json:"id" yaml:"id"`
	Pattern string `json:"pattern" yaml:"pattern"`
	Message string `json:"message" yaml:"message"`
}
