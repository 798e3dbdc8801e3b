// Package atif writes trials in the Agent Trajectory Interchange Format, version
// 1.8, and reads the calls of a trajectory of any version 1.x. What the format has
// no place for is under the key "keepcut" of an "extra".
package atif

import (
	"encoding/json"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Version is the schema_version that is written.
const Version = "ATIF-v1.8"

// A Trajectory is one trial, or one subagent of it.
type Trajectory struct {
	SchemaVersion string        `json:"schema_version"`
	SessionID     string        `json:"session_id"`
	ID            string        `json:"trajectory_id"`
	Agent         agent         `json:"agent"`
	Steps         []step        `json:"steps"`
	Notes         string        `json:"notes,omitempty"`
	Metrics       *metrics      `json:"final_metrics,omitempty"`
	Subagents     []*Trajectory `json:"subagent_trajectories,omitempty"`
	Extra         extra[*Trial] `json:"extra,omitzero"`
}

type extra[T any] struct {
	Keepcut T `json:"keepcut"`
}

// A Trial says which trial a trajectory is, and gives its outcome.
type Trial struct {
	Run       string `json:"run"`
	Rehearsed bool   `json:"rehearsed"`
	// RunComplete says whether the whole run is complete.
	RunComplete bool `json:"run_complete"`
	ID          int  `json:"trial"`
	spec.Cell
	Repeat  int          `json:"repeat"`
	Outcome spec.Outcome `json:"outcome"`
	End     trace.End    `json:"end"`
	Message string       `json:"message,omitempty"`
	Graders []finding    `json:"graders,omitempty"`
	// Traced means that a trace was stored. Events counts the trace's events; not every event becomes a step.
	Traced  bool        `json:"traced"`
	Events  int         `json:"events"`
	Bounded bool        `json:"bounded,omitempty"`
	Gaps    []trace.Gap `json:"gaps,omitempty"`
}

type finding struct {
	Grader  string       `json:"grader"`
	Outcome spec.Outcome `json:"outcome"`
	Wanted  string       `json:"wanted"`
	Found   string       `json:"found"`
}

type agent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model_name,omitempty"`
}

// The sources of a step.
const (
	fromSystem = "system"
	fromUser   = "user"
	fromAgent  = "agent"
)

type step struct {
	ID          int               `json:"step_id"`
	Time        time.Time         `json:"timestamp,omitzero"`
	Source      string            `json:"source"`
	Message     string            `json:"message"`
	Reasoning   string            `json:"reasoning_content,omitempty"`
	Calls       []call            `json:"tool_calls,omitempty"`
	Observation observation       `json:"observation,omitzero"`
	Extra       extra[stepDetail] `json:"extra,omitzero"`
}

type stepDetail struct {
	// Stage is set, from 2, on the step that starts a new process.
	Stage int `json:"stage"`
}

type call struct {
	ID        string            `json:"tool_call_id"`
	Function  string            `json:"function_name"`
	Arguments json.RawMessage   `json:"arguments"`
	Extra     extra[callDetail] `json:"extra,omitzero"`
}

type callDetail struct {
	// Input holds a call's input if it is not a JSON object. ATIF allows only an object in Arguments.
	Input json.RawMessage `json:"input,omitempty"`
	// Stage counts from 1, and is left out for the first.
	Stage int `json:"stage,omitempty"`
	// Parent is the id of the call that started this call's subagent. It is set only if the trace lacks that call.
	Parent string       `json:"parent,omitempty"`
	Check  *trace.Check `json:"check,omitempty"`
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	CallID string `json:"source_call_id"`
	// Content is nil where none was stored.
	Content   *string             `json:"content,omitempty"`
	Subagents []reference         `json:"subagent_trajectory_ref,omitempty"`
	Extra     extra[resultDetail] `json:"extra,omitzero"`
}

type resultDetail struct {
	Status trace.Status `json:"status"`
	Code   string       `json:"error_code,omitempty"`
	Exit   *int         `json:"exit_code,omitempty"`
	// DataHidden means that the harness dropped the structured part of an error.
	DataHidden bool `json:"data_hidden,omitempty"`
}

type reference struct {
	ID string `json:"trajectory_id"`
}

// metrics leave out what is unknown.
type metrics struct {
	Prompt     *int                 `json:"total_prompt_tokens,omitempty"`
	Completion *int                 `json:"total_completion_tokens,omitempty"`
	Cached     *int                 `json:"total_cached_tokens,omitempty"`
	Cost       *float64             `json:"total_cost_usd,omitempty"`
	Steps      int                  `json:"total_steps"`
	Extra      extra[metricsDetail] `json:"extra,omitzero"`
}

type metricsDetail struct {
	CacheWrite *int    `json:"cache_write_tokens,omitempty"`
	Estimated  bool    `json:"cost_estimated,omitempty"`
	JudgeCost  float64 `json:"judge_cost_usd,omitempty"`
	Turns      int     `json:"turns,omitempty"`
	Seconds    float64 `json:"seconds,omitempty"`
}
