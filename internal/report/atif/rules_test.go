package atif

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A checker holds decoded JSON to the rules of ATIF 1.8, and refuses unknown keys. It shares no type with the writer.
type checker struct{ faults []string }

type object = map[string]any

func (c *checker) need(holds bool, format string, args ...any) {
	if !holds {
		c.faults = append(c.faults, fmt.Sprintf(format, args...))
	}
}

// fields checks an object against "key:kind" pairs, of which those that end in ! are required.
func (c *checker) fields(v any, pairs string) object {
	o, ok := v.(object)
	c.need(ok, "%v is not an object", v)
	kinds := map[string]string{"extra": "object"}
	for pair := range strings.FieldsSeq(pairs) {
		pair, required := strings.CutSuffix(pair, "!")
		key, kind, _ := strings.Cut(pair, ":")
		kinds[key] = kind
		c.need(!required || o[key] != nil, "%s is missing", key)
	}
	for key, value := range o {
		kind := "null"
		switch value := value.(type) {
		case string:
			kind = "text"
		case bool:
			kind = "bool"
		case object:
			kind = "object"
		case []any:
			kind = "list"
		case float64:
			kind = "number"
			if value == float64(int(value)) && kinds[key] == "int" {
				kind = "int"
			}
			c.need(value >= 0, "%s is negative", key)
		}
		c.need(kind == kinds[key], "%s is a %s; want %q", key, kind, kinds[key])
	}
	return o
}

func items(v any) []any {
	list, _ := v.([]any)
	return list
}

func (c *checker) trajectory(v any) object {
	t := c.fields(
		v,
		"schema_version:text! session_id:text! agent:object! steps:list! "+
			"trajectory_id:text notes:text final_metrics:object subagent_trajectories:list",
	)
	c.need(t["schema_version"] == "ATIF-v1.8", "the version is %v", t["schema_version"])
	c.fields(t["agent"], "name:text! version:text! model_name:text")
	var embedded, calls []any
	for _, v := range items(t["subagent_trajectories"]) {
		id := c.trajectory(v)["trajectory_id"]
		c.need(id != nil && !slices.Contains(embedded, id), "a subagent has the id %v", id)
		embedded = append(embedded, id)
	}
	c.need(len(items(t["steps"])) > 0, "there is no step")
	for i, v := range items(t["steps"]) {
		for _, id := range c.step(v, i+1, embedded) {
			c.need(id != "" && !slices.Contains(calls, id), "a call has the id %q", id)
			calls = append(calls, id)
		}
	}
	if t["final_metrics"] != nil {
		m := c.fields(
			t["final_metrics"],
			"total_prompt_tokens:int total_completion_tokens:int total_cached_tokens:int total_cost_usd:number total_steps:int",
		)
		cached, _ := m["total_cached_tokens"].(float64)
		prompt, _ := m["total_prompt_tokens"].(float64)
		c.need(cached <= prompt, "cached tokens are no share of the prompt's")
		c.need(m["total_steps"] == float64(len(items(t["steps"]))), "total_steps is %v", m["total_steps"])
	}
	return t
}

func (c *checker) step(v any, number int, embedded []any) (calls []any) {
	pairs := "step_id:int! source:text! message:text! timestamp:text observation:object llm_call_count:int is_copied_context:bool"
	if o, _ := v.(object); o["source"] == "agent" {
		pairs += " model_name:text reasoning_content:text tool_calls:list"
	}
	s := c.fields(v, pairs)
	c.need(s["step_id"] == float64(number), "step %d has the id %v", number, s["step_id"])
	c.need(slices.Contains([]any{"system", "user", "agent"}, s["source"]), "the source is %v", s["source"])
	if text, ok := s["timestamp"].(string); ok {
		_, err := time.Parse(time.RFC3339, text)
		c.need(err == nil, "the timestamp is %s", text)
	}
	for _, v := range items(s["tool_calls"]) {
		calls = append(calls, c.fields(v, "tool_call_id:text! function_name:text! arguments:object!")["tool_call_id"])
	}
	if s["observation"] == nil {
		return calls
	}
	observation := c.fields(s["observation"], "results:list!")
	c.need(observation["extra"] == nil, "an observation has no extra")
	for _, v := range items(observation["results"]) {
		r := c.fields(v, "source_call_id:text content:text subagent_trajectory_ref:list")
		c.need(r["source_call_id"] == nil || slices.Contains(calls, r["source_call_id"]), "%v is no call of step %d", r["source_call_id"], number)
		for _, v := range items(r["subagent_trajectory_ref"]) {
			id := c.fields(v, "trajectory_id:text! session_id:text")["trajectory_id"]
			c.need(slices.Contains(embedded, id), "no subagent is %v", id)
		}
	}
	return calls
}
