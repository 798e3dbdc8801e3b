package codex

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const patchTool = "apply_patch"

var errNoID = errors.New("a call or its result has no id")

// logItem tells of a call that ran, or is running.
func logItem(log harness.Log, id, tool string, o outcome) {
	log.Call(id, tool)
	if r := o.result(); r != nil {
		log.Result(id, *r)
	}
}

// StreamLog is the format of exec --json, which leaves out the calls that a hook refused.
func StreamLog() harness.LogFormat {
	return harness.LogFormat{Open: func(log harness.Log) harness.LogReader {
		processes := 0 // each numbers its items from 0
		return func(line []byte) (bool, error) {
			var e event
			if !harness.DecodeLog(line, &e) {
				return false, nil
			}
			if e.Type == "thread.started" {
				processes++
			}
			if kind, _, dotted := strings.Cut(e.Type, "."); kind != "item" || !dotted {
				return dotted && (kind == "thread" || kind == "turn"), nil
			}
			var tool string
			switch e.Item.Type {
			case "command_execution":
				tool = trace.Bash
			case "mcp_tool_call":
				tool = mcpName(e.Item.Server, e.Item.Tool)
			case "file_change", "web_search", "collab_tool_call":
				tool = e.Item.Type
			default:
				return true, nil
			}
			if e.Item.ID == "" {
				return true, errNoID
			}
			id := strconv.Itoa(processes) + "/" + e.Item.ID
			if e.Type == "item.completed" {
				logItem(log, id, tool, e.Item.outcome)
			} else {
				log.Call(id, tool)
			}
			return true, nil
		}
	}}
}

// SavedLog is the format of a session's rollout file.
func SavedLog() harness.LogFormat {
	return harness.LogFormat{Open: func(log harness.Log) harness.LogReader {
		return (&savedLog{log: log, open: map[string]string{}}).read
	}}
}

type savedLog struct {
	log harness.Log
	// open holds the tools of the calls that await their output, by id; "" for a script.
	open map[string]string
}

func (s *savedLog) read(line []byte) (bool, error) {
	var r struct {
		Type    string
		Payload *payload
	}
	if !harness.DecodeLog(line, &r) || r.Type == "" || r.Payload == nil {
		return false, nil
	}
	switch p := r.Payload; p.Type {
	case "function_call", "custom_tool_call", "function_call_output", "custom_tool_call_output":
		if p.CallID == "" {
			return true, errNoID
		}
		if strings.HasSuffix(p.Type, "_output") {
			s.output(p.CallID, string(p.Output))
		} else {
			s.call(p)
		}
	case "item_completed":
		switch it := p.Item; it.Type {
		case "CommandExecution":
			logItem(s.log, it.ID, trace.Bash, it.outcome)
		case "McpToolCall":
			logItem(s.log, it.ID, mcpName(it.Server, it.Tool), it.outcome)
		case "FileChange":
			logItem(s.log, it.ID, patchTool, it.outcome)
		}
	}
	return true, nil
}

func (s *savedLog) call(p *payload) {
	tool := p.Name
	switch {
	case strings.HasPrefix(p.Namespace, "mcp__"):
		tool = strings.TrimSuffix(p.Namespace, "__") + "__" + p.Name
	case tool == "exec": // a script's calls are items
		s.open[p.CallID] = ""
		return
	case tool == "exec_command":
		var args struct{ Cmd string }
		tool = trace.Bash
		if json.Unmarshal([]byte(p.Arguments), &args) == nil && patchCommand().MatchString(args.Cmd) {
			tool = patchTool
		}
	}
	s.open[p.CallID] = tool
	s.log.Call(p.CallID, tool)
}

func (s *savedLog) output(id, text string) {
	tool, called := s.open[id]
	delete(s.open, id)
	switch {
	case called && tool == "":
		s.blocked(id, text)
	case tool != trace.Bash:
		s.log.Result(id, trace.Result{Text: text})
	default:
		if r := resultOf(tool, text); r != nil {
			s.log.Result(id, *r)
		}
	}
}

// blocked tells of the calls of a script that a hook refused. Its output is their only record.
func (s *savedLog) blocked(script, output string) {
	n := 0
	for line := range strings.Lines(output) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "Error: ")
		tool := trace.Bash
		if strings.HasPrefix(line, "Tool call blocked by PreToolUse hook: ") {
			tool = line[strings.LastIndexByte(line, ' ')+1:] // it ends "Tool: NAME"
		} else if !strings.HasPrefix(line, "Command blocked by PreToolUse hook: ") {
			continue
		}
		n++
		logItem(s.log, fmt.Sprint(script, "/", n), tool, outcome{Output: line})
	}
}
