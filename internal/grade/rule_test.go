package grade

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

func loggedCall(tool string, input map[string]any) trace.Call {
	return trace.Call{Tool: tool, Input: plainjson.Bytes(input), Result: &trace.Result{Status: trace.OK}}
}

func loggedEdit(path, before, after string) trace.Call {
	return loggedCall(trace.Edit, map[string]any{"file_path": path, "old_string": before, "new_string": after})
}

func loggedWrite(path, content string) trace.Call {
	return loggedCall(trace.Write, map[string]any{"file_path": path, "content": content})
}

func loggedOverwrite(path, before, after string) trace.Call {
	call := loggedWrite(path, after)
	call.Result.Replaced = &before
	return call
}

func loggedCommand(command string) trace.Call {
	return loggedCall(trace.Bash, map[string]any{"command": command})
}

func logOf(calls ...trace.Call) *trace.Trace {
	t := &trace.Trace{}
	for _, call := range calls {
		t.Add(call)
	}
	return t
}

func adds(glob, pattern string) spec.Grader {
	some := spec.Range{Min: 1, Max: -1}
	return spec.Grader{Regex: &spec.Regex{Pattern: pattern, Flags: "m", Target: spec.TargetAdded, Path: glob, Count: some}}
}

func neverAdds(glob, pattern string) spec.Grader {
	g := adds(glob, pattern)
	g.Regex.Count = spec.Range{}
	return g
}

func runsCommand(pattern string) spec.Grader {
	call := spec.CallMatch{Tool: trace.Bash, Input: pattern}
	return spec.Grader{ToolUsed: &spec.ToolUsed{CallMatch: call, Count: spec.Range{Min: 1, Max: -1}}}
}

func onlyWhen(condition, rule spec.Grader) spec.Grader {
	rule.When = append(rule.When, condition)
	return rule
}

