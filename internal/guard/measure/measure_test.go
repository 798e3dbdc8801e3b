package measure

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

var nushell = spec.Shell{Language: spec.Nushell, Tool: "mcp__nu__run", Guard: &spec.Guard{Nushell: true}}

func taught() *trace.Trace {
	t := &trace.Trace{Summary: trace.Summary{End: trace.Completed}}
	for _, c := range [][2]string{
		{"ls 2>&1", "keepcut: refusing a stderr-redirect command. No."},
		{"sleep 2min", "oops\n[exit code: 3]\nHint (wait): Do not."},
		{"print 'sleep 1hr'", "A refusal reads keepcut: refusing a x command."},
	} {
		input, _ := json.Marshal(map[string]string{"command": c[0]})
		t.Add(trace.Call{Tool: nushell.Tool, Input: input, Result: &trace.Result{Status: trace.OK, Text: c[1]}})
	}
	t.Add(trace.Call{Tool: "mcp__nu__job_output"})
	Adopt(t, nushell)
	return t
}

func TestWhatIsNotKnownIsNotZero(t *testing.T) {
	shown := map[string]float64{spec.ShellCalls: 3, spec.Refused: 1, spec.Hints: 1, spec.JobCalls: 1, spec.BackgroundCalls: 0}
	check := func(t *testing.T, m spec.Measures) {
		t.Helper()
		if diff := cmp.Diff(shown, m.Values()); diff != "" {
			t.Error(diff)
		}
	}
	t.Run("without nu", func(t *testing.T) {
		check(t, Take(t.Context(), taught(), nushell, guard.Place{Env: []string{"PATH=" + t.TempDir()}}))
	})
	t.Run("with nu", func(t *testing.T) {
		testkit.NeedNu(t)
		shown[spec.FirstClean] = 0
		shown[spec.Violations] = 1
		shown[spec.MaxSleep] = 120
		shown[spec.Blocking] = 0
		check(t, Take(t.Context(), taught(), nushell, guard.Place{}))
	})
	t.Run("with calls missing", func(t *testing.T) {
		partial := taught()
		partial.Miss(trace.Gap{Reason: "a subagent"})
		shown = map[string]float64{}
		check(t, Take(t.Context(), partial, nushell, guard.Place{Env: []string{"PATH=" + t.TempDir()}}))
	})
}

func TestAShellToolsExitStatus(t *testing.T) {
	calls := taught().ShellCalls()
	if r := calls[1].Result; r.Status != trace.Failed || r.Exit == nil || *r.Exit != 3 {
		t.Errorf("with a marker: %+v", r)
	}
	if r := calls[2].Result; r.Exit != nil {
		t.Errorf("without one, the exit code is %d", *r.Exit)
	}
}
