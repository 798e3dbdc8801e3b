package gemini

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func logName(tool string) string {
	return translate(scripted.Call{Tool: tool}, scripted.Request{}).Tool
}

func logCall(log harness.Log, id, tool string) error {
	if id == "" || tool == "" {
		return errors.New("a call has no id or no tool")
	}
	if tool == shellTool {
		tool = trace.Bash
	}
	log.Call(id, tool)
	return nil
}

// StreamLog is the format of stream-json, which has no exit codes.
func StreamLog() harness.LogFormat {
	return harness.LogFormat{ToolName: logName, Open: func(log harness.Log) harness.LogReader {
		var session string // keeps apart the ids of streams that were joined
		return func(line []byte) (bool, error) {
			var e event
			switch {
			case !harness.DecodeLog(line, &e):
				return false, nil
			case e.Type == "init":
				session = e.Session
			case e.Type == "tool_use" && e.ID != "":
				return true, logCall(log, session+e.ID, e.Tool)
			case e.Type == "tool_use" && e.Tool != "":
				return true, errors.New("a call has no id")
			case e.Type == "tool_result" && e.ID != "":
				log.Result(session+e.ID, trace.Result{Text: toolResult(e).Text})
			default:
				return e.Type == "message" && e.Role != "" || e.Type == "result" && e.Status != "", nil
			}
			return true, nil
		}
	}}
}

// SavedLog is the format of a saved chat: a message on each line, or one object with all of them.
func SavedLog() harness.LogFormat {
	companions := []string{"**/.project_root"}
	return harness.LogFormat{ToolName: logName, Locate: locate, Companions: companions, Open: func(log harness.Log) harness.LogReader {
		reader := &savedLog{log: log}
		reader.transcript, _ = log.(harness.Transcript)
		return reader.read
	}}
}

// A savedLine is a message, the head of a chat, a change to the chat, or in older versions the whole chat.
type savedLine struct {
	savedReply
	SessionID, ProjectHash, StartTime, Kind string
	Messages                                []savedReply
	Set                                     *struct{ Messages []savedReply } `json:"$set"`
	Rewind                                  string                           `json:"$rewindTo"`
}

type savedLog struct {
	log        harness.Log
	transcript harness.Transcript // nil if only calls and results are wanted
	subagent   string             // the id of the chat, if it is a subagent's
}

func (s *savedLog) read(line []byte) (bool, error) {
	var e savedLine
	if !harness.DecodeLog(line, &e) {
		return false, nil
	}
	messages := e.Messages
	switch {
	case e.Set != nil:
		messages = e.Set.Messages
	case e.ID != "" && slices.Contains([]string{"gemini", "user", "info", "warning", "error"}, e.Type):
		messages = []savedReply{e.savedReply}
	case e.ProjectHash == "" && e.Rewind == "":
		return false, nil
	}
	if s.transcript != nil && e.ProjectHash != "" {
		s.describeChat(&e)
	}
	for _, message := range messages {
		if s.transcript != nil {
			s.describeMessage(&message)
		}
		for _, call := range message.ToolCalls {
			err := s.call(call)
			if err != nil {
				return true, err
			}
		}
	}
	return true, nil
}

func (s *savedLog) call(call savedCall) error {
	err := logCall(s.log, call.ID, call.Name)
	if err != nil {
		return err
	}
	if s.transcript != nil {
		s.describeCall(call)
	}
	if call.Result != nil {
		s.log.Result(call.ID, call.outcome())
	}
	return nil
}

// outcome returns a call's result. Its text includes what hooks added.
func (c savedCall) outcome() trace.Result {
	got := joined(c.Result)
	if c.Status == "cancelled" {
		return trace.Result{Status: trace.Refused, Text: got}
	}
	if c.Status != "success" {
		return trace.Result{Status: trace.Failed, Text: got}
	}
	got, added, _ := strings.Cut(got, "<hook_context>")
	result := trace.Result{Status: trace.OK, Text: c.ResultDisplay}
	if c.Name == shellTool {
		finishShell(&result, got)
		_, got, _ = strings.Cut(got, "Output: ")
	}
	result.Text = cmp.Or(result.Text, got) + "\n" + added
	return result
}
