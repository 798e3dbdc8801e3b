// Package bounded reduces a trial to what an allowlist permits. It builds new
// values from the permitted parts and never edits the old ones, so a field that
// is added to a trace later stays out until it is named here.
package bounded

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/grade/contract"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Trace returns a trace with only the calls to the chosen MCP servers. Each call's ID is its step: its position, from
// 1, among all the calls that the agent made.
func Trace(t *trace.Trace, b spec.Bounded) trace.Trace {
	if t.Bounded {
		return *t
	}
	out := trace.Trace{Bounded: true, Events: []trace.Event{}}
	ran := map[string]bool{}
	for _, c := range t.Calls() {
		if c.Result != nil && c.Result.Status != trace.Refused {
			ran[c.Tool] = true
		}
	}
	for i, c := range t.Calls() {
		server, ok := serverOf(c.Tool, b.Servers)
		if !ok {
			continue
		}
		call := trace.Call{ID: strconv.Itoa(i + 1), Stage: c.Stage, Tool: c.Tool, Input: inputs(c.Input, b.Inputs)}
		if c.Result != nil {
			call.Result = &trace.Result{Status: c.Result.Status}
		}
		if c.Result != nil && c.Result.Status == trace.Failed {
			call.Result.Code = code(c.Result.Text, b.Errors)
		}
		// The name of a tool that never ran may be the model's own text.
		if !ran[c.Tool] {
			call.Tool = "mcp__" + server + "__?"
		}
		out.Add(call)
	}
	return out
}

// serverOf returns the chosen server that a tool belongs to. If no server is chosen, every MCP tool is accepted, and
// the server's name is "?".
func serverOf(tool string, chosen []string) (string, bool) {
	for _, server := range chosen {
		if strings.HasPrefix(tool, "mcp__"+server+"__") {
			return server, true
		}
	}
	return "?", len(chosen) == 0 && strings.HasPrefix(tool, "mcp__")
}

// inputs returns the allowed paths of a call's input whose values are scalars or lists of scalars. Objects are
// dropped, because an object may hold anything.
func inputs(input json.RawMessage, allowed []string) json.RawMessage {
	kept := map[string]json.RawMessage{}
	for _, path := range allowed {
		value := input
		for key := range strings.SplitSeq(path, ".") {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(value, &fields) // anything but an object has none
			value = fields[key]
		}
		items := []json.RawMessage{value}
		if len(value) > 0 && value[0] == '[' {
			items = nil
			_ = json.Unmarshal(value, &items) // it is part of valid JSON
		}
		missingOrNested := func(v json.RawMessage) bool { return len(v) == 0 || v[0] == '{' || v[0] == '[' }
		if !slices.ContainsFunc(items, missingOrNested) {
			kept[path] = value
		}
	}
	data, _ := json.Marshal(kept) // its values have just been parsed
	return data
}

// code returns the error code in text if the code is allowed, and otherwise spec.OtherError. With an empty list, any
// code that looks like a constant is allowed.
func code(text string, allowed []string) string {
	code := contract.ErrorCode(text)
	constant := len(code) <= 40 && strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") == ""
	if slices.Contains(allowed, code) || (len(allowed) == 0 && constant) {
		return code
	}
	return spec.OtherError
}

// Withheld stands in for a text that a bounded trial does not store.
const Withheld = "(not stored: bounded privacy)"

// Record returns a copy of r without any text that the agent, a tool or a CLI wrote. The caller must reduce the
// record's trace with Trace.
func Record(r spec.Record) spec.Record {
	out := spec.Record{Schema: r.Schema, Order: r.Order, Key: r.Key, Outcome: r.Outcome, Verdict: r.Verdict, Trace: r.Trace}
	out.EndBeforeCleanup = r.EndBeforeCleanup
	m := r.Measures // the ids in a tally come from tool results, so only the counts are kept
	out.Measures = spec.Measures{
		ShellCalls: m.ShellCalls, FirstClean: m.FirstClean, LongSleep: m.LongSleep, BackgroundCalls: m.BackgroundCalls, JobCalls: m.JobCalls,
		Violations: count(m.Violations), Refused: count(m.Refused), Hints: count(m.Hints), Blocking: count(m.Blocking),
	}
	for _, a := range r.Attempts {
		s := trace.Summary{
			End: a.End, Model: a.Model, Version: a.Version, Turns: a.Turns, Usage: a.Usage, Cost: a.Cost,
			Estimated: a.Estimated, AssumedCost: a.AssumedCost, ResetsAt: a.ResetsAt, Reached: a.Reached, Overage: a.Overage,
		}
		if a.End != trace.Completed {
			s.Message = Withheld
		}
		for _, failure := range a.StartFailures {
			s.StartFailures = append(s.StartFailures, trace.StartFailure{Unit: failure.Unit, Message: Withheld})
		}
		out.Attempts = append(out.Attempts, spec.Attempt{
			Summary: s, Seconds: a.Seconds, Started: a.Started, Unstarted: a.Unstarted,
			JudgeCost: a.JudgeCost, JudgeEstimated: a.JudgeEstimated, JudgeAssumedCost: a.JudgeAssumedCost,
		})
	}
	out.Findings = findings(r.Findings)
	out.Rules = findings(r.Rules)
	return out
}

// findings returns the findings without any text from the trial.
func findings(all []spec.Finding) (out []spec.Finding) {
	for _, f := range all {
		kept := spec.Finding{
			Grader: f.Grader, Hash: f.Hash, Outcome: f.Outcome, Weight: f.Weight, Indicator: f.Indicator, Step: f.Step, Judge: f.Judge,
			Wanted: "its condition to hold", Found: cmp.Or(f.Reason, Withheld), Reason: f.Reason,
		}
		if f.Step > 0 && f.Outcome == spec.Fail {
			kept.Found = fmt.Sprintf("that step %d broke it", f.Step)
		}
		out = append(out, kept)
	}
	return out
}

func count(t *spec.Tally) *spec.Tally {
	if t == nil {
		return nil
	}
	return &spec.Tally{N: t.N}
}
