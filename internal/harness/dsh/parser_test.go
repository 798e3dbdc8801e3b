package dsh

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const (
	begin   = `{"type":"session","sessionId":"s"}` + "\n" + `{"type":"status","phase":"turn_start","turn":1}` + "\n"
	open    = `{"type":"status","phase":"step_start"}` + "\n"
	counted = `{"type":"status","phase":"step_end","usage":{"inputTokens":10,"outputTokens":5,` +
		`"cacheReadTokens":100,"cacheWriteTokens":1,"reasoningTokens":2}}` + "\n"
	blind = `{"type":"status","phase":"step_end"}` + "\n"
	hello = `{"type":"text","text":"Hello."}` + "\n"
	step  = open + `{"type":"thinking","text":"Hm."}` + "\n" + hello + counted
	done  = `{"type":"status","phase":"turn_end","reason":{"kind":"completed"}}` + "\n" + `{"type":"final","text":"Whole."}` + "\n"
)

func ended(reason string) string {
	return `{"type":"status","phase":"turn_end","reason":` + reason + "}\n" + `{"type":"final","text":""}` + "\n"
}

func failed(code string) string {
	return open + blind + ended(`{"kind":"error","error":{"message":"no","code":"`+code+`"}}`)
}

func parse(stream string, maxTurns int, exit harness.Exit) trace.Trace {
	s := &harness.Stream{Parser: newParser(maxTurns)}
	_, _ = s.Write([]byte(stream)) // it fails at the limit on turns
	return s.End(exit)
}

func TestEndings(t *testing.T) {
	one := harness.Exit{Code: 1}
	late := harness.Exit{Code: -1, TimedOut: true}
	for name, tt := range map[string]struct {
		stream   string
		maxTurns int
		exit     harness.Exit
		end      trace.End
		turns    int
		says     string // in the reply or the message
	}{
		"completed":        {stream: step + step + done, end: trace.Completed, turns: 2, says: "Whole."},
		"reason in final":  {stream: step + `{"type":"final","text":"A","reason":{"kind":"completed"}}`, end: trace.Completed, turns: 1},
		"no reason":        {stream: step + `{"type":"final","text":"A","reason":null}`, exit: one, end: trace.Crashed, turns: 1},
		"bad exit":         {stream: step + done, exit: one, end: trace.Crashed, turns: 1},
		"slow to exit":     {stream: step + done, exit: late, end: trace.Completed, turns: 1},
		"401":              {stream: failed("AUTH"), exit: one, end: trace.BadLogin, says: "AUTH: no"},
		"no key":           {stream: failed("MISSING_CREDENTIAL"), exit: one, end: trace.BadLogin},
		"429":              {stream: step + failed("RATE_LIMIT"), exit: one, end: trace.RateLimited, turns: 1},
		"status alone":     {stream: ended(`{"kind":"error","error":{"code":"NEW","status":429}}`), exit: one, end: trace.RateLimited},
		"cut":              {stream: failed("STREAM_CLOSED"), exit: one, end: trace.APIError, turns: 1},
		"context filled":   {stream: step + failed("CONTEXT_WINDOW_EXCEEDED"), exit: one, end: trace.OutputLimit, turns: 1},
		"plugin threw":     {stream: step + failed("UNKNOWN"), exit: one, end: trace.Crashed, turns: 1, says: "error. no"},
		"max tokens":       {stream: step + ended(`{"kind":"max-tokens"}`), exit: one, end: trace.OutputLimit, turns: 1},
		"aborted":          {stream: step + ended(`{"kind":"aborted"}`), exit: one, end: trace.Interrupted, turns: 1},
		"aborted for time": {stream: step + ended(`{"kind":"aborted"}`), exit: late, end: trace.Timeout, turns: 1},
		"blocked":          {stream: ended(`{"kind":"blocked"}`), exit: one, end: trace.NoStart, says: "blocked"},
		"no answer":        {stream: open, exit: late, end: trace.NoAnswer},
		"usage error":      {stream: `{"type":"error","message":"bad flag"}`, exit: one, end: trace.NoStart, says: "bad flag"},
		"too old":          {exit: harness.Exit{Code: 1, Stderr: "error: unknown option '--json'"}, end: trace.NoStart, says: "upgrade"},
		"at the limit":     {stream: step + step + done, maxTurns: 2, end: trace.Completed, turns: 2},
		"over the limit":   {stream: step + step + step + done, maxTurns: 2, end: trace.MaxTurns, turns: 2, says: "Hello."},
	} {
		got := parse(begin+tt.stream, tt.maxTurns, tt.exit)
		if got.End != tt.end || got.Turns != tt.turns || !strings.Contains(got.Reply+got.Message, tt.says) {
			t.Errorf("%s: %s after %d turns, reply %q, message %q", name, got.End, got.Turns, got.Reply, got.Message)
		}
	}
}

