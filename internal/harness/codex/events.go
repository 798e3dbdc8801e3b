package codex

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// An event is a line of exec --json, with the fields of all its types.
type event struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Usage         *usage
	Item          item
}

type item struct {
	outcome
	ID, Type, Text, Message string
	Command, Query, Prompt  string
	Changes                 []struct{ Path, Kind string }
}

// An outcome holds the fields that items in the stream and items in the saved conversation have in common.
type outcome struct {
	Status       string
	Output       string           `json:"aggregated_output"`
	Exit         harness.ExitCode `json:"exit_code"`
	Server, Tool string
	Arguments    json.RawMessage
	Result       toolResult
	Error        struct{ Message string }
}

// A toolResult is what an MCP tool returned. The stream and the saved conversation spell its structured part differently.
type toolResult struct {
	Content  text
	Streamed json.RawMessage `json:"structured_content"`
	Saved    json.RawMessage `json:"structuredContent"`
}

// text returns the content, followed by the structured part unless the content repeats it.
func (r toolResult) text() string {
	content := string(r.Content)
	structured := r.Streamed
	if structured == nil {
		structured = r.Saved
	}
	var fromContent, fromStructured any
	if json.Unmarshal(structured, &fromStructured) != nil || fromStructured == nil {
		return content
	}
	if json.Unmarshal([]byte(content), &fromContent) == nil && reflect.DeepEqual(fromContent, fromStructured) {
		return content
	}
	return strings.TrimPrefix(content+"\n"+string(structured), "\n")
}

// result returns nil for a call that is still running.
func (o outcome) result() *trace.Result {
	r := &trace.Result{Status: trace.OK, Text: o.Output + o.Result.text() + o.Error.Message, Exit: o.Exit.Code}
	notApproved := strings.HasPrefix(o.Error.Message, "MCP tool call") && strings.Contains(o.Error.Message, "approval")
	switch {
	case o.Status == "in_progress":
		return nil
	case o.Status == "declined" || notApproved:
		r.Status = trace.Refused
		r.Exit = nil
	case o.Status == "failed" || r.Exit != nil && *r.Exit != 0:
		r.Status = trace.Failed
	}
	return r
}

// usage counts tokens as the provider does: Input includes CacheRead and CacheWrite, and Output includes reasoning.
type usage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cached_input_tokens"`
	CacheWrite int `json:"cache_write_input_tokens"`
	Output     int `json:"output_tokens"`
}

// disjoint converts the counts to keepcut's, in which no count includes another.
func (u usage) disjoint() trace.Usage {
	return trace.Usage{Input: max(0, u.Input-u.CacheRead-u.CacheWrite), CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output}
}

// A text is decoded from either a JSON string or a list of parts with text.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	var parts []struct{ Text string }
	_ = json.Unmarshal(data, &parts) // content of an unknown shape has no text
	var texts []string
	for _, part := range parts {
		texts = append(texts, part.Text)
	}
	*t = text(strings.Join(texts, "\n"))
	return nil
}

// A record is a line of a saved conversation.
type record struct {
	Type    string
	Payload payload
}

type payload struct {
	Type string

	// session_meta and turn_context
	Version    string `json:"cli_version"`
	Cwd, Model string
	Sandbox    struct{ Type string } `json:"sandbox_policy"`

	Parent     string          `json:"parent_thread_id"`
	ForkedFrom string          `json:"forked_from_id"`
	Source     json.RawMessage // a word, or an object for a subagent
	Git        struct {
		Commit string `json:"commit_hash"`
		Branch string
	}

	// token_usage_record, one for each reply
	Thread   string `json:"thread_id"`
	Response string `json:"response_id"`
	Usage    usage

	// response_item
	ID, Role, Name, Namespace string
	CallID                    string `json:"call_id"`
	Arguments, Input          string
	Content, Summary, Output  text
	Action                    json.RawMessage

	// event_msg
	Item savedItem
	// Info is in a token_count, which is all that older versions record of a reply's usage.
	Info struct {
		Total usage `json:"total_token_usage"`
		Last  usage `json:"last_token_usage"`
	}
	Limits struct {
		Primary, Secondary window
		// Credits pay for requests once a window is used up.
		Credits struct {
			Held      bool `json:"has_credits"`
			Unlimited bool
		}
	} `json:"rate_limits"`
}

type savedItem struct {
	outcome
	ID, Type  string
	Command   []string
	Changes   map[string]change
	Agent     string   `json:"agent_thread_id"`
	Receivers []string `json:"receiver_thread_ids"`
}

// A window is a period of a subscription's allowance.
type window struct {
	Used     float64 `json:"used_percent"`
	ResetsAt int64   `json:"resets_at"`
}
