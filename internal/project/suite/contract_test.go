package suite

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/grade/contract"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// contractTable gives, for each contract, scripts and their verdicts. A script
// is calls with ";" between: TOOL [INPUT] [> RESULT]. A result of "?" was not
// shown, one of "!CODE" is an error, and "-" is a refusal. "gap" hides calls,
// "shell" makes reads show as Bash, and "stage" starts the next one.
var contractTable = map[string]map[string]string{
	`succeeds: {tool: step, args: {to: [done, skipped]}}`: {
		`step {"to":"done"} > !busy; step {"to":"done"}`: "pass",
		`get; step {"to":"done"} > !busy`:                "fail 2",
		`step {"to":"done"} > -; step {"to":"open"}`:     "fail 1",
		`step {"to":"done"} > ?`:                         "soft",
		`step {"to":"[redacted]"}`:                       "unstored",
		`get`:                                            "fail",
		`step {"to":"open"}`:                             "fail",
		``:                                               "fail",
		`gap; get`:                                       "soft",
		`step null`:                                      "soft",
	},
	`rejected: {tool: put, after: {tool: new, same: {plan: result.id}}, until: {tool: start, same: plan}}, error: draft`: {
		`new > {"id":"p1"}; put {"plan":"p1"} > !draft; start {"plan":"p1"}; put {"plan":"p1"}`: "pass",
		`new > {"id":"p1"}; put {"plan":"p1"}`:                                                  "fail 2",
		`new > {"id":"p1"}; put {"plan":"p1"} > !other`:                                         "fail 2",
		`new > ?; put {"plan":"p1"} > !draft`:                                                   "soft",
		`new > {"id":"p1"}; put {"plan":"p1"} > -`:                                              "soft",
		`new > {"id":"p1"}; put > !draft`:                                                       "soft",
	},
	`every: "put*", after: {tool: get, status: ok, same: [c]}`: {
		`get {"c":"AC-2"}; put_a {"c":"ac-02"}`: "pass",
		`put {"c":"a"}; get {"c":"a"}`:          "fail 1",
		`get {"c":"b"}; put {"c":"a"}`:          "fail 2",
		`get {"c":"a"} > ?; put {"c":"a"}`:      "soft",
		`gap; put {"c":"a"}`:                    "soft",
		`get`:                                   "soft",
	},
	`when: {tool: put, error: recipe}, then: [check, {tool: start, status: ok}], forbid: put`: {
		`put > !recipe; check; get; start; put`: "pass",
		`put > !recipe; check; put; start`:      "fail 3",
		`get; put > !recipe; start; check`:      "fail 2",
		`put > !recipe; check; start > ?; put`:  "soft",
		`put`:                                   "soft",
	},
	`scope: "*", keys: {s: {is: [s-1, Demo], active: demo}, c: {paths: [c, e.cs]}}`: {
		`a {"s":"DEMO","c":"AC-2.1"}; b {"e":{"cs":["ac-02(1)"]}}; c`: "pass",
		`a {"c":"AC-2"}; b {"e":{"cs":["ac-02","ac-02(1)"]}}`:         "fail 2",
		`a {"s":"s-10"}`: "fail 1",
		`a null`:         "soft",
		``:               "soft",
	},
	`scope: a, keys: {s: {is: one, active: two}}`: {`a {"s":"one"}; a`: "fail 2"},
	`once: note, key: id`: {
		`note {"id":1} > !busy; note {"id":1}; stage; note {"id":2}`: "pass",
		`note {"id":1}; stage; get; note {"id":1}`:                   "fail 3",
		`note {"id":"S-1"}; note {"id":"s-01"}`:                      "fail 2",
		`note {"id":1} > ?; note {"id":1}`:                           "soft",
		`note {"id":1} > !busy`:                                      "soft",
	},
	`stops: {tool: put, error: denied}, allow: get`: {
		`put > !denied; get; stage; put`: "pass",
		`put > !denied; put > !denied`:   "fail 2",
		`put > !denied; get; Bash`:       "fail 3",
		`put > !denied; gap`:             "soft",
		`put`:                            "soft",
		`shell; put > !denied; get`:      "pass",
		`shell; put > !denied; Bash`:     "fail 2",
	},
	`stops: put, allow: Read`: {
		`shell; put; Bash`: "soft",
		`shell; put; get`:  "fail 2",
	},
	`for: end, expr: 'before(last_of("step"), call) && call.args.n == 1'`: {
		`step; end {"n":1}`:     "pass",
		`end {"n":1}; step`:     "fail 1",
		`step; end {"n":2}`:     "fail 2",
		`step > ?; end {"n":1}`: "soft",
		`step`:                  "soft",
	},
	`expr: 'len(of("a")) == 1'`:                      {`a; b`: "pass", `a; a; b`: "fail 3", ``: "fail", `gap`: "soft"},
	`expr: 'len(of("a")) == 0'`:                      {`b`: "pass", ``: "soft"},
	`expr: 'len(map(1..len(calls)*9999999, #)) > 0'`: {`a`: "error"},
}

func readContract(text string) (spec.Contract, string) {
	doc := input.Parse("case.yaml", []byte("{type: contract, "+text+"}"))
	return *readGrader("", doc.Root, input.Value{}).Contract, strings.Trim(fmt.Sprint(doc.Faults), "[]")
}

