package dsh

import (
	"errors"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Log is the format of dsh --json. An exit code is only ever in a result's text.
func Log() harness.LogFormat {
	return harness.LogFormat{Open: func(log harness.Log) harness.LogReader {
		return func(line []byte) (bool, error) {
			var e logEvent
			if !harness.DecodeLog(line, &e) {
				return false, nil
			}
			switch e.Type {
			case "tool_call", "tool_result":
				return true, e.tell(log)
			case "session", "status", "thinking", "text", "final", "error":
				return true, nil
			}
			return false, nil
		}
	}}
}

type logEvent struct {
	Type   string `json:"type"`
	CallID string `json:"callId"`
	Tool   string `json:"tool"`
	Result any    `json:"result"`
}

func (e logEvent) tell(log harness.Log) error {
	if e.CallID == "" {
		return errors.New("a tool event has no callId")
	}
	if e.Type == "tool_call" {
		if e.Tool == "" {
			return errors.New("a call has no tool")
		}
		if tool, _ := canonical(e.Tool, nil); tool == trace.Bash {
			e.Tool = tool
		}
		if !log.Call(e.CallID, e.Tool) {
			return errors.New("duplicate call id; give each log as a file of its own")
		}
		return nil
	}
	text, ok := e.Result.(string)
	if !ok {
		return errors.New("a result is not a string")
	}
	if !log.Result(e.CallID, trace.Result{Text: text}) {
		return errors.New("duplicate result id; give each log as a file of its own")
	}
	return nil
}
