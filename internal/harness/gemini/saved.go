package gemini

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A conversation is the CLI's own record of a session or of a subagent. It has
// what the stream lacks: exit codes, what tools returned, and each request's tokens.
type conversation struct {
	dir     string // holds the conversations of its subagents; "" if none was found
	replies []*savedReply
	calls   map[string]savedCall
	owners  map[string]*savedReply // by the id of a call
	// whole is true if every line could be read.
	whole bool
}

type savedReply struct {
	ID, Type, Model, Timestamp string
	Content                    json.RawMessage
	Thoughts                   []struct{ Subject, Description string }
	Tokens                     *struct{ Input, Output, Cached, Total int }
	ToolCalls                  []savedCall
}

type savedCall struct {
	ID, Name, Status, AgentID string
	Args                      json.RawMessage
	Result                    []part
	ResultDisplay             string // empty for the tools that save an object here
}

type part struct {
	Text             string
	Thought          bool
	FunctionResponse struct {
		Response struct{ Output, Error string }
	}
}

// joined returns the text of the parts, without thoughts.
func joined(parts []part) string {
	var text strings.Builder
	for _, p := range parts {
		if !p.Thought {
			text.WriteString(p.Text + cmp.Or(p.FunctionResponse.Response.Output, p.FunctionResponse.Response.Error))
		}
	}
	return text.String()
}

func (m *savedReply) text() string { return tidied(m.rawText()) }

// rawText returns the content, which is a string or a list of parts.
func (m *savedReply) rawText() string {
	var text string
	var parts []part
	if json.Unmarshal(m.Content, &text) != nil && json.Unmarshal(m.Content, &parts) == nil {
		text = joined(parts)
	}
	return text
}

var unsaved = pattern.Lazy(`(?s)<!--.*?-->|[\x{200B}-\x{200F}\x{FEFF}]`)

// tidied returns the text of a reply without what the CLI may drop when it saves it.
func tidied(text string) string { return strings.TrimSpace(unsaved().ReplaceAllString(text, "")) }

// plainID matches an id that is safe to use in a path or a glob pattern.
var plainID = pattern.Lazy(`^[\w-]{8,}$`)

// readSession returns the conversation of a session, which is empty if none was saved.
func readSession(meter *harness.Meter, home, session string) *conversation {
	if home == "" || !plainID().MatchString(session) {
		return &conversation{}
	}
	names, _ := fs.Glob(os.DirFS(home), ".gemini/tmp/*/chats/session-*-"+session[:8]+".jsonl") // the pattern is always valid
	if len(names) != 1 {
		return &conversation{}
	}
	return readConversation(meter, filepath.Join(home, names[0]), filepath.Join(home, path.Dir(names[0]), session))
}

// subagent returns the conversation that a call started.
func (c *conversation) subagent(meter *harness.Meter, call savedCall) *conversation {
	if c.dir == "" || !plainID().MatchString(call.AgentID) {
		return &conversation{}
	}
	// Subagents do not start subagents. If one ever does, the inner calls are reported as a gap.
	return readConversation(meter, filepath.Join(c.dir, call.AgentID+".jsonl"), "")
}

// readConversation reads a log in which a message is written again each time that it changes.
func readConversation(meter *harness.Meter, file, dir string) *conversation {
	// The agent can write here, so the file may be a link to any other.
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return &conversation{}
	}
	data, err := meter.ReadFile(file, 0)
	c := &conversation{dir: dir, calls: map[string]savedCall{}, owners: map[string]*savedReply{}, whole: err == nil}
	known := map[string]*savedReply{}
	for line := range bytes.Lines(data) {
		var m savedReply
		if !harness.Decode(line, &m) {
			c.whole = false
		} else if m.Type == "gemini" {
			if known[m.ID] == nil {
				known[m.ID] = &savedReply{}
				c.replies = append(c.replies, known[m.ID])
			}
			*known[m.ID] = m
			for _, call := range m.ToolCalls {
				// Keep a call's first result, which is what the model got. The CLI may later mask old results to save space.
				c.owners[call.ID] = known[m.ID]
				if c.calls[call.ID].Result == nil {
					c.calls[call.ID] = call
				}
			}
		}
	}
	return c
}

// find returns the saved record of a reply in the stream, or nil. A reply without calls can only be the last reply.
func (c *conversation) find(r *reply) *savedReply {
	if len(r.calls) > 0 {
		return c.owners[r.calls[0].ID]
	}
	if len(c.replies) > 0 {
		last := c.replies[len(c.replies)-1]
		if text := last.text(); len(last.ToolCalls) == 0 && text != "" && strings.HasSuffix(tidied(string(r.text)), text) {
			return last
		}
	}
	return nil
}

