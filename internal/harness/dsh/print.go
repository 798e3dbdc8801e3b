package dsh

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Print returns any harness's trace as the events of dsh --json, which tools for sample files read.
// A trace has only the sum of its tokens, so one step reports them all.
func Print(t *trace.Trace) string {
	type printed struct {
		Type   string          `json:"type"`
		Text   *string         `json:"text,omitempty"`
		CallID string          `json:"callId,omitempty"`
		Tool   string          `json:"tool,omitempty"`
		Input  json.RawMessage `json:"input,omitempty"`
		Status string          `json:"status,omitempty"`
		Result *string         `json:"result,omitempty"`
		Phase  string          `json:"phase,omitempty"`
		Usage  *usage          `json:"usage,omitempty"`
	}
	var out strings.Builder
	encoder := plainjson.NewEncoder(&out)
	put := func(e printed) { _ = encoder.Encode(e) } // a trace holds only valid JSON
	for i, e := range t.Events {
		switch c := e.Call; {
		case e.Kind == trace.Text || e.Kind == trace.Thinking:
			put(printed{Type: string(e.Kind), Text: &e.Text})
		case c != nil:
			id := "call-" + strconv.Itoa(i+1) // the trace's own ids may repeat between stages
			put(printed{Type: "tool_call", CallID: id, Tool: ownName(c.Tool), Input: c.Input})
			if c.Result != nil {
				status, text := printResult(c.Result)
				put(printed{Type: "tool_result", CallID: id, Status: status, Result: &text})
			}
		}
	}
	if u := t.Usage; u != nil {
		put(printed{Type: "status", Phase: "step_end", Usage: &usage{
			Input: &u.Input, Output: &u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Total: u.Context() + u.Output, First: &u.First,
		}})
	}
	if t.End == trace.Completed {
		put(printed{Type: "final", Text: &t.Reply})
	}
	return out.String()
}

// printResult returns a result as dsh prints it, with the exit code at the end. In dsh, any command that ran has completed.
func printResult(r *trace.Result) (status, text string) {
	if r.Exit == nil && r.Status == trace.OK {
		return "completed", r.Text
	}
	if r.Exit == nil {
		return "error", r.Text
	}
	if banner.Read(r.Text).Exit != nil {
		return "completed", r.Text
	}
	return "completed", fmt.Sprintf("%s\n[exit code: %d]", strings.TrimRight(r.Text, "\n"), *r.Exit)
}