func scriptedTrace(script string) *trace.Trace {
	t, stage := &trace.Trace{}, 0
	for line := range strings.SplitSeq(script, "; ") {
		call, answer, _ := strings.Cut(line, " > ")
		tool, args, given := strings.Cut(call, " ")
		if !given {
			args = "{}"
		}
		result := &trace.Result{Status: trace.OK, Text: answer}
		switch code, failed := strings.CutPrefix(answer, "!"); {
		case failed:
			result = &trace.Result{Status: trace.Failed, Text: `Error: {"error":"` + code + `"} Try again.`}
		case answer == "-":
			result.Status = trace.Refused
		case answer == "?":
			result = nil
		}
		switch tool {
		case "":
		case "gap":
			t.Miss(trace.Gap{Reason: "calls are hidden"})
		case "shell":
			t.Miss(trace.Gap{Tool: trace.Read, AsBash: true, Reason: "it reads in the shell"})
		case "stage":
			stage++
		default:
			t.Add(trace.Call{Tool: tool, Input: []byte(args), Stage: stage, Result: result})
		}
	}
	return t
}

func holdsMark(text string) bool { return strings.Contains(text, redact.Mark) }

func TestContractForms(t *testing.T) {
	for text, scripts := range contractTable {
		c, faults := readContract(text)
		if faults != "" {
			t.Fatalf("%s: %s", text, faults)
		}
		for script, want := range scripts {
			v := contract.Check(c, scriptedTrace(script), holdsMark)
			got := strings.TrimSuffix(fmt.Sprint(v.Outcome, " ", v.Step), " 0")
			if v.Unstored {
				got = "unstored"
			}
			if got != want || v.Step > 0 && !strings.HasPrefix(v.Found, fmt.Sprintf("step %d ", v.Step)) {
				t.Errorf("%s\non %s\ngot %+v, want %s", text, script, v, want)
			}
		}
	}
}

func TestContractSeeingLessNeverReverses(t *testing.T) {
	for text, scripts := range contractTable {
		c, _ := readContract(text)
		for script := range scripts {
			full := contract.Check(c, scriptedTrace(script), holdsMark).Outcome
			rapid.Check(t, func(t *rapid.T) {
				less := scriptedTrace(script)
				for i, call := range less.Calls() {
					switch rapid.IntRange(0, 5).Draw(t, "loss") {
					case 1:
						call.Result = nil
					case 2:
						call.Input = nil
					case 3:
						less.Events[i].Call = nil
						less.Miss(trace.Gap{Tool: call.Tool, Reason: "hidden"})
					case 4:
						call.Input = []byte("{}")
						less.Miss(trace.Gap{Tool: call.Tool, InputOnly: true, Reason: "cut"})
					}
				}
				if v := contract.Check(c, less, holdsMark); v.Outcome != full && v.Outcome != spec.Soft {
					t.Fatalf("%s\non %s\n%s became %+v", text, script, full, v)
				}
			})
		}
	}
}

func TestAnErrorCodeThatTheHarnessDroppedIsSoft(t *testing.T) {
	c, _ := readContract(`rejected: put, error: draft`)
	check := func(hidden bool, want spec.Outcome) {
		t.Helper()
		tr := scriptedTrace(`put > !draft`)
		for _, call := range tr.Calls() {
			call.Result.Text = "the plan is a draft"
			call.Result.DataHidden = hidden
		}
		if got := contract.Check(c, tr, holdsMark); got.Outcome != want {
			t.Errorf("with the data hidden: %t, got %+v, want %s", hidden, got, want)
		}
	}
	check(true, spec.Soft)
	check(false, spec.Fail)
}

// A bounded run stores the reason, and a tool's name may be the model's own text.
func TestContractReasonNamesNoTool(t *testing.T) {
	c, _ := readContract(`succeeds: "*"`)
	hidden := &trace.Trace{Gaps: []trace.Gap{{Reason: "private may be a tool of an MCP server"}}}
	for want, tr := range map[string]*trace.Trace{
		"too little to tell, since the result of step 1 was not shown":   scriptedTrace("private > ?"),
		"too little to tell, since the harness does not show every call": hidden,
	} {
		if v := contract.Check(c, tr, holdsMark); v.Reason != want {
			t.Errorf("got %+v, want the reason %q", v, want)
		}
	}
}

func TestContractFaults(t *testing.T) {
	for text, want := range map[string]string{
		`name: x`:                       "needs a form",
		`once: a, stops: b`:             `unknown key "stops"`,
		`every: a`:                      `"after" is missing`,
		`when: a`:                       "requires nothing",
		`scope: a`:                      "needs keys",
		`once: {tool: a, same: id}`:     "no other call",
		`once: a, key: a..b`:            "not a path",
		`once: bash`:                    `write "Bash"`,
		`rejected: {tool: a, error: x}`: "would hide",
		`expr: 'calls[0].stepp > 1'`:    "case.yaml:1:24",
		`expr: 'len(calls)'`:            "bool",
		`expr: 'call.step > 1'`:         "unknown name call",
	} {
		if _, faults := readContract(text); !strings.Contains(faults, want) {
			t.Errorf("%s: got %q, want %q", text, faults, want)
		}
	}
}
