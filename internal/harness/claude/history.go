package claude

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// asSavedSession converts a history to the format that --resume reads. The CLI follows each message's link to
// the previous message. stream-json has no such links, so they are added; otherwise most of the history would be lost.
func asSavedSession(history string) []byte {
	type message struct {
		Type      string          `json:"type"`
		Message   json.RawMessage `json:"message"`
		ID        string          `json:"uuid"`
		Before    json.RawMessage `json:"parentUuid"`
		Session   string          `json:"sessionId"`
		Timestamp string          `json:"timestamp"`
		Subagent  string          `json:"parent_tool_use_id,omitempty"`
	}
	id := func(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }
	var out bytes.Buffer
	n := 0
	for line := range strings.Lines(history) {
		var m message
		err := json.Unmarshal([]byte(line), &m)
		isMessage := m.Type == "user" || m.Type == "assistant"
		if err != nil || !isMessage || m.Subagent != "" {
			continue
		}
		if m.Before != nil { // the history is a saved session already
			return []byte(history)
		}
		if n > 0 {
			m.Before = json.RawMessage(`"` + id(n) + `"`)
		}
		n++
		if m.Timestamp == "" {
			m.Timestamp = "2000-01-01T00:00:00Z"
		}
		m.ID = id(n)
		m.Session = id(0)
		_ = json.NewEncoder(&out).Encode(m) // it has just been parsed
	}
	return out.Bytes()
}
