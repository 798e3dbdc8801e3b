// Package trace describes what an agent did in a trial, in terms that are the
// same for every harness. It holds data only.
package trace

import (
	"encoding/json"
	"slices"
	"time"
)

// The tool vocabulary. Harnesses map their own names and arguments to these;
// a tool of an MCP server is mcp__SERVER__TOOL, and any other keeps its name.
const (
	Bash  = "Bash"  // {command}
	Read  = "Read"  // {file_path}
	Write = "Write" // {file_path, content}
	Edit  = "Edit"  // {file_path, old_string, new_string}
	Glob  = "Glob"  // {pattern}
	Grep  = "Grep"  // {pattern}
	Skill = "Skill" // {skill}
	Agent = "Agent" // {prompt}
)

// A Trace is one agent process, from its prompt to its end.
type Trace struct {
	Events []Event `json:"events"`
	// Stages lists the case's stages that were started, except the first.
	Stages []Stage `json:"stages,omitempty"`
	// Reply is the agent's final message. It never holds a CLI's error text.
	Reply string `json:"reply"`
	// Bounded means that the trace holds only what an allowlist permitted.
	Bounded bool `json:"bounded,omitempty"`
	// Mute means that a harness whose output is its reply exited with 0, but printed nothing and changed nothing. Such an empty
	// reply can fail a grader, but cannot pass one.
	Mute bool `json:"mute,omitempty"`
	// Gaps lists what the harness could not show.
	Gaps []Gap `json:"gaps,omitempty"`
	// Mocked is nil unless the trial had mocks.
	Mocked *Mocked `json:"mocked,omitempty"`
	// Lines is the stream as printed, where that is Claude Code's stream-json:
	// patterns on the target "trace" are written against that format.
	Lines string `json:"lines,omitempty"`
	// Connected says, for each MCP server that the stream reports on, whether the CLI connected to it.
	Connected map[string]bool `json:"-"`
	// Saved is nil unless the trace was read from a CLI's own log.
	Saved *Saved `json:"-"`

	Summary `json:"-"` // stored with the attempt
}

// A Stage is a later process of a trial.
type Stage struct {
	Prompt string `json:"prompt"`
	// After counts the events of the processes before it.
	After int `json:"after"`
}

// Mocked is what a trial's mocks saw.
type Mocked struct {
	// Lines has a line of JSON for each call: tool, input, output and verdict.
	Lines string `json:"lines"`
}

// A Summary says how an agent process ended and what it used.
type Summary struct {
	End End `json:"end"`
	// Message is the CLI's own account of an ending other than Completed.
	Message string `json:"message,omitempty"`
	// Model is the model that answered, where the harness shows it.
	Model   string `json:"model,omitempty"`
	Version string `json:"version,omitempty"` // of the CLI
	// Turns counts the model's replies.
	Turns int `json:"turns,omitempty"`
	// Usage and Cost are nil when unknown. Cost is in US dollars.
	Usage *Usage   `json:"usage,omitempty"`
	Cost  *float64 `json:"cost_usd,omitempty"`
	// Estimated means that Cost was worked out from Usage and a configured or listed price.
	Estimated bool `json:"cost_estimated,omitempty"`
	// AssumedCost stands in for the Cost of a model with no known price. It counts against the budget, and in no comparison.
	AssumedCost float64 `json:"assumed_cost_usd,omitempty"`
	// Reached lists the instruction files that were seen to arrive after the
	// first request, by their paths in the workspace, and the hooks and servers
	// that were seen to start, by the ids of their units.
	Reached []string `json:"reached,omitempty"`
	// StartFailures lists the hooks and servers that were launched, and did not start.
	StartFailures []StartFailure `json:"start_failures,omitempty"`
	// Abort says why an attempt was Aborted.
	Abort *Abort `json:"abort,omitempty"`
	// ResetsAt is when a UsageLimit lifts; zero if the CLI did not say.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Overage means that a subscription's allowance did not cover the attempt, so that some or all of it is billed.
	Overage bool `json:"overage,omitempty"`
}

// A StartFailure says why a unit's hook or server did not start.
type StartFailure struct {
	Unit    string `json:"unit"`
	Message string `json:"message"`
}

// An Abort is a call of a mocked tool that the case forbids.
type Abort struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
}

// Usage counts tokens over all requests. The four parts do not overlap, and
// Output includes reasoning.
type Usage struct {
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
	Output     int `json:"output"`
	// First is the context of the first request alone, or 0 if unknown. It measures the size of the prompt, whereas Context grows
	// with every turn.
	First int `json:"first,omitempty"`
	// Lumped is set if an older tool stored only a total. The total is then in Input, and Lumped says what it includes.
	Lumped string `json:"lumped,omitempty"`
}

// What Input holds, in a Usage that is Lumped.
const (
	LumpedContext = "context" // input and cache tokens
	LumpedAll     = "all"     // input, cache and output tokens
)

// Context returns all the tokens that the model was sent.
func (u Usage) Context() int { return u.Input + u.CacheRead + u.CacheWrite }

