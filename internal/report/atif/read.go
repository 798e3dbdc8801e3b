package atif

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Reading is the calls of a trajectory and of the subagents that it embeds, without their arguments.
type Reading struct {
	// Trial is nil unless keepcut wrote the trajectory.
	Trial *Trial
	Calls []*trace.Call
	Steps int
	// Unmatched counts the results that belong to no call.
	Unmatched int
}

// A document holds only the keys of a trajectory that Read needs, so that a malformed value elsewhere is no error.
type document struct {
	Extra     json.RawMessage `json:"extra"`
	Subagents []document      `json:"subagent_trajectories"`
	Steps     []struct {
		Copied bool `json:"is_copied_context"`
		Calls  []struct {
			ID       string `json:"tool_call_id"`
			Function string `json:"function_name"`
		} `json:"tool_calls"`
		Observation struct {
			Results []resultRead `json:"results"`
		} `json:"observation"`
	} `json:"steps"`
}

type resultRead struct {
	CallID    string            `json:"source_call_id"`
	Content   *content          `json:"content"`
	Subagents []json.RawMessage `json:"subagent_trajectory_ref"`
	Extra     json.RawMessage   `json:"extra"`
}

// content is text, or the text among a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	*c = content(strings.Join(texts, "\n"))
	return err
}

// keepcutExtra decodes the "keepcut" object of an "extra". It returns nil if there is none.
func keepcutExtra[T any](data json.RawMessage) (*T, error) {
	var e extra[json.RawMessage]
	if json.Unmarshal(data, &e) != nil || !bytes.HasPrefix(e.Keepcut, []byte("{")) {
		return nil, nil
	}
	detail := new(T)
	if json.Unmarshal(e.Keepcut, detail) != nil {
		return nil, errors.New("a value under extra.keepcut has the wrong type; write the trajectory again with keepcut report")
	}
	return detail, nil
}

// Read parses a trajectory. If the JSON value is something else, Read quickly returns nil and no error.
// Its errors never quote the value, which may be private.
func Read(value []byte) (*Reading, error) {
	var head struct {
		Version string `json:"schema_version"`
	}
	if !bytes.Contains(value, []byte("ATIF-v")) || json.Unmarshal(value, &head) != nil || !strings.HasPrefix(head.Version, "ATIF-v") {
		return nil, nil
	}
	if !strings.HasPrefix(head.Version+".", "ATIF-v1.") {
		return nil, errors.New("this version of ATIF is not known; export the trajectory as version 1.x")
	}
	var d document
	if err := json.Unmarshal(value, &d); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return nil, fmt.Errorf("a trajectory's %s has the wrong type", wrong.Field) // Field is made of our own JSON tags
		}
		return nil, errors.New("a trajectory has a value of the wrong type")
	}
	trial, err := keepcutExtra[Trial](d.Extra)
	if err != nil {
		return nil, err
	}
	r := &Reading{Trial: trial}
	return r, r.add(d)
}

func (r *Reading) add(d document) error {
	if len(d.Steps) == 0 {
		return errors.New("a trajectory has no steps")
	}
	byID := map[string]*trace.Call{}
	for i, s := range d.Steps {
		if s.Copied {
			continue // a copied step is counted in its original trajectory
		}
		r.Steps++
		for _, c := range s.Calls {
			if c.ID == "" || c.Function == "" {
				return fmt.Errorf("a call in step %d has no id or no tool", i+1)
			}
			byID[c.ID] = &trace.Call{ID: c.ID, Tool: c.Function}
			r.Calls = append(r.Calls, byID[c.ID])
		}
		for _, result := range s.Observation.Results {
			if result.CallID == "" && len(s.Calls) == 1 {
				result.CallID = s.Calls[0].ID
			}
			// Without a call in its step, an observation may be of something that the system did.
			if result.CallID == "" && len(s.Calls) == 0 {
				continue
			}
			if err := r.addResult(byID[result.CallID], result); err != nil {
				return err
			}
		}
	}
	for _, subagent := range d.Subagents {
		if err := r.add(subagent); err != nil {
			return err
		}
	}
	return nil
}

// addResult attaches a result to its call. c is nil if the call is unknown.
func (r *Reading) addResult(c *trace.Call, result resultRead) error {
	detail, err := keepcutExtra[resultDetail](result.Extra)
	if err != nil {
		return err
	}
	text := ""
	if result.Content != nil {
		text = string(*result.Content)
	}
	switch {
	case result.Content == nil && detail == nil && len(result.Subagents) > 0: // it only points to a subagent
	case c == nil:
		r.Unmatched++
	case c.Result != nil:
		c.Result.Text += "\n" + text
	case detail != nil:
		c.Result = &trace.Result{Status: detail.Status, Text: text, Code: detail.Code, Exit: detail.Exit, DataHidden: detail.DataHidden}
	default:
		c.Result = &trace.Result{Text: text}
	}
	return nil
}

// IsShell reports whether function is a name that agents commonly give their shell tool. ATIF defines no tool names.
func IsShell(function string) bool {
	switch strings.ToLower(function) {
	case "bash", "bash_command", "execute_bash", "shell", "shell_command", "local_shell", "exec_command",
		"execute_command", "run_shell_command", "run_terminal_cmd", "terminal":
		return true
	}
	return false
}
