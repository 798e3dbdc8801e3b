package project

import (
	"time"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Options are the choices that a command's flags make. A zero value leaves the choice to the configuration or the case.
type Options struct {
	Selection
	Planning
	PluginFlags

	// Dir is the project's folder; see config.Root.
	Dir string
	// Out is the folder that holds runs.
	Out string
	// Host is keepcut's own environment.
	Host workspace.Env `json:"-"`
	// Remote means that other machines will run the trials, with their own CLIs, logins and sandboxes.
	Remote bool `json:"-"`

	// CasesOptional means that a project without cases is not an error. NoCases means that the command wants no cases.
	CasesOptional, NoCases bool
	// Listing means that the plan will only be printed, so a missing baseline is not an error.
	Listing bool
	// EveryCLI puts every agent CLI in use, after the selected harnesses. It is for a command that starts none of them.
	EveryCLI bool `json:"-"`
	// Inert switches every hook and server off. Automate switches the repository's hooks and servers on.
	Inert, Automate bool
}

// Selection says which cases, harnesses and instructions to load.
type Selection struct {
	// Paths are files and folders of cases.
	Paths []string
	// Cases, Tags and Harnesses select by name or glob.
	Cases, Tags, Harnesses []string
	// Settings holds the values of the flags that harnesses add.
	Settings map[string]string
	Split    instruction.Split
	// SharedDir and RulesSource say where the rules come from, if not from the project.
	SharedDir, RulesSource string
}

// Planning says which trials to make of the selected cases. It has no effect on what is loaded.
type Planning struct {
	// Arms selects by name or glob.
	Arms     []string
	Models   []string
	Runs     int
	Timeout  time.Duration
	Seed     uint64
	Label    string
	Rehearse bool
	// Against is a git ref to compare the instructions with.
	Against string
	// Changed keeps only the cases that cover a unit which differs from Against.
	Changed bool
	// FailOn names the result that fails the run, or is "".
	FailOn string
}

// PluginFlags are the flags that keepcut shares with `claude plugin eval`.
type PluginFlags struct {
	Ablation, EvalDir, JudgeModel, Mocks string
	AllowTools                           []string
	Scaffold, RealServers                bool
}

// The values of PluginFlags.Ablation.
const (
	AblationNone = "none"
	AblationBoth = "with-without"
)
