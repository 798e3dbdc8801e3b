package claude

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Log is the format of stream-json and of a saved conversation, whose messages are alike.
func Log() harness.LogFormat {
	return harness.LogFormat{Open: func(log harness.Log) harness.LogReader { return (&logReader{log: log}).read }}
}

// A logEvent is the part of an event that tells of calls.
type logEvent struct {
	Type         string `json:"type"`
	Subtype      string `json:"subtype"`
	UUID         string `json:"uuid"`
	Session      string `json:"session_id"`
	SavedSession string `json:"sessionId"`
	Message      struct {
		Content json.RawMessage `json:"content"`
	} `json:"message"`
	Attachment   json.RawMessage `json:"attachment"`
	Details      json.RawMessage `json:"tool_use_result"`
	SavedDetails json.RawMessage `json:"toolUseResult"`
}

type logBlock struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Name      string `json:"name"`
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   any    `json:"content"` // a string, or a list of blocks
}

func (b logBlock) text() string {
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
	log     harness.Log
	session string // keeps apart the ids of streams that were joined
}

func (r *logReader) read(line []byte) (bool, error) {
	var e logEvent
	if !harness.DecodeLog(line, &e) {
		return false, nil
	}
	switch e.Type {
	case "assistant", "user":
		return e.Message.Content != nil, r.message(e)
	case "system":
		if e.Subtype == "init" {
			r.session = e.Session
		}
		return true, nil
	case "attachment":
		r.attachment(e.Attachment)
		return true, nil
	case "result":
		return e.Subtype != "", nil
	case "summary", "file-history-snapshot":
		return true, nil
	case "", "session", "tool_call", "tool_result", "tool_use": // other CLIs', which may name a session too
		return false, nil
	}
	return e.UUID != "" || e.SavedSession != "", nil
}

// attachment passes on a hook's addition to a result, which only a saved conversation has.
func (r *logReader) attachment(raw json.RawMessage) {
	var a struct {
		Type, ToolUseID string
		Content         json.RawMessage
	}
	var texts []string
	if harness.DecodeLog(raw, &a) && a.Type == "hook_additional_context" && json.Unmarshal(a.Content, &texts) == nil {
		r.log.Added(r.session+a.ToolUseID, strings.Join(texts, "\n"))
	}
}

func (r *logReader) message(e logEvent) error {
	var blocks []logBlock
	if content := e.Message.Content; len(content) > 0 && content[0] == '[' {
		harness.DecodeLog(content, &blocks)
	}
	for _, b := range blocks {
		switch {
		case b.Type == "tool_use" && (b.ID == "" || b.Name == ""):
			return errors.New("a call has no id or no tool")
		case b.Type == "tool_use":
			r.log.Call(r.session+b.ID, b.Name)
		case b.Type == "tool_result" && b.ToolUseID == "":
			return errors.New("a result has no id")
		case b.Type == "tool_result":
			result := trace.Result{Status: trace.OK, Text: b.text()}
			if b.IsError {
				result.Status = trace.Failed
			}
			r.log.Result(r.session+b.ToolUseID, result.Text, exitCode(&result, e.details()))
		}
	}
	return nil
}

// details returns a result's shellDetails without the copy of the output, which is slow to read.
func (e logEvent) details() json.RawMessage {
	raw := e.Details
	if raw == nil {
		raw = e.SavedDetails
	}
	var details shellDetails
	if len(raw) == 0 || raw[0] != '{' || !harness.DecodeLog(raw, &details) {
		return nil
	}
	short, _ := json.Marshal(details) // it has just been parsed
	return short
}
