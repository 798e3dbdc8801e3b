package spec

import "encoding/json"

// A Mock stands in for one tool of an MCP server.
type Mock struct {
	// Server is the name that the agent sees, as in mcp__SERVER__TOOL.
	Server string `json:"server"`
	Tool   string `json:"tool"`
	// OfPlugin means that the server belongs to a plugin, so an arm without the plugin lacks the server too.
	OfPlugin bool `json:"of_plugin,omitempty"`
	// Description and Schema are what the agent is told of the tool. Both have defaults.
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Expect      []Expectation   `json:"expect,omitempty"`

	// Body is the template of the reply or, with Agent, describes the server to the model that plays it.
	Body string `json:"body,omitempty"`
	// Files holds the texts that Body can include, by the paths that Body gives.
	Files map[string]string `json:"files,omitempty"`
	// Error means that the reply is a tool's error.
	Error bool `json:"error,omitempty"`

	Agent     bool   `json:"agent,omitempty"`
	AbortWhen string `json:"abort_when,omitempty"`
	// Recordings answer in the model's place, oldest first.
	Recordings []Recording `json:"recordings,omitempty"`
	// Script plays the model in a rehearsal.
	Script Script `json:"script,omitempty"`
}

// An Expectation is a condition on a field of a call's input. One of Type, Pattern and OneOf is set.
type Expectation struct {
	// Field is a dotted path.
	Field string `json:"field"`
	// Type is the name of a JSON type.
	Type    string `json:"type,omitempty"`
	Pattern string `json:"pattern,omitempty"`
	Flags   string `json:"flags,omitempty"`
	// OneOf holds literals as text, so 2 and "2" are alike.
	OneOf []string `json:"one_of,omitempty"`
}

// A Recording is a reply that a model once gave for a mock.
type Recording struct {
	Input   json.RawMessage `json:"input"`
	Output  string          `json:"output"`
	Verdict MockVerdict     `json:"verdict"`
}

// A MockVerdict says how a mock answered a call.
type MockVerdict string

// The verdicts of a mock.
const (
	MockOK    MockVerdict = "ok"
	MockError MockVerdict = "tool_error"
	MockAbort MockVerdict = "abort"
)
