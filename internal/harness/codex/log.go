package codex

import (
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
		reader := &savedLog{log: log, open: map[string]string{}}
		reader.transcript, _ = log.(harness.Transcript)
		return reader.read
	}}
}

type savedLog struct {
	log        harness.Log
	transcript harness.Transcript // nil if only calls and results are wanted
	// open holds the tools of the calls that await their output, by id; "" for a script.
	open   map[string]string
	thread thread
}

func (s *savedLog) read(line []byte) (bool, error) {
	var r struct {
		Type, Timestamp string
		Payload         *payload
	}
	if !harness.DecodeLog(line, &r) || r.Type == "" || r.Payload == nil {
		return false, nil
	}
	if s.transcript != nil {
		s.transcript.At(harness.LogTime(r.Timestamp))
		s.describe(r.Type, r.Payload)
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
		s.item(&p.Item)
	}
	return true, nil
}

func (s *savedLog) call(p *payload) {
	calls := p.calls(s.thread.folder)
	if len(calls) == 0 {
		s.open[p.CallID] = ""
		return
	}
	s.open[p.CallID] = calls[0].Tool
	s.add(p.CallID, calls)
}

// add tells of one of the CLI's calls, unless it is known.
func (s *savedLog) add(id string, calls []trace.Call) {
	tool := calls[0].Tool
	switch tool {
	case trace.Write, trace.Edit:
		tool = patchTool
	case trace.Agent:
		tool = "spawn_agent"
	}
	isNew := s.log.Call(id, tool)
	if isNew && s.transcript != nil {
		s.arguments(id, calls)
	}
}

func (s *savedLog) item(it *savedItem) {
	calls := it.calls()
	if len(calls) == 0 {
		return
	}
	s.add(it.ID, calls)
	result := it.result()
	if result == nil {
		return
	}
	s.log.Result(it.ID, *result)
	// The CLI also finds a patch in a longer command, such as one that starts with cd.
	if s.transcript != nil && it.Type == "FileChange" && s.open[it.ID] == trace.Bash {
		s.arguments(it.ID+"/patch", calls)
		s.transcript.Result(it.ID+"/patch", *result)
	}
}

func (s *savedLog) output(id, text string) {
	tool, called := s.open[id]
	delete(s.open, id)
	if called && tool == "" {
		s.blocked(id, text)
		return
	}
	result := resultOf(tool, text)
	if result == nil {
		return
	}
	if strings.HasPrefix(tool, "mcp__") && !refusal().MatchString(text) {
		result.Status = trace.OK // older versions have no item for such a call
	}
	s.log.Result(id, *result)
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
