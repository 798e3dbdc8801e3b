package scripted

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Model answers requests by a script.
type Model struct {
	Script spec.Script
	Seed   uint64
	// Workspace, if set, is the base folder for a relative file_path in the script.
	Workspace string
	// Translate, if set, turns a call in keepcut's vocabulary into the CLI's own.
	Translate func(Call, Request) Call
	// Observe, if set, is called with every request and the script's move, possibly from
	// several goroutines. It returns the move to answer with.
	Observe func(Request, spec.Move) spec.Move

	replies atomic.Int64
}

// A Request is what a CLI sent, in terms that are the same for every provider.
type Request struct {
	Model string
	// Turns is the text received before each of the model's replies; see Next.
	// The first includes the system prompt.
	Turns []string
	// Tools names the tools on offer, and ToolText is their definitions.
	Tools    []string
	ToolText string
	Stream   bool
	// Path is the URL's path, in which some formats name the model.
	Path   string
	Header http.Header
	Body   []byte
}

// Text returns all that the model received, apart from tool definitions.
func (r Request) Text() string { return strings.Join(r.Turns, "\n") }

// addText adds text to the current turn.
func (r *Request) addText(text string) {
	if len(r.Turns) == 0 {
		r.Turns = []string{""}
	}
	r.Turns[len(r.Turns)-1] += text + "\n"
}

// A roleMessage is part of a conversation in the Messages and Chat Completions formats.
type roleMessage struct {
	Role    string
	Content content
}

// addMessages adds a conversation's messages to the turns.
func (r *Request) addMessages(messages []roleMessage) {
	for _, m := range messages {
		if m.Role == "assistant" {
			r.startTurn()
		} else {
			r.addText(string(m.Content))
		}
	}
}

// startTurn starts a new turn after a reply of the model. Consecutive parts of one reply start only one turn.
func (r *Request) startTurn() {
	if n := len(r.Turns); n > 0 && r.Turns[n-1] != "" {
		r.Turns = append(r.Turns, "")
	}
}

// A Call is a tool call on its way to a CLI.
type Call struct {
	Tool  string
	Input json.RawMessage
	// Namespace groups tools in the Responses format. Text, if set, is the input
	// of a tool that takes free text there.
	Namespace, Text string
}

// A reply is what a wire format has to send.
type reply struct {
	id            string
	text          string
	call          *Call
	input, output int  // tokens
	cut           bool // the stream breaks off
}

// A wireFormat is one provider's HTTP API.
type wireFormat struct {
	// path is the suffix, in lower case, of the URL at which a reply is requested.
	path  string
	parse func(body []byte, r *Request) error
	write func(http.ResponseWriter, Request, reply)
	// fail returns the body of an error.
	fail func(status int, message string) any
}

func wireFormats() []wireFormat { return []wireFormat{messages(), responses(), chat(), gemini()} }

// ServeHTTP answers one request.
func (m *Model) ServeHTTP(w http.ResponseWriter, h *http.Request) {
	all := wireFormats()
	i := slices.IndexFunc(all, func(w wireFormat) bool { return strings.HasSuffix(strings.ToLower(h.URL.Path), w.path) })
	if i < 0 || h.Method != http.MethodPost {
		http.NotFound(w, h)
		return
	}
	format := all[i]
	r := Request{Path: h.URL.Path, Header: h.Header}
	var err error
	r.Body, err = io.ReadAll(h.Body)
	if err == nil {
		err = format.parse(r.Body, &r)
	}
	if err != nil {
		writeJSON(w, http.StatusBadRequest, format.fail(http.StatusBadRequest, err.Error()))
		return
	}
	move := m.move(r)
	select {
	case <-time.After(move.Wait):
	case <-h.Context().Done():
		return
	}
	if status, err := strconv.Atoi(move.Fault); err == nil {
		writeJSON(w, status, format.fail(status, "scripted failure "+move.Fault))
		return
	}
	if move.Fault == spec.FaultUsageLimit {
		limitHeaders(w.Header(), time.Now().Add(2*time.Second))
		writeJSON(w, http.StatusTooManyRequests, format.fail(http.StatusTooManyRequests, "scripted usage limit"))
		return
	}
	format.write(w, r, m.reply(move, r))
}

func (m *Model) move(r Request) spec.Move {
	move := spec.Move{Say: "Done."}
	if len(r.Turns) > 0 && !isSubagent(m.Script, r.Turns[0]) {
		move = Next(m.Script, m.Seed, r.Turns)
	}
	if m.Observe != nil {
		move = m.Observe(r, move)
	}
	return move
}

// isSubagent reports whether a conversation opens with a task that the script gives to a subagent.
func isSubagent(script spec.Script, opening string) bool {
	return slices.ContainsFunc(script, func(move spec.Move) bool {
		var task struct{ Prompt string }
		hasTask := move.Tool == "Agent" && json.Unmarshal(move.Input, &task) == nil && task.Prompt != ""
		if hasTask && Contains(opening, task.Prompt) {
			return true
		}
		return isSubagent(move.Then, opening) || isSubagent(move.Else, opening)
	})
}

func (m *Model) reply(move spec.Move, r Request) reply {
	out := reply{
		id:     fmt.Sprintf("%06d", m.replies.Add(1)),
		text:   move.Say,
		cut:    move.Fault == spec.FaultCut,
		input:  Tokens(len(r.Text()) + len(r.ToolText)),
		output: 1 + Tokens(len(move.Say)+len(move.Input)),
	}
	if move.Tool == "" {
		out.text = cmp.Or(out.text, "Done.")
		return out
	}
	call := Call{Tool: move.Tool, Input: Anchor(move.Input, m.Workspace)}
	if m.Translate != nil {
		call = m.Translate(call, r)
	}
	out.call = &call
	return out
}

// Anchor returns a tool's input with a relative file_path made absolute, as a real model writes it.
func Anchor(input json.RawMessage, workspace string) json.RawMessage {
	if len(input) == 0 {
		return json.RawMessage("{}")
	}
	var fields map[string]json.RawMessage
	var name string
	hasPath := json.Unmarshal(input, &fields) == nil && json.Unmarshal(fields["file_path"], &name) == nil
	if !hasPath || path.IsAbs(name) || workspace == "" {
		return input
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, input) // cannot fail: the input has just been parsed
	old := `"file_path":` + string(fields["file_path"])
	return json.RawMessage(strings.Replace(compact.String(), old, `"file_path":`+string(marshal(path.Join(workspace, name))), 1))
}

// Serve serves h on a free loopback port until stop is called.
func Serve(h http.Handler) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("serve the scripted model: %w", err)
	}
	server := &http.Server{Handler: h, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is closed
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}

// An object is a JSON object in a response.
type object = map[string]any

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(errors.Join(errors.New("scripted: a reply has no JSON form"), err))
	}
	return data
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(v)) // a CLI that has gone needs no answer
}

// sendEvent sends a server-sent event, named after its type if it has one.
func sendEvent(w http.ResponseWriter, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := event["type"]; ok {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", marshal(event))
}

// A content is a string, or a list of blocks that hold text or more content.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var blocks []struct {
		Text    string
		Content content
	}
	if json.Unmarshal(data, &blocks) != nil {
		*c = content(data)
		return nil
	}
	for _, b := range blocks {
		*c += content(b.Text) + b.Content + "\n"
	}
	return nil
}
