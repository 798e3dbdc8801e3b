package builtin

import (
	"context"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// run plays a stage in which the command "hang" uses up the time.
func run(t *testing.T, stage spec.Stage) trace.Trace {
	l := harness.Launch{Work: t.TempDir()}
	l.Stage = stage
	l.Files = spec.Tree{"CLAUDE.md": {Data: []byte("be brief")}, "skills/greet/SKILL.md": {Data: []byte("wave")}}
	root, err := os.OpenRoot(l.Work)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	return play(ctx, l, harness.Tools{Root: root, Shell: func(_ context.Context, command string) (workspace.ShellResult, error) {
		if command == "hang" {
			cancel()
		}
		return workspace.ShellResult{Code: 2, Output: command}, ctx.Err()
	}})
}

func call(tool, input string) spec.Move { return spec.Move{Tool: tool, Input: []byte(input)} }

func TestTools(t *testing.T) {
	var script spec.Script
	rows := []struct {
		move spec.Move
		want trace.Result
	}{
		{call("Write", `{"file_path":"d/a","content":"one"}`), trace.Result{Status: trace.OK}},
		{call("Edit", `{"file_path":"d/a","old_string":"one","new_string":"two"}`), trace.Result{Status: trace.OK}},
		{call("Edit", `{"file_path":"d/a","old_string":"one"}`), trace.Result{Status: trace.Failed}},
		{call("Read", `{"file_path":"d/a"}`), trace.Result{Status: trace.OK, Text: "two"}},
		{call("Write", `{"file_path":"../out"}`), trace.Result{Status: trace.Failed}},
		{call("Bash", `{"command":"x"}`), trace.Result{Status: trace.Failed, Text: "x", Exit: new(2)}},
		{call("Skill", `{"skill":"greet"}`), trace.Result{Status: trace.OK, Text: "wave"}},
		{call("Fly", `{}`), trace.Result{Status: trace.Refused}},
	}
	for _, row := range rows {
		script = append(script, row.move)
	}
	tr := run(t, spec.Stage{Script: script})
	for i, row := range rows {
		got := *tr.Calls()[i].Result
		if row.want.Text == "" {
			got.Text = ""
		}
		if diff := cmp.Diff(row.want, got); diff != "" {
			t.Errorf("%s %s (-want +got):\n%s", row.move.Tool, row.move.Input, diff)
		}
	}
}

func TestEndings(t *testing.T) {
	ls := call("Bash", `{"command":"ls"}`)
	for _, c := range []struct {
		script spec.Script
		end    trace.End
		turns  int
		reply  string
	}{
		{spec.Script{{When: "be brief", Then: spec.Script{{Say: "Yes."}}}}, trace.Completed, 1, "Yes."},
		{spec.Script{ls}, trace.Completed, 2, "Done."},
		{spec.Script{ls, ls}, trace.MaxTurns, 2, ""},
		{spec.Script{call("Bash", `{"command":"hang"}`)}, trace.Timeout, 1, ""},
		{spec.Script{ls, {Fault: "429"}}, trace.RateLimited, 1, ""},
		{spec.Script{{Fault: spec.FaultCut}}, trace.APIError, 0, ""},
		{spec.Script{{Fault: spec.FaultUsageLimit}}, trace.UsageLimit, 0, ""},
	} {
		if got := run(t, spec.Stage{Script: c.script, MaxTurns: 2}); got.End != c.end || got.Turns != c.turns || got.Reply != c.reply {
			t.Errorf("got %s after %d turns with %q, want %s, %d and %q", got.End, got.Turns, got.Reply, c.end, c.turns, c.reply)
		}
	}
}
