package dsh

import (
	"encoding/json"
	"strings"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// An event is a line of dsh --json, with the fields of all its types.
type event struct {
	Type string
	// Truncated means that a string was cut at 8 KiB, or fields dropped from a line over 32 KiB.
	Truncated bool

	Text    string // text, thinking and final
	Message string // error

	// status, and Reason in the final event of later versions
	Phase  string
	Usage  *usage
	Reason *reason

	// tool_call and tool_result
	CallID, Tool   string
	Input          json.RawMessage
	Status, Result string
	Error          failure
}

// A usage counts one step's tokens. The input counts do not overlap, and Output includes reasoning.
type usage struct {
	Input      *int `json:"inputTokens"`
	Output     *int `json:"outputTokens"`
	CacheRead  int  `json:"cacheReadTokens"`
	CacheWrite int  `json:"cacheWriteTokens"`
	Total      int  `json:"totalTokens"`
	// First is written only by Print, which reports the sum of all steps as one step.
	First *int `json:"firstRequestTokens,omitempty"`
}

// A reason says why a turn ended. What dsh calls a turn runs from the prompt to
// the answer, and each reply of the model is a step.
type reason struct {
	Kind  string
	Error failure
}

type failure struct {
	Code, Message string
	Status        int
}

// end returns the ending for a failed turn, or "" if the provider is not known to be the cause.
func (f failure) end(answered bool) trace.End {
	switch f.Code {
	case "AUTH", "MISSING_CREDENTIAL", "INVALID_CREDENTIAL":
		return trace.BadLogin
	case "QUOTA":
		return trace.NoCredit
	case "RATE_LIMIT":
		return trace.RateLimited
	case "CONTEXT_WINDOW_EXCEEDED":
		if answered { // the agent filled it
			return trace.OutputLimit
		}
		return trace.APIError
	case "SERVER", "INVALID_REQUEST", "TRANSPORT", "TIMEOUT", "STREAM_CLOSED", "MALFORMED_RESPONSE", "EMPTY_RESPONSE":
		return trace.APIError
	}
	if f.Status != 0 || strings.HasPrefix(f.Code, "HTTP_") {
		return trace.EndOfStatus(f.Status)
	}
	return ""
}
