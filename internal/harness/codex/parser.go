package codex

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A parser reads the CLI's stream, which says how the run ended. The stream omits some calls, so the run's
// events are taken from the saved conversation whenever that is complete.
type parser struct {
	t        trace.Trace
	saved    sessions
	maxTurns int
	logged   []string // see conversation

	thread  string
	calls   map[string][]*trace.Call // by item
	last    event                    // the event that closed the turn
	retry   string                   // the failure that the CLI is retrying
	cut     bool                     // a reply broke off, which the stream shows only as an error
	offline int                      // consecutive reports that there is no network
}

// maxOffline is how many reports of no network end the run. The CLI itself would wait for ever.
const maxOffline = 2

func newParser(l harness.Launch) *parser {
	p := &parser{saved: sessions{home: l.Home}, maxTurns: l.Stage.MaxTurns, calls: map[string][]*trace.Call{}}
	if l.Guard != nil {
		p.logged = []string{"exec_command", notInName().ReplaceAllString(l.Shell.Tool, "_")}
	}
	return p
}

func (p *parser) Line(line []byte) bool {
	harness.Feed(&p.t, line, p.event)
	// The CLI has no turn limit and its stream does not mark replies, so replies are counted in the saved conversation.
	return p.offline < maxOffline && (p.maxTurns == 0 || p.saved.replies(p.thread) <= p.maxTurns)
}

// event handles one event of the stream, and reports whether its type is known.
func (p *parser) event(e event) bool {
	switch e.Type {
	case "thread.started":
		p.thread = e.Thread
	case "turn.started":
		p.last = event{}
	case "turn.completed", "turn.failed":
		p.last = e
	case "error":
		// Text from before a failure belongs to an attempt that was cut.
		p.t.Say(trace.Notice, e.Message)
		p.cut = p.cut || strings.Contains(e.Message, "stream closed before response.completed")
		p.retry = e.Message
		p.t.Reply = ""
		if strings.Contains(e.Message, "waiting for network") {
			p.offline++
		}
	case "item.started", "item.updated", "item.completed":
		return p.item(e)
	default:
		return false
	}
	return true
}

func (p *parser) item(e event) bool {
	it := e.Item
	done := e.Type == "item.completed"
	var calls []trace.Call
	switch it.Type {
	case "error":
		p.t.Say(trace.Notice, it.Message)
		return true
	case "agent_message":
		if done {
			p.t.Say(trace.Text, it.Text)
			p.t.Reply = it.Text
			p.retry = ""
			p.offline = 0
		}
		return true
	case "reasoning":
		if done {
			p.t.Say(trace.Thinking, it.Text)
			p.retry = ""
			p.offline = 0
		}
		return true
	case "command_execution":
		calls = append(calls, bashCall(it.ID, unwrap(it.Command)))
	case "file_change":
		for _, c := range it.Changes {
			tool := trace.Edit
			if c.Kind == "add" {
				tool = trace.Write
			}
			calls = append(calls, trace.Call{ID: it.ID, Tool: tool, Input: plainjson.Bytes(map[string]string{"file_path": c.Path})})
		}
	case "mcp_tool_call":
		calls = append(calls, trace.Call{ID: it.ID, Tool: mcpName(it.Server, it.Tool), Input: it.Arguments})
	case "collab_tool_call":
		if it.Tool == "spawn_agent" {
			it.Tool = trace.Agent
		}
		calls = append(calls, trace.Call{ID: it.ID, Tool: it.Tool, Input: plainjson.Bytes(map[string]string{"prompt": it.Prompt})})
	case "web_search":
		calls = append(calls, trace.Call{ID: it.ID, Tool: webSearch, Input: plainjson.Bytes(map[string]string{"query": it.Query})})
	default:
		return false
	}
	if p.calls[it.ID] == nil {
		p.t.Reply = ""
		p.retry = ""
		p.offline = 0
		for _, c := range calls {
			p.calls[it.ID] = append(p.calls[it.ID], p.t.Add(c))
		}
	}
	if done {
		for _, c := range p.calls[it.ID] {
			c.Result = it.result()
		}
		delete(p.calls, it.ID) // a command that runs the CLI twice uses the ids again
	}
	return true
}

func (p *parser) End(exit harness.Exit) trace.Trace {
	t := &p.t
	if u := p.last.Usage; u != nil {
		t.Usage = new(u.disjoint())
	}
	begun := t.Answered() || p.cut // the saved conversation lacks a reply that broke off
	c := readConversation(&p.saved, p.thread)
	c.logged = p.logged
	if c.covers(t.Usage) {
		c.replace(t)
	} else {
		t.Miss(trace.Gap{Reason: "Codex's stream leaves out refused calls, some failed ones and all of a subagent's, " +
			"and its saved conversation was missing or incomplete"})
	}
	t.Events = withSkills(t.Events)
	missShellTools(t.Miss)
	switch {
	case p.maxTurns > 0 && t.Turns > p.maxTurns:
		t.End = trace.MaxTurns
		t.Message = fmt.Sprintf("went past the limit of %d turns", p.maxTurns)
		t.Reply = ""
	case p.last.Type == "turn.completed" && !t.Answered():
		t.End = trace.Declined
		t.Message = "the model's reply was empty, which is how Codex shows a refusal"
	case p.last.Type == "turn.completed":
		t.End = trace.Completed
	case p.last.Type == "turn.failed":
		t.End = failure(p.last.Error.Message, t.Answered())
		t.Message = p.last.Error.Message
		t.Reply = ""
	case p.offline >= maxOffline:
		t.End = trace.APIError
		t.Message = p.retry
	default:
		harness.Unfinished(t, exit, p.retry != "")
	}
	if t.End == trace.UsageLimit {
		t.ResetsAt = c.resetsAt
	}
	t.End = t.End.Refined(t.Message)
	t.Overage = c.overage && t.Answered()
	harness.RequireAnswer(t)
	p.saved.meter.Enforce(t, "Codex's saved conversation holds")
	harness.CountCutReply(t, begun)
	return *t
}

var httpStatus = pattern.Lazy(`\bstatus:? (\d{3})\b`)

// failure classifies a failed turn by its message, because the stream has no error code.
func failure(message string, answered bool) trace.End {
	message = strings.ToLower(message)
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
	}
	status := httpStatus().FindStringSubmatch(message)
	switch {
	case says("hit your usage limit"):
		return trace.UsageLimit
	case says("quota exceeded. check your plan", "out of credits"): // the first is the CLI's wording of insufficient_quota
		return trace.NoCredit
	case status != nil:
		code, _ := strconv.Atoi(status[1]) // three digits
		return trace.EndOfStatus(code)
	case says("could not be refreshed", "sign in again", "missing environment variable"):
		return trace.BadLogin
	case says("rate limit"):
		return trace.RateLimited
	case says("max_output_tokens"), answered && says("context window"):
		return trace.OutputLimit
	case says("content_filter", "flagged"):
		return trace.Declined
	}
	return trace.APIError
}
