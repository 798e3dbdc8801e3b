package harness

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/shell"
)

// HookTimeout is how long a CLI waits for the guard before it lets the call through.
// It is far above the guard's own time limits.
const HookTimeout = 2 * time.Minute

// GuardFailure is what the model is told when the guard cannot judge a command.
const GuardFailure = "The guard failed, so this command was not run"

// A Guard is the program that a CLI's hooks run around each shell call.
type Guard struct {
	// Before and After are command lines. Before can refuse a call. After adds hints to the call's result,
	// and is nil if the guard has no hints.
	Before, After []string
}

// A Hook is the format in which a CLI talks to a Guard.
type Hook struct {
	// Read decodes what the CLI sends to a hook, before a shell call or after it.
	Read func(input []byte) (HookCall, error)
	// Refuse and Hint return the hook's answer. The answer shows text to the model, and must not reveal the Guard's command line.
	Refuse, Hint func(c HookCall, text string) any
	// SkipsToolErrors means that no hook runs after an MCP tool has reported an error.
	SkipsToolErrors bool
}

// A HookCall is a shell call as a hook sees it.
type HookCall struct {
	// ID is the call's id in the trace, or "" if the CLI gives its hooks none.
	ID, Command string
	// Event is the CLI's name for the hook.
	Event string
	// Result is empty before the call.
	Result string
	// Error is the CLI's report of a failed call. It is set only by CLIs where a hint replaces that report.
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

// Hooks returns the settings that run g around the named tools. before and after are the CLI's
// names for the hook events, and unit is the unit of its timeouts.
func (g *Guard) Hooks(tools []string, unit time.Duration, before string, after ...string) map[string][]HookGroup {
	var names []string
	for _, tool := range tools {
		if tool != "" { // CLIs rewrite the punctuation in a tool's name differently, so match any character there
			names = append(names, regexp.MustCompile(`\W`).ReplaceAllString(tool, "."))
		}
	}
	group := func(command []string) []HookGroup {
		hook := HookCommand{Type: "command", Command: shell.Quote(command...), Timeout: int64(HookTimeout / unit)}
		return []HookGroup{{Matcher: "^(" + strings.Join(names, "|") + ")$", Hooks: []HookCommand{hook}}}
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

// UnmarshalJSON never fails. A value of any other shape has no text.
func (t *ResultText) UnmarshalJSON(data []byte) error {
	var parts []ResultText
	var fields struct{ Stdout, Stderr, Text, Content, Message ResultText }
	switch {
	case json.Unmarshal(data, (*string)(t)) == nil:
		return nil
	case json.Unmarshal(data, &fields) == nil:
		parts = []ResultText{fields.Stdout, fields.Stderr, fields.Text, fields.Content, fields.Message}
	default:
		_ = json.Unmarshal(data, &parts) // a number has no text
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
