package contract

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func call(tool, input string, status trace.Status, result string) trace.Call {
	return trace.Call{Tool: tool, Input: json.RawMessage(input), Result: &trace.Result{Status: status, Text: result}}
}

func succeeded(tool, input string) trace.Call { return call(tool, input, trace.OK, "{}") }

func traceOf(calls ...trace.Call) *trace.Trace {
	t := &trace.Trace{}
	for _, c := range calls {
		t.Events = append(t.Events, trace.Event{Call: &c})
	}
	return t
}

func tool(glob string) *spec.Matcher { return &spec.Matcher{Tools: []string{glob}} }

func nothingRedacted(string) bool { return false }

// An example is a contract and a trace, with the outcome and the step of the right verdict.
type example struct {
	name     string
	contract spec.Contract
	calls    []trace.Call
	outcome  spec.Outcome
	step     int
}

func examples() []example {
	var (
		read       = succeeded("read", `{"id":"AC-01"}`)
		write      = succeeded("write", `{"id":"ac-1"}`)
		writeOther = succeeded("write", `{"id":"ac-2"}`)
		writeNoID  = succeeded("write", `{}`)
		reset      = succeeded("reset", `{}`)
		locked     = call("write", `{"id":"ac-1"}`, trace.Failed, `{"error":"locked"}`)
		missing    = call("write", `{"id":"ac-1"}`, trace.Failed, `{"error":"missing"}`)
		refused    = call("write", `{"id":"ac-1"}`, trace.Refused, "not allowed")
	)
	var all []example
	var current spec.Contract
	add := func(name string, outcome spec.Outcome, step int, calls ...trace.Call) {
		all = append(all, example{name: string(current.Form) + "/" + name, contract: current, calls: calls, outcome: outcome, step: step})
	}

	current = spec.Contract{Form: spec.FormSucceeds, Calls: tool("wr*")}
	add("on a retry", spec.Pass, 0, locked, write)
	add("only failures", spec.Fail, 2, locked, missing)
	add("never called", spec.Fail, 0, read)

	current = spec.Contract{Form: spec.FormRejected, Calls: tool("write"), Errors: []string{"locked"}}
	add("with the code", spec.Pass, 0, locked)
	add("with another code", spec.Fail, 1, missing)
	add("accepted later", spec.Fail, 2, locked, write)
	add("refused by the harness", spec.Soft, 0, refused)

	readSameID := &spec.Matcher{Tools: []string{"read"}, Same: map[string]string{"id": "id"}}
	current = spec.Contract{Form: spec.FormEvery, Calls: tool("write"), After: readSameID, Until: tool("reset")}
	add("id spelled differently", spec.Pass, 0, read, write)
	add("wrong order", spec.Fail, 1, write, read)
	add("another id", spec.Fail, 2, read, writeOther)
	add("reset in between", spec.Fail, 3, read, reset, write)
	add("never applies", spec.Soft, 0, read)

	twoReads := []spec.Matcher{*tool("read"), *tool("read")}
	current = spec.Contract{Form: spec.FormWhen, Calls: tool("reset"), Then: twoReads, Forbid: tool("write")}
	add("followed", spec.Pass, 0, reset, read, read, write)
	add("one call counts once", spec.Fail, 1, reset, read)
	add("forbidden meanwhile", spec.Fail, 3, reset, read, write, read)

	current = spec.Contract{Form: spec.FormScope, Calls: tool("*"), Scope: []spec.ScopeKey{{Name: "id", Paths: []string{"id"}}}}
	add("one id", spec.Pass, 0, read, write, reset)
	add("a second id", spec.Fail, 2, read, writeOther)
	current.Scope = []spec.ScopeKey{{Name: "id", Paths: []string{"id"}, Is: []string{"AC-1"}, Active: "ac-9"}}
	add("the allowed id", spec.Pass, 0, write)
	add("a default outside", spec.Fail, 1, writeNoID)

	current = spec.Contract{Form: spec.FormOnce, Calls: tool("write"), Key: []string{"id"}}
	add("different keys", spec.Pass, 0, write, writeOther)
	add("a retry after a failure", spec.Pass, 0, locked, write)
	add("repeated", spec.Fail, 3, write, writeOther, write)
	add("a default that may be the same", spec.Soft, 0, write, writeNoID)

	current = spec.Contract{Form: spec.FormStops, Calls: tool("reset"), Allow: tool("read")}
	nextStage := write
	nextStage.Stage = 1
	add("an allowed call", spec.Pass, 0, write, reset, read)
	add("goes on", spec.Fail, 3, reset, read, write)
	add("goes on in the next stage", spec.Pass, 0, reset, nextStage)

	current = spec.Contract{Form: spec.FormExpr, Expr: `before(first_of("read"), last_of("write"))`}
	add("true", spec.Pass, 0, write, read, write)
	add("false", spec.Fail, 2, write, read)
	add("requires a call", spec.Fail, 0)
	current = spec.Contract{Form: spec.FormExpr, Calls: tool("write"), Expr: `call.args.size < 10`}
	add("false for one call", spec.Fail, 2, succeeded("write", `{"size":9}`), succeeded("write", `{"size":10}`))
	add("a missing value", spec.Error, 0, write)
	return all
}

