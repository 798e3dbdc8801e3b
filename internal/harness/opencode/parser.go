package opencode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// How often in a row a request may fail before the CLI is stopped.
// Left alone, it backs off for over a minute, and repeats a cut stream for ever.
const (
	// maxAttempts outlasts half a minute of overload.
	maxAttempts = 5
	// fewAttempts applies to a stream that breaks off, since each attempt is paid for, and to a rehearsal, whose faults never clear.
	fewAttempts = 3
)

// A step is one reply of the model, with the calls that it made.
type step struct {
	open  bool
	said  []trace.Event
	calls []timedCall // in the order in which they ended
}

type timedCall struct {
	trace.Call
	start int64
}

type parser struct {
	t         trace.Trace
	work      string
	servers   []string
	maxTurns  int
	rehearsed bool

	step     step
	reason   string   // why the last step ended
	failure  *failure // an error that no reply has followed
	cost     float64
	failed   int // consecutive requests that have failed
	retrying bool
	begun    bool // the model has begun a reply, whole or not
}

func newParser(l harness.Launch) *parser {
	return &parser{work: l.Work, servers: serverNames(l), maxTurns: l.Stage.MaxTurns, rehearsed: l.Rehearsal != ""}
}

// going reports whether the run may continue, which is until the parser sets an End.
func (p *parser) going() bool { return p.t.End == "" }

func (p *parser) Line(line []byte) bool {
	if p.going() {
		harness.Feed(&p.t, line, p.event)
	}
	return p.going()
}

// event handles one event of the stream, and reports whether its type is known.
func (p *parser) event(e event) bool {
	switch e.Type {
	case "step_start":
		p.closeStep(!p.step.open) // a step that is still open broke off
		p.step.open = true
		p.retrying = false
		p.reason = ""
		p.begun = true
	case "text":
		p.step.said = append(p.step.said, trace.Event{Kind: trace.Text, Text: e.Part.Text})
	case "reasoning":
		p.step.said = append(p.step.said, trace.Event{Kind: trace.Thinking, Text: e.Part.Text})
	case "tool_use":
		p.toolUse(e.Part)
	case "step_finish":
		p.finish(e.Part)
	case "error":
		p.closeStep(false)
		p.failure = cmp.Or(p.failure, &e.Error) // a second error only repeats the first
		p.t.Say(trace.Notice, cmp.Or(e.Error.Data.Message, e.Error.Name))
	default:
		return false
	}
	return true
}

// Stderr handles a line of the CLI's log, the only place that shows a failed request that the CLI will retry. A subagent's
// failures are not counted, because the stream does not show the successes that would reset the count.
func (p *parser) Stderr(line []byte) bool {
	fields, message, found := strings.Cut(string(line), " error.error=")
	isStreamError := found && strings.Contains(fields, ` message="stream error" `)
	isMainAgent := strings.Contains(fields, " small=false") && !strings.Contains(fields, " mode=subagent")
	if !p.going() || !isStreamError || !isMainAgent {
		return p.going()
	}
	if quoted, err := strconv.QuotedPrefix(message); err == nil {
		message, _ = strconv.Unquote(quoted)
	}
	p.requestFailed(endOfMessage(message), message)
	return p.going()
}

func (p *parser) requestFailed(end trace.End, message string) {
	p.t.Say(trace.Notice, "a request failed: "+message)
	p.retrying = true
	p.failed++
	limit := maxAttempts
	if p.rehearsed || message == cutOff {
		limit = fewAttempts
	}
	if end == trace.NoCredit {
		p.t.End = end
		p.t.Message = message
	} else if p.failed >= limit {
		p.t.End = end
		p.t.Message = fmt.Sprintf("%d requests in a row failed: %s", p.failed, message)
	}
}