func TestUsage(t *testing.T) {
	for name, tt := range map[string]struct {
		stream string
		want   *trace.Usage
	}{
		"summed":       {step + step + done, &trace.Usage{Input: 20, CacheRead: 200, CacheWrite: 2, Output: 10, First: 111}},
		"one missing":  {step + open + hello + blind + done, nil},
		"half of one":  {open + hello + `{"type":"status","phase":"step_end","usage":{"inputTokens":1}}`, nil},
		"never closed": {step + open + hello, nil},
		"subagent":     {open + `{"type":"tool_call","tool":"subagent","input":{}}` + "\n" + counted + done, nil},
		"no step":      {done, nil},
	} {
		if d := cmp.Diff(tt.want, parse(begin+tt.stream, 0, harness.Exit{}).Usage); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

func TestCalls(t *testing.T) {
	const shell, ok = `"tool":"bash","input":{"command":"a && b"}`, `"status":"completed","result":`
	const ran = `Bash {"command":"a && b"} `
	for _, tt := range []struct{ call, result, want string }{
		{shell, ok + `"hi\n"`, ran + "ok 0"},
		{shell, ok + `"hi\n[exit code: 3]"`, ran + "failed 3"},
		{shell, ok + `"[exit code: 3]\nquoted\n"`, ran + "ok 0"},
		{shell, ok + `"hi","truncated":true`, ran + "ok"},
		{shell, ok + `"hi\n[timed out after 5ms]"`, ran + "failed"},
		{shell, ok + `"hi\n[killed by signal: SIGKILL]"`, ran + "failed"},
		{shell, ok + `"[still running after 5ms; moved to background job 1]"`, ran + "ok"},
		{shell, `"status":"error","result":"no"`, ran + "failed"},
		{shell, `"status":"error","error":{"code":"AUTO_REVIEW_DENIED"}`, ran + "refused"},
		{`"tool":"pwsh","input":{"run_in_background":true}`, ok + `"started"`, `Bash {"run_in_background":true} ok`},
		{`"tool":"bash","input":"{oops"`, `"status":"error"`, `Bash "{oops" failed`},
		{`"tool":"skill","input":{"name":"a&b"}`, ok + `""`, `Skill {"skill":"a&b"} ok`},
		{`"tool":"mcp__docs__look","input":{}`, ok + `""`, `mcp__docs__look {} ok`},
	} {
		tr := parse(`{"type":"tool_call","callId":"c",`+tt.call+"}\n"+`{"type":"tool_result","callId":"c",`+tt.result+"}", 0, harness.Exit{})
		call := tr.Calls()[0]
		got := fmt.Sprintf("%s %s %s", call.Tool, call.Input, call.Result.Status)
		if call.Result.Exit != nil {
			got += fmt.Sprint(" ", *call.Result.Exit)
		}
		if got != tt.want || len(tr.Gaps) > 0 {
			t.Errorf("%s: got %s with gaps %v, want %s", tt.result, got, tr.Gaps, tt.want)
		}
	}
}

func TestGaps(t *testing.T) {
	for _, tt := range []struct {
		rest, tool   string
		calls, input bool // are unseen
	}{
		{`"tool":"bash","input":{"command":"a"},"truncated":true}`, trace.Bash, false, true},
		{`"tool":"write","truncated":true}`, trace.Write, false, true},
		{`"tool":"write","truncated":true}`, trace.Bash, false, false},
		{`"truncated":true}`, trace.Bash, true, true},
		{`"tool":"ba`, trace.Bash, true, true},
		{`"tool":"subagent","input":{}}`, trace.Bash, true, true},
		{`"tool":"run_code","input":{}}`, trace.Bash, true, true},
		{`"tool":"apply_patch","input":{}}`, trace.Edit, true, true},
	} {
		tr := parse(`{"type":"tool_call",`+tt.rest, 0, harness.Exit{})
		if (tr.Unseen(tt.tool, false) != "") != tt.calls || (tr.Unseen(tt.tool, true) != "") != tt.input {
			t.Errorf("%s: gaps %+v", tt.rest, tr.Gaps)
		}
	}
}

func TestUnknownEventsAreKept(t *testing.T) {
	const strange = `{"type":"new"}` + "\n" + `{"type":"status","phase":"new"}` + "\nplain\n"
	tr := parse(begin+strange+step+done, 0, harness.Exit{})
	kept := ""
	for _, e := range tr.Events {
		if e.Kind == trace.Unknown {
			kept += e.Text + "\n"
		}
	}
	if kept != strange || tr.End != trace.Completed || len(tr.Gaps) > 0 {
		t.Errorf("%+v", tr)
	}
}

func FuzzParser(f *testing.F) {
	f.Add(begin+step+step+done, 1, 0)
	f.Add(begin+failed("AUTH"), 0, 1)
	f.Add(`{"type":"tool_call","tool":"bash","input":{}}`+"\n"+`{"type":"tool_result","status":"completed","result":"[exit code: 3]"}`, 0, 0)
	f.Add(`{"type":"tool_call","tool":"skill","input":{"name":1}}`, 0, 0)
	f.Fuzz(func(t *testing.T, stream string, maxTurns, code int) {
		tr := parse(stream, maxTurns, harness.Exit{Code: code})
		if _, err := json.Marshal(tr); err != nil || tr.End == "" || tr.End == trace.Completed && code != 0 {
			t.Errorf("%+v: %v", tr, err)
		}
	})
}