// endsCut reports whether the last reply broke off. After a tool's result, the CLI treats a stream that simply stops as a finished
// reply. The only sign is that the last reply has no token count although the previous reply has one.
func (c *conversation) endsCut() bool {
	n := len(c.replies)
	return c.whole && n > 1 && c.replies[n-1].Tokens == nil && c.replies[n-2].Tokens != nil
}

// usage adds up the tokens of the replies, excluding the router and subagents. It returns nil if no reply has a count.
func (c *conversation) usage() (total *trace.Usage) {
	for _, m := range c.replies {
		if n := m.Tokens; n != nil {
			u := stats{Total: n.Total, Input: n.Input, Output: n.Output, Cached: n.Cached}.usage()
			u.First = n.Input
			total = cmp.Or(total, &trace.Usage{})
			total.Add(u)
		}
	}
	return total
}

// discoveredMark is between a tool's output and the instructions that the call made the CLI load.
const discoveredMark = "\n\n--- Newly Discovered Project Context ---\n"

// add puts a call in the trace, with the details that the conversation has. For an Agent call, it also adds the subagent's calls.
func (p *parser) add(call trace.Call, c *conversation) {
	saved := c.calls[call.ID]
	if r := call.Result; r != nil && saved.Result != nil {
		got, discovered, _ := strings.Cut(joined(saved.Result), discoveredMark)
		p.reached(discovered)
		switch {
		case call.Tool == trace.Bash && r.Status == trace.OK:
			finishShell(r, got)
		case r.Status == trace.OK && !strings.HasPrefix(call.Tool, "mcp__"), r.Text == "":
			r.Text = got
		}
	}
	if r := call.Result; r != nil && call.Tool == p.shell {
		r.Text = toolError(r.Text) // a command's output is read by its lines
	}
	p.t.Add(call)
	if call.Tool != trace.Agent || call.Result != nil && call.Result.Status == trace.Refused {
		return
	}
	sub := c.subagent(&p.meter, saved)
	if !sub.whole || len(sub.replies) == 0 {
		p.t.Miss(trace.Gap{Reason: "Gemini CLI's stream leaves out a subagent's calls, and no full record of them was found"})
	}
	for _, m := range sub.replies {
		for _, made := range m.ToolCalls {
			inner := trace.Call{ID: made.ID, Parent: call.ID}
			inner.Tool, inner.Input = canonical(made.Name, made.Args, p.servers)
			switch made.Status {
			case "success":
				inner.Result = &trace.Result{Status: trace.OK, Text: made.ResultDisplay}
			case "error": // the record does not say whether it ran
				inner.Result = &trace.Result{Status: trace.Failed}
			}
			if made.Name != "complete_task" { // complete_task is how a subagent replies
				p.add(inner, sub)
			}
		}
	}
}

// shellTrailer ends what the model is told of a command that ran to its end.
var shellTrailer = pattern.Lazy(
	`(?:\nExit Code: (\d{1,3}))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?\nProcess Group PGID: \d+` +
		`(?:\n</untrusted_context>)?(?:\s*<hook_context>[^<]*</hook_context>(?:\n</untrusted_context>)?)?\s*$`,
)

// finishShell sets a command's exit code and status from got, the text that the model
// received. The stream reports every command as a success.
func finishShell(r *trace.Result, got string) {
	if _, rest, ok := strings.Cut(got, "Output: "+r.Text); ok {
		got = rest // so that a command's own last line is not taken for the CLI's
	}
	m := shellTrailer().FindStringSubmatch(got)
	switch {
	case m == nil: // the command went to the background, or was cancelled
	case m[2] != "": // a signal ended the command
		r.Status = trace.Failed
	default:
		code, _ := strconv.Atoi(m[1]) // there is no such line for 0
		r.Exit = &code
		if code != 0 {
			r.Status = trace.Failed
		}
	}
}

var contextMark = pattern.Lazy(`(?m)^--- Context from: (.+) ---$|<!-- Imported from: (.+?) -->|<!-- End of import from: `)

// reached records the instruction files named in the context that the CLI added to a tool's result.
func (p *parser) reached(discovered string) {
	var open []string // a file, and the imports that are being read within it
	for _, m := range contextMark().FindAllStringSubmatch(discovered, -1) {
		switch {
		case m[1] != "": // the start of a file
			open = []string{m[1]}
		case len(open) == 0:
			continue
		case m[2] == "": // the end of an import
			open = open[:len(open)-1]
			continue
		default:
			open = append(open, filepath.Join(filepath.Dir(open[len(open)-1]), m[2]))
		}
		if name, ok := strings.CutPrefix(open[len(open)-1], p.work+"/"); ok && !slices.Contains(p.t.Reached, name) {
			p.t.Reached = append(p.t.Reached, name)
		}
	}
}
