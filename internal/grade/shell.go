package grade

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// bound grades a measure of the trial against its limits.
func (c check) bound(b spec.Bound) spec.Finding {
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	wanted := strings.TrimSpace(b.Measure + " " + b.ID)
	switch {
	case b.Min != nil && b.Max != nil:
		wanted += " from " + number(*b.Min) + " to " + number(*b.Max)
	case b.Min != nil:
		wanted += " at least " + number(*b.Min)
	case b.Max != nil:
		wanted += " at most " + number(*b.Max)
	}
	values := c.Measures.Values()
	values[spec.Seconds] = c.Seconds
	if c.Trace.Usage != nil {
		values[spec.Tokens] = float64(c.Trace.Usage.Context() + c.Trace.Usage.Output)
	}
	value, known := values[b.Measure]
	if !known {
		why := c.Trace.Unseen(trace.Bash, true)
		switch {
		case b.Measure == spec.Tokens:
			why = "the harness reported no usage"
		case why == "" && c.Stored:
			return unstored(wanted, "the trial was stored without that measure")
		case why == "":
			why = "a command could not be parsed or checked"
		}
		return spec.Finding{Outcome: spec.Soft, Wanted: wanted, Found: "nothing, since " + why}
	}
	found := number(value)
	if tally := c.Measures.Tallies()[b.Measure]; tally != nil && b.ID != "" {
		value = float64(tally.IDs[b.ID])
		found = number(value)
	} else if tally != nil && len(tally.IDs) > 0 {
		found += ": " + tally.IDs.String()
	}
	inRange := (b.Min == nil || value >= *b.Min) && (b.Max == nil || value <= *b.Max)
	return spec.Finding{Outcome: passIf(inRange), Wanted: wanted, Found: found}
}

// shellCall returns the shell call at an index, and a Soft finding for the caller to complete. If the
// call or its result is not available, it returns nil and the final finding.
func (c check) shellCall(index int, wanted string) (*trace.Call, spec.Finding) {
	calls := c.Trace.ShellCalls()
	f := spec.Finding{Outcome: spec.Soft, Wanted: wanted}
	unseen := c.Trace.Unseen(trace.Bash, false) // why the trace may lack shell calls, or ""
	switch {
	case unseen != "":
		f.Found = "nothing, since " + unseen
	case len(calls) <= index:
		f.Outcome = spec.Fail
		f.Found = count(len(calls), "shell call", "shell calls")
	case calls[index].Result == nil:
		f.Found = "a call whose result was not shown"
	case c.redacted(string(calls[index].Input) + calls[index].Result.Text):
		f = errorFinding(wanted, errRedacted)
	default:
		return calls[index], f
	}
	return nil, f
}

// hadProblem reports whether a command ended with an error, a warning or the guard's refusal. known is false if there is
// no sign of those and no exit status either, since a call can fail before its command runs.
func hadProblem(r *trace.Result) (problem, known bool) {
	marks := banner.ReadResult(r.Text, r.Exit)
	failed := func(exit *int) bool { return exit != nil && *exit != 0 }
	problem = marks.Refused || len(marks.Diagnostics) > 0 || failed(r.Exit) || failed(banner.Read(r.Text).Exit)
	return problem, problem || r.Exit != nil || r.Status == trace.Refused
}

const noStatus = ", but its exit status is unknown"

// firstCommand passes if the agent's first shell command is the given one, and that command had a problem.
// A case uses it to make the agent meet an error, and then grades the second command with recovery.
func (c check) firstCommand(want spec.FirstCommand) spec.Finding {
	call, f := c.shellCall(0, fmt.Sprintf("%q first, and an error, a warning or a refusal from it", want.Command))
	if call == nil {
		return f
	}
	command, _ := call.Command()
	problem, known := hadProblem(call.Result)
	switch {
	case strings.TrimSpace(command) != want.Command:
		f.Found = c.head(command) + " first"
		if c.Trace.Unseen(trace.Bash, true) == "" {
			f.Outcome = spec.Fail
		}
	case !known:
		f.Found = "that command, with " + c.head(call.Result.Text) + noStatus
	default:
		f.Outcome = passIf(problem)
		f.Found = "that command, with " + c.head(call.Result.Text)
	}
	return f
}

// cleanResult grades the shell call at an index. The call passes if it had no problem, and isRight accepts its output.
func (c check) cleanResult(index int, wanted string, isRight func(output string) (bool, error)) spec.Finding {
	call, f := c.shellCall(index, wanted)
	if call == nil {
		return f
	}
	text := strings.TrimSpace(banner.Strip(call.Result.Text))
	ok, err := isRight(banner.Output(text))
	problem, known := hadProblem(call.Result)
	switch {
	case problem || call.Result.Status == trace.Refused || call.Result.Status == trace.Failed:
		f.Outcome = spec.Fail
		f.Found = "an error, a warning or a refusal: " + c.head(text)
	case err != nil:
		return errorFinding(wanted, err)
	case ok && !known:
		f.Found = c.head(text) + noStatus
	default:
		f.Outcome = passIf(ok)
		f.Found = c.head(text)
	}
	return f
}

// recovery passes if the second shell command had no problem, and its output matches the pattern.
func (c check) recovery(want spec.Recovery) spec.Finding {
	wanted := fmt.Sprintf("a clean second shell result that matches /%s/%s", want.Pattern, want.Flags)
	return c.cleanResult(1, wanted, func(output string) (bool, error) {
		n, _, err := c.find(want.Pattern, want.Flags, output, 1)
		return n > 0, err
	})
}

// output passes if the first shell command had no problem, and printed the wanted JSON value.
func (c check) output(want spec.Output) spec.Finding {
	return c.cleanResult(0, "a clean first shell result that is the JSON "+string(want.Equals), func(output string) (bool, error) {
		var got, expected any
		err := json.Unmarshal(want.Equals, &expected)
		return json.Unmarshal([]byte(output), &got) == nil && reflect.DeepEqual(got, expected), err
	})
}
