package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// This file turns the records of a saved conversation into calls and results, for trials and for logs alike.

// arguments are those of the CLI's own tools.
type arguments struct {
	Cmd, Message, Chars, Input string
	// Command is what older versions had in place of Cmd: a line, or a list of words.
	Command json.RawMessage
}

func (p *payload) arguments() arguments {
	var args arguments
	harness.DecodeLog([]byte(p.Arguments), &args) // a call with malformed arguments is still recorded
	return args
}

// commandLine returns the command of a call of the shell, in any version's form.
func (a arguments) commandLine() string {
	var line string
	var words []string
	if a.Command == nil || json.Unmarshal(a.Command, &line) == nil || json.Unmarshal(a.Command, &words) != nil {
		return cmp.Or(a.Cmd, line)
	}
	if len(words) == 2 && words[0] == patchTool {
		return patchTool + " <<EOF\n" + strings.TrimSpace(words[1]) + "\nEOF"
	}
	return commandOf(words)
}

func (p *payload) isMCP() bool { return strings.HasPrefix(p.Namespace, "mcp__") }

func (p *payload) isScript() bool { return p.Name == "exec" && !p.isMCP() }

var patchCommand = pattern.Lazy(`^\s*apply_?patch\s+<<.*\n\*\*\* Begin Patch\n(?s:.*)\*\*\* End Patch\n\w+\s*$`)

// calls returns the calls that the model made with one of the CLI's. A script has none: its calls are items.
func (p *payload) calls(cwd string) []trace.Call {
	args := p.arguments()
	command := args.commandLine()
	isShell := p.Name == "exec_command" || p.Name == "shell_command" || p.Name == "shell"
	call := trace.Call{ID: p.CallID, Tool: p.Name, Input: json.RawMessage(p.Arguments)}
	if !json.Valid(call.Input) {
		call.Input = plainjson.Bytes(map[string]string{"input": p.Arguments + p.Input})
	}
	switch {
	case p.isMCP():
		call.Tool = strings.TrimSuffix(p.Namespace, "__") + "__" + p.Name
	case p.isScript():
		return nil
	case p.Name == patchTool, isShell && patchCommand().MatchString(command):
		var calls []trace.Call
		for _, change := range parsePatch(p.Input+args.Input+command, cwd) {
			calls = append(calls, change.call(p.CallID))
		}
		if len(calls) > 0 {
			return calls
		}
	case isShell:
		call = bashCall(p.CallID, command)
	case p.Name == "spawn_agent":
		call.Tool = trace.Agent
		call.Input = plainjson.Bytes(map[string]string{"prompt": args.Message})
	}
	return []trace.Call{call}
}

// calls returns the calls that an item tells of, if any.
func (it *savedItem) calls() []trace.Call {
	var calls []trace.Call
	switch it.Type {
	case "CommandExecution":
		calls = append(calls, bashCall(it.ID, commandOf(it.Command)))
	case "McpToolCall":
		calls = append(calls, trace.Call{ID: it.ID, Tool: mcpName(it.Server, it.Tool), Input: it.Arguments})
	case "FileChange":
		for _, name := range slices.Sorted(maps.Keys(it.Changes)) {
			change := it.Changes[name]
			change.Path = name
			calls = append(calls, change.call(it.ID))
		}
	}
	return calls
}

// plainOutput returns a tool's output in today's form. Older versions gave the model JSON.
func plainOutput(output string) string {
	var older struct {
		Output   string
		Metadata struct {
			Exit *int `json:"exit_code"`
		}
	}
	if !strings.HasPrefix(output, `{"output":`) || json.Unmarshal([]byte(output), &older) != nil || older.Metadata.Exit == nil {
		return output
	}
	return fmt.Sprintf("Exit code: %d\nOutput:\n%s", *older.Metadata.Exit, older.Output)
}

var exitLine = pattern.Lazy(`(?m)^(?:Process exited with code|Exit code:) (-?\d+)$`)

// resultOf derives a call's result from the text that the model received. It is used when the call has no item, or none yet.
func resultOf(tool, output string) *trace.Result {
	head, body, ran := strings.Cut(plainOutput(output), "Output:\n")
	switch {
	case strings.HasPrefix(output, "Command blocked by"): // checked first, because the rest of the text quotes the command
	case tool == trace.Bash && ran:
		exit := exitLine().FindStringSubmatch(head)
		if exit == nil {
			return nil // the command is still running
		}
		code, _ := strconv.Atoi(exit[1]) // too large a number is still not 0
		return outcome{Output: body, Exit: harness.ExitCode{Code: &code}}.result()
	case tool == trace.Write || tool == trace.Edit:
		if strings.Contains(output, "Success. Updated") {
			return &trace.Result{Status: trace.OK, Text: output}
		}
		if ran || strings.HasPrefix(output, "apply_patch verification failed") {
			return &trace.Result{Status: trace.Failed, Text: output}
		}
	case tool != trace.Bash && !strings.HasPrefix(tool, "mcp__") && !refusal().MatchString(output):
		return &trace.Result{Status: trace.OK, Text: output}
	}
	return &trace.Result{Status: trace.Refused, Text: output}
}

var refusal = pattern.Lazy(`^(unsupported (custom tool )?call|failed to parse function arguments|Tool call blocked)`)
