package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

type parser struct {
	t         trace.Trace
	lines     strings.Builder
	reply     strings.Builder // the text of the last message from the model
	calls     map[string]*trace.Call
	asked     string   // the model that the CLI requests, after its aliases and remapping
	named     bool     // the user chose the model
	answered  []string // the models that the provider named in the agent's own replies
	swappedTo string
	lastReply string // the id of the last message from the model
	first     int    // the context of the first request
	apiError  string // the kind of failure that ended the run
	retrying  bool
	refusals  int // how often in a row the login has been refused
	limited   bool
	results   []event
	reached   func() []string // nil if no file is watched
}

// lastReset bounds a plausible time in Unix seconds. A far later one has no JSON form.
const lastReset = 1 << 36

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
	if p.limited && limit.ResetsAt < lastReset {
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
	if e.APIError || m.Model == "<synthetic>" { // the CLI's words, not the model's
		p.apiError = e.Error
		p.t.Say(trace.Notice, m.Content.text())
		return
	}
	p.retrying, p.refusals = false, 0
	if e.Parent == "" {
		p.t.Model = cmp.Or(m.Model, p.t.Model)
		p.answered = append(p.answered, m.Model)
		p.first = cmp.Or(p.first, m.Usage.Input+m.Usage.CacheRead+m.Usage.CacheWrite)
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
			result.Exit = exitCode(result, e.ToolResult)
		}
	}
}

// exitCode works out what the stream has no field for. A result that is not an
// error need not mean 0: grep finding nothing is reported like that too.
func exitCode(r *trace.Result, rawDetails json.RawMessage) *int {
	code := 0
	var details shellDetails
	switch {
	case r.Status == trace.Failed:
		if _, err := fmt.Sscanf(r.Text, "Exit code %d", &code); err != nil {
			return nil
		}
	case r.Status == trace.Refused, json.Unmarshal(rawDetails, &details) != nil, details.Background != "", details.Interrupted:
		return nil
	case details.Interpretation != "" || details.Meaning != "":
		code, r.Status = 1, trace.Failed
	}
	return &code
}

func (p *parser) End(exit harness.Exit) trace.Trace {
	t := &p.t
	t.Lines = p.lines.String()
	if p.reached != nil {
		t.Reached = p.reached()
	}
	if len(p.results) == 0 && p.refusals >= maxRefusals {
		t.End = trace.BadLogin
		t.Message = fmt.Sprintf("authentication failed on %d requests in a row", p.refusals)
		if !t.Answered() { // a refused request is free
			t.Usage = &trace.Usage{}
			t.Cost = new(0.0)
		}
		return *t
	}
	if len(p.results) == 0 {
		harness.Unfinished(t, exit, p.retrying)
		return *t
	}
	p.count()
	r := p.results[len(p.results)-1]
	if p.asked == "" && !t.Answered() && r.Turns > 0 { // --output-format json prints the result alone
		// The CLI counts its own error message as a turn.
		if p.generated(r) || !r.IsError && t.Usage == nil {
			t.Turns = r.Turns
		}
		t.Miss(trace.Gap{Reason: "the stream has a result but no events; use --output-format stream-json --verbose"})
	}
	t.Message = cmp.Or(r.Result, strings.Join(r.Errors, "; "), r.Subtype)
	switch {
	case !r.IsError && (r.TerminalReason == "completed" || r.TerminalReason == "" && r.Subtype == "success"):
		t.End = trace.Completed
		t.Reply = r.Result
		t.Message = ""
	case r.Subtype == "error_max_turns":
		t.End = trace.MaxTurns
	case r.Subtype == "error_max_budget_usd":
		t.End = trace.CostCap
	case r.TerminalReason == "api_error" || r.IsError && r.Subtype == "success":
		t.End = p.failure(r)
	case exit.TimedOut:
		harness.Unfinished(t, exit, p.retrying)
	case strings.HasPrefix(r.TerminalReason, "aborted"):
		t.End = trace.Interrupted
	case t.Answered():
		t.End = trace.Crashed
	default:
		t.End = trace.NoStart
	}
	if served := p.swap(r); served != "" {
		harness.MarkSwapped(t, p.asked, served)
	}
	harness.RequireAnswer(t)
	harness.CountCutReply(t, p.generated(r))
	return *t
}

// generated reports whether a result counts any output of the agent's model, as it does for
// a tool call that broke off. The plain usage field also counts streams that failed before any content.
func (p *parser) generated(r event) bool {
	if r.ModelUsage == nil {
		return r.Usage != nil && r.Usage.Output > 0
	}
	for model, used := range r.ModelUsage {
		if used.Output > 0 && strings.HasPrefix(family(model), family(p.asked)) {
			return true
		}
	}
	return false
}

func family(model string) string { return strings.TrimSuffix(model, "[1m]") }

func (p *parser) failure(r event) trace.End {
	switch {
	case p.limited:
		return trace.UsageLimit
	case p.apiError == "billing_error":
		return trace.NoCredit
	case p.apiError == "authentication_failed":
		return trace.BadLogin.Refined(r.Result)
	case p.apiError == "max_output_tokens" || strings.Contains(r.Result, "Prompt is too long") && p.t.Answered():
		return trace.OutputLimit
	case r.StopReason == "refusal":
		return trace.Declined
	}
	return trace.EndOfStatus(r.Status).Refined(r.Result)
}

// count adds up usage and cost. The plain usage field leaves out subagents, and
// the totals are repeated in every result, so neither will do where there is better.
func (p *parser) count() {
	last := p.results[len(p.results)-1]
	parts := []map[string]modelUsage{last.ModelUsage}
	cost := last.Cost
	if last.SinceLast != nil {
		parts, cost = nil, new(0.0)
		for _, r := range p.results {
			parts = append(parts, r.SinceLast)
			for _, model := range slices.Sorted(maps.Keys(r.SinceLast)) {
				*cost += r.SinceLast[model].CostUSD
			}
		}
	}
	total := trace.Usage{First: p.first}
	for _, part := range parts {
		for _, model := range slices.Sorted(maps.Keys(part)) {
			u := part[model]
			total.Add(trace.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
			p.t.Model = cmp.Or(p.t.Model, model)
		}
	}
	if u := last.Usage; u != nil && total.Context() == 0 && total.Output == 0 {
		total.Add(trace.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
	}
	p.t.Cost = cost
	if last.Usage != nil || last.ModelUsage != nil {
		p.t.Usage = &total
	}
}
