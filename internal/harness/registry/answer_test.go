package registry

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func parse(stream, output string, exit harness.Exit) trace.Trace {
	s := harness.Stream{Parser: Custom("own", ".", []string{"agent"}, stream).NewParser(harness.Launch{})}
	_, _ = s.Write([]byte(output)) // the parser may have had enough
	return s.End(exit)
}

func TestAFailedAttemptHasATurnOnlyIfTheModelHadBegun(t *testing.T) {
	recordings := map[string]bool{
		"claude/api-timeout":         false,
		"claude/http-400":            false,
		"claude/http-401":            false,
		"claude/http-429":            false,
		"claude/http-500":            false,
		"claude/http-529":            false,
		"claude/no-credential":       false,
		"claude/resume-unknown":      false,
		"claude/sse-error":           false,
		"claude/subscription-limit":  false,
		"claude/http-429-mid-run":    true,
		"claude/max-tokens":          true,
		"claude/sigterm":             true,
		"claude/truncated":           true,
		"claude/truncated-tool-call": true,
		"codex/401":                  false,
		"codex/429":                  false,
		"codex/no-git":               false,
		"codex/unreachable":          false,
		"codex/sigterm":              true,
		"codex/truncated":            true,
		"gemini/401":                 false,
		"gemini/429":                 false,
		"gemini/no-auth-setting":     false,
		"gemini/truncated":           true,
		"opencode/401":               false,
		"opencode/429":               false,
		"opencode/truncated":         true,
	}
	for name, begun := range recordings {
		stream, file, _ := strings.Cut(name, "/")
		output, err := os.ReadFile(filepath.Join("..", stream, "testdata", file+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		got := parse(stream, string(output), harness.Exit{Code: 1})
		if got.End.Graded() || (got.Turns > 0) != begun {
			t.Errorf("%s: ended as %s with %d turns; had begun: %t", name, got.End, got.Turns, begun)
		}
	}

	const errorAlone = `{"type":"result","subtype":"success","is_error":true,"num_turns":1,"result":"API Error","usage":{},"modelUsage":{}}`
	if got := parse("claude", errorAlone, harness.Exit{Code: 1}); got.Turns != 0 {
		t.Errorf("the CLI's error message counts as %d turns", got.Turns)
	}
	if got := parse(TextStream, "half a rep", harness.Exit{Code: 1}); got.Turns != 1 {
		t.Errorf("a crash after some text has %d turns", got.Turns)
	}
}

func TestSuccessWithoutAnAnswerIsNoResult(t *testing.T) {
	outputs := map[string]string{
		"claude": `{"type":"system","subtype":"init","model":"m"}
{"type":"result","subtype":"success","result":"upstream busy","usage":{"output_tokens":0},"modelUsage":{}}`,
		"codex": `{"type":"item.completed","item":{"id":"1","type":"agent_message","text":" "}}
{"type":"turn.completed","usage":{"output_tokens":1}}`,
		"gemini": `{"type":"message","role":"assistant","content":"\n"}
{"type":"result","status":"success"}`,
		"opencode": `{"type":"step_start"}
{"type":"step_finish","part":{"reason":"stop"}}`,
		"dsh": `{"type":"final","text":"","reason":{"kind":"completed"}}`,
	}
	for stream, output := range outputs {
		if got := parse(stream, output, harness.Exit{}); got.End != trace.NoAnswer || got.Reply != "" {
			t.Errorf("%s: ended as %s with the reply %q", stream, got.End, got.Reply)
		}
	}
}

// carelessParser calls every trial completed, and never calls harness.RequireAnswer.
type carelessParser struct{}

func (carelessParser) Line([]byte) bool { return true }

func (carelessParser) End(harness.Exit) trace.Trace {
	var t trace.Trace
	t.End = trace.Completed
	return t
}

func TestSilenceIsGradedOnlyForATextCommand(t *testing.T) {
	careless := harness.Stream{Parser: carelessParser{}}
	if got := careless.End(harness.Exit{}); got.End != trace.NoAnswer {
		t.Errorf("a parser that does not require an answer: ended as %s", got.End)
	}
	if got := parse(TextStream, "", harness.Exit{}); got.End != trace.Completed {
		t.Errorf("a text command that printed nothing: ended as %s", got.End)
	}
}
