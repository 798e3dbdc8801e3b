package gemini

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// An event is a line of stream-json, with the fields of all its types.
type event struct {
	Type string

	// init
	Session string `json:"session_id"`
	Model   string

	// message
	Role, Content string

	// tool_use and tool_result
	Tool       string `json:"tool_name"`
	ID         string `json:"tool_id"`
	Parameters json.RawMessage
	Output     string // as displayed, not as the model got it

	// error
	Severity, Message string

	// tool_result and result
	Status string
	Error  struct{ Type, Message string }
	Stats  *stats
}

// stats holds the token counts of the whole process, including its model router and subagents.
type stats struct {
	Total  int `json:"total_tokens"`
	Input  int `json:"input_tokens"` // includes Cached
	Output int `json:"output_tokens"`
	Cached int
	Models map[string]stats
}

// usage converts the counts to keepcut's. Thinking tokens appear only in Total, and are counted as output.
func (s stats) usage() trace.Usage {
	return trace.Usage{Input: max(s.Input-s.Cached, 0), CacheRead: s.Cached, Output: max(s.Output, s.Total-s.Input)}
}

// A reply is what the model said and did between two rounds of tool results.
type reply struct {
	// text includes the text of attempts that broke off and were retried, because the stream does not mark those.
	text   []byte
	calls  []*trace.Call
	before []trace.Event // other events since the previous reply began
}

type parser struct {
	home, work     string
	servers        []string
	shell          string // the MCP tool that runs commands, if there is one
	session, asked string
	replies        []*reply
	open           bool        // the last reply may go on
	t              trace.Trace // until End, holds only the events since the last reply began
	calls          map[string]*trace.Call
	fatalMessage   string // the last error event that ends a run
	result         *event
	meter          harness.Meter // counts the saved conversations
}

func newParser(l harness.Launch) *parser {
	// The project's MCP servers are needed only to split tool names, so an unreadable file is ignored.
	var project struct{ MCPServers map[string]json.RawMessage }
	if data, err := input.ReadBytes(filepath.Join(l.Work, settingsFile)); err == nil && l.Work != "" {
		_ = json.Unmarshal(data, &project)
	}
	servers := slices.Concat(slices.Sorted(maps.Keys(l.Agent.MCP)), slices.Sorted(maps.Keys(project.MCPServers)))
	return &parser{home: l.Home, work: l.Work, servers: servers, shell: l.Shell.Tool, calls: map[string]*trace.Call{}}
}

func (p *parser) Line(line []byte) bool {
	harness.Feed(&p.t, line, p.event)
	return true
}

// event handles one event of the stream, and reports whether the event is of a known kind.
func (p *parser) event(e event) bool {
	switch {
	case e.Type == "init":
		p.session = e.Session
		p.asked = e.Model
	case e.Type == "message" && e.Role == "user": // the prompt
	case e.Type == "message" && e.Role == "assistant":
		r := p.reply()
		r.text = append(r.text, e.Content...)
	case e.Type == "tool_use":
		r := p.reply()
		call := &trace.Call{ID: e.ID}
		call.Tool, call.Input = canonical(e.Tool, e.Parameters, p.servers)
		r.calls = append(r.calls, call)
		p.calls[e.ID] = call
	case e.Type == "tool_result" && p.calls[e.ID] != nil:
		p.open = false
		p.calls[e.ID].Result = toolResult(e)
	case e.Type == "error":
		p.t.Say(trace.Notice, e.Message)
		if e.Severity == "error" || strings.HasPrefix(e.Message, loopDetected) {
			p.fatalMessage = e.Message
		}
	case e.Type == "result":
		p.result = &e
	default:
		return false
	}
	return true
}

// reply returns the reply under way, or starts one.
func (p *parser) reply() *reply {
	if !p.open {
		p.replies = append(p.replies, &reply{before: p.t.Events})
		p.open = true
		p.t.Events = nil
	}
	return p.replies[len(p.replies)-1]
}

func toolResult(e event) *trace.Result {
	if e.Status == "success" {
		return &trace.Result{Status: trace.OK, Text: e.Output}
	}
	result := &trace.Result{Status: trace.Failed, Text: cmp.Or(e.Error.Message, e.Output)}
	switch e.Error.Type {
	case "policy_violation", "tool_not_registered", "invalid_tool_params", "path_not_in_workspace":
		result.Status = trace.Refused
	}
	return result
}

