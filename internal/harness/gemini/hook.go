package gemini

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
)

// guardHooks returns the value of "hooks" in the settings. The CLI adds the repository's to them.
func guardHooks(l harness.Launch) map[string][]harness.HookGroup {
	if l.Guard == nil {
		return map[string][]harness.HookGroup{}
	}
	own := translate(scripted.Call{Tool: l.Shell.Tool}, scripted.Request{}).Tool
	return l.Guard.Hooks([]string{shellTool, own}, time.Millisecond, "BeforeTool", "AfterTool")
}

func hook() *harness.Hook {
	return &harness.Hook{
		Read:   readHook,
		Refuse: func(_ harness.HookCall, text string) any { return object{"decision": "deny", "reason": text} },
		Hint: func(c harness.HookCall, text string) any {
			if c.Error != "" { // context that is added to an error never reaches the model
				return object{"decision": "deny", "reason": c.Error + "\n" + text}
			}
			return object{"hookSpecificOutput": object{"hookEventName": c.Event, "additionalContext": text}}
		},
	}
}

func readHook(input []byte) (harness.HookCall, error) {
	var in struct {
		Event    string                   `json:"hook_event_name"`
		Input    struct{ Command string } `json:"tool_input"`
		Response struct {
			LLMContent, Error harness.ResultText
			ReturnDisplay     string // the output alone, without the CLI's labels
		} `json:"tool_response"`
	}
	err := harness.DecodeHook(input, &in)
	r := in.Response
	return harness.HookCall{
		Command: in.Input.Command,
		Event:   in.Event,
		Error:   string(r.Error),
		Result:  cmp.Or(toolError(string(r.Error)), r.ReturnDisplay, string(r.LLMContent)),
	}, err
}

// toolError returns an MCP tool's own text, from the CLI's report of its error. Any other message stays as it is.
func toolError(message string) string {
	// The message starts with the call's arguments. Their quotes are escaped, so they cannot contain this marker.
	const start = `[{"functionResponse":`
	_, rest, _ := strings.Cut(message, " with response: "+start)
	var parts []struct {
		FunctionResponse struct{ Response harness.ResultText }
	}
	report, hints, hinted := strings.Cut(start+rest, "\n")
	if json.Unmarshal([]byte(report), &parts) != nil {
		return message
	}
	text := string(parts[0].FunctionResponse.Response)
	if hinted {
		text = strings.TrimSuffix(text, "\n") + "\n" + hints
	}
	return cmp.Or(text, message)
}
