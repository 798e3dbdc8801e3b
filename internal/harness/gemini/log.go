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
	return harness.LogFormat{ToolName: logName, Open: func(log harness.Log) harness.LogReader {
		return func(line []byte) (bool, error) {
			var e struct {
				savedReply
				ProjectHash string
				Messages    []savedReply
				Set         *struct{ Messages []savedReply } `json:"$set"`
				Rewind      string                           `json:"$rewindTo"`
			}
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
			for _, m := range messages {
				for _, call := range m.ToolCalls {
					if err := logCall(log, call.ID, call.Name); err != nil {
						return true, err
					}
					if call.Result != nil {
						text, exit := call.outcome()
						log.Result(call.ID, trace.Result{Text: text, Exit: exit})
					}
				}
			}
			return true, nil
		}
	}}
}

// outcome returns a call's output with what hooks added to it, and a command's exit code.
func (c savedCall) outcome() (text string, exit *int) {
	got := joined(c.Result)
	if c.Status != "success" {
		return got, nil
	}
	got, added, _ := strings.Cut(got, "<hook_context>")
	r := trace.Result{Text: c.ResultDisplay}
	if c.Name == shellTool {
		finishShell(&r, got)
		_, got, _ = strings.Cut(got, "Output: ")
	}
	return cmp.Or(r.Text, got) + "\n" + added, r.Exit
}
