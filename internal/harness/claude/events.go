package claude

import (
	"encoding/json"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// An event is a line of stream-json, with the fields of all its types.
type event struct {
	Type, Subtype string

	// system
	Model         string
	Version       string                          `json:"claude_code_version"`
	FallbackModel string                          `json:"fallback_model"`
	ErrorStatus   int                             `json:"error_status"`
	Servers       []struct{ Name, Status string } `json:"mcp_servers"`

	// assistant and user
	Message    message
	Parent     string          `json:"parent_tool_use_id"`
	APIError   bool            `json:"is_api_error_message"`
	Error      string          // of an API error or a retry
	ToolResult json.RawMessage `json:"tool_use_result"`
	ResultMeta []struct {
		ID     string
		NotRun string `json:"non_execution_kind"`
		Ended  string `json:"call_ended"`
		// MCPError is "downstream_error" for an error that the server itself answered with.
		MCPError string `json:"mcp_error_source"`
	} `json:"tool_result_meta"`

	// rate_limit_event
	Limit struct {
		Status   string
		ResetsAt int64
		// UsingOverage means that the allowance is used up, and requests are billed instead.
		// OverageInUse means that they are billed though some allowance is left.
		UsingOverage bool `json:"isUsingOverage"`
		OverageInUse bool
	} `json:"rate_limit_info"`

	// result
	IsError        bool   `json:"is_error"`
	TerminalReason string `json:"terminal_reason"`
	StopReason     string `json:"stop_reason"`
	Status         int    `json:"api_error_status"`
	Result         string
	Errors         []string
	Turns          int      `json:"num_turns"`
	Cost           *float64 `json:"total_cost_usd"`
	Usage          *usage
	// ModelUsage includes the earlier part of a resumed session. SinceLast counts only this process.
	ModelUsage map[string]modelUsage
	SinceLast  map[string]modelUsage `json:"model_usage_since_last_result"`
}

type message struct {
	ID, Model string
	Content   blocks
	Usage     usage
}

type usage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
	// CacheWrites splits CacheWrite by how long the tokens stay in the cache.
	CacheWrites struct {
		Hour int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

func (u usage) tokens() trace.Usage {
	return trace.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output}
}

// syntheticModel marks a message that the CLI wrote, and not the model.
const syntheticModel = "<synthetic>"

type modelUsage struct {
	Input      int `json:"inputTokens"`
	CacheRead  int `json:"cacheReadInputTokens"`
	CacheWrite int `json:"cacheCreationInputTokens"`
	Output     int `json:"outputTokens"`
	CostUSD    float64
}

type block struct {
	Type, Text, Thinking, ID, Name string
	Input                          json.RawMessage
	ToolUseID                      string `json:"tool_use_id"`
	Content                        blocks
	IsError                        bool `json:"is_error"`
}

// blocks is a list of blocks, or a string that stands for one text block.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	_ = json.Unmarshal(data, (*[]block)(b)) // content of an unknown shape has no text
	return nil
}

func (b blocks) text() string {
	var parts []string
	for _, block := range b {
		if block.Type == "text" {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// resultDetails is the tool_use_result of a call of Bash, Agent or Write.
type resultDetails struct {
	Interpretation string `json:"returnCodeInterpretation"`
	Meaning        string `json:"exitMeaning"`
	Background     string `json:"backgroundTaskId"`
	Interrupted    bool   `json:"interrupted"`
	Subagent       string `json:"agentId"`
	// Type is "create" or "update" for a Write. Original is then the text that the file had, or null.
	Type     string          `json:"type"`
	Original json.RawMessage `json:"originalFile"`
}

// replaced returns the text that a Write overwrote, or nil if the details do not hold it.
func (d *resultDetails) replaced() *string {
	switch {
	case d != nil && d.Type == "create":
		return new("")
	case d != nil && d.Type == "update":
		var text *string
		_ = json.Unmarshal(d.Original, &text) // the text stays unknown
		return text
	}
	return nil
}

// parseDetails returns nil if a result has no details.
func parseDetails(raw json.RawMessage) *resultDetails {
	var details resultDetails
	if len(raw) == 0 || raw[0] != '{' || !harness.DecodeLog(raw, &details) {
		return nil
	}
	return &details
}