func (p *parser) End(exit harness.Exit) trace.Trace {
	t := &p.t
	after := t.Events // the events since the last reply began
	t.Events = nil
	t.Turns = len(p.replies)
	saved := readSession(&p.meter, p.home, p.session)
	var whole bool // the last reply is known not to have been cut
	for _, r := range p.replies {
		t.Events = append(t.Events, r.before...)
		t.Reply = string(r.text)
		whole = len(r.calls) > 0
		if m := saved.find(r); m != nil {
			whole = true
			if m.text() != "" && m.text() != tidied(t.Reply) {
				t.Reply = m.text()
			}
			for _, thought := range m.Thoughts {
				t.Say(trace.Thinking, strings.TrimSpace(thought.Subject+"\n"+thought.Description))
			}
		}
		if t.Reply != "" {
			t.Say(trace.Text, t.Reply)
		}
		for _, call := range r.calls {
			p.add(*call, saved)
		}
	}
	t.Events = append(t.Events, after...)
	p.count(saved)
	p.ending(exit)
	if t.End == trace.Completed && saved.endsCut() {
		t.End = trace.APIError
		t.Message = "the model's last reply broke off"
	}
	// A model that ends with an empty reply leaves no sign of it in the stream.
	endedEmpty := t.End == trace.Completed && !p.open
	mayBeCut := t.End != trace.Completed && !whole
	if !t.End.Graded() || endedEmpty || mayBeCut {
		t.Reply = ""
	}
	if served := p.swap(saved); served != "" {
		harness.MarkSwapped(t, p.asked, served)
	}
	harness.RequireAnswer(t)
	p.meter.Enforce(t, "Gemini CLI's saved conversation holds")
	return *t
}

// count sets the usage and the model.
func (p *parser) count(saved *conversation) {
	t := &p.t
	for _, m := range saved.replies {
		t.Model = cmp.Or(m.Model, t.Model)
	}
	t.Usage = saved.usage()
	if p.result == nil || p.result.Stats == nil {
		return
	}
	total := p.result.Stats.usage()
	models := p.result.Stats.Models
	if t.Usage != nil {
		total.First = t.Usage.First
	}
	t.Usage = &total
	// The main model is the one with the most tokens, since the router's requests are small.
	busiest, most := "", 0
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if models[name].Total > most {
			busiest, most = name, models[name].Total
		}
	}
	t.Model = cmp.Or(t.Model, busiest)
}

const (
	loopDetected = "Loop detected"
	exitNoLogin  = 41
)

// ending sets the trace's End. Neither the exit code nor the result's status is enough: a stream that broke off
// exits with 0, and a run that was stopped for looping has the status "success".
func (p *parser) ending(exit harness.Exit) {
	t := &p.t
	r := p.result
	if r == nil || exit.TimedOut && r.Status != "success" {
		harness.Unfinished(t, exit, false)
		if exit.Code == exitNoLogin && t.End == trace.NoStart {
			t.End = trace.BadLogin
		}
		return
	}
	t.Message = cmp.Or(r.Error.Message, p.fatalMessage)
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(t.Message, part) })
	}
	switch {
	case r.Error.Type == "FatalTurnLimitedError" || says("Maximum session turns"):
		t.End = trace.MaxTurns
	case r.Status == "success" && !t.Answered():
		t.End = trace.NoStart
		t.Message = cmp.Or(t.Message, "the CLI finished without a reply from the model")
	case r.Status == "success" && says(loopDetected):
		t.End = trace.Crashed
	case r.Status == "success":
		t.End = trace.Completed
		t.Message = ""
	case r.Error.Type == "FatalCancellationError":
		t.End = trace.Interrupted
	case r.Error.Type == "FatalAuthenticationError" || says("API key not valid", "API key expired", "API_KEY_INVALID"):
		// Google answers a bad key with status 400, so only the message identifies one.
		t.End = trace.BadLogin
	case says("response was blocked"):
		t.End = trace.Declined
	case says("exceeded the token limit"), says("Context window will overflow") && t.Answered():
		t.End = trace.OutputLimit
	case strings.HasPrefix(r.Error.Type, "Fatal") && t.Answered():
		t.End = trace.Crashed
	case strings.HasPrefix(r.Error.Type, "Fatal"):
		t.End = trace.NoStart
	default:
		t.End = trace.EndOfStatus(httpStatus(exit.Code, t.Message)).Refined(t.Message)
	}
}

// httpStatus recovers the status of a failed request from the exit code, which
// is that status modulo 256, or from the message if a wrapper has lost the code.
func httpStatus(code int, message string) int {
	switch {
	case code >= 400-256:
		return code + 256
	case quotaMessage().MatchString(message):
		return 429
	case loginMessage().MatchString(message):
		return 401
	}
	return 0
}

var (
	quotaMessage = pattern.Lazy(`\b429\b|RESOURCE_EXHAUSTED|quota`)
	loginMessage = pattern.Lazy(`\b40[13]\b|UNAUTHENTICATED|PERMISSION_DENIED`)
)
