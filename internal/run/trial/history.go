package trial

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

// blocks are the content of a message, which may be written as one string.
type blocks []struct {
	Type, Text, Name string
	Input            json.RawMessage
	Content          blocks
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `"`) {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	type plain blocks
	return json.Unmarshal(data, (*plain)(b))
}

// transcript returns a history as plain text, without its subagents' messages. A history is the earlier conversation
// that a case starts from, with one JSON event a line.
func transcript(history string) string {
	var out strings.Builder
	for line := range strings.Lines(history) {
		var e struct {
			Type        string
			IsSidechain bool
			Parent      string `json:"parent_tool_use_id"`
			Message     struct{ Content blocks }
		}
		if !harness.Decode([]byte(strings.TrimSpace(line)), &e) {
			continue
		}
		isMessage := e.Type == "user" || e.Type == "assistant"
		ofSubagent := e.IsSidechain || e.Parent != ""
		if !isMessage || ofSubagent {
			continue
		}
		for _, b := range e.Message.Content {
			switch b.Type {
			case "text":
				fmt.Fprintf(&out, "[%s]\n%s\n\n", e.Type, b.Text)
			case "tool_use":
				fmt.Fprintf(&out, "[assistant calls %s]\n%s\n\n", b.Name, b.Input)
			case "tool_result":
				out.WriteString("[result]\n")
				for _, part := range b.Content {
					out.WriteString(part.Text + "\n")
				}
				out.WriteString("\n")
			}
		}
	}
	return out.String()
}

// afterHistory returns a function that corrects the script's move in a resumed conversation. The scripted model
// counts replies to find its place in the script, and must not count the replies that came with the history.
func afterHistory(s spec.Spec) func(scripted.Request, spec.Move) spec.Move {
	var once sync.Once
	var opening int // the number of turns in the first request
	return func(r scripted.Request, move spec.Move) spec.Move {
		if len(r.Tools) == 0 {
			return move
		}
		once.Do(func() { opening = len(r.Turns) })
		if opening < 2 || len(r.Turns) < opening { // the history has no reply, or this request is a subagent's
			return move
		}
		// Join the history into one turn, so that the script starts from its first move.
		history := strings.Join(r.Turns[:opening], "\n")
		turns := append([]string{history}, r.Turns[opening:]...)
		return scripted.Next(s.Stage.Script, s.Seed, turns)
	}
}
