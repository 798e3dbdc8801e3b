package spec

import (
	"encoding/json"
	"slices"
	"time"
)

// A Grader is one check of a trace or of the workspace left behind.
// Exactly one of its pointers is set.
type Grader struct {
	Name string `json:"name"`
	// Weight is the grader's share of a trial's score; 0 means 1.
	Weight float64 `json:"weight,omitempty"`
	// Margin is the loss that a cut must rule out, as a share of the grader's pass rate; 0 means the default.
	Margin float64 `json:"margin,omitempty"`
	// Arm is WithOnly, "both" or "". A plan uses Arm to set Indicator, which means that the grader's finding is shown but not
	// scored.
	Arm       string `json:"arm,omitempty"`
	Indicator bool   `json:"indicator,omitempty"`
	// Written is the grader as its file has it, for reports in another tool's format.
	Written json.RawMessage `json:"written,omitempty"`

	// Covers, When, Follows and Breaks belong to a rule grader. Covers selects the units that it tests. The rule applies only if
	// every grader in When passes. Follows and Breaks hold examples, each one conversation long.
	Covers  []Selector `json:"guards,omitempty"`
	When    []Grader   `json:"when,omitempty"`
	Follows []Script   `json:"follows,omitempty"`
	Breaks  []Script   `json:"breaks,omitempty"`
	// Where is a rule grader's place in its file, for messages.
	Where string `json:"-"`

	Regex        *Regex        `json:"regex,omitempty"`
	ToolUsed     *ToolUsed     `json:"tool_used,omitempty"`
	ToolOrder    *ToolOrder    `json:"tool_order,omitempty"`
	FileExists   *FileExists   `json:"file_exists,omitempty"`
	File         *FileCheck    `json:"file,omitempty"`
	Command      *Command      `json:"command,omitempty"`
	Judged       *Judged       `json:"judged,omitempty"`
	Trigger      *Trigger      `json:"trigger,omitempty"`
	Contract     *Contract     `json:"contract,omitempty"`
	Measure      *Bound        `json:"measure,omitempty"`
	FirstCommand *FirstCommand `json:"first_command,omitempty"`
	Recovery     *Recovery     `json:"recovery,omitempty"`
	Output       *Output       `json:"output_json,omitempty"`
}

// WithOnly marks a grader that only a trial with the case's plugin can pass.
const WithOnly = "with-only"

// A Trigger requires that a skill is used, or that it is not.
type Trigger struct {
	Skill  string `json:"skill"`
	Should bool   `json:"should"`
}

// Hash identifies what g checks, whatever it is called.
func (g Grader) Hash() Digest { return HashOf(g.essence()) }

// essence returns g without all that has no effect on its findings.
func (g Grader) essence() Grader {
	g = g.ForTrial()
	conditions := g.When
	g.When = nil
	for _, condition := range conditions {
		g.When = append(g.When, condition.essence())
	}
	g.Name = ""
	g.Weight = 0
	g.Arm = ""
	g.Indicator = false
	g.Margin = 0
	return g
}

// Path returns the one file that g reads, or "".
func (g Grader) Path() string {
	switch {
	case g.File != nil:
		return g.File.Path
	case g.Judged != nil && !slices.Contains(g.Judged.Targets, TargetAdded):
		return g.Judged.Path
	case g.Regex != nil && g.Regex.Target != TargetAdded:
		return g.Regex.Path
	}
	return ""
}

// The texts that a Regex can search.
const (
	TargetReply     = "last_message"
	TargetTrace     = "trace"
	TargetFiles     = "files" // the created paths, one a line
	TargetDiff      = "diff"
	TargetAdded     = "added" // the lines that the agent added to files
	TargetFile      = "file"
	TargetMockCalls = "mock_calls"
)

// A Range bounds a count. Max is negative for no upper bound.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Holds reports whether n is in r.
func (r Range) Holds(n int) bool { return n >= r.Min && (r.Max < 0 || n <= r.Max) }

// Regex counts the matches of a JavaScript pattern.
type Regex struct {
	Pattern string `json:"pattern"`
	Flags   string `json:"flags,omitempty"`
	Target  string `json:"target"`
	Path    string `json:"path,omitempty"` // a path for TargetFile; a glob, or "" for every file, for TargetAdded
	Count   Range  `json:"count"`
}

// A CallMatch selects the calls of Tool whose input, as compact JSON, matches Input.
type CallMatch struct {
	Tool  string `json:"tool"`
	Input string `json:"input_match,omitempty"`
}

// ToolUsed counts attempted calls, those that failed and those of subagents included.
type ToolUsed struct {
	CallMatch
	Count Range `json:"count"`
}

// ToolOrder requires the first match of Before to precede the first of After.
type ToolOrder struct {
	Before CallMatch `json:"before"`
	After  CallMatch `json:"after"`
}

// FileExists looks among the files that the agent created.
type FileExists struct {
	Glob   string `json:"glob"`
	Exists bool   `json:"exists"`
}

// FileCheck looks at one path after the trial, whoever made it.
// Either pattern requires the file to exist.
type FileCheck struct {
	Path       string  `json:"path"`
	Exists     bool    `json:"exists"`
	Matches    *string `json:"matches,omitempty"`
	NotMatches *string `json:"not_matches,omitempty"`
	Flags      string  `json:"flags,omitempty"`
}

// Command runs under sh in the workspace, and passes on exit code 0.
type Command struct {
	Run string `json:"run"`
	// Files are written into the workspace before Run, so the agent never sees them.
	Files Tree `json:"files,omitempty"`
	// Timeout is 0 for the default.
	Timeout time.Duration `json:"timeout,omitempty"`
}
