package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A parser reads the output of --output-format stream-json.
type parser struct {
	t       trace.Trace
	lines   strings.Builder        // the whole stream
	calls   map[string]*trace.Call // by id
	results []event                // the result events
	reached func() []string        // returns the files that were loaded on demand; nil if no file is watched

	reply        strings.Builder // the text of the last message from the model
	lastReply    string          // the id of that message
	firstContext int             // the input tokens of the first request

	asked          string   // the model that the CLI requests, after its aliases and remapping
	userChoseModel bool     // the launch names a model
	answered       []string // the models that the provider named in the agent's own replies
	swappedTo      string   // the model that the CLI fell back to, or ""

	apiError string // the kind of failure that ended the run
	retrying bool   // the CLI was last seen retrying a request
	refusals int    // how often in a row the login has been refused
	limited  bool   // the subscription's allowance is used up
}

// maxResetTime is the latest plausible time, in Unix seconds. A much later time cannot be written as JSON.
const maxResetTime = 1 << 36

// maxRefusals is how often in a row the login may be refused before the CLI is stopped. The CLI retries
// a refusal as long as an overload, but only the first retries can help, by refreshing a token.
const maxRefusals = 3

func newParser() *parser { return &parser{calls: map[string]*trace.Call{}} }

func (p *parser) Line(line []byte) bool {
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return true
	}
	p.lines.Write(line)
	p.lines.WriteByte('\n')
	events := []json.RawMessage{line}
	if line[0] == '[' && json.Valid(line) { // --output-format json --verbose
		events = nil
		_ = json.Unmarshal(line, &events)
	}
	for _, raw := range events {
		var e event
		if harness.Decode(raw, &e) {
			p.event(e, raw)
		} else {
			harness.Unreadable(&p.t, raw)
		}
	}
	return p.refusals < maxRefusals
}

func (p *parser) event(e event, raw []byte) {
	switch e.Type {
	case "system":
		switch e.Subtype {
		case "init":
			p.asked = cmp.Or(p.asked, e.Model)
			p.t.Version = e.Version
			p.noteServers(e)
		case "model_fallback":
			p.swappedTo = e.FallbackModel
		case "api_retry":
			p.retry(e)
		}
	case "assistant":
		p.assistant(e)
	case "user":
		p.user(e)
	case "rate_limit_event":
		p.noteLimit(e)
	case "result":
		p.results = append(p.results, e)
	case "stream_event": // repeats what the assistant events say
	default:
		p.t.Say(trace.Unknown, string(raw))
	}
}

func (p *parser) retry(e event) {
	p.retrying = true
	p.t.Say(trace.Notice, fmt.Sprintf("retrying a request: %s (status %d)", e.Error, e.ErrorStatus))
	if e.Error == "authentication_failed" {
		p.refusals++
	} else {
		p.refusals = 0
	}
}

// noteLimit records the state of a subscription's allowance.
func (p *parser) noteLimit(e event) {
	limit := e.Limit
	if limit.UsingOverage || limit.OverageInUse {
		p.t.Overage = true
	}
	// On a subscription every 429 is "rejected"; only an allowance has a reset time.
	p.limited = limit.Status == "rejected" && limit.ResetsAt > 0 && !limit.UsingOverage
	if p.limited && limit.ResetsAt < maxResetTime {
		p.t.ResetsAt = time.Unix(limit.ResetsAt, 0).UTC()
	}
}

// noteServers records which MCP servers the CLI has connected to. One that is still pending is left unknown.
func (p *parser) noteServers(e event) {
	for _, server := range e.Servers {
		if server.Status == "pending" {
			continue
		}
		if p.t.Connected == nil {
			p.t.Connected = map[string]bool{}
		}
		p.t.Connected[server.Name] = server.Status == "connected"
	}
}

func (p *parser) assistant(e event) {
	m := e.Message
	if e.APIError || m.Model == syntheticModel {
		p.apiError = e.Error
		p.t.Say(trace.Notice, m.Content.text())
		return
	}
	p.retrying = false
	p.refusals = 0
	if e.Parent == "" {
		p.t.Model = cmp.Or(m.Model, p.t.Model)
		p.answered = append(p.answered, m.Model)
		p.firstContext = cmp.Or(p.firstContext, m.Usage.Input+m.Usage.CacheRead+m.Usage.CacheWrite)
		if m.ID == "" || m.ID != p.lastReply {
			p.t.Turns++
			p.lastReply = m.ID
			p.reply.Reset()
		}
		p.reply.WriteString(m.Content.text())
		p.t.Reply = p.reply.String()
	}
	for _, b := range m.Content {
		switch b.Type {
		case "text":
			p.t.Say(trace.Text, b.Text)
		case "thinking":
			p.t.Say(trace.Thinking, b.Thinking)
		case "tool_use":
			if b.Name == "Task" {
				b.Name = trace.Agent
			}
			p.calls[b.ID] = p.t.Add(trace.Call{ID: b.ID, Tool: b.Name, Input: b.Input, Parent: e.Parent})
		}
	}
}

func (p *parser) user(e event) {
	for _, b := range e.Message.Content {
		call := p.calls[b.ToolUseID]
		if b.Type != "tool_result" || call == nil {
			if b.Text != "" {
				p.t.Say(trace.Notice, b.Text)
			}
			continue
		}
		result := &trace.Result{Status: trace.OK, Text: b.Content.text()}
		if b.IsError {
			result.Status = trace.Failed
		}
		for _, meta := range e.ResultMeta {
			// An interrupted call is marked as rejected too, though it ran.
			notRun := meta.NotRun != "" && meta.Ended != "stopped_during_run" || meta.Ended == "target_unavailable"
			if meta.ID == b.ToolUseID && notRun {
				result.Status = trace.Refused
			}
			if meta.ID == b.ToolUseID && meta.MCPError == "downstream_error" {
				result.DataHidden = true
			}
		}
		call.Result = result
		if call.Tool == trace.Bash {
			result.Exit = exitCode(result, parseDetails(e.ToolResult))
		}
	}
}

// exitCode infers a command's exit code, for which the stream has no field, and corrects r.Status to match.
// A result that is not an error need not mean 0: the CLI also reports grep finding nothing as a success.
func exitCode(r *trace.Result, details *resultDetails) *int {
	code := 0
	switch {
	case r.Status == trace.Failed:
		if _, err := fmt.Sscanf(r.Text, "Exit code %d", &code); err != nil {
			return nil
		}
	case r.Status == trace.Refused, details == nil, details.Background != "", details.Interrupted:
		return nil
	case details.Interpretation != "" || details.Meaning != "":
		code = 1
		r.Status = trace.Failed
	}
	return &code
}
