package opencode

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// An event is a line of the stream, with the fields of all its types.
type event struct {
	Type  string
	Part  part
	Error failure
}

type part struct {
	ID, Type string

	// text and reasoning
	Text string

	// tool_use
	Tool, CallID string
	State        state

	// step_finish
	Reason string
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int // these counts do not overlap each other or the cache's
		Cache                    struct{ Read, Write int }
	}
}

// usage returns the tokens of a step that has finished.
func (p part) usage() trace.Usage {
	return trace.Usage{
		Input:      p.Tokens.Input,
		CacheRead:  p.Tokens.Cache.Read,
		CacheWrite: p.Tokens.Cache.Write,
		Output:     p.Tokens.Output + p.Tokens.Reasoning,
	}
}

type state struct {
	Status, Output, Error string
	Input                 json.RawMessage
	Time                  struct{ Start int64 }
	Metadata              struct {
		Exit        harness.ExitCode
		Interrupted bool
		// Loaded lists the instruction files that the CLI loaded because the agent read a file.
		Loaded []string
		// SessionID is the session of the subagent that the call started.
		SessionID string
	}
}

// result says how a call of a tool went.
func (s state) result(tool string) *trace.Result {
	if s.Status == "error" {
		// A plugin's refusal looks like any other error. But a command that ran has the status "error"
		// only if it was interrupted, so any other error of Bash is a refusal.
		interrupted := s.Metadata.Interrupted || strings.Contains(s.Error, "aborted")
		byPlugin := tool == trace.Bash && !interrupted
		byPermission := strings.HasPrefix(s.Error, "The user has specified a rule") ||
			strings.HasPrefix(s.Error, "The user rejected permission")
		if byPlugin || byPermission {
			return &trace.Result{Status: trace.Refused, Text: s.Error}
		}
		return &trace.Result{Status: trace.Failed, Text: s.Error}
	}
	r := &trace.Result{Status: trace.OK, Text: s.Output}
	if tool == trace.Bash {
		// A command that was killed has no exit code.
		r.Exit = s.Metadata.Exit.Code
		if r.Exit == nil || *r.Exit != 0 {
			r.Status = trace.Failed
		}
	}
	return r
}

type failure struct {
	Name string
	Data struct {
		Message    string
		StatusCode int
	}
}

// end returns the ending that a failure implies. answered is true if the model had replied before the failure.
func (f failure) end(answered bool) trace.End {
	switch {
	case f.Name == "ProviderAuthError":
		return trace.BadLogin
	case f.Name == "ContentFilterError":
		return trace.Declined
	case f.Name == "MessageOutputLengthError", f.Name == "ContextOverflowError" && answered:
		return trace.OutputLimit
	case f.Name == "MessageAbortedError":
		return trace.Interrupted
	case f.Data.StatusCode != 0:
		return trace.EndOfStatus(f.Data.StatusCode).Refined(f.Data.Message)
	case f.Name == "APIError":
		return endOfMessage(f.Data.Message)
	case answered:
		return trace.Crashed
	}
	return trace.NoStart
}

// endOfMessage returns the ending for a failed request whose status is not shown.
func endOfMessage(message string) trace.End {
	if regexp.MustCompile(`(?i)\b429\b|(rate|usage).?limit|too many requests|quota|resource.exhausted`).MatchString(message) {
		return trace.RateLimited.Refined(message)
	}
	return trace.APIError.Refined(message)
}
