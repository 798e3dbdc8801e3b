package dsh

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A parser reads the output of dsh --json.
type parser struct {
	t        trace.Trace
	calls    map[string]*trace.Call // by id
	text     strings.Builder        // the text of the last reply
	maxTurns int
	stopped  bool // the agent has reached maxTurns
	replied  bool // the model has replied in the current step
	usage    trace.Usage
	steps    int     // how many steps reported their usage
	partial  bool    // some tokens were not reported
	reason   *reason // why the last turn ended, or nil
	final    *string // the text of the final event, or nil
	fatal    string  // the message of a failure outside any turn
}

func newParser(maxTurns int) *parser {
	return &parser{calls: map[string]*trace.Call{}, maxTurns: maxTurns}
}

func (p *parser) Line(line []byte) bool {
	if !p.stopped {
		harness.Feed(&p.t, line, p.event)
	}
	return !p.stopped
}

// event reports whether it knew the event.
func (p *parser) event(e event) bool {
	switch e.Type {
	case "session":
	case "status":
		return p.status(e)
	case "thinking":
		p.noteReply()
		p.t.Say(trace.Thinking, e.Text)
	case "text":
		p.noteReply()
		p.text.WriteString(e.Text)
		p.t.Reply = p.text.String()
		p.t.Say(trace.Text, e.Text)
	case "tool_call":
		p.noteReply()
		p.call(e)
	case "tool_result":
		p.result(e)
	case "final":
		p.final = &e.Text
		p.reason = cmp.Or(e.Reason, p.reason)
	case "error":
		p.fatal = e.Message
		p.t.Say(trace.Notice, e.Message)
	default:
		return false
	}
	return true
}

func (p *parser) status(e event) bool {
	switch e.Phase {
	case "turn_start":
		p.reason = nil
	case "step_start":
		// dsh has no limit of its own. Stopping here lets the last reply's tools finish.
		p.stopped = p.maxTurns > 0 && p.t.Turns >= p.maxTurns
		p.partial = p.partial || p.replied
		p.replied = false
	case "step_end":
		p.replied = false
		p.count(e.Usage)
	case "turn_end":
		p.reason = e.Reason
	default:
		return false
	}
	return true
}

// noteReply counts the current step as a turn, the first time that the model answers in it. A failed step is not counted.
func (p *parser) noteReply() {
	if !p.replied {
		p.replied = true
		p.t.Reply = ""
		p.text.Reset()
		p.t.Turns++
	}
}

func (p *parser) count(u *usage) {
	if u == nil || u.Input == nil || u.Output == nil {
		p.partial = true
		return
	}
	step := trace.Usage{Input: *u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: *u.Output}
	step.First = step.Context()
	if u.First != nil {
		step.First = *u.First
	}
	p.usage.Add(step)
	p.steps++
}

func (p *parser) call(e event) {
	if e.Tool == "" {
		p.t.Miss(trace.Gap{Reason: "dsh left out a call that was too long for its stream"})
		return
	}
	tool, input := canonical(e.Tool, e.Input)
	p.calls[e.CallID] = p.t.Add(trace.Call{ID: e.CallID, Tool: tool, Input: input})
	if e.Truncated || input == nil {
		p.t.Miss(trace.Gap{Tool: tool, InputOnly: true, Reason: "dsh cuts a call's input at 8 KiB"})
	}
	switch e.Tool {
	case "subagent", "subagent_fork", "spawn_teammate", "workflow", "ralph":
		p.partial = true
		p.t.Miss(trace.Gap{Reason: "dsh does not show what a subagent does"})
	case "run_code":
		p.t.Miss(trace.Gap{Reason: "dsh does not show the calls that run_code makes"})
	case "apply_patch", "str_replace_editor":
		for _, hidden := range []string{trace.Write, trace.Edit} {
			p.t.Miss(trace.Gap{Tool: hidden, Reason: "the agent used " + e.Tool + ", which can write and edit files"})
		}
	}
}

func (p *parser) result(e event) {
	call := p.calls[e.CallID]
	if call == nil {
		return
	}
	call.Result = &trace.Result{Status: trace.OK, Text: e.Result}
	switch {
	case e.Error.Code == "UNKNOWN_TOOL" || strings.HasPrefix(e.Error.Code, "AUTO_REVIEW_"):
		call.Result.Status = trace.Refused
	case e.Status != "completed":
		call.Result.Status = trace.Failed
	case call.Tool == trace.Bash && !e.Truncated: // a truncated result has lost its exit code
		readShellExit(call.Result, call.Input)
	}
}

func (p *parser) End(exit harness.Exit) trace.Trace {
	t := &p.t
	if p.steps > 0 && !p.partial && !p.replied {
		t.Usage = &p.usage
	}
	ending := cmp.Or(p.reason, &reason{})
	outage := ending.Error.end(t.Answered()).Refined(ending.Error.Message)
	switch {
	case p.stopped:
		t.End = trace.MaxTurns
		t.Message = fmt.Sprintf("reached the limit of %d turns", p.maxTurns)
	// A failed turn has a final event too. A time limit that strikes after the final event does no harm.
	case p.final != nil && ending.Kind == "completed" && (exit.Code == 0 || exit.TimedOut):
		t.End = trace.Completed
		t.Reply = *p.final
	case ending.Kind == "error" && outage != "":
		t.End = outage
		t.Message = ending.Error.Code + ": " + ending.Error.Message
	case ending.Kind == "max-tokens":
		t.End = trace.OutputLimit
		t.Message = "a reply reached the model's limit on output"
	case !exit.TimedOut && (ending.Kind == "aborted" || ending.Kind == "interrupted"):
		t.End = trace.Interrupted
		t.Message = "the turn was " + ending.Kind
	default:
		exit.Stderr = cmp.Or(p.fatal, ending.Error.Message, exit.Stderr)
		if ending.Kind != "" && ending.Kind != "completed" {
			exit.Stderr = strings.TrimSpace("the turn ended as " + ending.Kind + ". " + exit.Stderr)
		} else if strings.Contains(exit.Stderr, "unknown option '--json'") {
			exit.Stderr = "this dsh, or its profile, has no --json; upgrade it, and use a headless profile"
		}
		harness.Unfinished(t, exit, false)
	}
	harness.RequireAnswer(t)
	harness.CountCutReply(t, ending.Error.Code == "STREAM_CLOSED") // the stream shows nothing of a reply that broke off
	return *t
}