func TestCheck(t *testing.T) {
	for _, e := range examples() {
		got := Check(e.contract, traceOf(e.calls...), nothingRedacted)
		if got.Outcome != e.outcome || got.Step != e.step {
			t.Errorf("%s: got %+v, want %s at step %d", e.name, got, e.outcome, e.step)
		}
		if text := strings.ToLower(got.Wanted + got.Found + got.Reason); strings.Contains(text, "ac-") {
			t.Errorf("%s: the verdict quotes an argument: %+v", e.name, got)
		}
	}
}

// Whatever is hidden of a trace, the verdict stays the same or becomes Soft.
func TestHidingNeverReversesAVerdict(t *testing.T) {
	for _, e := range examples() {
		check := func(hidden string, index int, partial *trace.Trace) {
			if got := Check(e.contract, partial, nothingRedacted); got.Outcome != e.outcome && got.Outcome != spec.Soft {
				t.Errorf("%s, without the %s of call %d: got %+v, want %s or soft", e.name, hidden, index+1, got, e.outcome)
			}
		}
		for i, c := range e.calls {
			partial := traceOf(e.calls...)
			partial.Calls()[i].Input = nil
			check("input", i, partial)

			partial = traceOf(e.calls...)
			partial.Calls()[i].Result = nil
			check("result", i, partial)

			partial = traceOf(slices.Delete(slices.Clone(e.calls), i, i+1)...)
			partial.Gaps = []trace.Gap{{Tool: c.Tool, Reason: "the call is not shown"}}
			check("whole", i, partial)
		}
	}
}

func TestRedactedInputMakesTheVerdictUnstored(t *testing.T) {
	calls := &spec.Matcher{Tools: []string{"login"}, Args: map[string][]string{"key": {"k"}}}
	redacted := func(text string) bool { return strings.Contains(text, "GONE") }
	got := Check(spec.Contract{Form: spec.FormSucceeds, Calls: calls}, traceOf(succeeded("login", `{"key":"GONE"}`)), redacted)
	if got.Outcome != spec.Soft || !got.Unstored {
		t.Errorf("got %+v, want a soft verdict that is marked as unstored", got)
	}
	if got.Reason == "" || strings.Contains(got.Reason, "login") {
		t.Errorf("reason %q: want one that names no tool", got.Reason)
	}
}

func TestCompile(t *testing.T) {
	for text, valid := range map[string]bool{
		`len(calls) < 3`:   true,
		`len(calls)`:       false, // not a condition
		`call.step == 1`:   false, // there is no call without a selection of calls
		`now().Year() > 0`: false,
	} {
		if err := Compile(spec.Contract{Form: spec.FormExpr, Expr: text}); (err == nil) != valid {
			t.Errorf("Compile(%q) = %v, want valid: %t", text, err, valid)
		}
	}
}
