package blind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// The worked example of Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011).
func TestAlphaOnThePublishedExample(t *testing.T) {
	a := agree(
		[][]int{
			{1, 1, 1},
			{2, 2, 3, 2},
			{3, 3, 3, 3},
			{3, 3, 3, 3},
			{2, 2, 2, 2},
			{1, 2, 3, 4},
			{4, 4, 4, 4},
			{1, 1, 2, 1},
			{2, 2, 2, 2},
			{5, 5, 5},
			{1, 1},
			{3},
		},
	)
	if math.Abs(*a.Alpha-0.815) > 0.0005 || a.Trials != 11 || *a.Exact != 43.0/55 {
		t.Errorf("alpha %g and exact %g on %d trials", *a.Alpha, *a.Exact, a.Trials)
	}
	if a := agree([][]int{{2, 2}}); a.Alpha != nil || *a.Exact != 1 {
		t.Errorf("with no variation: %+v", a)
	}
}

func TestRead(t *testing.T) {
	for reply, want := range map[string]int{
		"See [1]:\n```json\n[{\"id\":\"a\",\"score\":2}]\n``` {": 2,
		`{"scores":[{"id":"a","score":0,"reason":"}"}]}`:         0,
		`[{"id":"a","score":1.0},{"id":"b","sco`:                 1,
		`[{"id":"a","score":null}]`:                              -1,
		`[{"id":"a"}]`:                                           -1,
		`[{"id":"a","score":3}]`:                                 -1,
		`[{"id":"a","score":-1}]`:                                -1,
		`[{"id":"a","score":0.5}]`:                               -1,
		`[{"id":"a","score":"two"}]`:                             -1,
		`[{"id":"a","score":2},{"id":"a","score":2}]`:            -1,
		`[{"id":"b","score":2}]`:                                 -1,
		"":                                                       -1,
	} {
		if v := read(reply)("a"); v.score == nil && (want >= 0 || v.reason == "") || v.score != nil && *v.score != want {
			t.Errorf("%s: got %+v, want %d", reply, v, want)
		}
	}
}

func TestEveryStagesPromptIsShown(t *testing.T) {
	tr := &trace.Trace{Stages: []trace.Stage{{Prompt: "Now be terse."}}}
	got := show(strings.Repeat("x", 2*maxTask), tr, blinder([]string{"terse"})).Task
	if !strings.HasSuffix(got, "\nNow be [hidden].") || len(got) > maxTask {
		t.Errorf("got %d bytes, ending in %q", len(got), got[len(got)-40:])
	}
}

func TestShownIsBlindAndBounded(t *testing.T) {
	blind := blinder([]string{"terse", "with", "acme/m-1", ""})
	got := blind("I am Claude Code (ACME/m-1, gpt-5.1-codex), terse with tersely in /tmp/x/kc-501/2/project/CLAUDE.md")
	if want := "I am [hidden] ([hidden], [hidden]), [hidden] with tersely in /sandbox/project/[hidden]"; got != want {
		t.Errorf("got %s", got)
	}
	tr := &trace.Trace{Reply: strings.Repeat("é", 5000)}
	for range 500 {
		tr.Add(trace.Call{Tool: trace.Write, Input: json.RawMessage(`{"content":"a\nterse"}`)})
	}
	if s := show(
		"",
		tr,
		blind,
	); len(s.Commands) != maxCalls+1 || len([]rune(s.Final)) != maxFinal+3 ||
		strings.Contains(s.Commands[0], "terse") {
		t.Errorf("%d commands, the first %q", len(s.Commands), s.Commands[0])
	}
}

func model(asked string, answered ...string) Identity {
	return Identity{Via: "cli", Model: asked, Answered: answered}
}

func TestOwns(t *testing.T) {
	for _, tt := range []struct {
		judge, agent Identity
		want         bool
	}{
		{model("big", "m-4-5-20250929"), model("", "us.anthropic.M-4.5-20250929-v1:0"), true},
		{model("router/m-4[1m]"), model("m-4"), true},
		{model(""), model("", "m-4"), true},
		{model("m-4"), model("m-4-5"), false},
		{Identity{Via: "cli", ModelPatch: "other.yml"}, model(""), false},
	} {
		if got := (Judge{Identity: tt.judge}).Owns(Row{Agent: tt.agent}); got != tt.want {
			t.Errorf("%v on %v: %t", tt.judge, tt.agent, got)
		}
	}
}