// Add adds the counts of v, a later request or process, to u.
func (u *Usage) Add(v Usage) {
	u.Input += v.Input
	u.CacheRead += v.CacheRead
	u.CacheWrite += v.CacheWrite
	u.Output += v.Output
	if u.First == 0 {
		u.First = v.First
	}
}

// A Kind tells what an Event holds.
type Kind string

// The kinds of event.
const (
	Prompted Kind = "prompt"   // a later stage began with Text; only Transcript has these
	Text     Kind = "text"     // the model wrote Text
	Thinking Kind = "thinking" // the model reasoned in Text
	Called   Kind = "call"     // the model made Call
	Notice   Kind = "notice"   // the CLI said Text
	Unknown  Kind = "unknown"  // a line that keepcut keeps in Text and ignores
)

// An Event is one thing that happened, in the order in which the model did it.
type Event struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text,omitempty"`
	Call *Call  `json:"call,omitempty"`
}

// A Call is an attempt to use a tool, whether or not it ran.
type Call struct {
	ID    string          `json:"id,omitempty"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input,omitempty"`
	// Parent is the ID of the Agent call whose subagent made this one.
	Parent string `json:"parent,omitempty"`
	// Stage counts the case's processes before the one that made this call.
	Stage int `json:"stage,omitempty"`
	// Check is a guard's verdict on a shell call, or nil if there is none.
	Check *Check `json:"check,omitempty"`
	// Result is nil if none was seen.
	Result *Result `json:"result,omitempty"`
}

// Command returns the command line of a shell call, and false if its input has none.
func (c *Call) Command() (string, bool) {
	var in struct{ Command *string }
	if json.Unmarshal(c.Input, &in) != nil || in.Command == nil {
		return "", false
	}
	return *in.Command, true
}

// A Check names the rule that a command breaks, or none.
type Check struct {
	Rule string `json:"rule,omitempty"`
	// Shell names the other shell that the command hands its work to, if Rule is "handoff".
	Shell string `json:"shell,omitempty"`
}

// A Status tells how a call went.
type Status string

// The statuses of a call.
const (
	OK      Status = "ok"
	Failed  Status = "failed"  // it ran and reported an error
	Refused Status = "refused" // it never ran
)

// A Result is a tool's answer to a call.
type Result struct {
	Status Status `json:"status"`
	Text   string `json:"text,omitempty"`
	// Code is the code of a structured error. It is set only in a bounded trace, which has no Text.
	Code string `json:"code,omitempty"`
	// DataHidden means that the harness shows only an MCP error's text, and drops any structured part.
	DataHidden bool `json:"data_hidden,omitempty"`
	// Exit is a shell command's exit code, or nil if unknown.
	Exit *int `json:"exit,omitempty"`
	// Replaced is the text that a Write overwrote, if a saved conversation records it. It is "" for a new file.
	Replaced *string `json:"-"`
}

// A Gap is something that a harness could not show.
type Gap struct {
	// Tool is the tool concerned; empty means every tool.
	Tool string `json:"tool,omitempty"`
	// InputOnly means that the calls are all there, but not all of their input.
	InputOnly bool `json:"input_only,omitempty"`
	// AsBash means that no call is missing: the harness does this tool's work in the shell.
	AsBash bool   `json:"as_bash,omitempty"`
	Reason string `json:"reason"`
}

// Calls returns the tool calls in order.
func (t *Trace) Calls() []*Call {
	var calls []*Call
	for _, e := range t.Events {
		if e.Call != nil {
			calls = append(calls, e.Call)
		}
	}
	return calls
}

// Transcript returns the events, with the prompt of each later stage in its place.
func (t *Trace) Transcript() []Event {
	events := slices.Clone(t.Events)
	for _, s := range slices.Backward(t.Stages) {
		events = slices.Insert(events, min(max(s.After, 0), len(events)), Event{Kind: Prompted, Text: s.Prompt})
	}
	return events
}

// ShellCalls returns the calls of Bash in order.
func (t *Trace) ShellCalls() []*Call {
	return slices.DeleteFunc(t.Calls(), func(c *Call) bool { return c.Tool != Bash })
}

// Answered reports whether the model said or did anything.
func (t *Trace) Answered() bool {
	return slices.ContainsFunc(t.Events, func(e Event) bool {
		return e.Kind == Text || e.Kind == Thinking || e.Kind == Called
	})
}

// Unseen returns the reason why calls of tool may be missing from t, or "" if t shows them all. If input is true, missing
// arguments count too.
func (t *Trace) Unseen(tool string, input bool) string {
	for _, g := range t.Gaps {
		if (g.Tool == "" || g.Tool == tool) && (input || !g.InputOnly) {
			return g.Reason
		}
	}
	return ""
}

// Say appends an event that holds only text.
func (t *Trace) Say(kind Kind, text string) {
	t.Events = append(t.Events, Event{Kind: kind, Text: text})
}

// Add appends a call and returns it, so that its result can be filled in.
func (t *Trace) Add(c Call) *Call {
	t.Events = append(t.Events, Event{Kind: Called, Call: &c})
	return &c
}

// Miss adds a gap, unless t already has it.
func (t *Trace) Miss(g Gap) {
	if !slices.Contains(t.Gaps, g) {
		t.Gaps = append(t.Gaps, g)
	}
}
