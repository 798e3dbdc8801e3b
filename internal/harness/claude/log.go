package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Log is the format of stream-json and of a saved conversation, whose messages are alike.
func Log() harness.LogFormat {
	companions := []string{"**/subagents/**/*.meta.json", "**/tool-results/**", "**/memory/*.md", "**/sessions-index.json"}
	return harness.LogFormat{Companions: companions, Open: func(log harness.Log) harness.LogReader {
		reader := &logReader{log: log}
		reader.transcript, _ = log.(harness.Transcript)
		return reader.read
	}}
}

// A logEvent is a line of a log. Some fields have one name in the stream and another in a saved conversation.
type logEvent struct {
	Type         string          `json:"type"`
	Subtype      string          `json:"subtype"`
	UUID         string          `json:"uuid"`
	Session      string          `json:"session_id"`
	SavedSession string          `json:"sessionId"`
	Time         string          `json:"timestamp"`
	Folder       string          `json:"cwd"`
	Branch       string          `json:"gitBranch"`
	Version      string          `json:"version"`
	Sidechain    bool            `json:"isSidechain"`
	Subagent     string          `json:"agentId"`
	Parent       string          `json:"parent_tool_use_id"`
	SavedParent  string          `json:"parentToolUseID"`
	Message      logMessage      `json:"message"`
	Attachment   json.RawMessage `json:"attachment"`
	Details      json.RawMessage `json:"tool_use_result"`
	SavedDetails json.RawMessage `json:"toolUseResult"`
	// Progress may relay an event of a subagent.
	Progress struct {
		Type  string    `json:"type"`
		Event *logEvent `json:"message"`
	} `json:"data"`
}

type logMessage struct {
	ID      string          `json:"id"`
	Model   string          `json:"model"`
	Content json.RawMessage `json:"content"`
	Usage   usage           `json:"usage"`
}

type logBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	IsError   bool            `json:"is_error"`
	Content   any             `json:"content"` // a string, or a list of blocks
}

func (b logBlock) resultText() string {
	if text, ok := b.Content.(string); ok {
		return text
	}
	var texts []string
	parts, _ := b.Content.([]any)
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		if text, ok := fields["text"].(string); ok {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

type logReader struct {
	log        harness.Log
	transcript harness.Transcript // nil if only calls and results are wanted
	session    string             // keeps apart the ids of streams that were joined
}

func (r *logReader) read(line []byte) (bool, error) {
	var e logEvent
	if !harness.DecodeLog(line, &e) || !e.known() {
		return false, nil
	}
	if r.transcript != nil {
		r.describe(&e)
	}
	switch e.Type {
	case "assistant", "user":
		return true, r.message(&e)
	case "system":
		if e.Subtype == "init" {
			r.session = e.Session
		}
	case "attachment":
		r.attachment(&e)
	case "progress":
		return true, r.relayed(&e)
	}
	return true, nil
}

// known reports whether the event is Claude Code's.
func (e *logEvent) known() bool {
	switch e.Type {
	case "assistant", "user":
		return e.Message.Content != nil
	case "system", "attachment", "summary", "file-history-snapshot":
		return true
	case "result":
		return e.Subtype != ""
	case "", "session", "tool_call", "tool_result", "tool_use": // other CLIs', which may name a session too
		return false
	}
	return e.UUID != "" || e.SavedSession != ""
}

// parent identifies the subagent whose event this is. It returns "" for an event of the agent itself.
func (e *logEvent) parent() string {
	if e.Sidechain {
		return cmp.Or(e.Subagent, "subagent") // the oldest versions gave a subagent no id
	}
	return e.Parent
}

func (r *logReader) message(e *logEvent) error {
	var blocks []logBlock
	if content := e.Message.Content; len(content) > 0 && content[0] == '[' {
		harness.DecodeLog(content, &blocks)
	}
	if r.transcript != nil && e.Type == "assistant" {
		r.reply(e, blocks)
	}
	if r.transcript != nil && e.Type == "user" {
		r.prompt(e)
	}
	for _, block := range blocks {
		switch {
		case block.Type == "tool_use" && (block.ID == "" || block.Name == ""):
			return errors.New("a call has no id or no tool")
		case block.Type == "tool_use":
			r.call(e, block)
		case block.Type == "tool_result" && block.ToolUseID == "":
			return errors.New("a result has no id")
		case block.Type == "tool_result":
			r.result(e, block)
		}
	}
	return nil
}

func (r *logReader) call(e *logEvent, block logBlock) {
	id := r.session + block.ID
	isNew := r.log.Call(id, block.Name)
	if isNew && r.transcript != nil {
		call := trace.Call{ID: block.ID, Tool: block.Name, Input: block.Input, Parent: e.parent()}
		r.transcript.Arguments(id, currentCalls(call)...)
	}
}

// notRun matches the result of a call that the user, a permission rule or a hook stopped, or that was malformed.
var notRun = pattern.Lazy(`^(The user doesn't want to|Permission (to|for) |Claude requested permissions|PreToolUse:|Hook PreToolUse:` +
	`|This command requires approval|<tool_use_error>(Sibling tool call|Cancelled|InputValidationError|Error: No such tool))`)

func (r *logReader) result(e *logEvent, block logBlock) {
	result := trace.Result{Status: trace.OK, Text: block.resultText()}
	if block.IsError {
		result.Status = trace.Failed
	}
	if block.IsError && notRun().MatchString(result.Text) {
		result.Status = trace.Refused
	}
	details := e.details()
	result.Exit = exitCode(&result, details)
	result.Replaced = details.replaced()
	r.log.Result(r.session+block.ToolUseID, result)
	if r.transcript != nil && details != nil && details.Subagent != "" {
		r.transcript.Delegated(block.ToolUseID, details.Subagent)
	}
}

func (e *logEvent) details() *resultDetails {
	if e.Details != nil {
		return parseDetails(e.Details)
	}
	return parseDetails(e.SavedDetails)
}

// An attachment is something that the CLI added to the conversation. Only a saved conversation has them.
type attachment struct {
	Type      string          `json:"type"`
	ToolUseID string          `json:"toolUseID"`
	Content   json.RawMessage `json:"content"`
	Files     []loadedFile    `json:"files"`
}

func (r *logReader) attachment(e *logEvent) {
	var added attachment
	if !harness.DecodeLog(e.Attachment, &added) {
		return
	}
	if r.transcript != nil {
		r.instructions(e, added)
	}
	var texts []string
	if added.Type == "hook_additional_context" && json.Unmarshal(added.Content, &texts) == nil {
		r.log.Added(r.session+added.ToolUseID, strings.Join(texts, "\n"))
	}
}
