package codex

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A conversation is the CLI's saved record of a run, including subagents. It has each call as the model wrote it and the
// result that the model received. Most calls that ran also have an item with details.
type conversation struct {
	t        trace.Trace
	saved    *sessions
	cwd      string
	confined bool     // the CLI's own sandbox was on
	logged   []string // tools whose calls all reach the trace through the guard's log, by their names in scripts
	usage    trace.Usage
	resetsAt time.Time
	overage  bool // the subscription's allowance was used up, and credits paid instead

	calls   map[string][]*trace.Call // by call id
	scripts map[string]*script       // by call id
	threads map[string]bool
	// followed holds the ids of the Agent calls whose subagents' threads were read. The id "" stands for the main thread.
	followed map[string]bool
}

// lastReset is the latest plausible reset time, in Unix seconds. A time far beyond it cannot be encoded as JSON.
const lastReset = 1 << 36

func readConversation(saved *sessions, thread string) *conversation {
	c := &conversation{
		saved: saved, calls: map[string][]*trace.Call{}, scripts: map[string]*script{}, threads: map[string]bool{}, followed: map[string]bool{},
	}
	c.read(thread, "")
	return c
}

// read adds a thread to the conversation. parent is the id of the call that started the thread, or "" for the main thread. A
// subagent's file may begin with a copy of its parent's file, so calls that have already been seen are skipped.
func (c *conversation) read(thread, parent string) {
	if c.threads[thread] {
		return
	}
	data, err := c.saved.meter.ReadFile(c.saved.find(thread), 0)
	c.threads[thread] = true
	if err != nil {
		return
	}
	c.followed[parent] = true
	for line := range bytes.Lines(data) {
		var r record
		if !harness.Decode(line, &r) {
			c.t.Miss(trace.Gap{Reason: "a line of Codex's saved conversation was cut or garbled"})
			continue
		}
		switch p := r.Payload; r.Type {
		case "session_meta":
			c.t.Version = cmp.Or(c.t.Version, p.Version)
			c.cwd = cmp.Or(c.cwd, p.Cwd)
		case "turn_context":
			c.t.Model = cmp.Or(c.t.Model, p.Model)
			c.confined = c.confined || p.Sandbox.Type != "danger-full-access"
		case "token_usage_record":
			if p.Thread == thread {
				u := p.Usage.disjoint()
				if parent == "" {
					c.t.Turns++
					u.First = p.Usage.Input
				}
				c.usage.Add(u)
			}
		case "response_item":
			c.exchange(p, parent)
		case "event_msg":
			if p.Type == "item_completed" {
				c.item(p.Item, parent)
			}
			c.noteLimits(p)
		}
	}
}

// noteLimits records whether a subscription's allowance is used up, and when the allowance resets.
func (c *conversation) noteLimits(p payload) {
	for _, w := range []window{p.Limits.Primary, p.Limits.Secondary} {
		if w.Used < 100 {
			continue
		}
		if p.Limits.Credits.Held && !p.Limits.Credits.Unlimited {
			c.overage = true
		}
		if w.ResetsAt > max(0, c.resetsAt.Unix()) && w.ResetsAt < lastReset {
			c.resetsAt = time.Unix(w.ResetsAt, 0).UTC()
		}
	}
}

func (c *conversation) add(call trace.Call, parent string) {
	call.Parent = parent
	c.calls[call.ID] = append(c.calls[call.ID], c.t.Add(call))
}

