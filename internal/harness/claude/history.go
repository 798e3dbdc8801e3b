package claude

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// saved returns a history as a saved conversation. The CLI follows each message's
// link to the one before, and stream-json has no links, so most of it would be lost.
func saved(history string) []byte {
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
		if json.Unmarshal([]byte(line), &m) != nil || m.Type != "user" && m.Type != "assistant" || m.Subagent != "" {
			continue
		}
		if m.Before != nil {
			return []byte(history)
		}
		if n > 0 {
			m.Before = json.RawMessage(`"` + id(n) + `"`)
		}
		n++
		if m.Timestamp == "" {
			m.Timestamp = "2000-01-01T00:00:00Z"
		}
		m.ID, m.Session = id(n), id(0)
		_ = json.NewEncoder(&out).Encode(m) // it has just been parsed
	}
	return out.Bytes()
}