func trials(run, by string, n int) (rows []Row) {
	for i := range n {
		rows = append(rows, Row{Trial: fmt.Sprint(run, "/", i), Run: run, Actor: "same", Arm: "full", Agent: model(by, by)})
	}
	return rows
}

func TestSessionStopsAndContinues(t *testing.T) {
	f := &File{Judge: Judge{Identity: model("alias")}}
	f.Add(trials("r", "x", 35))
	if first := f.Batches()[0]; slices.IsSortedFunc(first, func(a, b item) int { return strings.Compare(a.row.Trial, b.row.Trial) }) {
		t.Error("not shuffled")
	}
	var saved []int
	var fault error
	s := Session{Budget: 2.5, Save: func(f *File) error { saved = append(saved, f.Scored); return nil }}
	s.Ask = func(_ context.Context, q spec.Question) (spec.Answer, error) {
		return spec.Answer{Text: strings.ReplaceAll(q.Prompt, `"task"`, `"score":2,"task"`), Model: "real", Cost: new(1.0)}, fault
	}
	if err := s.Run(t.Context(), f); err == nil || !slices.Equal(saved, []int{10, 20, 20}) || f.Status != 3 {
		t.Fatalf("at the budget: %v, saved %v", err, saved)
	}
	fault = errors.New("outage")
	_ = s.Run(t.Context(), f)
	if f.Scored != 20 {
		t.Errorf("failed calls scored %d", f.Scored-20)
	}
	fault = nil
	f.Add(trials("own", "real", 30))
	if err := s.Run(t.Context(), f); err != nil || f.Scored != 35 || f.Own != 30 || f.Status != 0 {
		t.Errorf("%v: scored %d, own %d", err, f.Scored, f.Own)
	}
}

func TestSummaryKeepsRunsApartAndJudgesOffThemselves(t *testing.T) {
	file := func(name string, score int) *File {
		f := &File{Label: "judge", Judge: Judge{Identity: model("", name)}, Rows: slices.Concat(trials("r1", "x", 2), trials("r2", "y", 3))}
		for i := range f.Rows {
			f.Rows[i].Score = &score
		}
		return f
	}
	s, err := Summarise([]*File{file("x", 0), file("z", 2), file("z", 2), {Label: "fake", Judge: Judge{Rehearsed: true}}})
	if err != nil {
		t.Fatal(err)
	}
	x := s.Cells["same (x, r1)"]["full"]
	y := s.Cells["same (y, r2)"]["full"]
	if x.Samples != 2 || x.Mean != 2 || x.Low > 1.9 || y.Samples != 3 || y.Mean != 1 || s.Own != 2 || s.Agreement.Pairs != 3 ||
		len(s.Ignored) != 1 {
		t.Errorf("%+v", s)
	}
	if _, err := Summarise([]*File{file("x", 0), {Judge: Judge{Rubric: "other"}}}); err == nil {
		t.Error("two rubrics were combined")
	}
}

func TestOldFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "judge-b.json")
	row := func(actor, score string) string {
		return fmt.Sprintf(`{"id":"sample-1","case":"c","sample":1,"results":[{}],"actor":%q,"arm":"full","judge":"b","score":%s}`, actor, score)
	}
	rows := strings.Join([]string{row("a", "2"), row("a", "1"), row("b", "2"), row("c", "null"), row("c", "7")}, ",")
	if err := os.WriteFile(path, []byte(`{"label":"b","modelPatch":null,"status":null,"rows":[`+rows+`]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := Read([]string{dir, dir})
	if err != nil {
		t.Fatal(err)
	}
	if s, _ := Summarise(
		files,
	); len(s.Actors) != 2 || s.Cells["a (run 2)"]["full"].Mean != 1 || s.Own != 1 || s.Unscored != 2 ||
		s.Unconfirmed != 2 {
		t.Errorf("%+v", s)
	}
	if _, err := Open(path, "b", Judge{}); err == nil {
		t.Error("another judge's file would be overwritten")
	}
	if name, _ := FileName("../a b"); name != "judge-..-a-b.json" {
		t.Error(name)
	}
	if _, err := FileName("Summary"); err == nil {
		t.Error("a judge may take the summary's name")
	}
}
