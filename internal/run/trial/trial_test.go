package trial

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// memoryStore is a Store that keeps what it is given in memory, and workspaces in dir.
type memoryStore struct {
	dir     string
	objects [][]byte
}

func (s *memoryStore) Put(data []byte) (spec.Digest, error) {
	s.objects = append(s.objects, data)
	return spec.Hash(data), nil
}

func (s *memoryStore) Workspace(int) (dir, name string, err error) { return s.dir, "kept", nil }
func (*memoryStore) Owe(spec.Debt) error                           { return nil }
func (*memoryStore) Settled(int) error                             { return nil }

func TestOnlyAStageThatIsCutShortCompletesAtItsTurnLimit(t *testing.T) {
	stopsAtLimit := &harness.Harness{Play: func(context.Context, harness.Launch, harness.Tools) trace.Trace {
		return trace.Trace{Summary: trace.Summary{End: trace.MaxTurns, Message: "limit"}}
	}}
	plain := spec.Spec{Stage: spec.Stage{MaxTurns: 1, Timeout: time.Minute}}
	cut := plain
	cut.Stage.CutShort = true
	for want, s := range map[trace.End]spec.Spec{trace.MaxTurns: plain, trace.Completed: cut} {
		a := &attempt{Runner: &Runner{}, slot: &workspace.Slot{}, spec: s, harness: stopsAtLimit}
		err := a.runStages(t.Context(), nil)
		if err != nil || a.trace.End != want {
			t.Errorf("CutShort is %t: the stage ended as %s (%v), want %s", s.Stage.CutShort, a.trace.End, err, want)
		}
	}
	if plain.Key() != cut.Key() {
		t.Error("CutShort changes the trial's key")
	}
}

func TestCorrectEnd(t *testing.T) {
	failure := errors.New("broken")
	for name, c := range map[string]struct {
		end, want        trace.End
		err              error
		started, changed bool
		mute             bool
	}{
		"an error before the start": {err: failure, want: trace.NoStart},
		"an error after the start":  {err: failure, started: true, want: trace.Crashed},
		"no output, but a change":   {end: trace.NoStart, changed: true, want: trace.Crashed},
		"silent, but a change":      {end: trace.Silent, changed: true, want: trace.Timeout},
		"silent":                    {end: trace.Silent, want: trace.Silent},
		"completed with nothing":    {end: trace.Completed, want: trace.Completed, mute: true},
		"completed with a change":   {end: trace.Completed, changed: true, want: trace.Completed},
	} {
		a := &attempt{harness: &harness.Harness{}, started: c.started}
		a.trace.End = c.end
		if c.changed {
			a.changes = make([]spec.Change, 1)
		}
		a.correctEnd(c.err)
		if a.trace.End != c.want || a.trace.Mute != c.mute {
			t.Errorf("%s: ended as %s, mute %t", name, a.trace.End, a.trace.Mute)
		}
	}
}

func TestJoinAddsCostsUnlessOneIsUnknown(t *testing.T) {
	stage := func(cost *float64, end trace.End) trace.Trace {
		one := trace.Trace{Summary: trace.Summary{Cost: cost, Turns: 2, End: end}}
		one.Add(trace.Call{Tool: trace.Bash})
		return one
	}
	joined := join(stage(new(1.0), trace.Completed), stage(new(0.5), trace.Timeout), 1)
	if *joined.Cost != 1.5 || joined.Turns != 4 || joined.End != trace.Timeout {
		t.Errorf("got %+v", joined.Summary)
	}
	if calls := joined.Calls(); len(calls) != 2 || calls[0].Stage != 0 || calls[1].Stage != 1 {
		t.Errorf("got the calls %+v", calls)
	}
	joined = join(joined, stage(nil, trace.Completed), 2)
	if joined.Cost != nil {
		t.Errorf("a sum with an unknown part is %v", *joined.Cost)
	}
}