// exchange records a response_item: something that the model wrote or received.
func (c *conversation) exchange(p payload, parent string) {
	switch p.Type {
	case "message":
		if p.Role == "assistant" && parent == "" && p.Content != "" {
			c.t.Say(trace.Text, string(p.Content))
		}
	case "reasoning":
		if parent == "" && p.Summary != "" {
			c.t.Say(trace.Thinking, string(p.Summary))
		}
	case "web_search_call":
		if p.ID == "" || c.calls[p.ID] == nil {
			c.add(trace.Call{ID: p.ID, Tool: webSearch, Input: p.Action, Result: &trace.Result{Status: trace.OK}}, parent)
		}
	case "function_call", "custom_tool_call":
		if c.calls[p.CallID] == nil && c.scripts[p.CallID] == nil {
			c.call(p, parent)
		}
	case "function_call_output", "custom_tool_call_output":
		if s := c.scripts[p.CallID]; s != nil {
			s.completed = strings.HasPrefix(string(p.Output), "Script completed")
		}
		for _, call := range c.calls[p.CallID] {
			if call.Result == nil {
				call.Result = resultOf(call.Tool, string(p.Output))
			}
		}
	}
}

func (c *conversation) call(p payload, parent string) {
	switch {
	case p.isScript():
		c.scripts[p.CallID] = &script{code: p.Input}
	case p.Name == "write_stdin" && p.arguments().Chars != "":
		c.t.Miss(typedInputGap())
	case p.Name == "spawn_agent":
		c.t.Miss(trace.Gap{Tool: trace.Agent, InputOnly: true, Reason: "the provider may encrypt the task that Codex gives a subagent"})
	}
	for _, call := range p.calls(c.cwd) {
		c.add(call, parent)
	}
}

// typedInputGap returns the gap for input that the model typed into a running command.
func typedInputGap() trace.Gap {
	return trace.Gap{Tool: trace.Bash, InputOnly: true, Reason: "Codex typed into a running command, which may have been a shell"}
}

// item records the details of a call that ran. For a call made by a script, the item is the only record.
func (c *conversation) item(it savedItem, parent string) {
	calls := it.calls()
	if len(calls) == 0 {
		for _, thread := range append(it.Receivers, it.Agent) {
			c.read(thread, it.ID)
		}
		return
	}
	known := c.calls[it.ID]
	// The CLI also finds a patch in a longer command, such as one that starts with cd.
	patchInCommand := it.Type == "FileChange" && len(known) == 1 && known[0].Tool == trace.Bash
	if known == nil || patchInCommand {
		for _, call := range calls {
			c.add(call, parent)
		}
	}
	for _, call := range c.calls[it.ID] {
		call.Result = it.result()
		if it.Type == "McpToolCall" {
			call.Tool = calls[0].Tool // the model's name for the tool has lost its punctuation
		}
	}
}

// covers reports whether the conversation has all the replies that the stream counted.
func (c *conversation) covers(streamed *trace.Usage) bool {
	if streamed == nil {
		return c.followed[""]
	}
	return c.t.Turns > 0 && c.usage.Context() >= streamed.Context()
}

// replace puts the conversation's events into t, in place of the stream's. From the stream it keeps only the CLI's
// notices, unknown events, and the calls that were not saved because they never ended.
func (c *conversation) replace(t *trace.Trace) {
	type key struct{ tool, command string }
	saved := map[key]int{}
	for _, call := range c.t.Calls() {
		if call.Parent == "" {
			saved[key{call.Tool, command(call)}]++
		}
		if call.Tool == trace.Agent && !c.followed[call.ID] {
			c.t.Miss(trace.Gap{Reason: "the conversation of one of Codex's subagents was not found"})
		}
	}
	for _, e := range t.Events {
		keep := e.Kind == trace.Notice || e.Kind == trace.Unknown
		if e.Call != nil && (e.Call.Tool == trace.Bash || e.Call.Result == nil) {
			k := key{e.Call.Tool, command(e.Call)}
			saved[k]--
			keep = saved[k] < 0
		}
		if keep {
			c.t.Events = append(c.t.Events, e)
		}
	}
	c.checkScripts()
	t.Events = c.t.Events
	t.Model = c.t.Model
	t.Version = c.t.Version
	t.Turns = c.t.Turns
	for _, gap := range c.t.Gaps {
		t.Miss(gap)
	}
	if t.Turns > 0 {
		t.Usage = &c.usage
	}
}
