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
				Part *struct {
					ID, Tool, CallID string
					State            state
				}
			}
			if !harness.DecodeLog(line, &e) || e.Type == "" || e.Part == nil {
				return false, nil
			}
			if e.Type != "tool_use" {
				return true, nil
			}
			use := e.Part
			if use.CallID == "" || use.Tool == "" {
				return true, errors.New("a call has no id or no tool")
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
			// Some providers number their calls anew in each reply.
			id := use.ID + use.CallID
			result := use.State.result(tool)
			log.Call(id, tool)
			log.Result(id, *result)
			return true, nil
		}
	}}
}
