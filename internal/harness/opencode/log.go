package opencode

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Log is the format of run --format json, in which a call comes with its result.
func Log() harness.LogFormat {
	return harness.LogFormat{ToolName: cliName, Open: func(log harness.Log) harness.LogReader {
		return func(line []byte) (bool, error) {
			var e struct {
				Type string
				Part *part
			}
			if !harness.DecodeLog(line, &e) || e.Type == "" || e.Part == nil {
				return false, nil
			}
			if e.Type != "tool_use" {
				return true, nil
			}
			// Some providers number their calls anew in each reply.
			return true, logCall(log, e.Part.ID+e.Part.CallID, *e.Part)
		}
	}}
}

// logCall tells of a call, and of its result if it has ended.
func logCall(log harness.Log, id string, use part) error {
	if use.CallID == "" || use.Tool == "" {
		return errors.New("a call has no id or no tool")
	}
	tool := use.Tool
	if tool == "invalid" { // stands in for a call that could not be made
		var meant struct{ Tool string }
		_ = json.Unmarshal(use.State.Input, &meant)
		tool = cmp.Or(meant.Tool, tool)
	}
	if tool == "bash" {
		tool = trace.Bash
	}
	log.Call(id, tool)
	if use.State.Status != "pending" && use.State.Status != "running" {
		log.Result(id, *use.State.result(tool))
	}
	return nil
}
