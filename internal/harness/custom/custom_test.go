package custom

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

func folder(t *testing.T, script string) string {
	dir := t.TempDir()
	if err := workspace.WriteTree(
		dir,
		spec.Tree{"run": {Executable: true}, "agent.py": {Data: []byte(script)}, "CLAUDE.md": {}, "sh": {}},
	); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestResolve(t *testing.T) {
	dir := folder(t, "")
	for _, c := range [][2][]string{
		{{"sh", "agent.py", "CLAUDE.md", "-v", "."}, {"sh", filepath.Join(dir, "agent.py"), "CLAUDE.md", "-v", "."}},
		{{"run"}, {filepath.Join(dir, "run")}},
		{{"./missing"}, {filepath.Join(dir, "missing")}},
		{{"/bin/sh"}, {"/bin/sh"}},
	} {
		if diff := cmp.Diff(c[1], process.Resolve(dir, c[0])); diff != "" {
			t.Errorf("%q (-want +got):\n%s", c[0], diff)
		}
	}
}

func TestVersionFollowsTheScriptNotItsPlace(t *testing.T) {
	version := func(script string) string {
		h := New("mine", folder(t, script), []string{"./run", "agent.py"}, nil, instruction.Loading{})
		v, err := h.Version(t.Context(), h.Program)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	a := version("a")
	again := version("a")
	b := version("b")
	if a != again || a == b {
		t.Errorf("versions %s, %s and %s", a, again, b)
	}
}

func TestInvoke(t *testing.T) {
	var l harness.Launch
	l.Model = "m"
	l.Stage.Prompt = "go"
	l.Agent.Args = []string{"-b"}
	got, err := New("mine", t.TempDir(), []string{"agent", "-a"}, nil, instruction.Loading{}).Invoke(l)
	want := harness.Invocation{Args: []string{"-a", "-b"}, Env: workspace.Env{"KEEPCUT_MODEL": "m"}, Stdin: "go"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestTextStream(t *testing.T) {
	for _, c := range []struct {
		out  string
		exit harness.Exit
		want trace.End
	}{
		{"a\n\nb", harness.Exit{}, trace.Completed},
		{"", harness.Exit{}, trace.Completed},
		{"a", harness.Exit{Code: 1}, trace.Crashed},
		{"", harness.Exit{Code: 1}, trace.NoStart},
		{"a", harness.Exit{TimedOut: true}, trace.Timeout},
		{"", harness.Exit{TimedOut: true}, trace.Silent},
	} {
		s := harness.Stream{Parser: &textParser{}}
		_, _ = s.Write([]byte(c.out))
		if got := s.End(c.exit); got.End != c.want || got.Reply != c.out || got.Unseen(trace.Bash, false) == "" {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

type answersAs string

func (answersAs) Line([]byte) bool { return true }

func (model answersAs) End(harness.Exit) trace.Trace {
	var t trace.Trace
	t.End = trace.Completed
	t.Model = string(model)
	return t
}

func TestACommandThatIgnoresTheModel(t *testing.T) {
	like := &harness.Harness{NewParser: func(harness.Launch) harness.Parser { return answersAs("claude-haiku-4-5") }}
	h := New("mine", t.TempDir(), []string{"agent"}, like, instruction.Loading{})
	for asked, want := range map[string]trace.End{"": trace.Completed, "haiku": trace.Completed, "claude-opus-5-6": trace.ModelSwapped} {
		var l harness.Launch
		l.Model = asked
		if got := h.NewParser(l).End(harness.Exit{}).End; got != want {
			t.Errorf("asked for %q: got %s, want %s", asked, got, want)
		}
	}
}