func TestNothingStoredHoldsASecret(t *testing.T) {
	const secret = "correct-horse-battery"
	store := &memoryStore{dir: t.TempDir()}
	a := &attempt{Runner: &Runner{Store: store, Redactor: redact.New(secret)}, started: true}
	a.setEnd(trace.Crashed, "bad key "+secret)
	a.trace.Reply = secret
	a.trace.Lines = secret + "\n"
	a.changes = []spec.Change{{Before: []byte(secret), After: []byte(secret)}}
	var record spec.Record
	if err := a.store(&record); err != nil || len(store.objects) != 2 {
		t.Fatalf("stored %d objects: %v", len(store.objects), err)
	}
	var changes []spec.Change
	if err := json.Unmarshal(store.objects[1], &changes); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"message": record.Last().Message,
		"trace":   string(store.objects[0]),
		"before":  string(changes[0].Before),
		"after":   string(changes[0].After),
	} {
		if strings.Contains(text, secret) || !strings.Contains(text, redact.Mark) {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestARehearsalGetsNoRealKeyOrEndpoint(t *testing.T) {
	a := &attempt{
		Runner:  &Runner{Host: workspace.Env{"KEY": "real", "OTHER": "passed"}},
		harness: &harness.Harness{Keys: []string{"KEY"}, Endpoint: []string{"URL"}},
	}
	var l harness.Launch
	l.Rehearsed = true
	l.Agent.PassEnv = []string{"KEY", "OTHER"}
	l.Agent.Env = map[string]string{"URL": "https://provider.test"}
	got := a.programEnv(l, harness.Invocation{Env: workspace.Env{"URL": "scripted"}})
	if want := (workspace.Env{"URL": "scripted", "OTHER": "passed"}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestResolveServersLeavesTheSpecAlone(t *testing.T) {
	script := spec.PluginsVariable + "/p/server.js"
	servers := map[string]spec.Server{"s": {Command: "node", Args: []string{script}, Env: map[string]string{"AT": script}}}
	got := resolveServers(servers, t.TempDir(), "/plugins")["s"]
	if got.Args[0] != "/plugins/p/server.js" || got.Env["AT"] != got.Args[0] {
		t.Errorf("got %+v", got)
	}
	if original := servers["s"]; original.Args[0] != script || original.Env["AT"] != script {
		t.Errorf("the spec's server became %+v", original)
	}
}

func TestLedgerRefusesAQuestionThatWouldPassTheLimit(t *testing.T) {
	var costs ledger
	for want := uint64(1); want <= 3; want++ {
		number, err := costs.next(0.3)
		if number != want || err != nil {
			t.Fatalf("question %d got the number %d: %v", want, number, err)
		}
		costs.add(spec.Answer{Cost: new(0.1)})
	}
	if _, err := costs.next(0.39); err == nil {
		t.Error("a fourth question at $0.10 fits in $0.39")
	}
	if _, err := costs.next(0); err != nil {
		t.Errorf("with no limit: %v", err)
	}
}

func TestAJudgeHasToolsWithheldWhereTheCLICanWithholdThem(t *testing.T) {
	question := spec.Question{System: "Judge.", Prompt: "Text"}
	stage := judgeStage(&harness.Harness{}, question)
	if stage.Prompt != "Judge.\n\nText" || !slices.Contains(stage.DisallowedTools, trace.Bash) {
		t.Errorf("got %+v", stage)
	}
	stage = judgeStage(&harness.Harness{CannotWithholdTools: true}, question)
	if stage.DisallowedTools != nil {
		t.Errorf("got %+v", stage)
	}
}

func TestMarkedResources(t *testing.T) {
	cleanup := spec.Cleanup{Marker: "mine", MarkerKey: "tag", IDKey: "id", StateKey: "state", Open: []string{"open"}}
	objects := []string{
		`{"id": 1, "tag": "mine", "state": "open"}`,
		`{"id": "b", "tag": "mine", "state": "done"}`,
		`{"id": "c", "tag": "theirs", "state": "open"}`,
	}
	want := []resource{{id: "1", open: true}, {id: "b"}}
	for _, output := range []string{strings.Join(objects, "\n"), "[" + strings.Join(objects, ",") + "]"} {
		got, err := markedResources([]byte(output), cleanup)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", output, got, err)
		}
	}
	for output, advice := range map[string]string{
		"no JSON":                    "must print JSON",
		`{"id": 1, "state": "open"}`: "marker_key",
		`{"id": 1, "tag": "mine"}`:   "state_key",
	} {
		_, err := markedResources([]byte(output), cleanup)
		if err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: got %v", output, err)
		}
	}
}

func TestTranscriptLeavesOutSubagents(t *testing.T) {
	const history = `{"type":"user","message":{"content":"Hi"}}
{"type":"assistant","isSidechain":true,"message":{"content":"Aside"}}
not JSON
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"ok"}]}}`
	const want = "[user]\nHi\n\n[assistant calls Bash]\n{}\n\n[result]\nok\n\n"
	if got := transcript(history); got != want {
		t.Errorf("got %q", got)
	}
}