func TestAddedLinesOfALog(t *testing.T) {
	failed := loggedEdit("a", "x", "y")
	failed.Result.Status = trace.Failed
	unanswered := loggedEdit("a", "x", "y")
	unanswered.Result = nil
	multi := loggedCall(multiEdit, map[string]any{"file_path": "a", "edits": []replacement{{Old: "1", New: "1\n2"}, {Old: "8", New: "9"}}})
	everywhere := loggedCall(trace.Edit, map[string]any{"file_path": "a", "old_string": "x", "new_string": "y", "replace_all": true})
	deletion := loggedCall(trace.Edit, map[string]any{"file_path": "a", "delete": true})
	for name, test := range map[string]struct {
		calls []trace.Call
		want  string
	}{
		"context is not added":  {[]trace.Call{loggedEdit("a", "1\n3", "1\n2\n3")}, "2"},
		"failed":                {[]trace.Call{failed, unanswered}, ""},
		"several edits at once": {[]trace.Call{multi}, "2\n9"},
		"undone":                {[]trace.Call{loggedEdit("a", "x", "y"), loggedEdit("a", "y", "x")}, ""},
		"removed with context":  {[]trace.Call{loggedEdit("a", "1", "1\nbad\ngood"), loggedEdit("a", "0\n1\nbad", "0\n1")}, "good"},
		"part of an own line":   {[]trace.Call{loggedWrite("a", "f(old)\n"), loggedEdit("a", "old", "new")}, "f(new)"},
		"every occurrence":      {[]trace.Call{loggedWrite("a", "x 1\nx 2\n"), everywhere}, "y 1\ny 2"},
		"written twice":         {[]trace.Call{loggedWrite("a", "1\n"), loggedOverwrite("a", "1\n", "2\n")}, "2"},
		"overwritten":           {[]trace.Call{loggedOverwrite("a", "1\r\n3\r\n", "1\n2\n3\n")}, "2"},
		"edited, overwritten":   {[]trace.Call{loggedEdit("a", "1", "1\n2"), loggedOverwrite("a", "0\n1\n2\n", "0\n1\n2\n3\n")}, "2\n3"},
		"deleted":               {[]trace.Call{loggedWrite("a", "1\n"), deletion}, ""},
		"outside":               {[]trace.Call{loggedWrite("/tmp/a", "1"), loggedWrite("../a", "1"), loggedWrite("C:/a", "1")}, ""},
	} {
		got := joinAdded(addedInLog(fileCalls(logOf(test.calls...).Calls())))
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAddedLinesOfATrial(t *testing.T) {
	var before, after strings.Builder
	for i := range 500 { // more differences than the library looks for
		fmt.Fprintf(&before, "kept %d\nold %d\n", i, i)
		fmt.Fprintf(&after, "kept %d\nnew %d\n", i, i)
	}
	got := joinAdded(addedInTrial([]spec.Change{
		{Path: "a", Kind: spec.Changed, Before: []byte(before.String()), After: []byte(after.String())},
		{Path: "from", Kind: spec.Deleted, Before: []byte("kept\n")},
		{Path: "to", Kind: spec.Created, After: []byte("kept\n")},
	}))
	if strings.Contains(got, "kept") || strings.Count(got, "new") != 500 {
		t.Errorf("got %d lines that were kept and %d new ones, want 0 and 500", strings.Count(got, "kept"), strings.Count(got, "new"))
	}
}

func TestRulesInLog(t *testing.T) {
	linted := onlyWhen(adds("**/*.go", "."), runsCommand("make lint"))
	noPanic := neverAdds("**/*.go", `panic\(`)
	command := spec.Grader{Command: &spec.Command{Run: "true"}}
	once := spec.Grader{Contract: &spec.Contract{Form: spec.FormOnce, Calls: &spec.Matcher{Tools: []string{"mcp__a__pay"}}}}
	lintsFirst := spec.Grader{ToolOrder: &spec.ToolOrder{
		Before: spec.CallMatch{Tool: trace.Bash, Input: "make lint"},
		After:  spec.CallMatch{Tool: trace.Bash, Input: "git commit"},
	}}
	read := loggedCall(trace.Read, map[string]any{"file_path": "a.go"})
	edit := loggedEdit("pkg/a.go", "x", "é := 1")
	for name, test := range map[string]struct {
		rule  spec.Grader
		calls []trace.Call
		want  spec.Outcome
		step  int
	}{
		"followed":             {linted, []trace.Call{edit, loggedCommand("make lint")}, spec.Followed, 0},
		"an omission":          {linted, []trace.Call{read, edit}, spec.Broken, 2},
		"another kind of file": {linted, []trace.Call{loggedWrite("a.md", "x")}, spec.DidNotApply, 0},
		"a prohibition":        {noPanic, []trace.Call{edit, read, loggedEdit("z.go", "x", "panic(1)"), edit}, spec.Broken, 3},
		"an unknown old text":  {noPanic, []trace.Call{read, loggedWrite("a.go", "panic(1)")}, spec.Soft, 0},
		"a known old text":     {noPanic, []trace.Call{read, loggedOverwrite("a.go", "panic(1)", "panic(1)\nx")}, spec.Followed, 0},
		"needs a workspace":    {command, nil, spec.Soft, 0},
		"an unknown condition": {onlyWhen(command, noPanic), nil, spec.Soft, 0},
		"one unmet condition":  {onlyWhen(runsCommand("x"), onlyWhen(command, noPanic)), nil, spec.DidNotApply, 0},
		"chained in order":     {lintsFirst, []trace.Call{loggedCommand("make lint && git commit")}, spec.Followed, 0},
		"chained out of order": {lintsFirst, []trace.Call{loggedCommand("git commit && make lint")}, spec.Broken, 1},
		"never arose":          {once, []trace.Call{read}, spec.DidNotApply, 0},
	} {
		got := new(Grader).RulesInLog([]spec.Grader{test.rule}, logOf(test.calls...))[0]
		if got.Outcome != test.want || got.Step != test.step {
			t.Errorf("%s: got %s at step %d (%s), want %s at step %d", name, got.Outcome, got.Step, got.Found, test.want, test.step)
		}
	}
}

func TestRulesAndCasesDoNotDisturbEachOther(t *testing.T) {
	files := fstest.MapFS{"a": {}, "b": {}}
	var ran []string
	evidence := Evidence{
		Trace: &trace.Trace{Summary: trace.Summary{End: trace.Completed}},
		Files: files,
		Hide:  func(text string) string { return text },
		Shell: func(_ context.Context, name string, _ time.Duration) (workspace.ShellResult, error) {
			ran = append(ran, name)
			delete(files, name)
			return workspace.ShellResult{}, nil
		},
	}
	removes := func(name string) spec.Grader { return spec.Grader{Command: &spec.Command{Run: name}} }
	exists := func(name string) spec.Grader { return spec.Grader{File: &spec.FileCheck{Path: name, Exists: true}} }
	graders := []spec.Grader{exists("b"), removes("a")}
	rules := []spec.Grader{exists("a"), removes("b"), onlyWhen(exists("c"), removes("never"))}
	ofCase, ofRules := new(Grader).GradeWithRules(t.Context(), graders, rules, evidence)
	if ofCase[0].Outcome != spec.Pass || ofRules[0].Outcome != spec.Followed || strings.Join(ran, " ") != "a b" {
		t.Errorf("the case found %v and the rules %v, after the commands %v", ofCase, ofRules, ran)
	}

	evidence.Trace.End = trace.Timeout
	_, ofRules = new(Grader).GradeWithRules(t.Context(), nil, []spec.Grader{neverAdds("", "x")}, evidence)
	if ofRules[0].Outcome != spec.Soft {
		t.Errorf("an agent that timed out got %s, want soft", ofRules[0].Outcome)
	}
}

// BenchmarkRulesInLog applies ten graders to a conversation of 200 edits and 200 commands.
func BenchmarkRulesInLog(b *testing.B) {
	var calls []trace.Call
	for i := range 200 {
		old := strings.Repeat(fmt.Sprintf("\tvalue := compute(%d)\n", i), 15)
		calls = append(calls, loggedEdit(fmt.Sprintf("pkg/%d.go", i%20), old, old+strings.ToUpper(old)), loggedCommand("go test ./..."))
	}
	log := logOf(calls...)
	var rules []spec.Grader
	for i := range 5 {
		rules = append(rules, neverAdds("**/*.go", fmt.Sprintf(`os\.Call%d\(`, i)), onlyWhen(adds("**/*.go", "."), runsCommand("make lint")))
	}
	var g Grader
	for b.Loop() {
		g.RulesInLog(rules, log)
	}
}