func (p *parser) toolUse(use part) {
	name := use.Tool
	s := use.State
	if name == "invalid" { // stands in for a call of an unknown tool, or with malformed arguments
		var meant struct{ Tool, Error string }
		_ = json.Unmarshal(s.Input, &meant)
		name = cmp.Or(meant.Tool, name)
		s.Input = nil
		s.Output = meant.Error
	}
	for _, call := range convert(name, s.Input, p.servers, p.t.Miss) {
		call.ID = use.CallID
		call.Result = s.result(call.Tool)
		if name != use.Tool {
			call.Result = &trace.Result{Status: trace.Refused, Text: s.Output}
			p.t.Miss(trace.Gap{Tool: call.Tool, InputOnly: true, Reason: "OpenCode does not show the arguments of an invalid call"})
		}
		if call.Tool == trace.Agent && call.Result.Status != trace.Refused {
			p.t.Miss(trace.Gap{Reason: "OpenCode does not show a subagent's calls or tokens"})
		}
		p.step.calls = append(p.step.calls, timedCall{call, s.Time.Start})
	}
	for _, path := range s.Metadata.Loaded {
		p.t.Reached = append(p.t.Reached, filepath.ToSlash(strings.TrimPrefix(path, p.work+"/")))
	}
}

func (p *parser) finish(f part) {
	used := f.usage()
	if used != (trace.Usage{}) { // some providers report no usage
		used.First = used.Context()
		p.t.Usage = cmp.Or(p.t.Usage, &trace.Usage{})
		p.t.Usage.Add(used)
	}
	p.cost += f.Cost
	p.reason = f.Reason
	called := len(p.step.calls) > 0
	if f.Reason == "unknown" && !called {
		p.closeStep(false)
		p.requestFailed(trace.APIError, cutOff)
		return
	}
	p.t.Turns++
	p.t.Reply = ""
	p.failure = nil
	p.failed = 0
	p.retrying = false
	p.closeStep(true)
	if f.Reason == "length" || f.Reason == "content-filter" {
		p.t.Reply = ""
	} else if called && p.maxTurns > 0 && p.t.Turns >= p.maxTurns {
		// The CLI's own limit only asks the model to stop.
		p.t.End = trace.MaxTurns
		p.t.Message = fmt.Sprintf("reached the limit of %d turns", p.maxTurns)
	}
}

const cutOff = "the model's reply broke off"

// closeStep moves the step's events to the trace. If the step is not whole, its text becomes a
// notice and not a reply, but its calls are kept, since they have run.
func (p *parser) closeStep(whole bool) {
	var reply []string
	for _, e := range p.step.said {
		if !whole {
			e.Kind = trace.Notice
		} else if e.Kind == trace.Text {
			reply = append(reply, e.Text)
		}
		p.t.Say(e.Kind, e.Text)
	}
	if reply != nil {
		p.t.Reply = strings.Join(reply, "\n")
	}
	slices.SortStableFunc(p.step.calls, func(a, b timedCall) int { return cmp.Compare(a.start, b.start) })
	for _, c := range p.step.calls {
		p.t.Add(c.Call)
	}
	p.step = step{}
}

func (p *parser) End(exit harness.Exit) trace.Trace {
	t := &p.t
	unfinished := p.step.open
	if unfinished {
		t.Miss(trace.Gap{Reason: "OpenCode shows a call only once it has ended, and one may have been running"})
	}
	p.closeStep(p.going() && !p.retrying)
	// The CLI gives 0 for a model that it has no price for.
	if p.cost > 0 && !math.IsInf(p.cost, 0) {
		t.Cost = &p.cost
	}
	// There is no closing event, and exit code 0 does not mean that the agent finished.
	switch {
	case !p.going():
	case p.failure != nil:
		t.End = p.failure.end(t.Answered())
		t.Message = cmp.Or(p.failure.Data.Message, p.failure.Name)
	case p.reason == "length":
		t.End = trace.OutputLimit
		t.Message = "the model's reply reached its length limit"
	case p.reason == "content-filter":
		t.End = trace.Declined
		t.Message = "the provider's content filter blocked the reply"
	case exit.TimedOut && unfinished && !p.retrying:
		// A step starts when the model begins to answer, so a first command that hangs counts too.
		t.End = trace.Timeout
		t.Message = "ran out of time"
	case exit.TimedOut:
		harness.Unfinished(t, exit, p.retrying)
	case p.reason == "stop" && exit.Code <= 1: // the code is 1 after an error that the CLI recovered from
		t.End = trace.Completed
	case p.reason == "unknown":
		t.End = trace.APIError
		t.Message = cutOff
	case p.reason == "tool-calls" && exit.Code == 0:
		t.End = trace.Crashed
		t.Message = "OpenCode stopped after a call, as it does when a permission is set to ask; run it with --auto"
	default:
		harness.Unfinished(t, exit, false)
	}
	harness.RequireAnswer(t)
	harness.CountCutReply(t, p.begun)
	return *t
}
