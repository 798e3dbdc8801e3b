package harness

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/shell"
)

// HookTimeout is how long a CLI waits for the guard, after which it would let
// the call through. It is far above the guard's own limits.
const HookTimeout = 2 * time.Minute

// GuardFailure is what the model is told when the guard cannot judge a command.
const GuardFailure = "The guard failed, so this command was not run"

// A Guard is the program that a CLI's hooks run around each shell call.
type Guard struct {
	// Before can refuse a call. After adds hints to its result, and is nil if there are none.
	Before, After []string
}

// A Hook is the format in which a CLI talks to a Guard.
type Hook struct {
	// Read takes what the CLI sends, before a call or after it.
	Read func(input []byte) (HookCall, error)
	// Refuse and Hint return the answers that give the model a text, and nothing of the Guard's command line.
	Refuse, Hint func(c HookCall, text string) any
	// SkipsToolErrors means that no hook runs after an MCP tool has reported an error.
	SkipsToolErrors bool
}

// A HookCall is a shell call as a hook sees it.
type HookCall struct {
	// ID is the call's in the trace, or "" if the CLI tells its hooks none.
	ID, Command string
	// Event is the CLI's name for the hook.
	Event string
	// Result is empty before the call.
	Result string
	// Error is the CLI's report of a failure, where a hint can only go in its place.
	Error string
}

// A HookGroup is an entry under an event's name in the settings of Claude Code, Codex and Gemini CLI.
type HookGroup struct {
	Matcher string        `json:"matcher"`
	Hooks   []HookCommand `json:"hooks"`
}

// A HookCommand is a line for the shell. Its Timeout is in the CLI's own unit.
type HookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int64  `json:"timeout,omitempty"`
}

// Hooks returns the entries that run g around the named tools: under the event
// before, and under each of after. The CLI counts time in unit.
func (g *Guard) Hooks(tools []string, unit time.Duration, before string, after ...string) map[string][]HookGroup {
	var names []string
	for _, tool := range tools {
		if tool != "" { // each CLI has its own way with punctuation in a name
			names = append(names, regexp.MustCompile(`\W`).ReplaceAllString(tool, "."))
		}
	}
	group := func(command []string) []HookGroup {
		return []HookGroup{
			{"^(" + strings.Join(names, "|") + ")$", []HookCommand{{"command", shell.Quote(command...), int64(HookTimeout / unit)}}},
		}
	}
	hooks := map[string][]HookGroup{before: group(g.Before)}
	for _, event := range after {
		if g.After != nil {
			hooks[event] = group(g.After)
		}
	}
	return hooks
}

// ToolUseHook returns the format of PreToolUse and PostToolUse, which Codex took from Claude Code.
func ToolUseHook() *Hook {
	type output struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision,omitempty"`
		Reason   string `json:"permissionDecisionReason,omitempty"`
		Context  string `json:"additionalContext,omitempty"`
	}
	type answer struct {
		Output output `json:"hookSpecificOutput"`
	}
	return &Hook{
		Read: func(input []byte) (HookCall, error) {
			var in struct {
				ID       string                   `json:"tool_use_id"`
				Event    string                   `json:"hook_event_name"`
				Input    struct{ Command string } `json:"tool_input"`
				Response ResultText               `json:"tool_response"`
				Error    ResultText
			}
			err := DecodeHook(input, &in)
			return HookCall{ID: in.ID, Command: in.Input.Command, Event: in.Event, Result: string(in.Response + in.Error)}, err
		},
		Refuse: func(_ HookCall, text string) any {
			return answer{output{Event: "PreToolUse", Decision: "deny", Reason: text}}
		},
		Hint: func(c HookCall, text string) any { return answer{output{Event: c.Event, Context: text}} },
	}
}

// DecodeHook is Decode for a hook's input.
func DecodeHook(input []byte, in any) error {
	if !Decode(input, in) {
		return errors.New("the CLI sent its hook something other than a JSON object")
	}
	return nil
}

// A ResultText is the text of a tool's result: a string, a command's two
// outputs, or the content of an MCP tool.
type ResultText string

// UnmarshalJSON takes any value, and finds no text in one of another shape.
func (t *ResultText) UnmarshalJSON(data []byte) error {
	var parts []ResultText
	var fields struct{ Stdout, Stderr, Text, Content, Message ResultText }
	switch {
	case json.Unmarshal(data, (*string)(t)) == nil:
		return nil
	case json.Unmarshal(data, &fields) == nil:
		parts = []ResultText{fields.Stdout, fields.Stderr, fields.Text, fields.Content, fields.Message}
	default:
		_ = json.Unmarshal(data, &parts) // a number has none
	}
	var texts []string
	for _, part := range parts {
		if part != "" {
			texts = append(texts, string(part))
		}
	}
	*t = ResultText(strings.Join(texts, "\n"))
	return nil
}
